#include <cmath>

#include "ops/complex.h"
#include "ops/declared/math/compare.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/reduction.h"
#include "primitives/truth.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Reduce::Kind;

// Converts only where that could change the result: integers wrap alike before and after.
void accumulate(Plan& plan, const prim::Reduce& reduce, const Tensor& self, const Axes& axes, bool keeps, Dtype dtype,
                const Out& out) {
  require_summable(self, dtype, out);
  const Tensor result = checked_result(out, axes.result_shape(self, keeps));
  const bool is_exact =
      dtype == Dtype::f32 ? kFloats.has(self.dtype) : kIntegers.has(dtype) && (kIntegers | kBool).has(self.dtype);
  reduce_axes(plan, reduce, is_exact ? self : plan.cast(self, dtype), axes,
              result.dtype == dtype ? result : plan.contiguous_output(result, dtype));
}

void find_extremes(Plan& plan, Kind kind, const Tensor& self, Ints dims, bool keeps, const Tensor& values,
                   const Tensor& indices) {
  require_dtype(self, values ? kNumbers | kBool : kNumbers);
  require_same_dtype(values, self);
  require_dtype(indices, kIndices);
  const Axes axes(self, dims);
  const Dims shape = axes.result_shape(self, keeps);
  require(axes.count_in(self) != 0, "self of shape {} has no elements to choose from", self.shape);
  reduce_axes(plan, {kind}, self, axes, checked_result(values, shape), checked_result(indices, shape));
}

void find_truth(Plan& plan, bool of_all, const Tensor& self, Ints dims, bool keeps, const Out& out) {
  constexpr Dtypes kBytes = {Dtype::boolean, Dtype::u8, Dtype::i8};
  require_dtype(self, kAnyDtype);
  require_dtype(out, {Dtype::boolean, Dtype::u8});
  const Axes axes(self, dims);
  const Tensor result = checked_result(out, axes.result_shape(self, keeps));
  const ChannelView view(self, axes);
  const auto [sets, outer, channels, inner] =
      std::tuple(view.shape()[0], view.shape()[1], view.shape()[2], view.shape()[3]);
  const auto fold = [&](const Tensor& bytes, const Dims& shape, const Tensor& to) {
    plan.add(prim::Truth{of_all}, {bytes.restrided(shape, dense_strides(shape))}, {to});
    return to;
  };
  Tensor bytes = view.input(plan, self, kBytes.has(self.dtype) ? self.dtype : Dtype::boolean);
  const Tensor written = view.result(plan, result, result.dtype);
  if (inner != 1) {
    const Dims rows = {sets * outer * channels, inner, 1};
    bytes = fold(bytes, rows, outer == 1 ? written : plan.temporary(rows.first(1), Dtype::boolean));
  }
  if (inner == 1 || outer != 1) fold(bytes, {sets, outer, channels}, written);
}

}  // namespace

ACLNN(ReduceSum, reduce_sum)(Plan& plan, const Tensor& self, Ints dims, bool keep_dims, Dtype dtype, const Out& out) {
  const Axes axes(self, dims, "dims");
  if (!kComplex.has(dtype)) return accumulate(plan, {Kind::sum}, self, axes, keep_dims, dtype, out);
  require_dtype(self, kNumbers | kBool | kComplex);
  require_dtype(out, kComplex);
  const std::array terms = parts_of(plan.cast(self, dtype)), sums = parts_of(out);
  for (const int part : {0, 1})
    accumulate(plan, {Kind::sum}, terms[part], axes, keep_dims, terms[part].dtype, sums[part]);
}

ACLNN(Mean, mean)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, Dtype dtype, const Out& out) {
  require_dtype(self, kNumbers | kComplex);
  require_dtype("dtype", dtype, kNumbers | kComplex);
  require_implemented(kReals.has(dtype), "a mean in {}", dtype);
  const Axes axes(self, dim);
  accumulate(plan, {.kind = Kind::sum, .divisor = axes.count_in(self)}, self, axes, keep_dim, dtype, out);
}

ACLNN(Prod, prod)(Plan& plan, const Tensor& self, Dtype dtype, const Out& out) {
  accumulate(plan, {Kind::product}, self, Axes(self, {}), false, dtype, as_number(out));
}

ACLNN(ProdDim, prod)(Plan& plan, const Tensor& self, int64_t dim, bool keep_dim, Dtype dtype, const Out& out) {
  accumulate(plan, {Kind::product}, self, Axes(self, {&dim, 1}), keep_dim, dtype, out);
}

ACLNN(Norm, norm)(Plan& plan, const Tensor& self, const Scalar& p_scalar, Ints dim, bool keepdim, const Out& out) {
  require_dtype(self, kFloats);
  require_dtype(out, kFloats);
  const Axes axes(self, dim);
  const Tensor result = checked_result(out, axes.result_shape(self, keepdim));
  const auto p = static_cast<float>(p_scalar.real);
  require(axes.count_in(self) != 0 || (p >= 0 && std::isfinite(p)), "self of shape {} has no norm of order {}",
          self.shape, p);
  reduce_axes(plan, norm_of_order(p_scalar), self, axes, result);
}

ACLNN(LinalgVectorNorm, linalg_vector_norm)(Plan& plan, const Tensor& self, const Scalar& ord, OptionalInts dims,
                                            bool keep_dims, Dtype dtype, const Out& out) {
  require_dtype("dtype", dtype, kFloats);
  require(self.dtype == dtype || dtype == Dtype::f32, "dtype is {}, which cannot hold self of {}", dtype, self.dtype);
  require_dtype(out, {dtype});
  Norm(plan, self, ord, dims, keep_dims, out);
}

ACLNN(Renorm, renorm)(Plan& plan, const Tensor& self, const Scalar& p, int64_t dim, const Scalar& max_norm,
                      const Out& out) {
  require_alike(self, kFloats, out);
  require_rank(self, 2, kMostDimensions);
  require(p.real >= 0, "p is {}; it must not be negative", p.real);
  require(max_norm.real >= 0, "maxNorm is {}; it must not be negative", max_norm.real);
  const Axes axes = Axes::all_but(axis_of(dim, self));
  if (self.is_empty()) return;
  const Dims shape = axes.result_shape(self, true);
  const Tensor factors = plan.temporary(shape, Dtype::f32), exceeds = plan.temporary(shape, Dtype::boolean);
  reduce_axes(plan, norm_of_order(p), self, axes, factors);
  map(plan, Formula::less, Dtype::f32, {max_norm, factors}, exceeds);
  map(plan, Formula::add, Dtype::f32, {factors, 1e-7, 1}, factors);
  map(plan, Formula::divide, Dtype::f32, {max_norm, factors}, factors);
  map(plan, Formula::select, Dtype::f32, {exceeds, factors, 1}, factors);
  map(plan, Formula::multiply, Dtype::f32, {self, factors}, out);
}

ACLNN(InplaceRenorm, renorm)(Plan& plan, const InOut& self_ref, const Scalar& p, int64_t dim, const Scalar& max_norm) {
  Renorm(plan, self_ref.in, p, dim, max_norm, self_ref.out);
}

ACLNN(All, all)(Plan& plan, const Tensor& self, Ints dim, bool keepdim, const Out& out) {
  find_truth(plan, true, self, dim, keepdim, out);
}

ACLNN(Any, any)(Plan& plan, const Tensor& self, Ints dim, bool keepdim, const Out& out) {
  find_truth(plan, false, self, dim, keepdim, out);
}

ACLNN(Equal, equal)(Plan& plan, const Tensor& self, const Tensor& other, const Out& out) {
  for (const Tensor* tensor : {&self, &other}) require_dtype(*tensor, kAnyDtype);
  require_dtype(out, kBool);
  const Tensor result = checked_result(out, {});
  if (self.shape != other.shape) return fill(plan, result, 0);
  const Tensor matches = plan.temporary(self.shape, Dtype::boolean);
  EqTensor(plan, self, other, matches);
  find_truth(plan, true, matches, {}, false, result);
}

ACLNN(Amax, amax)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, const Out& out) {
  find_extremes(plan, Kind::max, self, dim, keep_dim, out, {});
}

ACLNN(Amin, amin)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, const Out& out) {
  find_extremes(plan, Kind::min, self, dim, keep_dim, out, {});
}

ACLNN(Max, max)(Plan& plan, const Tensor& self, const Out& out) {
  find_extremes(plan, Kind::max, self, {}, false, as_number(out), {});
}

ACLNN(Min, min)(Plan& plan, const Tensor& self, const Out& out) {
  find_extremes(plan, Kind::min, self, {}, false, as_number(out), {});
}

ACLNN(ArgMax, argmax)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out) {
  find_extremes(plan, Kind::max, self, {&dim, 1}, keepdim, {}, out);
}

ACLNN(ArgMin, argmin)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out) {
  find_extremes(plan, Kind::min, self, {&dim, 1}, keepdim, {}, out);
}

ACLNN(MaxDim, max_dim)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out, const Out& indices) {
  find_extremes(plan, Kind::max, self, {&dim, 1}, keepdim, out, indices);
}

ACLNN(MinDim, min_dim)(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Out& out, const Out& indices) {
  find_extremes(plan, Kind::min, self, {&dim, 1}, keepdim, out, indices);
}

}  // namespace uncanny::ops
