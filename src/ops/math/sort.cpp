#include "primitives/sort.h"

#include "ops/lines.h"

namespace uncanny::ops {
namespace {

constexpr Dtypes kSortable = kFloats | kIntegers;

int64_t length_along(const Tensor& self, int64_t dim) {
  const int axis = axis_of(dim, self);
  return self.rank() == 0 ? 1 : self.shape[axis];
}

void keep_first(Plan& plan, const Tensor& self, int64_t dim, int64_t k, bool descending, const Tensor& values,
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
  plan.add(prim::Sort{descending}, {dense_from(plan, rows(self), std::max(self.rank() - 1, 0), dtype)},
           {plan.contiguous_output(rows(values), dtype), plan.contiguous_output(rows(indices))});
}

}  // namespace

ACLNN(Sort, sort)(Plan& plan, const Tensor& self, bool /*stable*/, int64_t dim, bool descending, const Out& values_out,
                  const Out& indices_out) {
  require_dtype(self, kSortable);
  require_dtype(values_out, kNumbers);
  keep_first(plan, self, dim, length_along(self, dim), descending, values_out, indices_out);
}

ACLNN(Argsort, argsort)(Plan& plan, const Tensor& self, int64_t dim, bool descending, const Out& out) {
  require_dtype(self, kSortable);
  keep_first(plan, self, dim, length_along(self, dim), descending, {}, out);
}

ACLNN(Topk, topk)(Plan& plan, const Tensor& self, int64_t k, int64_t dim, bool largest, bool /*sorted*/,
                  const Out& values_out, const Out& indices_out) {
  require_dtype(self, kNumbers);
  require_same_dtype(values_out, self);
  const int64_t length = length_along(self, dim);
  require(k >= 0 && k <= length, "k is {}; for self of shape {} it must be 0 to {}", k, self.shape, length);
  keep_first(plan, self, dim, k, largest, values_out, indices_out);
}

}  // namespace uncanny::ops
