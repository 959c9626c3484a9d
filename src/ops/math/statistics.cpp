// The reductions that take more than one total.
#include "ops/declared/math/reduce.h"
#include "ops/map.h"
#include "ops/reduction.h"
#include "primitives/channels.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Summary::Kind;

void summarize(Plan& plan, const prim::Summary& summary, const Tensor& self, Ints dims, bool keeps, const Out& first,
               const OptionalOut& second = {}) {
  const Axes axes(self, dims);
  const Dims shape = axes.result_shape(self, keeps);
  const ChannelView view(self, axes);
  const auto as_float = [](Dtype dtype) { return kFloats.has(dtype) ? dtype : Dtype::f32; };
  const auto result = [&](const Tensor& out) {
    return view.result(plan, checked_result(out, shape), as_float(out.dtype));
  };
  plan.add(summary, {view.input(plan, self, as_float(self.dtype))}, {result(first), result(second)});
}

void find_spread(Plan& plan, Kind kind, const Tensor& self, Ints dims, int64_t correction, bool keeps,
                 const Out& spread, const OptionalOut& mean) {
  for (const Tensor* tensor : {&self, &spread, &mean}) require_dtype(*tensor, kFloats);
  summarize(plan, {kind, correction}, self, dims, keeps, spread, mean);
}

}  // namespace

ACLNN(VarCorrection, var)(Plan& plan, const Tensor& self, OptionalInts dim, int64_t correction, bool keepdim,
                          const Out& out) {
  find_spread(plan, Kind::variance, self, dim, correction, keepdim, out, {});
}

ACLNN(Var, var)(Plan& plan, const Tensor& self, OptionalInts dim, bool unbiased, bool keepdim, const Out& out) {
  VarCorrection(plan, self, dim, unbiased ? 1 : 0, keepdim, out);
}

ACLNN(VarMean, var_mean)(Plan& plan, const Tensor& self, OptionalInts dim, int64_t correction, bool keepdim,
                         const Out& var_out, const Out& mean_out) {
  find_spread(plan, Kind::variance, self, dim, correction, keepdim, var_out, mean_out);
}

ACLNN(Std, std)(Plan& plan, const Tensor& self, OptionalInts dim, int64_t correction, bool keepdim, const Out& out) {
  find_spread(plan, Kind::deviation, self, dim, correction, keepdim, out, {});
}

ACLNN(StdMeanCorrection, std_mean_correction)(Plan& plan, const Tensor& self, OptionalInts dim, int64_t correction,
                                              bool keepdim, const Out& std_out, const Out& mean_out) {
  find_spread(plan, Kind::deviation, self, dim, correction, keepdim, std_out, mean_out);
}

ACLNN(Aminmax, aminmax)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, const Out& min_out,
                        const Out& max_out) {
  if (!kFloats.has(self.dtype) || self.is_empty()) {
    Amin(plan, self, dim, keep_dim, min_out);
    return Amax(plan, self, dim, keep_dim, max_out);
  }
  require_dtype(self, kFloats);
  for (const Tensor* out : {&min_out, &max_out}) require_same_dtype(*out, self);
  summarize(plan, {Kind::maximum}, self, dim, keep_dim, max_out, min_out);
}

ACLNN(AminmaxAll, aminmax_all)(Plan& plan, const Tensor& self, const Out& min_out, const Out& max_out) {
  Aminmax(plan, self, {}, false, min_out, max_out);
}

ACLNN(AminmaxDim, aminmax_dim)(Plan& plan, const Tensor& self, int64_t dim, bool keep_dim, const Out& min_out,
                               const Out& max_out) {
  Aminmax(plan, self, {&dim, 1}, keep_dim, min_out, max_out);
}

ACLNN(LogSumExp, logsumexp)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, const Out& out) {
  require_dtype(self, kFloats | kIntegers | kBool);
  require_dtype(out, kFloats);
  summarize(plan, {Kind::log_sum_exp}, self, dim, keep_dim, out);
}

ACLNN(ReduceNansum, reduce_nansum)(Plan& plan, const Tensor& self, Ints dim, bool keep_dim, Dtype dtype,
                                   const Out& out) {
  require_summable(self, dtype, out);
  if (!kReals.has(self.dtype)) return ReduceSum(plan, self, dim, keep_dim, dtype, out);
  if (kFloats.has(self.dtype) && (dtype == self.dtype || dtype == Dtype::f32) && out.dtype == dtype) {
    return summarize(plan, {Kind::sum_of_numbers}, self, dim, keep_dim, out);
  }
  const Tensor is_number = plan.temporary(self.shape, Dtype::boolean), numbers = plan.temporary(self.shape, self.dtype);
  map(plan, Formula::equal, self.dtype, {self, self}, is_number);
  map(plan, Formula::select, self.dtype, {is_number, self, 0}, numbers);
  ReduceSum(plan, numbers, dim, keep_dim, dtype, out);
}

}  // namespace uncanny::ops
