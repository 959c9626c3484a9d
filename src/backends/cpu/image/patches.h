// Copies what windows see to a matrix, with a row for each channel and tap, and a column for each position.
#pragma once

#include <span>

#include "backends/cpu/parallel.h"
#include "primitives/tensor.h"
#include "primitives/window.h"

namespace uncanny::cpu {

// Whether each window is one element of x, and each element is in one.
bool is_pointwise(const prim::Windows& windows, const Dims& x, const Dims& y);

// For `count` positions from `first` on, counted through the images of an output of shape `y`. It holds scratch memory.
class Patches {
 public:
  // A part of a row, whose last elements may be padding. It is the same in every channel.
  struct Run {
    int64_t from, to;
    int32_t read, written;
  };

  Patches(const Tensor& x, prim::Windows windows, const Dims& y, int64_t first, int64_t count, int64_t pitch);

  // In the dtype of x, whose elements have 2 or 4 bytes.
  void copy(int64_t first_channel, int64_t channels, void* to) const;

  // In elements.
  struct Steps {
    int64_t along, channel, channel_of_copy;
  };

 private:
  const Tensor& x_;
  Scratch memory_;
  std::span<const Run> runs_;
  Steps steps_;
};

}  // namespace uncanny::cpu
