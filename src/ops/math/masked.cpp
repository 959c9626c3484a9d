// Operators that go through what a mask marks, in row-major order.
#include "ops/places.h"
#include "primitives/masks.h"

namespace uncanny::ops {
namespace {

void nonzero(Plan& plan, const Tensor& self, bool by_axis, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_dtype(out, {Dtype::i64});
  const Dims most = by_axis ? Dims{self.rank(), self.count()} : Dims{self.count(), self.rank()};
  plan.add(prim::Locate{by_axis}, {plan.contiguous(self, bytes_of(self.dtype) == 1 ? self.dtype : Dtype::boolean)},
           {out, length_to_find(plan, out, most, by_axis ? 1 : 0)});
}

}  // namespace

ACLNN(Nonzero, nonzero)(Plan& plan, const Tensor& self, const Out& out) { nonzero(plan, self, false, out); }

ACLNN(NonzeroV2, nonzero_v2)(Plan& plan, const Tensor& self, const Out& out) { nonzero(plan, self, true, out); }

ACLNN(MaskedSelect, masked_select)(Plan& plan, const Tensor& self, const Tensor& mask, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_dtype(mask, kMasks);
  require_same_dtype(out, self);
  const Dims shape = broadcast_shape(self, mask);
  const int64_t count = shape.product();
  plan.add(prim::Compress{},
           {plan.contiguous(mask.broadcast_to(shape)),
            plan.contiguous(self.broadcast_to(shape)).restrided({1, count, 1}, {count, 1, 1})},
           {out, length_to_find(plan, out, {count}, 0)});
}

ACLNN(InplaceMaskedScatter, masked_scatter)(Plan& plan, const InOut& self_ref, const Tensor& mask,
                                            const Tensor& source) {
  const Tensor& out = self_ref.out;
  require_dtype(out, kAnyDtype);
  require_dtype(mask, kMasks);
  require_same_dtype(source, out);
  require_broadcasts_to(mask, out.shape);
  const Tensor dense = plan.contiguous(out);
  plan.add(prim::Spread{}, {plan.contiguous(mask.broadcast_to(out.shape)), plan.contiguous(source)}, {dense});
  if (!out.is_contiguous()) plan.copy(dense, out);
}

}  // namespace uncanny::ops
