// Repeats each slice where it is.
#include "ops/places.h"
#include "primitives/intervals.h"

namespace uncanny::ops {
namespace {

// Writes which of so many slices each place repeats.
void write_origins(Plan& plan, const Tensor& repeats, int64_t slices, const Tensor& out) {
  require_dtype(repeats, kIndices);
  require_rank(repeats, 0, 1);
  require_broadcasts_to(repeats, {slices});
  plan.add(prim::Runs{}, {plan.contiguous(repeats.broadcast_to({slices}), Dtype::i64)},
           {plan.contiguous_output(out, Dtype::i64)});
}

Tensor origins(Plan& plan, const Tensor& repeats, int64_t slices, int64_t length) {
  const Tensor index = plan.temporary({length}, Dtype::i64);
  write_origins(plan, repeats, slices, index);
  return index;
}

}  // namespace

ACLNN(RepeatInterleaveIntWithDim, repeat_interleave)(Plan& plan, const Tensor& self, int64_t repeats, int64_t dim,
                                                     int64_t output_size, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_rank(self, 1, kMostDimensions);
  require(repeats >= 0, "repeats has {}; it must not be negative", repeats);
  const int axis = axis_of(dim, self);
  const int64_t length = Dims{self.shape[axis], repeats}.product();
  require(output_size == length, "outputSize is {}; it must be {}", output_size, length);
  require_shape(out, self.shape.with(axis, length));
  const int64_t stride = out.strides[axis];
  plan.copy(self.unsqueezed(axis + 1),
            out.restrided(self.shape.inserted(axis + 1, repeats),
                          out.strides.with(axis, stride * repeats).inserted(axis + 1, stride)));
}

ACLNN(RepeatInterleaveInt, repeat_interleave)(Plan& plan, const Tensor& self, int64_t repeats, int64_t output_size,
                                              const Out& out) {
  RepeatInterleaveIntWithDim(plan, plan.reshaped(self, {self.count()}), repeats, 0, output_size, out);
}

ACLNN(RepeatInterleaveWithDim, repeat_interleave)(Plan& plan, const Tensor& self, const Tensor& repeats, int64_t dim,
                                                  int64_t output_size, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_rank(self, 1, kMostDimensions);
  const int axis = axis_of(dim, self);
  require_shape(out, self.shape.with(axis, output_size));
  Places::of_slices(self, axis, origins(plan, repeats, self.shape[axis], output_size)).gather(plan, out);
}

ACLNN(RepeatInterleave, repeat_interleave)(Plan& plan, const Tensor& self, const Tensor& repeats, int64_t output_size,
                                           const Out& out) {
  RepeatInterleaveWithDim(plan, plan.reshaped(self, {self.count()}), repeats, 0, output_size, out);
}

ACLNN(RepeatInterleaveTensor, repeat_interleave)(Plan& plan, const Tensor& repeats, int64_t output_size,
                                                 const Out& out) {
  require_dtype(out, kIndices);
  require_shape(out, {output_size});
  write_origins(plan, repeats, repeats.count(), out);
}

ACLNN(RepeatInterleaveGrad, repeat_interleave_grad)(Plan& plan, const Tensor& y_grad, const Tensor& repeats,
                                                    int64_t axis, const Out& out) {
  require_dtype(y_grad, kReals | kComplex);
  require_same_dtype(out, y_grad);
  require_rank(y_grad, 1, kMostDimensions);
  require_rank(out, y_grad.rank(), y_grad.rank());
  const int along = axis_of(axis, y_grad, "axis");
  require_shape(out, y_grad.shape.with(along, out.shape[along]));
  sum_slices(plan, {}, out, along, origins(plan, repeats, out.shape[along], y_grad.shape[along]), y_grad);
}

}  // namespace uncanny::ops
