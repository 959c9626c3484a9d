// A few rows times quantised weights. The tensor cores multiply by the integers, and each run's sums are then scaled in
// float. The weights are the tensor cores' left factor, so that one row wastes little.
#include "backends/cuda/matmul/quantized_runs.cuh"

namespace uncanny::cuda::matmul {
namespace {

constexpr int kWarps = 8, kThreads = kWarps * kWarp;
constexpr int kRunsPerWarp = 2;  // in a stage

// The block keeps the scales of this many stages in a table, of which each thread fetches a piece of a row.
constexpr int kTableStages = 8, kTablePiece = 16;

// Warps lie across the columns and along k.
template <int kBitCount, bool kIsAlongK, int kRowCount, int kWarpsAcross>
struct Shape {
  static constexpr int kBits = kBitCount, kRows = kRowCount, kAcross = kWarpsAcross, kAlong = kWarps / kAcross;
  static constexpr bool kAlongK = kIsAlongK;
  static constexpr int kColumns = kAcross * kWarpColumns, kRuns = kAlong * kRunsPerWarp, kDepth = kRuns * kRun;
  static constexpr int kStages = kRows * kDepth > 4096 ? 3 : kBits == 4 ? 6 : 4;

  using Weights = StagedWeights<kBits, kAlongK, kDepth, kColumns>;
  using Rows = BankedLines<2 * kDepth, 2 * kRun>;
  static constexpr int kWeightBytes = Weights::kLines * Weights::kPitch;

  static constexpr int kTableRuns = kTableStages * kRuns, kTablePitch = kColumns + 8;
  static constexpr int kTableBytes = 2 * kTableRuns * kTablePitch;
  static_assert(kTableRuns * kColumns == kThreads * kTablePiece);

  static constexpr int kSumsPitch = kColumns + 4;
};

struct Job {
  Matrix a;
  QuantizedFactor b;
  int64_t m, k, n, part_length;
  uint32_t row_tiles;
  int rows_in_stage;
  Endings endings;
};

template <typename S>
__device__ void fill_table(uint16_t* table, const Matrix& values, const Job& job, int64_t first_k,
                           int64_t first_column) {
  const uint32_t run = threadIdx.x % S::kTableRuns, column = threadIdx.x / S::kTableRuns * kTablePiece;
  if (first_k + run * kRun >= job.k || first_column + column >= job.n) return;
  const uint32_t group = static_cast<uint32_t>(first_k / kRun + run) / job.b.runs_in_group;
  const uint16_t* from = values.at<uint16_t>(group, first_column + column);
  const int present = min(job.n - first_column - column, int64_t{kTablePiece});
  Pack<uint16_t, kTablePiece> piece;
#pragma unroll
  for (int i = 0; i < kTablePiece; ++i) piece[i] = i < present ? __ldg(from + i * values.column_step) : 0;
  piece.store(table + run * S::kTablePitch + column);
}

// `sums` has the lane's columns in pairs, for each 8 rows.
template <typename T, typename S, bool kHasOffsets>
__device__ void add_run(float (&sums)[S::kRows / 8][2][4], const uint8_t* stage, int run, int first_column,
                        const T* table_row, int last_row) {
  const int g = threadIdx.x % kWarp / 4, t = threadIdx.x % 4;
  LaneWeights weights;
  S::Weights::template load<T>(weights, stage, run, first_column);
  using Values = Pack<T, kLaneColumns>;
  const T* own = table_row + first_column + kLaneColumns * g;
  const Values scales = Values::load(own), offsets = kHasOffsets ? Values::load(own + S::kTableBytes / 2) : Values{};
#pragma unroll
  for (int r = 0; r < S::kRows / 8; ++r) {
    const auto row = Pack<uint32_t>::load(reinterpret_cast<const uint32_t*>(
        stage + S::kWeightBytes + S::Rows::place(min(8 * r + g, last_row), (4 * run + t) * kChunkBytes)));
    float row_sums[4] = {};
    if constexpr (kHasOffsets) {
      constexpr uint32_t kOnes = 0x10001 * (std::is_same_v<T, F16> ? 0x3c00 : 0x3f80);
      warp_multiply<T>(row_sums, {kOnes, kOnes, kOnes, kOnes}, row[0], row[1]);
      warp_multiply<T>(row_sums, {kOnes, kOnes, kOnes, kOnes}, row[2], row[3]);
    }
#pragma unroll
    for (int c = 0; c < kLaneColumns; c += 2) {
      float dots[4] = {};
#pragma unroll
      for (int p = 0; p < kLanePairs; p += 2) {
        warp_multiply<T>(dots, {weights[c][p], weights[c + 1][p], weights[c][p + 1], weights[c + 1][p + 1]}, row[p],
                         row[p + 1]);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if constexpr (kHasOffsets) dots[i] = fmaf(offsets[c + i / 2], row_sums[i], dots[i]);
        sums[r][c / 2][i] = fmaf(scales[c + i / 2], dots[i], sums[r][c / 2][i]);
      }
    }
  }
}

// Adds up the warps that lie along k.
template <typename S>
__device__ void store_sums(const float (&sums)[S::kRows / 8][2][4], float* shared, const Job& job, int64_t first_row,
                           int64_t first_column) {
  const int warp = threadIdx.x / kWarp, g = threadIdx.x % kWarp / 4, t = threadIdx.x % 4;
  const int rows = min(job.m - first_row, int64_t{S::kRows});
  const auto at = [&](int along, int row, int column) {
    return reinterpret_cast<float4*>(shared + (along * rows + row) * S::kSumsPitch + column);
  };
#pragma unroll
  for (int r = 0; r < S::kRows / 8; ++r) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (8 * r + 2 * t + i >= rows) continue;
      *at(warp / S::kAcross, 8 * r + 2 * t + i, warp % S::kAcross * kWarpColumns + kLaneColumns * g) = {
          sums[r][0][i], sums[r][0][2 + i], sums[r][1][i], sums[r][1][2 + i]};
    }
  }
  __syncthreads();
  constexpr int kFours = S::kColumns / 4, kRowsAtOnce = kThreads / kFours, kOwn = divide_up(S::kRows, kRowsAtOnce);
  const int top = threadIdx.x / kFours * kOwn, column = threadIdx.x % kFours * 4;
  if (top >= rows) return;
  job.endings[blockIdx.y].store_strip(
      first_row + top, min(rows - top, kOwn), first_column + column, job.n, [&](int row) {
        float4 total = *at(0, top + row, column);
#pragma unroll
        for (int along = 1; along < S::kAlong; ++along) {
          const float4 part = *at(along, top + row, column);
          total = {total.x + part.x, total.y + part.y, total.z + part.z, total.w + part.w};
        }
        return total;
      });
}

// Shared memory has the stages, the table of scales and that of offsets. The grid's y dimension has the parts of k.
template <typename T, typename S>
__global__ void __launch_bounds__(kThreads, 2) multiply_quantized(const __grid_constant__ Job job) {
  extern __shared__ float4 shared[];
  auto* const stages = reinterpret_cast<uint8_t*>(shared);
  const int stage_bytes = S::kWeightBytes + job.rows_in_stage * S::Rows::kPitch;
  auto* const table = reinterpret_cast<uint16_t*>(stages + S::kStages * stage_bytes);
  const int64_t first_row = int64_t{blockIdx.x % job.row_tiles} * S::kRows;
  const int64_t first_column = int64_t{blockIdx.x / job.row_tiles} * S::kColumns,
                first_k = blockIdx.y * job.part_length;
  const uint32_t runs = divide_up(min(job.k - first_k, job.part_length), kRun), rounds = divide_up(runs, S::kRuns);

  LineFeed<typename S::Weights, S::kBits, S::kAlongK, S::kColumns, S::kDepth, kThreads> weights(
      job.b.integers, job.b.pitch, {first_column, job.n}, {first_k, job.k});
  LineFeed<typename S::Rows, 16, true, S::kRows, S::kDepth, kThreads> rows(job.a.data, 2 * job.a.row_step,
                                                                           {first_row, job.m}, {first_k, job.k});
  const auto start_copies = [&](uint32_t round) {
    if (round < rounds) {
      const uint32_t stage = shared_address(stages) + round % S::kStages * stage_bytes;
      weights.start_next(stage);
      rows.start_next(stage + S::kWeightBytes, job.rows_in_stage);
    }
    end_batch_of_copies();
  };
#pragma unroll 1
  for (int round = 0; round < S::kStages - 1; ++round) start_copies(round);

  const int warp = threadIdx.x / kWarp;
  float sums[S::kRows / 8][2][4] = {};
#pragma unroll 1
  for (uint32_t round = 0; round < rounds; ++round) {
    if (round % kTableStages == 0) {
      __syncthreads();
      const int64_t k = first_k + int64_t{round} * S::kDepth;
      fill_table<S>(table, job.b.scales, job, k, first_column);
      if (job.b.offsets.data != nullptr) fill_table<S>(table + S::kTableBytes / 2, job.b.offsets, job, k, first_column);
    }
    await_copies<S::kStages - 2>();
    __syncthreads();
    start_copies(round + S::kStages - 1);
    const auto add = [&]<bool kHasOffsets>(int run) {
      add_run<T, S, kHasOffsets>(
          sums, stages + round % S::kStages * stage_bytes, run, warp % S::kAcross * kWarpColumns,
          reinterpret_cast<const T*>(table) + (round % kTableStages * S::kRuns + run) * S::kTablePitch,
          job.rows_in_stage - 1);
    };
    const int first_run = warp / S::kAcross * kRunsPerWarp;
    const int end_run = min(runs - round * S::kRuns, static_cast<uint32_t>(first_run + kRunsPerWarp));
    if (job.b.offsets.data != nullptr) {
#pragma unroll 1
      for (int run = first_run; run < end_run; ++run) add.template operator()<true>(run);
    } else {
#pragma unroll 1
      for (int run = first_run; run < end_run; ++run) add.template operator()<false>(run);
    }
  }
  __syncthreads();
  store_sums<S>(sums, reinterpret_cast<float*>(shared), job, first_row, first_column);
}

template <typename S>
void launch(Step& step, const Product& product, const QuantizedFactor& b) {
  const int64_t row_tiles = divide_up(product.m(), S::kRows), tiles = row_tiles * divide_up(product.n(), S::kColumns);
  const int64_t processors = gpu().multiProcessorCount;
  const Parts parts(step, product, 2 * tiles > processors ? 1 : 2 * processors / tiles, S::kDepth, 512);
  const Job job = {.a = Matrix::of(product.a),
                   .b = b,
                   .m = product.m(),
                   .k = product.k(),
                   .n = product.n(),
                   .part_length = parts.length(),
                   .row_tiles = static_cast<uint32_t>(row_tiles),
                   .rows_in_stage = static_cast<int>(std::min<int64_t>(product.m(), S::kRows)),
                   .endings = parts.endings()};
  const int tables = job.b.offsets.data != nullptr ? 2 : 1;
  const int staged = S::kStages * (S::kWeightBytes + job.rows_in_stage * S::Rows::kPitch) + tables * S::kTableBytes;
  const int summed = S::kAlong * job.rows_in_stage * S::kSumsPitch * sizeof(float);
  with_type<F16, BF16>(product.a.dtype, [&]<typename T>(T) {
    step.launch(multiply_quantized<T, S>, dim3(tiles, parts.count()), kThreads, std::max(staged, summed), job);
  });
  parts.add_up();
}

// Lines across k are read in long pieces, whatever the number of rows.
template <int kBits>
auto* launcher_for(int64_t m, bool along_k) {
  if (!along_k) return m <= 16 ? launch<Shape<kBits, false, 16, 4>> : launch<Shape<kBits, false, 64, 4>>;
  if (m <= 16) return m <= 8 ? launch<Shape<kBits, true, 8, 1>> : launch<Shape<kBits, true, 16, 1>>;
  return m <= 32 ? launch<Shape<kBits, true, 32, 2>> : launch<Shape<kBits, true, 64, 4>>;
}

}  // namespace

void multiply_quantized_rows(Step& step, const Product& product, const QuantizedFactor& b) {
  (b.bits == 4 ? launcher_for<4> : launcher_for<8>)(product.m(), b.lies_along_k)(step, product, b);
}

}  // namespace uncanny::cuda::matmul
