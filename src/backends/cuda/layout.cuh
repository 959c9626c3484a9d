// Turns a thread's index into the offsets of strided tensors:
//
//   const Layout<2> rows(Axes<2>::in_row_major_order({&y, &x}, y.rank() - 1));   // on the host
//   const auto [y_offset, x_offset] = rows.offsets(row);                         // in a kernel, in bytes
#pragma once

#include <bit>

#include "backends/axes.h"
#include "backends/cuda/elements.cuh"

namespace uncanny::cuda {

// Divides by multiplying, as in Granlund and Montgomery's "Division by invariant integers using multiplication".
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int64_t positive) : value_(positive), shift_(std::bit_width(static_cast<uint64_t>(positive - 1))) {
    const uint64_t excess = (uint64_t{1} << shift_) - positive;
    fraction_ = excess == 0 ? 0 : static_cast<uint64_t>((static_cast<__uint128_t>(excess) << 64) / positive);
  }

  __host__ __device__ int64_t value() const { return value_; }

  // The dividend is not negative. The second form is quicker, and wants a divisor that is an int too.
  __device__ int64_t quotient(int64_t dividend) const {
    return static_cast<int64_t>((__umul64hi(dividend, fraction_ + 1) + dividend) >> shift_);
  }
  __device__ int quotient(int dividend) const {
    return static_cast<int>((__umulhi(dividend, static_cast<uint32_t>(fraction_ >> 32) + 1) + dividend) >> shift_);
  }

 private:
  int64_t value_;
  uint64_t fraction_;
  int shift_;
};

// A kernel's parameter, which should be `const __grid_constant__`. No axis may be empty.
template <size_t N>
class Layout {
 public:
  using Offsets = std::array<int64_t, N>;

  Layout() = default;
  explicit Layout(const Axes<N>& axes) {
    for (const auto& axis : axes) add_outer(axis.length, axis.steps);
  }

  void add_outer(int64_t length, const Offsets& steps) {
    axes_[rank_++] = {Divisor(length), steps};
    count_ *= length;
  }

  __host__ __device__ int64_t count() const { return count_; }

  // The index is an int64_t, or an int if the count is one.
  template <typename Index>
  __device__ Offsets offsets(Index index) const {
    Offsets offsets = {};
#pragma unroll 1
    for (int inner = 0; inner < rank_ - 1; ++inner) {
      const Index outer = axes_[inner].length.quotient(index);
      axes_[inner].advance(offsets, index - outer * static_cast<Index>(axes_[inner].length.value()));
      index = outer;
    }
    if (rank_ != 0) axes_[rank_ - 1].advance(offsets, index);
    return offsets;
  }

 private:
  struct Axis {
    __device__ void advance(Offsets& offsets, int64_t count) const {
#pragma unroll
      for (size_t i = 0; i < N; ++i) offsets[i] += count * steps[i];
    }

    Divisor length;
    Offsets steps;
  };

  int64_t count_ = 1;
  int rank_ = 0;
  Axis axes_[Dims::kCapacity];
};

}  // namespace uncanny::cuda
