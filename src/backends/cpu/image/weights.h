#pragma once

#include <dnnl.hpp>

#include "primitives/tensor.h"

namespace uncanny::cpu {

// A blocked layout that oneDNN chose for a convolution's weights. The weights may have changed since the last call, so
// they are packed in every one, and oneDNN's own reorder would take as long as a small image's convolution.
class WeightLayout {
 public:
  enum Axis : uint8_t { kGroups, kOutputs, kInputs, kDepth, kHeight, kWidth };

  // The description has the last `dimensions` of the window's, and may lack the groups. With `flips`, the window is
  // stored back to front.
  WeightLayout(const dnnl::memory::desc& description, int dimensions, bool flips);

  bool flips() const { return flips_; }
  int64_t bytes() const { return bytes_; }
  bool has_padding() const { return has_padding_; }
  // In elements. An element's is the sum of those along each axis.
  int64_t offset_of(int axis, int64_t index) const;
  // How many along an axis of this length lie evenly spaced, from any multiple of that number on.
  int64_t evenly_spaced(int axis, int64_t length) const;

 private:
  struct Block {
    int64_t axis, length, stride;
  };

  std::array<int64_t, 6> strides_ = {};
  std::array<Block, DNNL_MAX_NDIMS> blocks_;  // the innermost first
  int block_count_ = 0;
  int64_t bytes_;
  bool flips_, has_padding_ = false;
};

// The weights have all six axes, any strides and any dtype. They are packed as FLOAT or BFLOAT16.
void pack_weights(const Tensor& weights, const WeightLayout& layout, Dtype dtype, uint8_t* packed);

}  // namespace uncanny::cpu
