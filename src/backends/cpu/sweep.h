#pragma once

#include <hwy/cache_control.h>

#include <array>

#include "backends/axes.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"

namespace uncanny::cpu {

// Covers an output and inputs of its shape with planes, in whatever order suits their memory: for work in which each
// element stands alone. The columns go along the output's densest dimension.
template <size_t N>
class Sweep {
 public:
  using Planes = std::array<Plane, N>;

  // The first is the output.
  explicit Sweep(const std::array<const Tensor*, N>& tensors)
      : axes_(Axes<N>::in_memory_order(tensors)), count_(axes_.count()) {
    const Tensor& out = *tensors[0];
    if (axes_.rank() > 1) choose_rows(tensors);
    axes_.pad_to(2);
    // Stores past the cache save reading the output, unless it is read anyway.
    streams_ = count_ * bytes_of(out.dtype) >= kLeastStreamedBytes;
    for (size_t i = 0; i < N; ++i) {
      const Dtype dtype = tensors[i]->dtype;
      origin_[i] = {tensors[i]->data, dtype, count_ == 1 ? bytes_of(dtype) : axes_[0].steps[i], axes_[1].steps[i]};
      if (i != 0 && tensors[i]->data == out.data) streams_ = false;
    }
  }

  bool streams() const { return streams_; }

  // Calls `visit(planes, rows, columns)`, on all threads if the work is worth it.
  template <typename Visit>
  void run(int64_t element_cost, const Visit& visit) const {
    const int64_t columns = axes_[0].length;
    const int64_t rows = axes_[1].length;
    if (axes_.rank() == 2 && count_ * element_cost < kLeastSharedCost) return visit(origin_, rows, columns);
    const int64_t width = std::min(columns, transposes_ ? 256 : kTileElements);
    const int64_t height = transposes_ && width > 16 ? 128 : kTileElements / width;
    const int64_t across = (columns + width - 1) / width;
    const int64_t down = (rows + height - 1) / height;
    const int64_t tiles = count_ / (rows * columns) * across * down;
    parallel_for(tiles, count_ / tiles * element_cost, [&](int64_t begin, int64_t end) {
      while (begin < end) {
        // As many tiles as make a rectangle.
        const int64_t x = begin % across;
        const int64_t y = begin / across % down;
        const int64_t wide = std::min(end - begin, across - x);
        const int64_t high = wide == across ? std::min((end - begin) / across, down - y) : 1;
        visit(planes_at(begin / across / down, y * height, x * width), std::min(high * height, rows - y * height),
              std::min(wide * width, columns - x * width));
        begin += wide * high;
      }
      if (streams_) hwy::FlushStream();
    });
  }

 private:
  // The dimension along which an input is dense, if that is not the columns'. Failing that, one that makes the planes
  // large enough to be worth a visit.
  void choose_rows(const std::array<const Tensor*, N>& tensors) {
    int chosen = 1;
    for (int axis = 2; axis < axes_.rank() && axes_[0].length * axes_[chosen].length < 128; ++axis) {
      if (axes_[axis].length > axes_[chosen].length) chosen = axis;
    }
    for (size_t i = 1; i < N; ++i) {
      const int64_t size = bytes_of(tensors[i]->dtype);
      for (int axis = 1; axis < axes_.rank() && axes_[0].steps[i] > size && !transposes_; ++axis) {
        transposes_ = axes_[axis].steps[i] == size && axes_[axis].length >= 4;
        if (transposes_) chosen = axis;
      }
    }
    for (; chosen > 1; --chosen) std::swap(axes_[chosen], axes_[chosen - 1]);
  }

  Planes planes_at(int64_t index, int64_t row, int64_t column) const {
    Planes planes;
    for (size_t i = 0; i < N; ++i) planes[i] = origin_[i].from(row, column);
    for (int axis = 2; index != 0; index /= axes_[axis++].length) {
      for (size_t i = 0; i < N; ++i) planes[i].data += index % axes_[axis].length * axes_[axis].steps[i];
    }
    return planes;
  }

  Planes origin_;
  Axes<N> axes_;  // the columns', the rows', and the rest
  int64_t count_;
  bool transposes_ = false, streams_;
};

}  // namespace uncanny::cpu
