#include "primitives/sort.h"

#include <cmath>

#include "ops/fill.h"
#include "ops/lines.h"

namespace uncanny::ops {
namespace {

using Rule = prim::Pick::Rule;

constexpr Dtypes kSortable = kNumbers | kBool;

int64_t length_along(const Tensor& self, int64_t dim) {
  const int axis = axis_of(dim, self);
  return self.rank() == 0 ? 1 : self.shape[axis];
}

// For Sort and Pick, which keep k of each row.
template <typename Primitive>
void rank_rows(Plan& plan, const Primitive& primitive, const Tensor& self, int64_t dim, int64_t k, const Tensor& values,
               const Out& indices) {
  const int axis = axis_of(dim, self);
  const Dims shape = self.rank() == 0 ? self.shape : self.shape.with(axis, k);
  require_dtype(indices, {Dtype::i64});
  require_shape(values, shape);
  require_shape(indices, shape);
  require_implemented(length_along(self, dim) <= prim::Sort::kLongestRow, "sorting an axis of 2^32 elements or more");
  const auto rows = [&](const Tensor& tensor) {
    if (!tensor || axis == self.rank() - 1) return tensor;
    return self.rank() == 0 ? tensor.unsqueezed(0) : tensor.moved(axis, -1);
  };
  const Dtype dtype = widened(self.dtype);
  plan.add(primitive, {dense_from(plan, rows(self), std::max(self.rank() - 1, 0), dtype)},
           {plan.contiguous_output(rows(values), dtype), plan.contiguous_output(rows(indices))});
}

void pick_along(Plan& plan, const prim::Pick& pick, const Tensor& self, int64_t dim, bool keepdim, const Tensor& values,
                const Tensor& indices) {
  require_dtype(self, kNumbers);
  require_same_dtype(values, self);
  require(length_along(self, dim) != 0, "self has the shape {}, which is empty in dimension {}", self.shape, dim);
  const int axis = axis_of(dim, self);
  const auto kept = [&](const Tensor& out) {
    if (keepdim || self.rank() == 0) return out;
    require_shape(out, self.shape.without(axis));
    return out.unsqueezed(axis);
  };
  rank_rows(plan, pick, self, dim, 1, kept(values), kept(indices));
}

void pick_of_all(Plan& plan, Rule rule, const Tensor& self, const Tensor& out) {
  require_dtype(self, kNumbers);
  require_same_dtype(out, self);
  require(out.count() == 1, "{} has the shape {}; it must have one element", out.name, out.shape);
  if (self.is_empty()) return fill(plan, out, NAN);
  pick_along(plan, {rule}, plan.reshaped(self, {self.count()}), 0, true, out.restrided({1}, {1}), {});
}

}  // namespace

ACLNN(Sort, sort)(Plan& plan, const Tensor& self, bool /*stable*/, int64_t dim, bool descending, const Out& values_out,
                  const Out& indices_out) {
  require_dtype(self, kSortable);
  require_dtype(values_out, kSortable);
  rank_rows(plan, prim::Sort{descending}, self, dim, length_along(self, dim), values_out, indices_out);
}

ACLNN(Argsort, argsort)(Plan& plan, const Tensor& self, int64_t dim, bool descending, const Out& out) {
  require_dtype(self, kSortable);
  rank_rows(plan, prim::Sort{descending}, self, dim, length_along(self, dim), {}, out);
}

ACLNN(Topk, topk)(Plan& plan, const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/,
                  const Out& values_out, const Out& indices_out) {
  require_dtype(self, kNumbers);
  require_same_dtype(values_out, self);
  const int64_t length = length_along(self, dim);
  require(k >= 0 && k <= length, "k is {}; for self of shape {} it must be 0 to {}", k, self.shape, length);
  rank_rows(plan, prim::Sort{largest}, self, dim, k, values_out, indices_out);
}

ACLNN(Kthvalue, kthvalue)(Plan& plan, const Tensor& self, int64_t k, int64_t dim, bool keepdim, const Out& values_out,
                          const Out& indices_out) {
  const int64_t length = length_along(self, dim);
  require(k >= 1 && k <= length, "k is {}; for self of shape {} it must be 1 to {}", k, self.shape, length);
  pick_along(plan, {Rule::at_rank, k - 1}, self, dim, keepdim, values_out, indices_out);
}

ACLNN(Median, median)(Plan& plan, const Tensor& self, const Out& values_out) {
  pick_of_all(plan, Rule::median, self, values_out);
}

ACLNN(NanMedian, median)(Plan& plan, const Tensor& self, const Out& out) {
  pick_of_all(plan, Rule::median_of_numbers, self, out);
}

ACLNN(MedianDim, median)(Plan& plan, const Tensor& self, int64_t dim, bool keep_dim, const Out& values_out,
                         const Out& indices_out) {
  pick_along(plan, {Rule::median}, self, dim, keep_dim, values_out, indices_out);
}

ACLNN(NanMedianDim, median)(Plan& plan, const Tensor& self, int64_t dim, bool keep_dim, const Out& values_out,
                            const Out& indices_out) {
  pick_along(plan, {Rule::median_of_numbers}, self, dim, keep_dim, values_out, indices_out);
}

}  // namespace uncanny::ops
