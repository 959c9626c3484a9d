// The dimensions of tensors that are walked together, reduced to as few as will do.
#pragma once

#include <array>
#include <cstdint>

#include "primitives/tensor.h"

namespace uncanny {

// The innermost comes first. None has the length 1, and those that all N tensors walk evenly are merged.
template <size_t N>
class Axes {
 public:
  // The first gives the shape. Elements must be whole bytes, and an absent tensor's steps are 0.
  using Tensors = std::array<const Tensor*, N>;
  using Steps = std::array<int64_t, N>;  // in bytes

  struct Axis {
    int64_t length;
    Steps steps;
  };

  static Axis axis_of(const Tensors& tensors, int dimension) {
    Axis axis;
    axis.length = tensors[0]->shape[dimension];
    for (size_t i = 0; i < N; ++i) axis.steps[i] = tensors[i]->strides[dimension] * bytes_of(tensors[i]->dtype);
    return axis;
  }

  // Of the leading dimensions.
  static Axes in_row_major_order(const Tensors& tensors, int dimensions) {
    Axes axes;
    while (dimensions-- > 0) axes.add_outer(axis_of(tensors, dimensions));
    return axes;
  }

  // As the first tensor lies in memory, for work in which each element stands alone.
  static Axes in_memory_order(const Tensors& tensors) {
    Axes axes;
    auto& sorted = axes.axes_;
    int count = 0;
    for (int dimension = tensors[0]->rank() - 1; dimension >= 0; --dimension) {
      if (tensors[0]->shape[dimension] == 1) continue;
      const Axis next = axis_of(tensors, dimension);
      int place = count++;
      for (; place > 0 && sorted[place - 1].steps[0] > next.steps[0]; --place) sorted[place] = sorted[place - 1];
      sorted[place] = next;
    }
    axes.rank_ = std::min(count, 1);
    for (int place = 1; place < count; ++place) axes.add_outer(sorted[place]);
    return axes;
  }

  void add_outer(const Axis& axis) {
    if (axis.length == 1) return;
    bool merges = rank_ != 0;
    for (size_t i = 0; i < N; ++i) {
      merges = merges && axis.steps[i] == axes_[rank_ - 1].steps[i] * axes_[rank_ - 1].length;
    }
    if (merges) {
      axes_[rank_ - 1].length *= axis.length;
    } else {
      axes_[rank_++] = axis;
    }
  }

  // Adds axes of length 1, for code that wants so many.
  void pad_to(int rank) {
    while (rank_ < rank) axes_[rank_++] = {1, {}};
  }

  int rank() const { return rank_; }
  int64_t count() const {
    int64_t count = 1;
    for (const Axis& axis : *this) count *= axis.length;
    return count;
  }
  Axis& operator[](int index) { return axes_[index]; }
  const Axis& operator[](int index) const { return axes_[index]; }
  const Axis* begin() const { return axes_.data(); }
  const Axis* end() const { return begin() + rank_; }

 private:
  std::array<Axis, Dims::kCapacity> axes_;
  int rank_ = 0;
};

}  // namespace uncanny
