// Adds up the parts of a product's sums, and stores them.
#include <bit>

#include "backends/cuda/elements.cuh"
#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {
namespace {

constexpr int kThreads = 256, kColumnsPerThread = 4;

// The x dimension goes along the rows, and y over the rows of all matrices.
__global__ void __launch_bounds__(kThreads) add_parts(const float* __restrict__ sums, int parts, int64_t lines,
                                                      int64_t m, int64_t n, const __grid_constant__ Endings endings) {
  const int64_t first = int64_t{blockIdx.x} * blockDim.x * kColumnsPerThread + threadIdx.x;
  for (int64_t line = blockIdx.y * blockDim.y + threadIdx.y; line < lines; line += gridDim.y * blockDim.y) {
    const int64_t matrix = lines == m ? 0 : line / m, row = line - matrix * m;
    const float* from = sums + (matrix * parts * m + row) * n + first;
    float totals[kColumnsPerThread] = {};
#pragma unroll 4
    for (int part = 0; part < parts; ++part, from += m * n) {
#pragma unroll
      for (int i = 0; i < kColumnsPerThread; ++i) totals[i] += first + i * blockDim.x < n ? from[i * blockDim.x] : 0;
    }
    const Ending ending = endings[matrix];
#pragma unroll
    for (int i = 0; i < kColumnsPerThread; ++i) {
      if (first + i * blockDim.x < n) ending.store(row, first + i * blockDim.x, totals[i]);
    }
  }
}

}  // namespace

void finish(Step& step, const Product& product, const Tensor& sums) {
  const int64_t n = product.n(), lines = product.out.count() / n;
  const int across = std::min<int64_t>(std::bit_ceil<uint64_t>(divide_up(n, kColumnsPerThread)), 2 * kWarp);
  const int down = std::min<int64_t>(kThreads / across, lines);
  const dim3 grid(divide_up(n, across * kColumnsPerThread), std::min<int64_t>(divide_up(lines, down), 65535));
  step.launch(add_parts, grid, dim3(across, down), 0, sums.as<float>(), sums.shape[-3], lines, product.m(), n,
              product.endings());
}

}  // namespace uncanny::cuda::matmul
