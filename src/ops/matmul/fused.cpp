// Products of floats with transposes or an elementwise step.
#include "ops/declared/matmul/matmul.h"
#include "ops/map.h"
#include "ops/matmul/linear.h"

namespace uncanny::ops {
namespace {

Tensor permuted(const Tensor& tensor, Ints order, const char* name) {
  require_rank(tensor, 3, 3);
  require(std::ranges::is_permutation(order, Dims{0, 1, 2}), "{} is {}; it must be an order of 0, 1 and 2", name,
          order);
  return tensor.permuted(order);
}

}  // namespace

ACLNN(Gemm, gemm)(Plan& plan, const Tensor& a, const Tensor& b, const Tensor& c, float alpha, float beta,
                  int64_t trans_a, int64_t trans_b, const Out& out, int8_t cube_math_type) {
  for (const Tensor* factor : {&a, &b}) require_rank(*factor, 2, 2);
  Addmm(plan, c, trans_a != 0 ? a.transposed(0, 1) : a, trans_b != 0 ? b.transposed(0, 1) : b, beta, alpha, out,
        cube_math_type);
}

ACLNN(FusedMatmul, fused_matmul)(Plan& plan, const Tensor& x, const Packed& x2, const Optional& bias,
                                 const Optional& x3, Text fused_op_type, int8_t cube_math_type, const Out& y) {
  const Text type = fused_op_type;
  const bool has_operand = type == "add" || type == "mul";
  require(has_operand || type.empty() || type == "relu" || type == "gelu_erf" || type == "gelu_tanh",
          "fusedOpType is {:?}; it must be empty, add, mul, relu, gelu_erf or gelu_tanh", type);
  require(has_operand == static_cast<bool>(x3), "x3 must be given if and only if fusedOpType is add or mul");
  require_dtype(x, kFloats);
  for (const Tensor* operand : {&x2, &x3, &y}) require_same_dtype(*operand, x);
  require_broadcasts_to(x3, y.shape);
  Tensor products = type.empty() ? y : plan.temporary(y.shape, Dtype::f32);
  products.name = y.name;
  bias ? Addmm(plan, bias, x, x2, 1, 1, products, cube_math_type) : Matmul(plan, x, x2, products, cube_math_type);
  if (type == "add") return map(plan, Formula::add, Dtype::f32, {products, x3, 1}, y);
  if (type == "mul") return map(plan, Formula::multiply, Dtype::f32, {products, x3}, y);
  if (type.empty()) return;
  activate(plan,
           type == "relu"       ? Activation::relu
           : type == "gelu_erf" ? Activation::gelu
                                : Activation::tanh_gelu,
           products, y);
}

// The products [b, m, n] become [m, b, n]. With a scale that is [m, 1, b n], and with a factor f [f, m, b n / f].
ACLNN(TransposeBatchMatMul, transpose_batch_mat_mul)(Plan& plan, const Tensor& x1, const Packed& x2,
                                                     const Optional& bias, const Optional& scale, Ints perm_x1,
                                                     Ints perm_x2, Ints perm_y, int8_t cube_math_type,
                                                     int32_t batch_split_factor, const Out& out) {
  require(!bias, "bias is reserved, and must be null");
  require(Dims(perm_y) == Dims{1, 0, 2}, "permY is {}; it must be [1, 0, 2]", perm_y);
  const Tensor left = permuted(x1, perm_x1, "permX1"), right = permuted(x2, perm_x2, "permX2");
  const int64_t b = left.shape[0], m = left.shape[1], n = right.shape[2], parts = batch_split_factor;
  require(parts >= 1 && b % parts == 0 && (parts == 1 || !scale),
          "batchSplitFactor is {}; it must divide the batch of {}, and be 1 with a scale", parts, b);
  require_shape(right, right.shape.with(0, b));
  require_shape(out, scale ? Dims{m, 1, b * n} : parts > 1 ? Dims{parts, m, b / parts * n} : Dims{m, b, n});
  const Tensor products = scale ? plan.temporary(out.shape, Dtype::f32) : plan.contiguous_output(out);
  const Tensor stacked = plan.reshaped(products, {parts, m, b / parts, n});
  for (int64_t part = 0; part < parts; ++part) {
    const Tensor rows = left.sliced(0, part * (b / parts), b / parts), to = stacked.selected(0, part).transposed(0, 1);
    require_implemented(parts == 1 || right.format != Format::fractal_nz, "a batchSplitFactor with FRACTAL_NZ");
    BatchMatMul(plan, rows, right.sliced(0, part * (b / parts), b / parts), to, cube_math_type);
  }
  if (scale) requantize(plan, products, scale, {}, out);
}

ACLNN(TransposeBatchMatMulWeightNz, transpose_batch_mat_mul)(Plan& plan, const Tensor& x1, const Packed& x2,
                                                             const Optional& bias, const Optional& scale, Ints perm_x1,
                                                             Ints perm_x2, Ints perm_y, int8_t cube_math_type,
                                                             int32_t batch_split_factor, const Out& out) {
  TransposeBatchMatMul(plan, x1, x2, bias, scale, perm_x1, perm_x2, perm_y, cube_math_type, batch_split_factor, out);
}

}  // namespace uncanny::ops
