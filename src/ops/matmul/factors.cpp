#include "ops/matmul/factors.h"

#include "ops/fill.h"

namespace uncanny::ops {

Tensor as_factor(Plan& plan, const Tensor& matrix) {
  const bool has_lines = matrix.has_contiguous_rows() || matrix.strides[-2] == 1;
  return has_lines || matrix.is_empty() ? matrix : plan.contiguous(matrix);
}

void require_same_k(const Tensor& left, const Tensor& right) {
  require(left.shape[-1] == right.shape[right.rank() > 1 ? -2 : -1],
          "{} of shape {} cannot be multiplied by {} of shape {}", left.name, left.shape, right.name, right.shape);
}

Fractals::Fractals(const Tensor& matrix) {
  require_rank(matrix, 2, 6);
  is_transposed = matrix.strides[-2] == 1 && matrix.strides[-1] != 1;
  const Tensor stored = is_transposed ? matrix.transposed(-1, -2) : matrix;
  require(stored.is_contiguous(),
          "{} has the shape {} and the strides {}; in FRACTAL_NZ it must be contiguous or transposed", matrix.name,
          matrix.shape, matrix.strides);
  const int64_t width = strip_width(matrix.dtype);
  const Dims shape =
      stored.shape.first(stored.rank() - 2) +
      Dims{(stored.shape[-1] + width - 1) / width, (stored.shape[-2] + kRows - 1) / kRows * kRows, width};
  strips = stored.restrided(shape, dense_strides(shape));
}

// The handle is in FRACTAL_NZ from then on.
ACLNN(TransMatmulWeight, trans_matmul_weight)(Plan& plan, const PackedInOut& mm_weight_ref) {
  const Tensor& matrix = mm_weight_ref.in;
  // The manual leaves FLOAT out, but llama.cpp passes it.
  require_dtype(matrix, kFloats | Dtypes{Dtype::i8});
  require_rank(matrix, 2, matrix.dtype == Dtype::i8 ? 6 : 2);
  require(!matrix.is_empty(), "{} of shape {} is empty", matrix.name, matrix.shape);
  require(matrix.format != Format::fractal_nz, "{} is in FRACTAL_NZ already", matrix.name);
  const Fractals packed(mm_weight_ref.out);
  const Tensor source = packed.is_transposed ? matrix.transposed(-1, -2) : matrix;
  const Dims& strips = packed.strips.shape;
  const Dims batch = strips.first(strips.size() - 3);
  const Tensor padded = plan.temporary(batch + Dims{strips[-2], strips[-3] * strips[-1]}, matrix.dtype);
  if (padded.shape != source.shape) fill(plan, padded, 0);
  plan.copy(source, padded.sliced(-2, 0, source.shape[-2]).sliced(-1, 0, source.shape[-1]));
  plan.copy(plan.reshaped(padded, batch + Dims{strips[-2], strips[-3], strips[-1]}).transposed(-2, -3), packed.strips);
}

}  // namespace uncanny::ops
