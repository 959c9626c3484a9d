#include "primitives/scan.h"

#include "ops/declared/math/shape.h"
#include "ops/fill.h"
#include "ops/lines.h"
#include "primitives/reduce.h"
#include "primitives/running.h"

namespace uncanny::ops {
namespace {

template <class Primitive>
void accumulate(Plan& plan, const Tensor& self, int64_t dim, Dtype dtype, const Out& out) {
  require_summable(self, dtype, out);
  require_shape(out, self.shape);
  const int axis = axis_of(dim, self);
  const Dtype computed = kReals.has(dtype) ? dtype : Dtype::i64;
  plan.add(Primitive{axis}, {dense_from(plan, plan.cast(self, dtype), axis, computed)},
           {plan.contiguous_output(out.dtype == dtype ? out : plan.contiguous_output(out, dtype), computed)});
}

void follow_extreme(Plan& plan, bool is_minimum, const Tensor& self, int64_t dim, const Out& values,
                    const Out& indices) {
  for (const Tensor* tensor : {&self, &values}) require_dtype(*tensor, kNumbers | kBool);
  require_dtype(indices, kIndices);
  for (const Tensor* tensor : {&values, &indices}) require_shape(*tensor, self.shape);
  const int axis = axis_of(dim, self);
  const Dtype computed = prim::Reduce::total_of(self.dtype);
  plan.add(prim::RunningExtreme{axis, is_minimum}, {dense_from(plan, self, axis, computed)},
           {plan.contiguous_output(values, computed), plan.contiguous_output(indices, Dtype::i64)});
}

}  // namespace

ACLNN(Cumsum, cumsum)(Plan& plan, const Tensor& self, int64_t dim, Dtype dtype, const Out& out) {
  accumulate<prim::Scan>(plan, self, dim, dtype, out);
}

ACLNN(CumsumV2, cumsum)(Plan& plan, const Tensor& self, int64_t dim, bool exclusive, bool reverse, const Out& out) {
  require_summable(self, out.dtype, out);
  require_shape(out, self.shape);
  const int axis = axis_of(dim, self);
  if (reverse) {
    const Tensor flipped = plan.temporary(self.shape, self.dtype), sums = plan.temporary(self.shape, out.dtype);
    Flip(plan, self, {&dim, 1}, flipped);
    CumsumV2(plan, flipped, dim, exclusive, false, sums);
    return Flip(plan, sums, {&dim, 1}, out);
  }
  if (!exclusive || self.is_empty()) return Cumsum(plan, self, dim, out.dtype, out);
  if (self.rank() == 0) return fill(plan, out, 0);
  const int64_t rest = self.shape[axis] - 1;
  fill(plan, out.sliced(axis, 0, 1), 0);
  Cumsum(plan, self.sliced(axis, 0, rest), dim, out.dtype, out.sliced(axis, 1, rest));
}

ACLNN(Cumprod, cumprod)(Plan& plan, const Tensor& input, const Scalar& dim, Dtype dtype, const Out& out) {
  require_dtype("dim", dim.dtype, kIntegers);
  accumulate<prim::RunningProduct>(plan, input, dim.integer, dtype == Dtype::undefined ? out.dtype : dtype, out);
}

ACLNN(InplaceCumprod, cumprod)(Plan& plan, const InOut& input, const Scalar& dim) {
  Cumprod(plan, input.in, dim, input.in.dtype, input.out);
}

ACLNN(Cummax, cummax)(Plan& plan, const Tensor& self, int64_t dim, const Out& values_out, const Out& indices_out) {
  follow_extreme(plan, false, self, dim, values_out, indices_out);
}

ACLNN(Cummin, cummin)(Plan& plan, const Tensor& self, int64_t dim, const Out& values_out, const Out& indices_out) {
  follow_extreme(plan, true, self, dim, values_out, indices_out);
}

}  // namespace uncanny::ops
