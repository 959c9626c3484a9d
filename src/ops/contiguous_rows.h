// For primitives that take any strides but the last.
#pragma once

#include "ops/checks.h"

namespace uncanny::ops {

inline Tensor with_contiguous_rows(Plan& plan, const Tensor& input) {
  return input.has_contiguous_rows() ? input : plan.contiguous(input);
}

inline Tensor output_with_contiguous_rows(Plan& plan, const Tensor& output) {
  return output.has_contiguous_rows() ? output : plan.contiguous_output(output);
}

// Views the last dimension as `count` equal parts.
inline Tensor with_split_rows(const Tensor& tensor, int64_t count) {
  const int64_t length = tensor.shape[-1] / count, step = tensor.strides[-1];
  return tensor.restrided(tensor.shape.without(-1) + Dims{count, length},
                          tensor.strides.without(-1) + Dims{length * step, step});
}

}  // namespace uncanny::ops
