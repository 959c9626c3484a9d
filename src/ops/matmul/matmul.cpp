#include "primitives/matmul.h"

#include "ops/declared/math/arithmetic.h"
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/matmul/factors.h"
#include "primitives/reduce.h"

namespace uncanny::ops {
namespace {

constexpr int8_t kKeepDtype = 0, kAllowRounding = 1, kUseHf32 = 3;

// The other modes let the device round FLOAT factors to FLOAT16 or HF32. Here they keep all their bits.
void require_math_type(int8_t cube_math_type, const Tensor& left, const Tensor& right) {
  require(cube_math_type >= -1 && cube_math_type <= 4, "cubeMathType is {}; it must be -1 to 4", cube_math_type);
  const bool has_floats = left.dtype == Dtype::f32 || right.dtype == Dtype::f32;
  require(!is_310p() || !has_floats || (cube_math_type != kKeepDtype && cube_math_type != kUseHf32),
          "cubeMathType is {}, but the 310P multiplies FLOAT only as FLOAT16", cube_math_type);
}

Dims batch_of(const Tensor& left, const Tensor& right) {
  if (left.rank() <= 2 && right.rank() <= 2) return {};
  const auto leading = [](Tensor tensor) {
    tensor.shape = tensor.shape.first(std::max(tensor.rank() - 2, 0));
    return tensor;
  };
  return broadcast_shape(leading(left), leading(right));
}

struct Addend {
  Tensor tensor;
  Scalar beta = 1, alpha = 1;
};

// Integers are taken only where a factor is a vector.
constexpr Dtypes kOfVectors = kNumbers | kBool;

// Each of these takes matrices with the same leading dimensions.

void multiply_doubles(Plan& plan, const Tensor& a, const Tensor& b, const Addend& addend, const Tensor& out) {
  const Tensor sums = plan.contiguous_output(out, Dtype::f64);
  addend.tensor ? map(plan, Formula::multiply, Dtype::f64, {addend.tensor, addend.beta}, sums) : fill(plan, sums, 0);
  plan.add(prim::DoubleMatmul{addend.alpha.real}, {a, b}, {sums});
}

// It keeps every product, so it is for vectors.
void multiply_integers(Plan& plan, const Tensor& a, const Tensor& b, const Addend& addend, const Tensor& out) {
  Tensor sums = plan.temporary(out.shape + Dims{a.shape[-1]}, Dtype::i64);
  map(plan, Formula::multiply, Dtype::i64, {a.unsqueezed(-2), b.transposed(-1, -2).unsqueezed(-3)}, sums);
  const Tensor products = std::exchange(sums, plan.temporary(out.shape, Dtype::i64));
  ReduceSum(plan, products, Dims{-1}, false, Dtype::i64, sums);
  map(plan, Formula::multiply, Dtype::i64, {sums, addend.alpha}, addend.tensor ? sums : out);
  if (addend.tensor) map(plan, Formula::add, Dtype::i64, {sums, addend.tensor, addend.beta}, out);
}

// As torch.matmul: a vector is a row on the left and a column on the right, and leading dimensions broadcast.
void multiply(Plan& plan, const Tensor& left, const Tensor& right, const Tensor& out, int8_t cube_math_type,
              Addend addend = {}, Dtypes allowed = kReals) {
  for (const Tensor* operand : {&left, &right, &out, &std::as_const(addend.tensor)}) require_dtype(*operand, allowed);
  require_math_type(cube_math_type, left, right);
  require_same_k(left, right);
  const Dims batch = batch_of(left, right);
  Dims shape = batch;
  if (left.rank() > 1) shape.push_back(left.shape[-2]);
  if (right.rank() > 1) shape.push_back(right.shape[-1]);
  require_shape(out, shape);
  require_broadcasts_to(addend.tensor, shape);
  Dtype dtype = promoted(left.dtype, right.dtype);
  if (addend.tensor) dtype = promoted(dtype, addend.tensor.dtype);
  require_castable(dtype, out);
  dtype = promoted(dtype, out.dtype);
  const bool is_packed = right.format == Format::fractal_nz;
  if (is_packed) require_dtype(right, kFloats);
  require(!is_packed || kFloats.has(dtype), "{} is in FRACTAL_NZ, which a product in {} does not take", right.name,
          dtype);

  const auto converted = [&](const Tensor& tensor) {
    if (kFloats.has(dtype)) return kFloats.has(tensor.dtype) ? tensor : plan.cast(tensor, Dtype::f32);
    return dtype == Dtype::f64 ? plan.cast(tensor, dtype) : tensor;
  };
  const auto as_matrices = [&](Tensor result) {
    if (right.rank() == 1) result = result.unsqueezed(-1);
    if (left.rank() == 1) result = result.unsqueezed(-2);
    return result;
  };
  prim::Matmul matmul{.alpha = static_cast<float>(addend.alpha.real), .beta = static_cast<float>(addend.beta.real)};
  Tensor a = as_factor(plan, converted(left.rank() == 1 ? left.unsqueezed(0) : left)), b;
  if (is_packed) {
    const Fractals packed(right);
    matmul.layout = packed.is_transposed ? prim::Matmul::Layout::column_strips : prim::Matmul::Layout::row_strips;
    b = packed.strips;
  } else {
    b = as_factor(plan, converted(right.rank() == 1 ? right.unsqueezed(1) : right));
  }
  if (!batch.empty()) {
    a = a.broadcast_to(batch + a.shape.last(2));
    b = b.broadcast_to(batch + b.shape.last(is_packed ? 3 : 2));
  }
  // As in PyTorch, a beta of 0 drops the addend's NaNs too.
  addend.tensor =
      addend.tensor && addend.beta.real != 0 ? as_matrices(converted(addend.tensor).broadcast_to(shape)) : Tensor{};
  if (kFloats.has(dtype)) return plan.add(matmul, {a, b, addend.tensor}, {as_matrices(out)});
  (dtype == Dtype::f64 ? multiply_doubles : multiply_integers)(plan, a, b, addend, as_matrices(out));
}

void require_ranks(const Tensor& left, int left_rank, const Tensor& right, int right_rank) {
  require_rank(left, left_rank, left_rank);
  require_rank(right, right_rank, right_rank);
}

}  // namespace

ACLNN(Matmul, matmul)(Plan& plan, const Tensor& self, const Packed& mat2, const Out& out, int8_t cube_math_type) {
  require_rank(self, 1, 6);
  require_rank(mat2, 1, 6);
  multiply(plan, self, mat2, out, cube_math_type);
}

ACLNN(Mm, mm)(Plan& plan, const Tensor& self, const Packed& mat2, const Out& out, int8_t cube_math_type) {
  require_ranks(self, 2, mat2, 2);
  multiply(plan, self, mat2, out, cube_math_type);
}

ACLNN(BatchMatMul, batch_matmul)(Plan& plan, const Tensor& self, const Packed& mat2, const Out& out,
                                 int8_t cube_math_type) {
  require_ranks(self, 3, mat2, 3);
  multiply(plan, self, mat2, out, cube_math_type);
}

ACLNN(Mv, mv)(Plan& plan, const Tensor& self, const Tensor& vec, const Out& out, int8_t cube_math_type) {
  require_ranks(self, 2, vec, 1);
  require_same_dtype(vec, self);
  require_same_dtype(out, self);
  multiply(plan, self, vec, out, cube_math_type, {}, kNumbers);
}

ACLNN(Addmv, addmv)(Plan& plan, const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& alpha,
                    const Scalar& beta, const Out& out, int8_t cube_math_type) {
  require_ranks(mat, 2, vec, 1);
  multiply(plan, mat, vec, out, cube_math_type, {self, beta, alpha}, kOfVectors);
}

// A long one goes in stretches, which threads can share, and which keep the sum accurate.
ACLNN(Dot, dot)(Plan& plan, const Tensor& self, const Tensor& tensor, const Out& out) {
  constexpr int64_t kStretch = 16384;
  require_ranks(self, 1, tensor, 1);
  require_dtype(self, kNumbers);
  require_same_dtype(tensor, self);
  require_same_dtype(out, self);
  require_shape(tensor, self.shape);
  require_shape(out, {});
  const Tensor a = plan.contiguous(self), b = plan.contiguous(tensor);
  const int64_t count = a.shape[0] / kStretch, done = count * kStretch;
  if (count < 2) return multiply(plan, a, b, out, kAllowRounding, {}, kNumbers);
  const Tensor sums = plan.temporary({count + 1}, prim::Reduce::total_of(self.dtype));
  multiply(plan, a.restrided({count, 1, kStretch}, {kStretch, 1, 1}),
           b.restrided({count, kStretch, 1}, {kStretch, 1, 1}), sums.restrided({count, 1, 1}, {1, 1, 1}),
           kAllowRounding, {}, kNumbers);
  multiply(plan, a.sliced(0, done, a.shape[0] - done), b.sliced(0, done, a.shape[0] - done), sums.selected(0, count),
           kAllowRounding, {}, kNumbers);
  ReduceSum(plan, sums, {}, false, sums.dtype, out);
}

ACLNN(Addr, addr)(Plan& plan, const Tensor& self, const Tensor& vec1, const Tensor& vec2, OptionalScalar beta,
                  OptionalScalar alpha, const Out& out) {
  require_ranks(vec1, 1, vec2, 1);
  const Tensor column = vec1.unsqueezed(1);
  const Dtype dtype = check_terms({self, column, vec2}, kOfVectors, out);
  require_shape(out, {vec1.shape[0], vec2.shape[0]});
  const Scalar self_scale = beta.value_or(1), scale = alpha.value_or(1);
  if (self_scale.real == 0)
    return map_result(plan, Formula::add_product, dtype, {Scalar::whole(0), column, vec2, scale}, out);
  Tensor scaled = self;
  if (self_scale.real != 1) {
    scaled = plan.temporary(self.shape, compute_type(dtype));
    map(plan, Formula::multiply, dtype, {self, self_scale}, scaled);
  }
  map_result(plan, Formula::add_product, dtype, {scaled, column, vec2, scale}, out);
}

ACLNN(InplaceAddr, addr)(Plan& plan, const InOut& self_ref, const Tensor& vec1, const Tensor& vec2, OptionalScalar beta,
                         OptionalScalar alpha) {
  Addr(plan, self_ref.in, vec1, vec2, beta, alpha, self_ref.out);
}

ACLNN(Addmm, addmm)(Plan& plan, const Tensor& self, const Tensor& mat1, const Packed& mat2, const Scalar& beta,
                    const Scalar& alpha, const Out& out, int8_t cube_math_type) {
  require_ranks(mat1, 2, mat2, 2);
  multiply(plan, mat1, mat2, out, cube_math_type, {self, beta, alpha});
}

ACLNN(InplaceAddmm, addmm)(Plan& plan, const InOut& self_ref, const Tensor& mat1, const Packed& mat2,
                           const Scalar& beta, const Scalar& alpha, int8_t cube_math_type) {
  Addmm(plan, self_ref.in, mat1, mat2, beta, alpha, self_ref.out, cube_math_type);
}

ACLNN(Baddbmm, baddbmm)(Plan& plan, const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
                        const Scalar& alpha, const Out& out, int8_t cube_math_type) {
  require_ranks(batch1, 3, batch2, 3);
  multiply(plan, batch1, batch2, out, cube_math_type, {self, beta, alpha});
}

ACLNN(InplaceBaddbmm, baddbmm)(Plan& plan, const InOut& self_ref, const Tensor& batch1, const Tensor& batch2,
                               const Scalar& beta, const Scalar& alpha, int8_t cube_math_type) {
  Baddbmm(plan, self_ref.in, batch1, batch2, beta, alpha, self_ref.out, cube_math_type);
}

// The batches join into one long sum.
ACLNN(Addbmm, addbmm)(Plan& plan, const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
                      const Scalar& alpha, const Out& out, int8_t cube_math_type) {
  require_ranks(batch1, 3, batch2, 3);
  require_same_k(batch1, batch2);
  const Dims batch = batch_of(batch1, batch2);
  const Tensor a = batch1.broadcast_to(batch + batch1.shape.last(2)),
               b = batch2.broadcast_to(batch + batch2.shape.last(2));
  const int64_t k = b.shape.first(2).product();
  multiply(plan, plan.reshaped(a.transposed(0, 1), {a.shape[1], k}), plan.reshaped(b, {k, b.shape[2]}), out,
           cube_math_type, {self, beta, alpha});
}

ACLNN(InplaceAddbmm, addbmm)(Plan& plan, const InOut& self_ref, const Tensor& batch1, const Tensor& batch2,
                             const Scalar& beta, const Scalar& alpha, int8_t cube_math_type) {
  Addbmm(plan, self_ref.in, batch1, batch2, beta, alpha, self_ref.out, cube_math_type);
}

ACLNN(MatmulWeightNz, matmul)(Plan& plan, const Tensor& self, const Packed& mat2, const Out& out,
                              int8_t cube_math_type) {
  Matmul(plan, self, mat2, out, cube_math_type);
}

ACLNN(BatchMatMulWeightNz, batch_matmul)(Plan& plan, const Tensor& self, const Packed& mat2, const Out& out,
                                         int8_t cube_math_type) {
  BatchMatMul(plan, self, mat2, out, cube_math_type);
}

ACLNN(AddmmWeightNz, addmm)(Plan& plan, const Tensor& self, const Tensor& mat1, const Packed& mat2, const Scalar& beta,
                            const Scalar& alpha, const Out& out, int8_t cube_math_type) {
  Addmm(plan, self, mat1, mat2, beta, alpha, out, cube_math_type);
}

ACLNN(Ger, ger)(Plan& plan, const Tensor& self, const Tensor& vec2, const Out& out) {
  require_ranks(self, 1, vec2, 1);
  for (const Tensor* operand : {&self, &vec2, &out}) require_dtype(*operand, kAnyDtype - kWideUnsigned);
  require_shape(out, {self.shape[0], vec2.shape[0]});
  Mul(plan, self.unsqueezed(1), vec2, out);
}

}  // namespace uncanny::ops
