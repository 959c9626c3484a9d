// A few rows times a b that lies by columns. The time goes to reading b, so it is read where it lies, in its own type.
#include "backends/cuda/elements.cuh"
#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {
namespace {

// A warp reads 8 packs from each of 4 columns at once, and does so for 4 sets of columns. Warps share out k.
constexpr int kSlices = 8, kColumnLanes = kWarp / kSlices, kSets = 4, kColumns = kColumnLanes * kSets;
constexpr int kMostWarps = 16;

struct Rows {
  Matrices a, b;
  Endings endings;
  int64_t m, k, n, strip_step;
  uint32_t row_tiles, column_tiles;
  // Where a lane's number holds its column, such that neighbouring lanes read neighbouring packs.
  int column_shift;
};

template <typename A, typename B, int kRows>
__global__ void __launch_bounds__(kMostWarps* kWarp, 1) multiply_rows(const __grid_constant__ Rows job) {
  constexpr int kPack = Pack<B>::kCount;
  __shared__ float warp_sums[kMostWarps][kRows][kColumns];
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, warps = blockDim.x / kWarp;
  const int shift = job.column_shift, own_column = (lane >> shift) % kColumnLanes;
  const int slice = (lane & ((1 << shift) - 1)) | (lane >> shift) / kColumnLanes << shift;
  const uint32_t tile = blockIdx.x / job.row_tiles, matrix = tile / job.column_tiles;
  const int64_t first_row = int64_t{blockIdx.x % job.row_tiles} * kRows;
  const int64_t first_column = int64_t{tile % job.column_tiles} * kColumns;

  // Past the edges, the last row or column is read again.
  const Matrix a = job.a[matrix], b = job.b[matrix];
  const int start = (warp * kSlices + slice) * kPack, stride = warps * kSlices * kPack;
  const A* rows[kRows];
  const B* columns[kSets];
#pragma unroll
  for (int r = 0; r < kRows; ++r) rows[r] = a.at<A>(min(first_row + r, job.m - 1), 0);
#pragma unroll
  for (int s = 0; s < kSets; ++s) columns[s] = b.at<B>(0, min(first_column + s * kColumnLanes + own_column, job.n - 1));

  float sums[kRows][kSets] = {};
  const int64_t b_stride = stride / kStrip * job.strip_step;
  int64_t in_b = start / kStrip * job.strip_step + start % kStrip;
  // All the loads of a round come before its arithmetic.
  const auto add_round = [&]<int kDepth>(int64_t at) {
    Pack<B> weights[kDepth][kSets];
#pragma unroll
    for (int d = 0; d < kDepth; ++d, in_b += b_stride) {
#pragma unroll
      for (int s = 0; s < kSets; ++s) {
        weights[d][s] = ::cuda::std::bit_cast<Pack<B>>(__ldcs(reinterpret_cast<const uint4*>(columns[s] + in_b)));
      }
    }
#pragma unroll
    for (int d = 0; d < kDepth; ++d) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const auto values = Pack<A, kPack>::load(rows[r] + at + d * stride);
#pragma unroll
        for (int s = 0; s < kSets; ++s) {
#pragma unroll
          for (int i = 0; i < kPack; ++i) sums[r][s] = fmaf(values[i], weights[d][s][i], sums[r][s]);
        }
      }
    }
  };
  int64_t at = start;
#pragma unroll 1
  for (; at + stride < job.k; at += 2 * stride) add_round.template operator()<2>(at);
  if (at < job.k) add_round.template operator()<1>(at);

#pragma unroll
  for (int r = 0; r < kRows; ++r) {
#pragma unroll
    for (int s = 0; s < kSets; ++s) {
#pragma unroll
      for (int bit = 1; bit < kSlices; bit *= 2) {
        sums[r][s] += __shfl_xor_sync(~0U, sums[r][s], bit >> shift == 0 ? bit : bit * kColumnLanes);
      }
      if (slice == 0) warp_sums[warp][r][s * kColumnLanes + own_column] = sums[r][s];
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kRows * kColumns; i += blockDim.x) {
    const int r = i / kColumns, c = i % kColumns;
    if (first_row + r >= job.m || first_column + c >= job.n) continue;
    float sum = 0;
    for (int w = 0; w < warps; ++w) sum += warp_sums[w][r][c];
    job.endings[matrix].store(first_row + r, first_column + c, sum);
  }
}

template <typename A, typename B, int kRows>
void launch(Step& step, const Product& product) {
  constexpr int kPack = Pack<B>::kCount;
  const Rows job = {.a = Matrices(with_aligned_rows(step, product.a, dtype_of<A>)),
                    .b = Matrices(product.b),
                    .endings = product.endings(),
                    .m = product.m(),
                    .k = product.k(),
                    .n = product.n(),
                    .strip_step = product.strip_step,
                    .row_tiles = static_cast<uint32_t>(divide_up(product.m(), kRows)),
                    .column_tiles = static_cast<uint32_t>(divide_up(product.n(), kColumns)),
                    .column_shift = ::cuda::ilog2(product.has_strips() ? int{kStrip} / kPack : kSlices)};
  const int64_t blocks = product.batch().product() * job.row_tiles * job.column_tiles;
  const int64_t to_fill_gpu = std::max<int64_t>(32 * gpu().multiProcessorCount / blocks, 4);
  const int64_t warps = std::min({divide_up(job.k, 2 * kSlices * kPack), to_fill_gpu, int64_t{kMostWarps}});
  step.launch(multiply_rows<A, B, kRows>, blocks, warps * kWarp, 0, job);
}

}  // namespace

void multiply_few_rows(Step& step, const Product& product) {
  with_float_type(product.b.dtype, [&]<typename B>(B) {
    const auto with_rows_of = [&]<typename A>(A) {
      (product.m() == 1 ? launch<A, B, 1> : launch<A, B, 4>)(step, product);
    };
    product.a.dtype == product.b.dtype ? with_rows_of(B{}) : with_rows_of(float{});
  });
}

}  // namespace uncanny::cuda::matmul
