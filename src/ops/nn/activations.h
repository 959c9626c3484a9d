// What activations share with their gradients.
#pragma once

#include <limits>

#include "ops/map.h"

namespace uncanny::ops {

inline constexpr double kNoThreshold = std::numeric_limits<double>::infinity();
inline constexpr double kFastGeluBeta = 1.702;

inline bool is_tanh_gelu(int64_t approximate) {
  require(approximate == 0 || approximate == 1, "approximate is {}; it must be 0 (none) or 1 (tanh)", approximate);
  return approximate == 1;
}

inline bool is_tanh_gelu(Text approximate) {
  require(approximate == "none" || approximate == "tanh", "approximate is \"{}\"; it must be none or tanh",
          approximate);
  return approximate == "tanh";
}

// Checks a gated unit's input and output, and gives the input's two halves.
inline std::array<Tensor, 2> halves_of(const Tensor& x, int64_t dim, const Tensor& out, Dtypes allowed = kFloats) {
  require_rank(x, 1, kMostDimensions);
  const int axis = axis_of(dim, x);
  const int64_t half = x.shape[axis] / 2;
  require(x.shape[axis] % 2 == 0, "{} has the shape {}; dimension {} must be even", x.name, x.shape, axis);
  std::array halves = {x.sliced(axis, 0, half), x.sliced(axis, half, half)};
  require_alike(halves[0], allowed, out);
  return halves;
}

// One slope, or one for each channel, as a view that broadcasts to `self`.
inline Tensor slopes_for(const Tensor& weight, const Tensor& self) {
  require_same_dtype(weight, self);
  if (weight.count() == 1) return weight.restrided({}, {});
  const std::optional<Tensor> row = weight.viewed_as({weight.count()});
  require(row && self.rank() >= 2 && weight.count() == self.shape[1],
          "weight has the shape {}; it must have one element, or one for each channel of self of shape {}",
          weight.shape, self.shape);
  Tensor slopes = *row;
  while (slopes.rank() < self.rank() - 1) slopes = slopes.unsqueezed(1);
  return slopes;
}

}  // namespace uncanny::ops
