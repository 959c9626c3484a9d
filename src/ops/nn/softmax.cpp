#include "primitives/softmax.h"

#include "ops/lines.h"
#include "primitives/row_gradients.h"

namespace uncanny::ops {
namespace {

void softmax(Plan& plan, const Tensor& self, int64_t dim, bool gives_logarithms, const Out& out) {
  require_dtype(self, kReals);
  require_dtype(out, kReals);
  require_shape(out, self.shape);
  const int axis = axis_of(dim, self);
  const Dtype dtype = promoted(self.dtype, out.dtype);
  plan.add(prim::Softmax{axis, gives_logarithms}, {dense_from(plan, self, axis, dtype), Tensor{}},
           {plan.contiguous_output(out, dtype), Tensor{}});
}

void softmax_gradient(Plan& plan, const Tensor& dy, const Tensor& y, int64_t dim, bool of_logarithms, const Out& dx) {
  for (const Tensor* tensor : {&dy, &y, &dx}) {
    require_dtype(*tensor, kReals);
    require_shape(*tensor, dy.shape);
  }
  const int axis = axis_of(dim, dy);
  const Dtype dtype = promoted(promoted(dy.dtype, y.dtype), dx.dtype);
  plan.add(prim::SoftmaxGradient{axis, of_logarithms},
           {dense_from(plan, dy, axis, dtype), dense_from(plan, y, axis, dtype)}, {plan.contiguous_output(dx, dtype)});
}

}  // namespace

ACLNN(Softmax, softmax)(Plan& plan, const Tensor& self, int64_t dim, const Out& out) {
  softmax(plan, self, dim, false, out);
}

ACLNN(LogSoftmax, logsoftmax)(Plan& plan, const Tensor& self, int64_t dim, const Out& out) {
  softmax(plan, self, dim, true, out);
}

ACLNN(SoftmaxBackward, softmax_backward)(Plan& plan, const Tensor& grad_output, const Tensor& output, int64_t dim,
                                         const Out& out) {
  softmax_gradient(plan, grad_output, output, dim, false, out);
}

ACLNN(LogSoftmaxBackward, logsoftmax_backward)(Plan& plan, const Tensor& grad_output, const Tensor& output, int64_t dim,
                                               const Out& out) {
  softmax_gradient(plan, grad_output, output, dim, true, out);
}

ACLNN(SoftmaxCrossEntropyWithLogits, softmax_cross_entropy_with_logits)(Plan& plan, const Tensor& features,
                                                                        const Tensor& labels, const Out& loss,
                                                                        const Out& backprop) {
  require_dtype(features, kFloats);
  require_rank(features, 2, 2);
  for (const Tensor* tensor : {&labels, &loss, &backprop}) require_same_dtype(*tensor, features);
  require_shape(labels, features.shape);
  require_shape(loss, features.shape.first(1));
  require_shape(backprop, features.shape);
  plan.add(prim::Softmax{1}, {dense_from(plan, features, 1), dense_from(plan, labels, 1)},
           {plan.contiguous_output(backprop), plan.contiguous_output(loss)});
}

}  // namespace uncanny::ops
