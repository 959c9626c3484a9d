// The losses that compare each element with its own target.
#include "ops/losses.h"

#include "ops/map.h"

namespace uncanny::ops {
namespace {

// A prediction and its target, and how their losses are weighted and reduced.
class Loss {
 public:
  Loss(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Optional& weight = {},
       Dtypes allowed = kFloats)
      : plan_(plan), weight_(weight), reduction_(reduction_of(reduction)), allowed_(allowed), both_(self) {
    for (const Tensor* tensor : {&self, &target, &weight}) require_dtype(*tensor, allowed);
    both_.shape = broadcast_shape(self, target);
    require_broadcasts_to(weight, both_.shape);
    compute_ = promoted(self.dtype, target.dtype) == Dtype::f64 ? Dtype::f64 : Dtype::f32;
  }

  void find(Formula formula, std::initializer_list<Term> terms, const Out& out) const {
    require_dtype(out, allowed_);
    const bool reduces = reduction_ != Reduction::none;
    const Tensor losses = reduces ? plan_.temporary(both_.shape, compute_) : checked_result(out, both_.shape);
    if (weight_) {
      map(plan_, Formula::multiply, compute_, {mapped(formula, terms), weight_}, losses);
    } else {
      map(plan_, formula, compute_, terms, losses);
    }
    if (reduces) reduce_losses(plan_, losses, reduction_, out);
  }

  // What the reduction multiplies each loss by.
  double scale() const { return reduction_ == Reduction::mean ? 1 / static_cast<double>(both_.count()) : 1; }

  // Checks a gradient of the result and the output that it leads to.
  Tensor checked(const Tensor& gradient, const Out& out) const {
    for (const Tensor* tensor : {&gradient, &out}) require_dtype(*tensor, allowed_);
    const Tensor given = both_.rank() == 0 && out.rank() == 0 ? as_number(gradient) : gradient;
    require_shape(out, broadcast_shape(both_, given));
    return given;
  }

  // The gradient of each element's loss, from that of the result.
  Tensor spread(const Tensor& gradient, const Out& out, double factor = 1) const {
    Tensor each = checked(gradient, out);
    if (scale() * factor != 1) each = mapped(Formula::multiply, {each, scale() * factor}, each.shape);
    return weight_ ? mapped(Formula::multiply, {each, weight_}, broadcast_shape(each, weight_)) : each;
  }

  void write(Formula formula, std::initializer_list<Term> terms, const Out& out) const {
    map(plan_, formula, compute_, terms, out);
  }

  Tensor mapped(Formula formula, std::initializer_list<Term> terms) const {
    return mapped(formula, terms, both_.shape);
  }

 private:
  Tensor mapped(Formula formula, std::initializer_list<Term> terms, const Dims& shape) const {
    const Tensor result = plan_.temporary(shape, compute_);
    write(formula, terms, result);
    return result;
  }

  Plan& plan_;
  Tensor weight_;
  Reduction reduction_;
  Dtypes allowed_;
  Tensor both_;  // only its shape counts
  Dtype compute_;
};

Term positive_weight(const Optional& weight, const Tensor& target) {
  require_dtype(weight, kFloats);
  require_broadcasts_to(weight, target.shape);
  return weight ? Term(weight) : Term(1.0);
}

// The gradient of an operand that was broadcast is the sum of its copies'.
void write_folded(Plan& plan, const Loss& loss, const Tensor& gradient, const Tensor& slopes, double factor,
                  const Out& out) {
  Tensor all = slopes;
  all.shape = broadcast_shape(slopes, gradient);
  require_dtype(out, kFloats);
  require_broadcasts_to(out, all.shape);
  const Tensor products = out.shape == all.shape ? out : plan.temporary(all.shape, Dtype::f32);
  loss.write(Formula::multiply, {loss.spread(gradient, products, factor), slopes}, products);
  if (out.shape == all.shape) return;
  const Dims kept = Dims::filled(all.rank() - out.rank(), 1) + out.shape;
  Dims copied;
  for (int axis = 0; axis < kept.size(); ++axis) {
    if (kept[axis] == 1) copied.push_back(axis);
  }
  const Tensor sums = out.restrided(kept, Dims::filled(all.rank() - out.rank(), 0) + out.strides);
  reduce_axes(plan, {prim::Reduce::Kind::sum}, products, Axes(products, copied), sums);
}

}  // namespace

ACLNN(MseLoss, mse_loss)(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Out& out) {
  Loss(plan, self, target, reduction, {}, kReals).find(Formula::squared_distance, {self, target}, out);
}

ACLNN(MseLossBackward, mse_loss_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                          const Tensor& target, int64_t reduction, const Out& out) {
  const Loss loss(plan, self, target, reduction, {}, kReals);
  loss.write(Formula::scaled_difference, {loss.checked(grad_output, out), self, target, 2 * loss.scale()}, out);
}

ACLNN(SmoothL1Loss, smooth_l1_loss)(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, float beta,
                                    const Out& result) {
  require(beta >= 0, "beta is {}; it must not be negative", beta);
  Loss(plan, self, target, reduction, {}, kReals).find(Formula::smooth_distance, {self, target, beta}, result);
}

ACLNN(SmoothL1LossBackward, smooth_l1_loss_backward)(Plan& plan, const Tensor& grad_out, const Tensor& self,
                                                     const Tensor& target, int64_t reduction, float beta,
                                                     const Out& grad_input) {
  require(beta >= 0, "beta is {}; it must not be negative", beta);
  const Loss loss(plan, self, target, reduction, {}, kReals);
  loss.write(Formula::smooth_distance_gradient, {loss.spread(grad_out, grad_input), self, target, beta}, grad_input);
}

ACLNN(L1Loss, l1_loss)(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Out& out) {
  SmoothL1Loss(plan, self, target, reduction, 0, out);
}

ACLNN(L1LossBackward, l1_loss_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& target,
                                        int64_t reduction, const Out& grad_input) {
  SmoothL1LossBackward(plan, grad_output, self, target, reduction, 0, grad_input);
}

ACLNN(SoftMarginLoss, soft_margin_loss)(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction,
                                        const Out& out) {
  Loss(plan, self, target, reduction).find(Formula::soft_margin, {self, target}, out);
}

ACLNN(SoftMarginLossBackward, soft_margin_loss_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                         const Tensor& target, int64_t reduction, const Out& out) {
  const Loss loss(plan, self, target, reduction);
  loss.write(Formula::soft_margin_gradient, {loss.spread(grad_output, out), self, target}, out);
}

ACLNN(BinaryCrossEntropy, binary_cross_entropy)(Plan& plan, const Tensor& self, const Tensor& target,
                                                const Optional& weight, int64_t reduction, const Out& out) {
  Loss(plan, self, target, reduction, weight).find(Formula::binary_entropy, {self, target}, out);
}

ACLNN(BinaryCrossEntropyBackward,
      binary_cross_entropy_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& target,
                                     const Optional& weight_optional, int64_t reduction, const Out& out) {
  const Loss loss(plan, self, target, reduction, weight_optional);
  loss.write(Formula::binary_entropy_gradient, {loss.spread(grad_output, out), self, target}, out);
}

ACLNN(BinaryCrossEntropyWithLogits,
      binary_cross_entropy_with_logits)(Plan& plan, const Tensor& self, const Tensor& target,
                                        const Optional& weight_optional, const Optional& pos_weight_optional,
                                        int64_t reduction, const Out& out) {
  Loss(plan, self, target, reduction, weight_optional)
      .find(Formula::logit_entropy, {self, target, positive_weight(pos_weight_optional, target)}, out);
}

ACLNN(BinaryCrossEntropyWithLogitsBackward,
      binary_cross_entropy_with_logits_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                 const Tensor& target, const Optional& weight_optional,
                                                 const Optional& pos_weight_optional, int64_t reduction,
                                                 const Out& out) {
  const Loss loss(plan, self, target, reduction, weight_optional);
  const Tensor slopes =
      loss.mapped(Formula::logit_entropy_slope, {self, target, positive_weight(pos_weight_optional, target)});
  loss.write(Formula::multiply, {loss.spread(grad_output, out), slopes}, out);
}

ACLNN(KlDiv, kl_div)(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, bool log_target,
                     const Out& out) {
  const Loss loss(plan, self, target, reduction);
  if (log_target) return loss.find(Formula::log_divergence, {self, target, 0}, out);
  loss.find(Formula::divergence, {self, target}, out);
}

ACLNN(KlDivBackward, kl_div_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& target,
                                      int64_t reduction, bool log_target, const Out& out) {
  const Loss loss(plan, self, target, reduction);
  require_shape(out, self.shape);
  const Tensor slopes =
      log_target ? loss.mapped(Formula::exp, {target}) : target.broadcast_to(broadcast_shape(self, target));
  write_folded(plan, loss, grad_output, slopes, -1, out);
}

ACLNN(KlDivTargetBackward, kl_div_target_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                   const Tensor& target, int64_t reduction, bool log_target,
                                                   const Out& grad_target) {
  const Loss loss(plan, self, target, reduction);
  require_shape(grad_target, target.shape);
  const Tensor slopes = log_target ? loss.mapped(Formula::log_divergence, {self, target, 1})
                                   : loss.mapped(Formula::divergence_slope, {self, target});
  write_folded(plan, loss, grad_output, slopes, 1, grad_target);
}

}  // namespace uncanny::ops
