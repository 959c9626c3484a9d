// The arithmetic of softmax.
#pragma once

#include <numbers>

#include "backends/cuda/folds/lines.cuh"

namespace uncanny::cuda::folds {

// The argument is a rounded difference already, so one more rounding of it costs little. The instruction flushes
// subnormal results, and squaring a root is the cheapest way round that.
__device__ inline float exponential(float difference) {
  float root;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(difference * (std::numbers::log2e_v<float> / 2)));
  return root * root;
}
__device__ __noinline__ inline double exponential(double difference) { return exp(difference); }

// The sum of some elements' exponentials, scaled by that of their maximum. A NaN that the maximum misses is in the sum.
template <typename V>
struct Mass {
  // The maximum starts finite, or a stretch of -inf would make NaN of the sum.
  __device__ static Mass none() { return {Limits<V>::lowest(), 0}; }

  // One of the two factors is 1, unless the maximum is infinite, which must give NaN.
  __device__ Mass operator+(Mass other) const {
    const V factor = exponential(-fabs(max - other.max));
    if (other.max > max) return {other.max, fma(sum, factor, other.sum) + (other.max - other.max)};
    return {max, fma(other.sum, factor, sum)};
  }

  V max, sum;
};

}  // namespace uncanny::cuda::folds
