#include "ops/matmul/weights.h"

#include "ops/recut.h"

namespace uncanny::ops {
namespace {

Tensor nibbles_of(const Tensor& words, int64_t k) {
  const int axis = words.shape[-2] == k ? -1 : -2;
  require(words.strides[axis] == 1 || words.shape[axis] <= 1,
          "{} is INT32 with the shape {} and the strides {}; it must hold {} rows of INT4, in eights that lie along a "
          "contiguous dimension",
          words.name, words.shape, words.strides, k);
  return recut(words, axis, Dtype::i4);
}

void require_whole_bytes(const Tensor& nibbles) {
  const Dims& strides = nibbles.strides;
  const int64_t pitch = strides[1] == 1 ? strides[2] : strides[2] == 1 ? strides[1] : 1;
  require((pitch | nibbles.offset | (nibbles.shape[0] > 1 ? strides[0] : 0)) % 2 == 0,
          "{} is INT4 with the strides {} and the offset {}; its rows or its columns must be contiguous and start on "
          "whole bytes",
          nibbles.name, strides, nibbles.offset);
}

int64_t k_of(const Tensor& x) {
  require_rank(x, 1, kMostDimensions);
  return x.shape[-1] * (x.dtype == Dtype::i32 ? 8 : 1);
}

}  // namespace

Weights Weights::of(Plan& plan, const Tensor& matrices, const Tensor& x) {
  require_dtype(matrices, kFloats | Dtypes{Dtype::i8, Dtype::i4, Dtype::i32});
  require_rank(matrices, 2, 6);
  const int64_t k = k_of(x), groups = matrices.shape.first(matrices.rank() - 2).product();
  const Tensor values = matrices.dtype == Dtype::i32 ? nibbles_of(matrices, k) : matrices;
  require(values.shape[-2] == k, "{} of shape {} cannot be multiplied by {} of shape {}", x.name, x.shape,
          matrices.name, matrices.shape);
  const int64_t n = values.shape[-1];
  if (values.format == Format::fractal_nz && !values.is_empty()) {
    const Fractals packed(values);
    return {plan.reshaped(packed.strips, Dims{groups} + packed.strips.shape.last(3)), k, n,
            packed.is_transposed ? Layout::column_strips : Layout::row_strips};
  }
  if (values.dtype != Dtype::i4) return {as_factor(plan, plan.reshaped(values, {groups, k, n})), k, n};
  const std::optional<Tensor> stacked = values.viewed_as({groups, k, n});
  require(stacked.has_value(), "{} is INT4, so its matrices must lie evenly", matrices.name);
  const Tensor stored = stacked->restrided(stacked->shape, stacked->strides.first(1) + values.strides.last(2));
  if (!stored.is_empty()) require_whole_bytes(stored);
  return {stored, k, n};
}

Weights Weights::of_experts(Plan& plan, const Tensor& weights, const Tensor& x) {
  if (weights.rank() != 5) {
    require_rank(weights, 2, 3);
    return of(plan, weights, x);
  }
  require_dtype(weights, kFloats | Dtypes{Dtype::i8, Dtype::i4, Dtype::i32});
  const Tensor values = weights.dtype == Dtype::i32 ? recut(weights, -1, Dtype::i4) : weights;
  const int64_t k = k_of(x), width = Fractals::strip_width(values.dtype);
  const Dims& shape = values.shape;
  require(weights.is_contiguous() &&
              shape.last(3) == Dims{(k + Fractals::kRows - 1) / Fractals::kRows, Fractals::kRows, width},
          "{} has the shape {}, which is not that of contiguous fractals of {} rows", weights.name, weights.shape, k);
  return {plan.reshaped(values, {shape[0], shape[1], shape[2] * shape[3], width}), k, shape[1] * width,
          Layout::row_strips};
}

Weights Weights::unpacked(Plan& plan) const {
  if (layout == Layout::strided) return *this;
  const bool has_nibbles = dtype() == Dtype::i4;
  const Tensor strips = has_nibbles ? recut(stored, -1, Dtype::i8) : stored;
  Tensor lines = plan.reshaped(strips.transposed(1, 2), {groups(), strips.shape[2], strips.shape[1] * strips.shape[3]});
  if (has_nibbles) lines = recut(lines, -1, Dtype::i4);
  return {(layout == Layout::column_strips ? lines.transposed(1, 2) : lines).sliced(1, 0, k).sliced(2, 0, n), k, n};
}

}  // namespace uncanny::ops
