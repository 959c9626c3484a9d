// Many rows times quantised weights. Those are expanded in registers, as the tensor cores' left factor, while the
// products of the run before are still under way.
#include "backends/cuda/matmul/panels.cuh"
#include "backends/cuda/matmul/quantized_stage.cuh"

namespace uncanny::cuda::matmul {
namespace {

// Each warp has 16 columns, and lane 4g + t has the two from 2g on.
constexpr int kThreads = 2 * kWarpGroup, kColumns = 2 * kPanel;
constexpr int kRuns = kPanel / kRun;  // in a stage
constexpr int kSumsPitch = kColumns + 4;

// The scales or the offsets of a few stages. The next few wait in registers, and go to the other of two tables.
class Table {
 public:
  static constexpr int kStages = 8, kTableRuns = kStages * kRuns, kPitch = kColumns + 2;
  static constexpr int kElements = 2 * kTableRuns * kPitch;

  __device__ void fetch(const Matrix& values, uint32_t group, int64_t first_column, int64_t n) {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) next_[i] = __ldg(values.at<uint16_t>(group, min(first_column + column(i), n - 1)));
  }
  __device__ void store(uint16_t* tables, uint32_t first_run) const {
#pragma unroll
    for (int i = 0; i < kOwn; ++i) row(tables, first_run + own_run())[column(i)] = next_[i];
  }

  __device__ static uint32_t own_run() { return threadIdx.x % kTableRuns; }
  __device__ static uint16_t* row(uint16_t* tables, uint32_t run) { return tables + run % (2 * kTableRuns) * kPitch; }

 private:
  static constexpr int kOwn = kTableRuns * kColumns / kThreads;
  __device__ static int column(int i) { return threadIdx.x / kTableRuns * kOwn + i; }

  uint16_t next_[kOwn];
};

template <int kBitCount, bool kIsAlongK, int kRowCount>
struct Shape {
  static constexpr int kBits = kBitCount, kRows = kRowCount, kStages = kRows == 256 ? 4 : 5;
  static constexpr bool kAlongK = kIsAlongK;

  struct Weights : BankedLines<(kAlongK ? kPanel : kColumns) * kBits / 8, kChunkBytes> {
    // The lines that a warp reads at once lie in different banks.
    __device__ static uint32_t slot_of(uint32_t line) {
      return kAlongK ? line / 16 * 16 + line % 2 * 8 + line % 16 / 2 : line;
    }
  };
  static constexpr int kWeightLines = kAlongK ? kColumns : kPanel, kRowBytes = kRows * kLineBytes;
  static constexpr int kStageBytes =
      kRowBytes + divide_up(kWeightLines * Weights::kPitch, kPanelAlignment) * kPanelAlignment;
  static constexpr int kSharedBytes = kPanelAlignment + kStages * kStageBytes + 4 * Table::kElements;
  static_assert(kRows * kSumsPitch * 4 <= kSharedBytes);
};

struct Job {
  Matrix a;
  QuantizedFactor b;
  int64_t m, k, n, part_length;
  uint32_t row_tiles;
  Endings endings;
};

// The integers at k and k + 1, in each of the lane's two columns.
template <typename T, typename S>
__device__ void load_pairs(uint32_t* to, const uint8_t* weights, int column, int k) {
  const auto two_at = [&](int line, int position) -> uint32_t {
    return *reinterpret_cast<const std::conditional_t<S::kBits == 4, uint8_t, uint16_t>*>(
        weights + S::Weights::place(S::Weights::slot_of(line), position / 2 * (S::kBits / 4)));
  };
#pragma unroll
  for (int c = 0; c < 2; ++c) {
    uint32_t halves;
    if constexpr (S::kAlongK) {
      halves = S::kBits == 4 ? two_at(column + c, k) * 0x1001 : __byte_perm(two_at(column + c, k), 0, 0x0100);
    } else {
      halves = (two_at(k, column) + two_at(k + 1, column) * 0x10000) >> c * S::kBits;
    }
    to[c] = as_numbers<T, S::kBits>(halves);
  }
}

template <int kRows>
__device__ void store_sums(const float (&sums)[kRows / 2], float* shared, const Job& job, int64_t first_row,
                           int64_t first_column) {
  const int warp = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  float* own = shared + lane % 4 * 2 * kSumsPitch + 16 * warp + lane / 4 * 2;
#pragma unroll
  for (int i = 0; i < kRows / 4; ++i) {
    const int first = i / 2 * 4 + i % 2;
    Pack<float, 2>{sums[first], sums[first + 2]}.store(own + (i / 2 * 8 + i % 2) * kSumsPitch);
  }
  __syncthreads();
  constexpr int kWarpRows = kRows / (kThreads / kWarp);
  const int top = warp * kWarpRows, rows = min(job.m - first_row - top, int64_t{kWarpRows});
  job.endings[blockIdx.y].store_strip(first_row + top, rows, first_column + 4 * lane, job.n, [&](int row) {
    return *reinterpret_cast<const float4*>(shared + (top + row) * kSumsPitch + 4 * lane);
  });
}

// The grid's y dimension has the parts of k.
template <typename T, typename S>
__global__ void __launch_bounds__(kThreads, 1) multiply_quantized_tiles(const __grid_constant__ Job job) {
  extern __shared__ float4 shared[];
  uint8_t* const stages = reinterpret_cast<uint8_t*>(shared) + (0 - shared_address(shared)) % kPanelAlignment;
  auto* const scale_tables = reinterpret_cast<uint16_t*>(stages + S::kStages * S::kStageBytes);
  auto* const offset_tables = scale_tables + Table::kElements;
  const auto stage = [&](uint32_t round) { return stages + round % S::kStages * S::kStageBytes; };
  const int64_t first_row = int64_t{blockIdx.x % job.row_tiles} * S::kRows;
  const int64_t first_column = int64_t{blockIdx.x / job.row_tiles} * kColumns, first_k = blockIdx.y * job.part_length;
  const uint32_t rounds = divide_up(min(job.k - first_k, job.part_length), kPanel);
  const bool has_offsets = job.b.offsets.data != nullptr;

  Table scales, offsets;
  const auto fetch_tables = [&](uint32_t round) {
    const uint32_t run = min(first_k / kRun + round * kRuns + Table::own_run(), (job.k - 1) / kRun);
    scales.fetch(job.b.scales, run / job.b.runs_in_group, first_column, job.n);
    if (has_offsets) offsets.fetch(job.b.offsets, run / job.b.runs_in_group, first_column, job.n);
  };
  Feed<true, S::kRows, kThreads> rows(job.a, kStrip, {first_row, job.m}, {first_k, job.k});
  LineFeed<typename S::Weights, S::kBits, S::kAlongK, kColumns, kPanel, kThreads> integers(
      job.b.integers, job.b.pitch, {first_column, job.n}, {first_k, job.k});
  const auto start_copies = [&](uint32_t round) {
    if (round < rounds) {
      integers.start_next(shared_address(stage(round)) + S::kRowBytes);
      rows.start_next(shared_address(stage(round)));
    }
    end_batch_of_copies();
  };
  // The products of the stage before may still be reading it.
  constexpr int kAhead = S::kStages - 2;
  fetch_tables(0);
#pragma unroll 1
  for (int round = 0; round < kAhead; ++round) start_copies(round);

  const int column = threadIdx.x / 4 * 2, own_k = threadIdx.x % 4 * 2;
  float sums[S::kRows / 2] = {};
  await_products<0>(sums);
#pragma unroll 1
  for (uint32_t round = 0; round < rounds; ++round) {
    const bool turns_tables = round % Table::kStages == 0;
    if (turns_tables) {
      scales.store(scale_tables, round * kRuns);
      if (has_offsets) offsets.store(offset_tables, round * kRuns);
    }
    await_copies<kAhead - 1>();
    publish_panels();
    __syncthreads();
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      uint32_t weights[2][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        load_pairs<T, S>(&weights[i / 2][i % 2 * 2], stage(round) + S::kRowBytes, column, run * kRun + 8 * i + own_k);
      }
      const auto own_of = [&](uint16_t* tables) {
        return Pack<T, 2>::load(reinterpret_cast<const T*>(Table::row(tables, round * kRuns + run)) + column);
      };
      const Pack<T, 2> scale = own_of(scale_tables);
      if (has_offsets) {
        const Pack<T, 2> offset = own_of(offset_tables);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          shift_and_scale<T>(weights[i / 4][i % 4], {offset[i % 2], offset[i % 2]}, {scale[i % 2], scale[i % 2]});
        }
      } else {
#pragma unroll
        for (int i = 0; i < 8; ++i) scale_pair<T>(weights[i / 4][i % 4], {scale[i % 2], scale[i % 2]});
      }
      start_product<T>(sums, weights, Panels<true>{shared_address(stage(round))}, run * kRun);
      if (run == 0) start_copies(round + kAhead);
      if (run == 1 && turns_tables) fetch_tables(round + Table::kStages);
      await_products<1>(sums);
    }
  }
  await_products<0>(sums);
  __syncthreads();
  store_sums<S::kRows>(sums, reinterpret_cast<float*>(shared), job, first_row, first_column);
}

template <typename S>
void launch(Step& step, const Product& product, const QuantizedFactor& b) {
  const int64_t row_tiles = divide_up(product.m(), S::kRows), tiles = row_tiles * divide_up(product.n(), kColumns);
  const Parts parts(step, product, gpu().multiProcessorCount / tiles, kPanel, 512);
  const Job job = {.a = Matrix::of(product.a),
                   .b = b,
                   .m = product.m(),
                   .k = product.k(),
                   .n = product.n(),
                   .part_length = parts.length(),
                   .row_tiles = static_cast<uint32_t>(row_tiles),
                   .endings = parts.endings()};
  with_type<F16, BF16>(product.a.dtype, [&]<typename T>(T) {
    step.launch(multiply_quantized_tiles<T, S>, dim3(tiles, parts.count()), kThreads, S::kSharedBytes, job);
  });
  parts.add_up();
}

template <int kRows>
auto* launcher_for(const QuantizedFactor& b) {
  if (b.bits == 4) return b.lies_along_k ? launch<Shape<4, true, kRows>> : launch<Shape<4, false, kRows>>;
  return b.lies_along_k ? launch<Shape<8, true, kRows>> : launch<Shape<8, false, kRows>>;
}

}  // namespace

void multiply_quantized_tiles(Step& step, const Product& product, const QuantizedFactor& b) {
  const auto waves = [&](int64_t rows) {
    return divide_up(divide_up(product.m(), rows) * divide_up(product.n(), kColumns), gpu().multiProcessorCount);
  };
  // A tall tile expands each weight for twice the rows.
  const bool is_tall =
      gpu().sharedMemPerBlockOptin >= Shape<8, true, 256>::kSharedBytes && 5 * waves(256) < 3 * waves(128);
  (is_tall ? launcher_for<256>(b) : launcher_for<128>(b))(step, product, b);
}

}  // namespace uncanny::cuda::matmul
