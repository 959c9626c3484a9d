#include "primitives/linalg.h"

#include "ops/declared/math/reduce.h"
#include "ops/map.h"

namespace uncanny::ops {
namespace {

void require_matrices(const Tensor& self) {
  require_dtype(self, kReals | kComplex);
  require_rank(self, 2, kMostDimensions);
  require_implemented(!kComplex.has(self.dtype), "a factorisation in {}", self.dtype);
}

void require_square(const Tensor& self) {
  require_matrices(self);
  require(self.shape[-1] == self.shape[-2], "{} has the shape {}; its matrices must be square", self.name, self.shape);
}

// It has the leading dimensions of `self`, and then these.
Tensor checked(const Tensor& out, const Tensor& self, const Dims& last) {
  uncanny::require(bool{out}, Status::op_null_parameter, "{} is null", out.name);
  require_same_dtype(out, self);
  require_shape(out, self.shape.first(self.rank() - 2) + last);
  return out;
}

}  // namespace

ACLNN(Inverse, inverse)(Plan& plan, const Tensor& self, const Out& out) {
  require_square(self);
  plan.add(prim::Inverse{}, {self}, {checked(out, self, self.shape.last(2))});
}

ACLNN(Slogdet, slogdet)(Plan& plan, const Tensor& self, const Out& sign_out, const Out& log_out) {
  require_square(self);
  const auto as_matrices = [&](const Tensor& out) { return checked(out, self, {}).unsqueezed(-1).unsqueezed(-1); };
  plan.add(prim::Determinant{}, {self}, {as_matrices(sign_out), as_matrices(log_out)});
}

ACLNN(LinalgCholesky, linalg_cholesky)(Plan& plan, const Tensor& self, bool upper, const Out& out) {
  require_square(self);
  checked(out, self, self.shape.last(2));
  plan.add(prim::Cholesky{}, {upper ? self : self.transposed(-1, -2)}, {upper ? out : out.transposed(-1, -2)});
}

ACLNN(LinalgQr, linalg_qr)(Plan& plan, const Tensor& self, int64_t mode, const OptionalOut& Q, const Out& R) {
  constexpr int64_t kComplete = 1, kOnlyR = 2;
  require_matrices(self);
  require(mode >= 0 && mode <= kOnlyR, "mode is {}; it must be 0 to 2", mode);
  const int64_t m = self.shape[-2], n = self.shape[-1], k = mode == kComplete ? m : std::min(m, n);
  plan.add(prim::Qr{}, {self}, {mode == kOnlyR ? Tensor{} : checked(Q, self, {m, k}), checked(R, self, {k, n})});
}

ACLNN(Qr, qr)(Plan& plan, const Tensor& self, bool some, const Out& Q, const Out& R) {
  LinalgQr(plan, self, some ? 0 : 1, Q, R);
}

ACLNN(Svd, svd)(Plan& plan, const Tensor& input, bool full_matrices, bool compute_uv, const Out& sigma,
                const OptionalOut& u, const OptionalOut& v) {
  require_matrices(input);
  const int64_t m = input.shape[-2], n = input.shape[-1], k = std::min(m, n);
  const Tensor values = checked(sigma, input, {k}).unsqueezed(-1);
  const Tensor left = compute_uv ? checked(u, input, {m, full_matrices ? m : k}) : Tensor{};
  const Tensor right = compute_uv ? checked(v, input, {n, full_matrices ? n : k}) : Tensor{};
  if (m >= n) return plan.add(prim::Svd{}, {input}, {values, left, right});
  plan.add(prim::Svd{}, {input.transposed(-1, -2)}, {values, right, left});
}

ACLNN(Trace, trace)(Plan& plan, const Tensor& self, const Out& out) {
  require_rank(self, 2, 2);
  const Tensor diagonal = self.restrided({std::min(self.shape[0], self.shape[1])}, {self.strides[0] + self.strides[1]});
  ReduceSum(plan, diagonal, {}, false, (kIntegers | kBool).has(self.dtype) ? Dtype::i64 : self.dtype, out);
}

ACLNN(LinalgCross, linalg_cross)(Plan& plan, const Tensor& self, const Tensor& other, int64_t dim, const Out& out) {
  const Dtype dtype = check_terms({self, other}, kNumbers, out);
  require_castable(dtype, out);
  require_rank(self, 1, kMostDimensions);
  require_rank(other, self.rank(), self.rank());
  const int axis = axis_of(dim, self);
  require(self.shape[axis] == 3 && other.shape[axis] == 3,
          "self and other have the shapes {} and {}; both must have 3 along dim {}", self.shape, other.shape, dim);
  // Each component is made contiguous, since maps over those are many times faster.
  const auto by_components = [&](const Tensor& vectors) {
    return plan.contiguous(vectors.moved(axis, 0), compute_type(dtype));
  };
  const Tensor a = by_components(self), b = by_components(other);
  const Tensor result = plan.contiguous_output(out.moved(axis, 0), compute_type(dtype));
  for (int64_t i = 0; i < 3; ++i) {
    const int64_t j = (i + 1) % 3, k = (i + 2) % 3;
    const Tensor component = result.selected(0, i);
    map(plan, Formula::multiply, dtype, {a.selected(0, j), b.selected(0, k)}, component);
    map(plan, Formula::add_product, dtype, {component, a.selected(0, k), b.selected(0, j), Scalar::whole(-1)},
        component);
  }
}

}  // namespace uncanny::ops
