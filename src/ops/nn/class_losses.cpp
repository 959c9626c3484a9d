// The losses whose targets are the numbers of classes.
#include "ops/fill.h"
#include "ops/losses.h"

namespace uncanny::ops {
namespace {

Tensor with_classes_last(const Tensor& scores) {
  return scores.rank() > 2 ? scores.moved(1, scores.rank() - 1) : scores;
}

// Returns them as the primitives take them.
Tensor checked_targets(Plan& plan, const Tensor& self, const Tensor& target, const Optional& weight) {
  for (const Tensor* tensor : {&self, &weight}) require_dtype(*tensor, kFloats);
  require_dtype(target, kIndices | Dtypes{Dtype::u8});
  const Dims shape = with_classes_last(self).shape;
  require_shape(weight, shape.last(1));
  return plan.cast(checked_result(target, shape.without(-1)), Dtype::i64);
}

void nll_loss(Plan& plan, const Tensor& self, const Tensor& target, const Optional& weight, Reduction reduction,
              int64_t ignored, const Out& out, const Out& total_weight) {
  const Tensor targets = checked_targets(plan, self, target, weight);
  for (const Tensor* tensor : {&out, &total_weight}) require_dtype(*tensor, kFloats);
  plan.add(
      prim::NllLoss{reduction, ignored}, {with_classes_last(self), targets, weight},
      {checked_result(out, reduction == Reduction::none ? targets.shape : Dims{}), checked_result(total_weight, {})});
}

void nll_loss_gradient(Plan& plan, const Tensor& gradient, const Tensor& self, const Tensor& target,
                       const Optional& weight, Reduction reduction, int64_t ignored, const Tensor& total_weight,
                       const Out& out) {
  const Tensor targets = checked_targets(plan, self, target, weight);
  for (const Tensor* tensor : {&gradient, &total_weight, &out}) require_dtype(*tensor, kFloats);
  require_shape(out, self.shape);
  const Tensor given = checked_result(gradient, reduction == Reduction::none ? targets.shape : Dims{});
  const Tensor divisor = reduction == Reduction::mean ? checked_result(total_weight, {}) : Tensor{};
  fill(plan, out, 0);
  plan.add(prim::NllLossGradient{ignored}, {given.broadcast_to(targets.shape), targets, weight, divisor},
           {with_classes_last(out)});
}

}  // namespace

ACLNN(NLLLoss, nll_loss)(Plan& plan, const Tensor& self, const Tensor& target, const Optional& weight,
                         int64_t reduction, int64_t ignore_index, const Out& out, const Out& total_weight_out) {
  require_rank(self, 1, 2);
  nll_loss(plan, self, target, weight, reduction_of(reduction), ignore_index, out, total_weight_out);
}

ACLNN(NLLLoss2d, nll_loss2d)(Plan& plan, const Tensor& self, const Tensor& target, const Optional& weight,
                             int64_t reduction, int64_t ignore_index, const Out& out, const Out& total_weight_out) {
  require_rank(self, 4, 4);
  nll_loss(plan, self, target, weight, reduction_of(reduction), ignore_index, out, total_weight_out);
}

ACLNN(NLLLossBackward, nll_loss_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                          const Tensor& target, const Optional& weight, int64_t reduction,
                                          int64_t ignore_index, const Tensor& total_weight, const Out& out) {
  require_rank(self, 1, 2);
  nll_loss_gradient(plan, grad_output, self, target, weight, reduction_of(reduction), ignore_index, total_weight, out);
}

ACLNN(NLLLoss2dBackward, nll_loss2d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                              const Tensor& target, const Optional& weight, int64_t reduction,
                                              int64_t ignore_index, const Tensor& total_weight, const Out& out) {
  require_rank(self, 4, 4);
  nll_loss_gradient(plan, grad_output, self, target, weight, reduction_of(reduction), ignore_index, total_weight, out);
}

ACLNN(MultilabelMarginLoss, multilabel_margin_loss)(Plan& plan, const Tensor& self, const Tensor& target,
                                                    int64_t reduction, const Out& out, const Out& is_target) {
  for (const Tensor* tensor : {&self, &out, &is_target}) require_dtype(*tensor, kFloats);
  require_dtype(target, kIndices);
  require_rank(self, 0, 2);
  require_shape(target, self.shape);
  if (!self.is_empty() || !is_target.is_empty()) require_shape(is_target, self.shape);
  const Dims shape = Dims::filled(2 - self.rank(), 1) + self.shape;
  require(shape[1] != 0, "self of shape {} has no classes", self.shape);
  const auto rows = [&](const Tensor& dense) { return dense.restrided(shape, dense_strides(shape)); };
  const Tensor losses = plan.temporary(shape.first(self.rank() == 2 ? 1 : 0), Dtype::f32);
  plan.add(prim::MultilabelMargin{},
           {rows(plan.contiguous(self, Dtype::f32)), rows(plan.contiguous(target, Dtype::i64))},
           {losses, rows(plan.contiguous_output(is_target, Dtype::f32))});
  reduce_losses(plan, losses, reduction_of(reduction), out);
}

}  // namespace uncanny::ops
