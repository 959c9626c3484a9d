// Attention in FLOAT arithmetic. A thread has four queries, with four of a tile's keys and then some of the columns.
#include "backends/cuda/attention/block.cuh"

namespace uncanny::cuda::attention {
namespace {

using Four = Pack<float>;

constexpr int kSide = 16, kEach = 4, kThreads = kSide * kSide, kResident = 2;
constexpr int kTile = kSide * kEach;  // of queries, keys and columns alike
constexpr int kDepth = 32;            // how much of the keys' width is in shared memory at a time
constexpr int kColumnTiles = 2;       // wider values take more passes over the keys

// The padding keeps the rows in different banks.
template <int width>
using Tile = float[kTile][width + kEach];

// `row_at` gives null for a row of zeros.
template <int width, typename RowAt>
__device__ void load_tile(Tile<width>& tile, int64_t first_column, int64_t columns, RowAt row_at) {
  const int column = threadIdx.x % width;
#pragma unroll
  for (int i = 0; i < kTile; i += kThreads / width) {
    const int row = i + threadIdx.x / width;
    const auto* from = row_at(row);
    const bool exists = from != nullptr && first_column + column < columns;
    tile[row][column] = exists ? static_cast<float>(from[first_column + column]) : 0;
  }
}

template <typename Fold>
__device__ float across_side(float value, Fold fold) {
#pragma unroll
  for (int distance = kSide / 2; distance > 0; distance /= 2)
    value = fold(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

// They are summed apart from earlier parts of the width, which loses less.
__device__ void add_products(float (&scores)[kEach][kEach], const Tile<kDepth>& queries, const Tile<kDepth>& keys) {
  float products[kEach][kEach] = {};
#pragma unroll 2
  for (int column = 0; column < kDepth; column += kEach) {
    Four key[kEach];
#pragma unroll
    for (int j = 0; j < kEach; ++j) key[j] = Four::load(&keys[threadIdx.x % kSide + j * kSide][column]);
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const Four query = Four::load(&queries[threadIdx.x / kSide * kEach + i][column]);
#pragma unroll
      for (int n = 0; n < kEach * kEach; ++n) products[i][n % kEach] += query[n / kEach] * key[n % kEach][n / kEach];
    }
  }
#pragma unroll
  for (int n = 0; n < kEach * kEach; ++n) scores[n / kEach][n % kEach] += products[n / kEach][n % kEach];
}

__device__ void add_values(Four (&sums)[kEach], const Tile<kTile>& weights, const Tile<kTile>& values) {
#pragma unroll 2
  for (int key = 0; key < kTile; key += kEach) {
    Four value[kEach];
#pragma unroll
    for (int j = 0; j < kEach; ++j) value[j] = Four::load(&values[key + j][threadIdx.x % kSide * kEach]);
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const Four weight = Four::load(&weights[threadIdx.x / kSide * kEach + i][key]);
#pragma unroll
      for (int n = 0; n < kEach * kEach; ++n) sums[i][n % kEach] += weight[n / kEach] * value[n / kEach][n % kEach];
    }
  }
}

template <typename T>
__global__ __launch_bounds__(kThreads, kResident) void attend(const __grid_constant__ Problem p) {
  __shared__ Query queries[kTile];
  __shared__ const T* query_rows[kTile];
  __shared__ alignas(16) Tile<kTile> weights;
  __shared__ union alignas(16) {
    Tile<kDepth> factors[2];
    Tile<kTile> values;
  } staged;
  const Block block(p, kTile, kTile);
  if (threadIdx.x < kTile) {
    const Query query = queries[threadIdx.x] = block.query(threadIdx.x);
    query_rows[threadIdx.x] = query.exists() ? p.query.at<T>(block.batch, query.head, query.position) : nullptr;
  }
  __syncthreads();
  const int first_row = threadIdx.x / kSide * kEach, lane = threadIdx.x % kSide;

  for (int64_t first_column = 0; first_column == 0 || first_column < p.value_width;
       first_column += kColumnTiles * kTile) {
    float peaks[kEach] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, totals[kEach] = {};
    Four sums[kColumnTiles][kEach] = {};
    for (int64_t first = block.first_key; first < block.end_key; first += kTile) {
      const auto rows_of = [&](const Rows& rows) {
        return [top = rows.at<T>(block.batch, block.key_head, first), pitch = rows.pitch,
                count = block.end_key - first](int row) { return row < count ? top + row * pitch : nullptr; };
      };
      float scores[kEach][kEach] = {};
      for (int64_t column = 0; column < p.key_width; column += kDepth) {
        load_tile<kDepth>(staged.factors[0], column, p.key_width, [&](int row) { return query_rows[row]; });
        load_tile<kDepth>(staged.factors[1], column, p.key_width, rows_of(p.key));
        __syncthreads();
        add_products(scores, staged.factors[0], staged.factors[1]);
        __syncthreads();
      }

      bool sees_any = false;
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
        float (&row)[kEach] = scores[i];
        make_scores<T, kEach, kTile>(
            p, block.batch, queries[first_row + i], first, [&](int j) { return lane + j * kSide; },
            [&](int j) -> float& { return row[j]; });
        const float peak = across_side(fmaxf(fmaxf(fmaxf(row[0], row[1]), fmaxf(row[2], row[3])), peaks[i]),
                                       [](float a, float b) { return fmaxf(a, b); });
        const float origin = origin_for(peak), decay = quick_exp(peaks[i] - origin);
        peaks[i] = peak;
        totals[i] *= decay;
#pragma unroll
        for (int j = 0; j < kEach; ++j) {
          sees_any |= row[j] != -INFINITY;
          totals[i] += weights[first_row + i][lane + j * kSide] = quick_exp(row[j] - origin);
#pragma unroll
          for (int tile = 0; tile < kColumnTiles; ++tile) sums[tile][i][j] *= decay;
        }
      }
      if (!__syncthreads_or(sees_any)) continue;

#pragma unroll
      for (int tile = 0; tile < kColumnTiles; ++tile) {
        if (first_column + tile * kTile >= p.value_width) break;
        load_tile<kTile>(staged.values, first_column + tile * kTile, p.value_width, rows_of(p.value));
        __syncthreads();
        add_values(sums[tile], weights, staged.values);
        __syncthreads();
      }
    }

#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const float total = across_side(totals[i], [](float a, float b) { return a + b; });
#pragma unroll
      for (int tile = 0; tile < kColumnTiles; ++tile) {
        block.deliver<T>(queries[first_row + i], first_column + tile * kTile + lane * kEach,
                         {sums[tile][i], peaks[i], total});
      }
    }
  }
}

bool are_aligned_floats(const Rows& rows) {
  return is_aligned(rows.data) && (rows.batch_stride | rows.head_stride | rows.pitch) % Four::kCount == 0;
}

}  // namespace

void attend_in_floats(Step& step, Problem problem) {
  if (problem.dtype == Dtype::f32 && are_aligned_floats(problem.query) && are_aligned_floats(problem.key) &&
      are_aligned_floats(problem.value) && attend_on_tensor_cores(step, problem)) {
    return;
  }
  const dim3 grid = problem.cut(step, kTile, kTile, kResident);
  with_float_type(problem.dtype, [&]<typename T>(T) { step.launch(attend<T>, grid, kThreads, 0, problem); });
  join_parts(step, problem);
}

}  // namespace uncanny::cuda::attention
