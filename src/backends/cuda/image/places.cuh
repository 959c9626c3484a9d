#pragma once

#include "backends/cuda/layout.cuh"

namespace uncanny::cuda::image {

inline constexpr int kThreads = 256;

__device__ inline int64_t thread_number() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

struct Place {
  int64_t plane, z, y, x;
};

// Numbers the elements of a shape [planes, depth, height, width] in order.
class Places {
 public:
  explicit Places(const Dims& shape) : count_(shape.product()), depth_(shape[1]), height_(shape[2]), width_(shape[3]) {}

  __host__ __device__ int64_t count() const { return count_; }
  __device__ Place operator[](int64_t number) const {
    return count_ <= INT32_MAX ? split(static_cast<int>(number)) : split(number);
  }

 private:
  template <typename Index>
  __device__ Place split(Index number) const {
    const Index row = width_.quotient(number), layer = height_.quotient(row), plane = depth_.quotient(layer);
    const auto rest = [](Index whole, Index quotient, const Divisor& length) {
      return whole - quotient * static_cast<Index>(length.value());
    };
    return {plane, rest(layer, plane, depth_), rest(row, layer, height_), rest(number, row, width_)};
  }

  int64_t count_;
  Divisor depth_, height_, width_;
};

}  // namespace uncanny::cuda::image
