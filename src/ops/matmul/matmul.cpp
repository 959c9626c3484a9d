#include "primitives/matmul.h"

#include "ops/declared/math/arithmetic.h"
#include "ops/matmul/factors.h"

namespace uncanny::ops {
namespace {

// The other modes let the device round FLOAT factors to FLOAT16 or HF32. Here they keep all their bits.
void require_math_type(int8_t cube_math_type, const Tensor& left, const Tensor& right) {
  constexpr int8_t kKeepDtype = 0, kUseHf32 = 3;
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

// As torch.matmul: a vector is a row on the left and a column on the right, and leading dimensions broadcast.
void multiply(Plan& plan, const Tensor& left, const Tensor& right, const Tensor& out, int8_t cube_math_type,
              const Addend& addend = {}) {
  for (const Tensor* operand : {&left, &right, &out, &addend.tensor}) require_dtype(*operand, kFloats);
  require_math_type(cube_math_type, left, right);
  require_same_k(left, right);
  const Dims batch = batch_of(left, right);
  Dims shape = batch;
  if (left.rank() > 1) shape.push_back(left.shape[-2]);
  if (right.rank() > 1) shape.push_back(right.shape[-1]);
  require_shape(out, shape);
  require_broadcasts_to(addend.tensor, shape);

  prim::Matmul matmul{.alpha = static_cast<float>(addend.alpha.real), .beta = static_cast<float>(addend.beta.real)};
  const auto as_matrices = [&](Tensor result) {
    if (right.rank() == 1) result = result.unsqueezed(-1);
    if (left.rank() == 1) result = result.unsqueezed(-2);
    return result;
  };
  Tensor a = as_factor(plan, left.rank() == 1 ? left.unsqueezed(0) : left), b;
  if (right.format == Format::fractal_nz) {
    const Fractals packed(right);
    matmul.layout = packed.is_transposed ? prim::Matmul::Layout::column_strips : prim::Matmul::Layout::row_strips;
    b = packed.strips;
  } else {
    b = as_factor(plan, right.rank() == 1 ? right.unsqueezed(1) : right);
  }
  if (!batch.empty()) {
    a = a.broadcast_to(batch + a.shape.last(2));
    b = b.broadcast_to(batch + b.shape.last(right.format == Format::fractal_nz ? 3 : 2));
  }
  // As in PyTorch, a beta of 0 drops the addend's NaNs too.
  const Tensor added = addend.tensor && matmul.beta != 0 ? as_matrices(addend.tensor.broadcast_to(shape)) : Tensor{};
  plan.add(matmul, {a, b, added}, {as_matrices(out)});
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
  require_dtype(self, {Dtype::f32, Dtype::f16});
  require_same_dtype(vec, self);
  require_same_dtype(out, self);
  multiply(plan, self, vec, out, cube_math_type);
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

ACLNN(Ger, ger)(Plan& plan, const Tensor& self, const Tensor& vec2, const Out& out) {
  require_ranks(self, 1, vec2, 1);
  for (const Tensor* operand : {&self, &vec2, &out})
    require_dtype(*operand, kAnyDtype - kWideUnsigned - Dtypes{Dtype::bf16});
  require_shape(out, {self.shape[0], vec2.shape[0]});
  Mul(plan, self.unsqueezed(1), vec2, out);
}

}  // namespace uncanny::ops
