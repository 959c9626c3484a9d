// Chooses a method for each product with quantised weights.
#include "backends/cuda/matmul/quantized.h"

namespace uncanny::cuda::matmul {
namespace {

QuantizedFactor factor_of(Step& step, const prim::QuantizedMatmul& matmul, Operands inputs) {
  const Tensor& b = inputs[1];
  const bool lies_along_k = b.strides[0] == 1 && (b.shape[0] > 1 || b.strides[1] != 1);
  Tensor lines = lies_along_k ? b.transposed(0, 1) : b;
  if (b.dtype == Dtype::i4) {
    lines = lines.restrided({lines.shape[0], divide_up(lines.shape[1], 2)}, {lines.strides[0] / 2, 1});
    lines.dtype = Dtype::i8;
  }
  lines = with_aligned_rows(step, lines, Dtype::i8);
  return {.integers = lines.data,
          .pitch = lines.strides[0],
          .bits = static_cast<int>(bits_of(b.dtype)),
          .lies_along_k = lies_along_k,
          .runs_in_group = static_cast<uint32_t>(matmul.group / kRun),
          .scales = Matrix::of(inputs[3]),
          .offsets = Matrix::of(inputs[4])};
}

void run(Step& step, const prim::QuantizedMatmul& matmul, Operands inputs, Operands outputs) {
  Product product = {inputs[0], inputs[1], inputs[2], outputs[0]};
  if (product.k() == 0) return finish(step, product, nullptr, 0);
  const QuantizedFactor b = factor_of(step, matmul, inputs);
  product.a = with_aligned_rows(step, product.a, product.a.dtype);
  const bool has_many_rows = product.m() > prim::QuantizedMatmul::kMostExactRows;
  (has_many_rows ? multiply_quantized_tiles : multiply_quantized_rows)(step, product, b);
}

}  // namespace

UNCANNY_IMPLEMENT(QuantizedMatmul);

}  // namespace uncanny::cuda::matmul
