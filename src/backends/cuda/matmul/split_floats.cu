// FLOAT rows times 16-bit weights, on the tensor cores. Each row becomes a few of the weights' type, which add up to
// it.
#include "backends/cuda/elements.cuh"
#include "backends/cuda/matmul/product.h"

namespace uncanny::cuda::matmul {
namespace {

constexpr int kThreads = 256;

template <typename T>
constexpr int kTerms = std::is_same_v<T, F16> ? 2 : 3;

// The power of two that brings the row's largest finite element to the top of FLOAT16's range.
__device__ int shift_for_halves(const Matrix& a, int64_t row, int64_t k) {
  __shared__ int largest_exponent;
  if (threadIdx.x == 0) largest_exponent = -100;
  float largest = 0;
#pragma unroll 4
  for (int64_t i = threadIdx.x; i < k; i += kThreads) {
    const float size = fabsf(*a.at<float>(row, i));
    if (isfinite(size)) largest = fmaxf(largest, size);
  }
  __syncthreads();
  const int exponent = __reduce_max_sync(~0U, ilogbf(largest));
  if (threadIdx.x % kWarp == 0) atomicMax(&largest_exponent, exponent);
  __syncthreads();
  return 14 - largest_exponent;
}

template <typename T>
__global__ void __launch_bounds__(kThreads) split_rows(const __grid_constant__ Matrices factors, uint32_t m, int64_t k,
                                                       T* __restrict__ terms, int64_t pitch, float* row_scales) {
  const int64_t matrix = blockIdx.x / m, row = blockIdx.x % m;
  const Matrix a = factors[matrix];
  const int shift = std::is_same_v<T, F16> ? shift_for_halves(a, row, k) : 0;
  if (threadIdx.x == 0) row_scales[blockIdx.x] = ldexpf(1, -shift);
  const float scale = ldexpf(1, shift);
  terms += (matrix * kTerms<T> * m + row) * pitch;
#pragma unroll 4
  for (int64_t i = threadIdx.x; i < k; i += kThreads) {
    float rest = __ldg(a.at<float>(row, i)) * scale;
#pragma unroll
    for (int term = 0; term < kTerms<T>; ++term) {
      // Rounding up could overflow BFLOAT16, whose three terms hold every bit anyway.
      const T part = std::is_same_v<T, F16> ? T(rest) : T(__bfloat162float(__float2bfloat16_rz(rest)));
      terms[term * pitch * m + i] = part;
      rest -= static_cast<float>(part);
    }
  }
}

}  // namespace

void multiply_split_floats(Step& step, const Product& product) {
  with_type<F16, BF16>(product.b.dtype, [&]<typename T>(T) {
    const Dims batch = product.batch();
    const int64_t m = product.m(), rows = batch.product() * m;
    const Tensor terms = temporary_with_aligned_rows(step, batch + Dims{kTerms<T> * m, product.k()}, dtype_of<T>);
    const Tensor sums = step.temporary(batch + Dims{kTerms<T> * m, product.n()}, Dtype::f32);
    auto* row_scales = step.temporary({rows}, Dtype::f32).as<float>();
    step.launch(split_rows<T>, rows, kThreads, 0, Matrices(product.a), m, product.k(), terms.as<T>(), terms.strides[-2],
                row_scales);
    multiply(step, {.a = terms, .b = product.b, .addend = {}, .out = sums, .strip_step = product.strip_step});
    finish(step, product, sums.as<float>(), kTerms<T>, row_scales);
  });
}

}  // namespace uncanny::cuda::matmul
