// The checks that the norms share with their gradients.
#pragma once

#include "ops/lines.h"

namespace uncanny::ops {

inline void require_like(const Tensor& tensor, const Tensor& x) {
  require_same_dtype(tensor, x);
  require_shape(tensor, x.shape);
}

// Weights and statistics.
inline void require_float_or_as(const Tensor& tensor, const Tensor& x) { require_dtype(tensor, {Dtype::f32, x.dtype}); }

// Clients differ on whether the normalised dimensions stay, with a length of 1.
inline void require_one_for_each_row(const Tensor& statistic, const Tensor& x, int axis) {
  if (!statistic) return;
  require_float_or_as(statistic, x);
  bool fits = statistic.rank() >= axis;
  for (int i = 0; fits && i < statistic.rank(); ++i) fits = statistic.shape[i] == (i < axis ? x.shape[i] : 1);
  if (!fits) require_shape(statistic, x.shape.first(axis) + Dims::filled(x.rank() - axis, 1));
}

// Returns the first of them.
inline int normalized_axes(const Tensor& x, const Dims& shape, const char* name) {
  require(!shape.empty() && x.shape.ends_with(shape), "{} {} must match the last dimensions of {} {}", name, shape,
          x.name, x.shape);
  return x.rank() - shape.size();
}

// Returns the shape that a group norm sees: samples, groups, channels and positions.
inline Dims grouped_shape(const Tensor& x, int64_t n, int64_t c, int64_t hxw, int64_t group) {
  require_dtype(x, kFloats);
  require_rank(x, 2, kMostDimensions);
  require(n == x.shape[0] && c == x.shape[1] && hxw == x.shape.last(x.rank() - 2).product(),
          "N, C and HxW are {}, {} and {}, which do not describe {} of shape {}", n, c, hxw, x.name, x.shape);
  require(group > 0 && c % group == 0, "group is {}; it must be positive and divide C, which is {}", group, c);
  return {n, group, c / group, hxw};
}

// Gives each of a gradient's three outputs, or an absent tensor if the mask leaves it out.
inline std::array<Tensor, 3> masked_outputs(Bools mask, std::array<Tensor, 3> outputs) {
  require(mask.size() == outputs.size(), "outputMask has {} values; it must have 3", mask.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    uncanny::require(outputs[i] || !mask[i], Status::op_null_parameter, "{} is null", outputs[i].name);
    if (!mask[i]) outputs[i] = {};
  }
  return outputs;
}

}  // namespace uncanny::ops
