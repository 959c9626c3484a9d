// Operators that read where an index says.
#include "ops/places.h"

namespace uncanny::ops {
namespace {

void require_gather_dtypes(const Tensor& self, const Tensor& index, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_dtype(index, kIndices);
  require_same_dtype(out, self);
}

void gather_slices(Plan& plan, const Tensor& self, int axis, const Tensor& index, const Tensor& out) {
  require_gather_dtypes(self, index, out);
  const Places places = Places::of_slices(at_least_1d(self), axis, index);
  // One index may keep its dimension or drop it.
  if (index.count() == 1 && index.rank() <= 1 && out.rank() != places.index.rank()) {
    const Places other =
        Places::of_slices(at_least_1d(self), axis, index.rank() == 0 ? index.unsqueezed(0) : index.selected(0, 0));
    if (out.shape == other.shape()) return other.gather(plan, out);
  }
  require_shape(out, places.shape());
  places.gather(plan, out);
}

}  // namespace

ACLNN(GatherV2, gather_v2)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Out& out) {
  gather_slices(plan, self, axis_of(dim, self), index, out);
}

// The mode only tunes the device's kernel.
ACLNN(GatherV3, gather_v3)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, int64_t batch_dims,
                           int64_t /*mode*/, const Out& out) {
  require_implemented(batch_dims == 0, "a batchDims of {}", batch_dims);
  GatherV2(plan, self, dim, index, out);
}

ACLNN(IndexSelect, index_select)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Out& out) {
  require_rank(index, 0, 1);
  gather_slices(plan, self, axis_of(dim, self), index, out);
}

ACLNN(Embedding, embedding)(Plan& plan, const Tensor& weight, const Tensor& indices, const Out& out) {
  require_rank(weight, 2, 2);
  gather_slices(plan, weight, 0, indices, out);
}

ACLNN(Gather, gather)(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Out& out) {
  require_gather_dtypes(self, index, out);
  require_shape(out, index.shape);
  const int axis = axis_of(dim, self);
  if (!index.is_empty())
    Places::of_elements(at_least_1d(self), axis, at_least_1d(index)).gather(plan, at_least_1d(out));
}

ACLNN(Take, take)(Plan& plan, const Tensor& self, const Tensor& index, const Out& out) {
  require_gather_dtypes(self, index, out);
  require_shape(out, index.shape);
  Places::of_slices(plan.reshaped(self, {self.count()}), 0, wrapped(plan, index, self.count())).gather(plan, out);
}

}  // namespace uncanny::ops
