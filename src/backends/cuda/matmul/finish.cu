// Adds up the parts of a product's sums, and stores them.
#include <bit>

#include "backends/cuda/elements.cuh"
#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {
namespace {

constexpr int kThreads = 256;

using Four = Pack<float>;

__device__ Four load_four(const float* row, int64_t column, int64_t n) {
  if (n % Four::kCount == 0) return Four::load(row + column);
  Four four;
#pragma unroll
  for (int i = 0; i < Four::kCount; ++i) four[i] = row[min(column + i, n - 1)];
  return four;
}

// The x dimension goes along the rows, and y over the rows of all matrices.
__global__ void __launch_bounds__(kThreads)
    add_parts(const float* __restrict__ sums, int parts, const float* __restrict__ row_scales, int64_t lines, int64_t m,
              int64_t n, const __grid_constant__ Endings endings) {
  const int64_t column = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * Four::kCount;
  if (column >= n) return;
  for (int64_t line = blockIdx.y * blockDim.y + threadIdx.y; line < lines; line += gridDim.y * blockDim.y) {
    const int64_t matrix = lines == m ? 0 : line / m, row = line - matrix * m;
    const float* from = sums + (matrix * parts * m + row) * n;
    const float scale = row_scales != nullptr ? row_scales[line] : 1;
    Four total = {};
#pragma unroll 4
    for (int part = 0; part < parts; ++part, from += m * n) {
      const Four four = load_four(from, column, n);
#pragma unroll
      for (int i = 0; i < Four::kCount; ++i) {
        if (row_scales == nullptr || isfinite(total[i])) total[i] += four[i];
      }
    }
    endings[matrix].store_strip(row, 1, column, n, [&](int /*row*/) {
      return float4{total[0] * scale, total[1] * scale, total[2] * scale, total[3] * scale};
    });
  }
}

}  // namespace

void finish(Step& step, const Product& product, const float* sums, int parts, const float* row_scales) {
  const int64_t n = product.n(), lines = product.out.count() / n, fours = divide_up(n, Four::kCount);
  const int across = std::min<int64_t>(std::bit_ceil<uint64_t>(fours), 2 * kWarp);
  const int down = std::min<int64_t>(kThreads / across, lines);
  const dim3 grid(divide_up(fours, across), std::min<int64_t>(divide_up(lines, down), 65535));
  step.launch(add_parts, grid, dim3(across, down), 0, sums, parts, row_scales, lines, product.m(), n,
              product.endings());
}

}  // namespace uncanny::cuda::matmul
