#pragma once

#include <array>
#include <cstdint>

#include "backends/axes.h"

namespace uncanny::cpu {

// Steps through the leading dimensions of N tensors together, in row-major order. Dimensions that all of them walk
// evenly are merged. An absent tensor stays null, and elements must be whole bytes.
template <size_t N>
class Walk {
 public:
  using Pointers = std::array<uint8_t*, N>;
  using Steps = typename Axes<N>::Steps;

  // The first tensor gives the shape.
  Walk(const std::array<const Tensor*, N>& tensors, int dimensions)
      : axes_(Axes<N>::in_row_major_order(tensors, dimensions)), count_(axes_.count()) {
    for (size_t i = 0; i < N; ++i) origin_[i] = tensors[i]->data;
    axes_.pad_to(1);
  }

  int64_t count() const { return count_; }
  int64_t run_length() const { return axes_[0].length; }
  const Steps& steps() const { return axes_[0].steps; }

  // Calls `visit(pointers, length)` for each run of the positions from `begin` to `end`. A run goes by `steps()`.
  template <typename Visit>
  void for_each_run(int64_t begin, int64_t end, const Visit& visit) const {
    std::array<int64_t, Dims::kCapacity> index;
    Pointers at = origin_;
    int64_t rest = begin;
    for (int axis = 0; axis < axes_.rank(); ++axis) {
      index[axis] = rest < axes_[axis].length ? rest : rest % axes_[axis].length;
      rest = rest < axes_[axis].length ? 0 : rest / axes_[axis].length;
      move(at, axis, index[axis]);
    }
    for (;;) {
      const int64_t length = std::min(end - begin, axes_[0].length - index[0]);
      visit(at, length);
      begin += length;
      if (begin >= end) return;
      move(at, 0, -std::exchange(index[0], 0));
      for (int axis = 1; move(at, axis, 1), ++index[axis] == axes_[axis].length; ++axis) {
        move(at, axis, -std::exchange(index[axis], 0));
      }
    }
  }

  // Calls `visit(pointers)` for each position.
  template <typename Visit>
  void for_each(int64_t begin, int64_t end, const Visit& visit) const {
    for_each_run(begin, end, [&](Pointers at, int64_t length) {
      for (; length != 0; --length, move(at, 0, 1)) visit(at);
    });
  }

 private:
  void move(Pointers& at, int axis, int64_t count) const {
    for (size_t i = 0; i < N; ++i) at[i] += count * axes_[axis].steps[i];
  }

  Pointers origin_;
  Axes<N> axes_;
  int64_t count_;
};

}  // namespace uncanny::cpu
