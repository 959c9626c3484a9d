// 16-bit products on the tensor cores, for what cuBLASLt cannot take: groups whose ends are in device memory, and
// weights in strips. Each block computes one tile of the output.
#include "backends/cuda/matmul/groups.h"
#include "backends/cuda/matmul/panels.cuh"

namespace uncanny::cuda::matmul {
namespace {

// With one block on a multiprocessor, a product must run on while the next stage is awaited. That takes a stage.
template <int kWarpGroups, int kWidth, int kStageCount, int kBlockCount>
struct Shape {
  static constexpr int kThreads = kWarpGroups * kWarpGroup, kRows = kWarpGroups * kPanel, kColumns = kWidth;
  static constexpr int kStages = kStageCount, kBlocks = kBlockCount, kRunningProducts = kBlocks == 1 ? 1 : 0;
  static constexpr int kStageBytes = (kRows + kColumns) * kLineBytes;
  static constexpr int kSumsPitch = kColumns + 8;
  static constexpr int kSharedBytes = std::max(kStages * kStageBytes, kRows * kSumsPitch * 4) + kPanelAlignment;
};
using Short = Shape<1, 128, 4, 2>;
using Square = Shape<2, 128, 3, 2>;
using Deep = Shape<2, 128, 6, 1>;
using Broad = Shape<2, 256, 4, 1>;

enum class Cut : uint8_t { row_groups, groups_of_k, even_parts_of_k };

struct Job {
  Matrices a, b;
  Endings endings;
  int64_t m, k, n, strip_step;
  Cut cut;
  Groups groups = {};
  int64_t part_length = 0;
};

struct Tile {
  int64_t matrix, row, row_end, column;
  Span k;
};

// Tiles go down a band of rows before they go across, so that those which run together share their factors.
template <typename S>
__device__ Tile tile_at(uint32_t index, int64_t matrix, Span rows, Span k, uint32_t across) {
  constexpr uint32_t kBand = 16;
  const uint32_t down = divide_up(rows.end - rows.begin, S::kRows), top = index / (kBand * across) * kBand;
  const uint32_t height = min(kBand, down - top), in_band = index - top * across;
  return {matrix, rows.begin + int64_t{top + in_band % height} * S::kRows, rows.end,
          int64_t{in_band / height} * S::kColumns, k};
}

__device__ Span checked_span(const Groups& groups, int64_t index, bool reports) {
  const Span span = groups[index];
  if (groups.holds(span)) return span;
  if (reports) groups.outside.raise(groups.first + index, span.begin, span.end, groups.length);
  return {0, 0};
}

// Each warp counts the groups' tiles for itself. The rows after the last group are one more, with nothing to sum.
template <typename S>
__device__ bool find_in_row_groups(const Job& job, uint32_t across, Tile& tile) {
  const Groups& groups = job.groups;
  const int lane = threadIdx.x % kWarp;
  const uint32_t wanted = blockIdx.x / across;
  // The last block is spare, so it sees every group.
  const bool reports = blockIdx.x + 1 == gridDim.x;
  uint32_t passed = 0;
  for (int64_t first = 0; first < groups.count + groups.are_last; first += kWarp) {
    Span rows = {0, 0};
    if (first + lane < groups.count) {
      rows = checked_span(groups, first + lane, reports);
    } else if (first + lane == groups.count && groups.are_last) {
      if (const Span rest = {groups[groups.count - 1].end, groups.length}; groups.holds(rest)) rows = rest;
    }
    const uint32_t own = divide_up(rows.end - rows.begin, S::kRows);
    uint32_t through = own;
#pragma unroll
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const uint32_t earlier = __shfl_up_sync(~0U, through, distance);
      if (lane >= distance) through += earlier;
    }
    through += passed;
    if (const uint32_t beyond = __ballot_sync(~0U, through > wanted); beyond != 0 && !reports) {
      const int owner = __ffs(beyond) - 1;
      const bool is_rest = first + owner == groups.count;
      rows = {__shfl_sync(~0U, rows.begin, owner), __shfl_sync(~0U, rows.end, owner)};
      tile = tile_at<S>(blockIdx.x - __shfl_sync(~0U, through - own, owner) * across, is_rest ? -1 : first + owner,
                        rows, {0, is_rest ? 0 : job.k}, across);
      return true;
    }
    passed = __shfl_sync(~0U, through, kWarp - 1);
  }
  return false;
}

template <typename S>
__device__ bool find_tile(const Job& job, Tile& tile) {
  const uint32_t across = divide_up(job.n, S::kColumns);
  if (job.cut == Cut::row_groups) return find_in_row_groups<S>(job, across, tile);
  const uint32_t tiles = divide_up(job.m, S::kRows) * across, matrix = blockIdx.x / tiles;
  const Span k = job.cut == Cut::groups_of_k
                     ? checked_span(job.groups, matrix, threadIdx.x == 0)
                     : Span{matrix * job.part_length, min((matrix + 1) * job.part_length, job.k)};
  tile = tile_at<S>(blockIdx.x % tiles, matrix, {0, job.m}, k, across);
  return true;
}

// A warp's sums go through shared memory, so that its lanes store neighbouring columns.
template <typename S>
__device__ void store_sums(const float (&sums)[S::kColumns / 2], float* shared, const Job& job, const Tile& tile) {
  const int lane = threadIdx.x % kWarp, top = threadIdx.x / kWarp * 16;
  const int rows = min(tile.row_end - tile.row - top, int64_t{16});
  if (rows <= 0) return;
  float* own = shared + top * S::kSumsPitch;
#pragma unroll
  for (int i = 0; i < S::kColumns / 2; i += 2) {
    Pack<float, 2>{sums[i], sums[i + 1]}.store(own + (lane / 4 + i % 4 * 4) * S::kSumsPitch + i / 4 * 8 + lane % 4 * 2);
  }
  __syncwarp();
  Ending ending = job.endings[max(tile.matrix, int64_t{0})];
  if (tile.matrix < 0) ending.addend = {};
#pragma unroll 1
  for (int column = 4 * lane; column < S::kColumns; column += 4 * kWarp) {
    ending.store_strip(tile.row + top, rows, tile.column + column, job.n,
                       [&](int row) { return *reinterpret_cast<const float4*>(own + row * S::kSumsPitch + column); });
  }
}

template <typename T, typename S, bool kAAlongK, bool kBAlongK>
__global__ void __launch_bounds__(S::kThreads, S::kBlocks) multiply_tiles(const __grid_constant__ Job job) {
  extern __shared__ float4 shared[];
  Tile tile;
  if (!find_tile<S>(job, tile)) return;
  const Matrix b = job.b[max(tile.matrix, int64_t{0})];
  Feed<kAAlongK, S::kRows, S::kThreads> a_feed(job.a[0], kStrip, {tile.row, tile.row_end}, tile.k);
  Feed<kBAlongK, S::kColumns, S::kThreads> b_feed({b.data, b.column_step, b.row_step}, job.strip_step,
                                                  {tile.column, job.n}, tile.k);
  const uint32_t first_stage = (shared_address(shared) + kPanelAlignment - 1) / kPanelAlignment * kPanelAlignment;
  const auto stage = [&](uint32_t round) { return first_stage + round % S::kStages * S::kStageBytes; };
  // The shuffle shows the compiler that lanes agree, without which it waits for each wgmma.
  const uint32_t rounds = __shfl_sync(~0U, static_cast<uint32_t>(divide_up(tile.k.end - tile.k.begin, kPanel)), 0);
  const auto start_copies = [&](uint32_t round) {
    if (round < rounds) {
      b_feed.start_next(stage(round) + S::kRows * kLineBytes);
      a_feed.start_next(stage(round));
    }
    end_batch_of_copies();
  };

  constexpr int kAhead = S::kStages - 1 - S::kRunningProducts;
#pragma unroll 1
  for (int round = 0; round < kAhead; ++round) start_copies(round);
  float sums[S::kColumns / 2] = {};
  await_products<0>(sums);
#pragma unroll 1
  for (uint32_t round = 0; round < rounds; ++round) {
    await_copies<kAhead - 1>();
    publish_panels();
    __syncthreads();
    start_product<T>(sums, Panels<kAAlongK>{stage(round) + threadIdx.x / kWarpGroup * kPanelBytes},
                     Panels<kBAlongK>{stage(round) + S::kRows * kLineBytes});
    start_copies(round + kAhead);
    await_products<S::kRunningProducts>(sums);
  }
  await_products<0>(sums);
  __syncthreads();
  store_sums<S>(sums, reinterpret_cast<float*>(shared), job, tile);
}

Job job_of(const Product& product, Cut cut, const Groups& groups = {}) {
  return {Matrices(product.a),
          Matrices(product.b),
          product.endings(),
          product.m(),
          product.k(),
          product.n(),
          product.strip_step,
          cut,
          groups};
}

template <typename S, bool kAAlongK>
void launch(Step& step, const Product& product, const Job& job, int64_t row_tiles) {
  with_type<F16, BF16>(product.a.dtype, [&]<typename T>(T) {
    auto* kernel = multiply_tiles<T, S, kAAlongK, false>;
    if constexpr (kAAlongK) {
      if (has_aligned_columns(product.b)) kernel = multiply_tiles<T, S, true, true>;
    }
    const int64_t blocks = row_tiles * divide_up(job.n, S::kColumns) + (job.cut == Cut::row_groups);
    step.launch(kernel, blocks, S::kThreads, S::kSharedBytes, job);
  });
}

template <typename Use>
void with_shape(int64_t rows, int64_t matrices, int64_t n, const Use& use) {
  if (rows <= 48) return use(Short{});
  const int64_t broad_tiles = matrices * divide_up(rows, Broad::kRows) * divide_up(n, Broad::kColumns);
  const bool fits = gpu().sharedMemPerBlockOptin >= Broad::kSharedBytes;
  fits&& broad_tiles >= 4 * gpu().multiProcessorCount ? use(Broad{}) : use(Square{});
}

}  // namespace

void multiply_row_groups(Step& step, const Product& product, const Groups& groups) {
  const int64_t m = product.m();
  with_shape(m / (groups.first + groups.count), groups.count, product.n(), [&]<typename S>(S) {
    const int64_t most_with_rows = std::min(m, groups.count + groups.are_last);
    launch<S, true>(step, product, job_of(product, Cut::row_groups, groups),
                    most_with_rows + (m - most_with_rows) / S::kRows);
  });
}

void multiply_groups_of_k(Step& step, const Product& product, const Groups& groups) {
  with_shape(product.m(), groups.count, product.n(), [&]<typename S>(S) {
    launch<S, false>(step, product, job_of(product, Cut::groups_of_k, groups),
                     groups.count * divide_up(product.m(), S::kRows));
  });
}

void multiply_in_tiles(Step& step, const Product& product) {
  const auto multiply_in = [&]<typename S>(S) {
    const int64_t down = divide_up(product.m(), S::kRows), tiles = down * divide_up(product.n(), S::kColumns);
    const Parts parts(step, product, S::kBlocks * gpu().multiProcessorCount / tiles, kPanel, 4 * kPanel);
    Job job = job_of(product, Cut::even_parts_of_k);
    job.endings = parts.endings();
    job.part_length = parts.length();
    launch<S, true>(step, product, job, parts.count() * down);
    parts.add_up();
  };
  // One block on each multiprocessor needs half as many parts as two, and their sums are costly to add up.
  const int64_t squares = divide_up(product.m(), Deep::kRows) * divide_up(product.n(), Deep::kColumns);
  const bool is_deep = product.m() > Short::kRows && squares <= gpu().multiProcessorCount &&
                       gpu().sharedMemPerBlockOptin >= Deep::kSharedBytes;
  is_deep ? multiply_in(Deep{}) : with_shape(product.m(), 1, product.n(), multiply_in);
}

}  // namespace uncanny::cuda::matmul
