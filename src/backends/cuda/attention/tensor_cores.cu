// Attention on tensor cores. A warp has 16 queries, and a tile of keys and values arrives while it works on the last.
#include "backends/cuda/attention/block.cuh"
#include "backends/cuda/attention/fragments.cuh"

namespace uncanny::cuda::attention {
namespace {

constexpr int kWarps = 4, kThreads = kWarps * kWarp;
constexpr int kSide = 16;  // of a product's matrices

// Narrower rows are padded with zeros. If there are few queries, as in decoding, all warps have the same ones and share
// out each tile's keys.
template <typename T, int width, bool has_few_queries>
struct Layout {
  static constexpr int kChunk = Pack<T>::kCount;  // the elements of one copy
  static constexpr int kWidth = width;
  static constexpr int kKeyWarps = has_few_queries ? kWarps : 1;
  static constexpr int kQueries = kSide * kWarps / kKeyWarps;
  static constexpr int kTileKeys = (width > 128 || !is_short_float<T>) && !has_few_queries ? 32 : 64;
  static constexpr int kWarpKeys = kTileKeys / kKeyWarps;
  static constexpr int kPitch = width + kChunk;  // keeps rows in different banks
};

template <typename T, typename L>
struct alignas(16) Shared {
  struct Stage {
    T keys[L::kTileKeys][L::kPitch], values[L::kTileKeys][L::kPitch];
  };

  Query queries[L::kQueries];
  T query_rows[L::kQueries][L::kPitch];
  union {
    Stage stages[2];
    float tallies[kWarps * kSide][L::kPitch];  // each warp's, once the keys are done
  };
};

// `row_at` sets a row's address, and says whether it exists.
template <typename T, int rows, int pitch, typename RowAt>
__device__ void start_rows(T (&to)[rows][pitch], int64_t width, RowAt row_at) {
  constexpr int kChunk = Pack<T>::kCount, kChunks = pitch / kChunk - 1;
  const int column = threadIdx.x % kChunks * kChunk;
  const int bytes = min(max(static_cast<int>(width) - column, 0), kChunk) * sizeof(T);
#pragma unroll
  for (int i = 0; i < rows; i += kThreads / kChunks) {
    const int row = i + threadIdx.x / kChunks;
    const T* from;
    const bool exists = row_at(row, from);
    start_copy(&to[row][column], from + column, exists ? bytes : 0);
  }
}

template <typename T, typename L>
__device__ bool needs_repair(const Problem& p, const Block& block, const Shared<T, L>& shared) {
  constexpr int kChunk = L::kChunk, kChunks = L::kWidth / kChunk;
  const int column = threadIdx.x % kChunks * kChunk;
  bool is_wrong = false;
#pragma unroll
  for (int i = 0; i < L::kQueries; i += kThreads / kChunks) {
    const Query& query = shared.queries[i + threadIdx.x / kChunks];
    Pack<T> results = {};
    if (query.exists() && column < p.value_width) {
      results = Pack<T>::load(p.result.at<T>(block.batch, query.head, query.position) + column);
    }
    is_wrong |= query.exists() && query.first_key >= query.end_key;
#pragma unroll
    for (int j = 0; j < kChunk; ++j) is_wrong |= __hisnan(results[j]);
  }
  return __syncthreads_or(is_wrong);
}

// A lane's share of the tallies of a warp's queries.
template <typename T, typename L>
class WarpTallies {
 public:
  __device__ void add_tile(const Problem& p, int64_t batch, const Shared<T, L>& shared, int stage, int64_t first) {
    const int first_query = warp_ / L::kKeyWarps * kSide, first_key = warp_ % L::kKeyWarps * L::kWarpKeys;
    Sums scores[kKeyGroups] = {};
    multiply_keys(
        scores,
        [&](int column) {
          return Fragment::load(&shared.query_rows[first_query + lane_ % 16][column + lane_ / 16 * L::kChunk]);
        },
        [&](int group, int column) {
          const T* row = shared.stages[stage].keys[first_key + (group + lane_ / 16) * 8 + lane_ % 8];
          return Fragment::load(row + column + lane_ / 8 % 2 * L::kChunk);
        });

    bool sees_any = false;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto score_of = [&](int i) -> float& { return scores[i / 2][half * 2 + i % 2]; };
      make_scores<T, 2 * kKeyGroups, L::kWarpKeys>(
          p, batch, shared.queries[first_query + half * 8 + lane_ / 4], first + first_key,
          [&](int i) { return i / 2 * 8 + lane_ % 4 * 2 + i % 2; }, score_of);
#pragma unroll
      for (int i = 0; i < 2 * kKeyGroups; ++i) sees_any |= score_of(i) != -INFINITY;
    }
    if (!__any_sync(~0U, sees_any)) return;
    weigh(scores);
    add_values(scores, &shared.stages[stage].values[first_key]);
  }

  __device__ void store(Shared<T, L>& shared) const {
    using Pair = Pack<float, 2>;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float* row = shared.tallies[warp_ * kSide + half * 8 + lane_ / 4];
      float total = totals_[half] + __shfl_xor_sync(~0U, totals_[half], 1);
      total += __shfl_xor_sync(~0U, total, 2);
      if (lane_ % 4 == 0) Pair{peaks_[half], total}.store(row);
#pragma unroll
      for (int j = 0; j < kColumnGroups; ++j) {
        Pair{sums_[j][half * 2], sums_[j][half * 2 + 1]}.store(row + Tally::kColumns + j * 8 + lane_ % 4 * 2);
      }
    }
  }

 private:
  static constexpr int kKeyGroups = L::kWarpKeys / 8, kColumnGroups = L::kWidth / 8;

  // The fragments are 32 bytes wide. That of the keys has two groups.
  template <typename QueriesAt, typename KeysAt>
  __device__ static void multiply_keys(Sums (&scores)[kKeyGroups], QueriesAt queries_at, KeysAt keys_at) {
    if constexpr (is_short_float<T>) {
#pragma unroll
      for (int column = 0; column < L::kWidth; column += kSide) {
        const Fragment queries = queries_at(column);
#pragma unroll
        for (int i = 0; i < kKeyGroups; i += 2) multiply_add<T>(scores[i], scores[i + 1], queries, keys_at(i, column));
      }
    } else {
      constexpr int kSteps = 4, kDepth = 8;
#pragma unroll 1
      for (int first = 0; first < L::kWidth; first += kSteps * kDepth) {
        SplitSums products[kKeyGroups];
#pragma unroll
        for (int step = 0; step < kSteps; ++step) {
          const auto split = [](const Fragment& whole, int i) {
            return Split::rounded(__uint_as_float(whole.pairs[i]));
          };
          const Fragment whole = queries_at(first + step * kDepth);
          const Split queries[] = {split(whole, 0), split(whole, 1), split(whole, 2), split(whole, 3)};
#pragma unroll
          for (int i = 0; i < kKeyGroups; i += 2) {
            const Fragment keys = keys_at(i, first + step * kDepth);
            products[i].multiply_add(queries, {split(keys, 0), split(keys, 1)});
            products[i + 1].multiply_add(queries, {split(keys, 2), split(keys, 3)});
          }
        }
#pragma unroll
        for (int i = 0; i < kKeyGroups; ++i) products[i].add_to(scores[i]);
      }
    }
  }

  __device__ void add_values(Sums (&scores)[kKeyGroups], const T (*rows)[L::kPitch]) {
    if constexpr (is_short_float<T>) {
#pragma unroll
      for (int i = 0; i < kKeyGroups; i += 2) {
        // In FLOAT16, what rounding takes from the weights would show in the results.
        const Fragment weights = take_rounded<T>(scores[i], scores[i + 1]);
        const Fragment rests = take_rounded<T>(scores[i], scores[i + 1]);
        const T* row = rows[i * 8 + lane_ % 16];
#pragma unroll
        for (int j = 0; j < kColumnGroups; j += 2) {
          const auto values = Fragment::load_transposed(row + (j + lane_ / 16) * 8);
          multiply_add<T>(sums_[j], sums_[j + 1], weights, values);
          if constexpr (std::is_same_v<T, F16>) multiply_add<T>(sums_[j], sums_[j + 1], rests, values);
        }
      }
    } else {
      // A lane's two neighbouring keys stand for columns t and t + 4 of the first factor, and so for those rows too.
      Split weights[kKeyGroups][4];
#pragma unroll
      for (int i = 0; i < 4 * kKeyGroups; ++i)
        weights[i / 4][i % 4] = Split::rounded(scores[i / 4][i % 2 * 2 + i % 4 / 2]);
#pragma unroll
      for (int j = 0; j < kColumnGroups; ++j) {
        SplitSums products;
#pragma unroll
        for (int i = 0; i < kKeyGroups; ++i) {
          const int key = i * 8 + lane_ % 4 * 2, column = j * 8 + lane_ / 4;
          products.multiply_add(weights[i],
                                {Split::truncated(rows[key][column]), Split::truncated(rows[key + 1][column])});
        }
        products.add_to(sums_[j]);
      }
    }
  }

  // Turns scores into weights.
  __device__ void weigh(Sums (&scores)[kKeyGroups]) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float peak = peaks_[half];
#pragma unroll
      for (int i = 0; i < 2 * kKeyGroups; ++i) peak = fmaxf(peak, scores[i / 2][half * 2 + i % 2]);
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 1));
      peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 2));
      const float origin = origin_for(peak), decay = quick_exp(peaks_[half] - origin);
      peaks_[half] = peak;
      totals_[half] *= decay;
#pragma unroll
      for (int i = 0; i < 2 * kKeyGroups; ++i) {
        float& score = scores[i / 2][half * 2 + i % 2];
        totals_[half] += score = quick_exp(score - origin);
      }
#pragma unroll
      for (int j = 0; j < 2 * kColumnGroups; ++j) sums_[j / 2][half * 2 + j % 2] *= decay;
    }
  }

  const int warp_ = threadIdx.x / kWarp, lane_ = threadIdx.x % kWarp;
  float peaks_[2] = {-INFINITY, -INFINITY}, totals_[2] = {};
  Sums sums_[kColumnGroups] = {};
};

template <typename T, typename L>
__global__ __launch_bounds__(kThreads) void attend(const __grid_constant__ Problem p) {
  extern __shared__ uint4 memory[];
  auto& shared = *reinterpret_cast<Shared<T, L>*>(memory);
  const Block block(p, L::kQueries, L::kTileKeys);
  if (threadIdx.x < L::kQueries) shared.queries[threadIdx.x] = block.query(threadIdx.x);
  __syncthreads();
  if constexpr (L::kKeyWarps == 1 && is_short_float<T>) {
    if (p.only_repairs && !needs_repair(p, block, shared)) return;
  }

  const auto start_tile = [&](int stage, int64_t first) {
    const int count = min(block.end_key - first, int64_t{L::kTileKeys});
    const auto rows_of = [&](const Rows& rows) {
      return [=, top = rows.at<T>(block.batch, block.key_head, first), pitch = rows.pitch](int row, const T*& from) {
        from = top + row * pitch;
        return row < count;
      };
    };
    start_rows(shared.stages[stage].keys, p.key_width, rows_of(p.key));
    start_rows(shared.stages[stage].values, p.value_width, rows_of(p.value));
  };
  if (block.first_key < block.end_key) {
    start_tile(0, block.first_key);
    start_rows(shared.query_rows, p.key_width, [&](int row, const T*& from) {
      const Query& query = shared.queries[row];
      from = p.query.at<T>(block.batch, query.head, query.position);
      return query.exists();
    });
  }
  WarpTallies<T, L> tallies;
  int stage = 0;
  for (int64_t first = block.first_key; first < block.end_key; first += L::kTileKeys, stage ^= 1) {
    finish_copies();
    if (first + L::kTileKeys < block.end_key) start_tile(stage ^ 1, first + L::kTileKeys);
    tallies.add_tile(p, block.batch, shared, stage, first);
  }
  __syncthreads();
  tallies.store(shared);
  __syncthreads();

  constexpr int kRowThreads = L::kWidth / Tally::kColumns;
  const int column = threadIdx.x % kRowThreads * Tally::kColumns;
#pragma unroll 2
  for (int row = threadIdx.x / kRowThreads; row < L::kQueries; row += kThreads / kRowThreads) {
    Tally tally = Tally::load(shared.tallies[row], column);
#pragma unroll
    for (int warp = 1; warp < L::kKeyWarps; ++warp) tally.join(Tally::load(shared.tallies[warp * kSide + row], column));
    block.deliver<T>(shared.queries[row], column, tally);
  }
}

template <typename T, typename L>
bool launch(Step& step, Problem& problem) {
  constexpr size_t kBytes = sizeof(Shared<T, L>);
  if (kBytes > gpu().sharedMemPerBlockOptin) return false;
  const size_t resident = gpu().sharedMemPerMultiprocessor / (kBytes + gpu().reservedSharedMemPerBlock);
  const dim3 grid = problem.cut(step, L::kQueries, L::kTileKeys, std::min<size_t>(resident, 4));
  step.launch(attend<T, L>, grid, kThreads, kBytes, problem);
  join_parts(step, problem);
  return true;
}

template <typename T, bool has_few_queries>
bool launch_by_width(Step& step, Problem& problem) {
  const int64_t width = std::max(problem.key_width, problem.value_width);
  if (width <= 64) return launch<T, Layout<T, 64, has_few_queries>>(step, problem);
  if (width <= 128) return launch<T, Layout<T, 128, has_few_queries>>(step, problem);
  if constexpr (is_short_float<T>) {
    return launch<T, Layout<T, kMostTensorCoreWidth, has_few_queries>>(step, problem);
  } else {
    return false;
  }
}

}  // namespace

bool attend_on_tensor_cores(Step& step, Problem problem) {
  if (problem.dtype == Dtype::f32) return launch_by_width<float, false>(step, problem);
  const bool has_few_queries = problem.group * problem.queries <= kSide && !problem.only_repairs;
  bool is_done = false;
  with_type<F16, BF16>(problem.dtype, [&]<typename T>(T) {
    is_done = (has_few_queries && launch_by_width<T, true>(step, problem)) || launch_by_width<T, false>(step, problem);
  });
  return is_done;
}

}  // namespace uncanny::cuda::attention
