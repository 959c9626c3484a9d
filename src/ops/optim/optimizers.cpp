// The optimisers' steps, and the loss scaling of mixed-precision training.
#include "primitives/optimizers.h"

#include <cmath>
#include <numeric>

#include "ops/lists.h"
#include "ops/map.h"

namespace uncanny::ops {
namespace {

// Brings the operands of one update to one dtype and makes them contiguous. It goes by the order in which the weights
// lie in memory, so that channels-last tensors need no copy.
class Update {
 public:
  Update(Plan& plan, const Tensor& weights, Plan::OperandList others) : plan_(plan), dtype_(weights.dtype) {
    require_dtype(weights, kFloats);
    for (const auto& [other] : others) {
      require_dtype(other, kFloats);
      require_shape(other, weights.shape);
      if (other && other.dtype != weights.dtype) dtype_ = Dtype::f32;
    }
    if (weights.is_contiguous()) return;
    order_ = weights.shape;
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, std::greater(), [&](int64_t axis) { return weights.strides[axis]; });
  }

  Tensor in(const Tensor& input) const { return plan_.contiguous(ordered(input), dtype_); }
  Tensor out(const Tensor& output) const { return plan_.contiguous_output(ordered(output), dtype_); }

 private:
  Tensor ordered(const Tensor& tensor) const { return !tensor || order_.empty() ? tensor : tensor.permuted(order_); }

  Plan& plan_;
  Dtype dtype_;
  Dims order_;
};

template <typename... Numbers>
void step_adam(Plan& plan, const prim::Adam& adam, const InOut& var, const InOut& m, const InOut& v,
               const InOut& highest, const Tensor& grad, const Numbers&... numbers) {
  (require_single(numbers, kReals | kIndices), ...);
  const Update update(plan, var.in, {m.in, v.in, highest.in, grad});
  plan.add(adam,
           {update.in(var.in), update.in(m.in), update.in(v.in), update.in(highest.in), update.in(grad), numbers...},
           {update.out(var.out), update.out(m.out), update.out(v.out), update.out(highest.out)});
}

InOut highest_moments(const InOut& given, bool amsgrad) {
  uncanny::require(!amsgrad || given.in, Status::op_null_parameter, "{} is null, but amsgrad is true", given.in.name);
  return amsgrad ? given : InOut{};
}

}  // namespace

// The highest second moments are only read.
ACLNN(ApplyAdamW, apply_adam_w)(Plan& plan, const InOut& var_ref, const InOut& m_ref, const InOut& v_ref,
                                const Tensor& beta1_power, const Tensor& beta2_power, const Tensor& lr,
                                const Tensor& weight_decay, const Tensor& beta1, const Tensor& beta2, const Tensor& eps,
                                const Tensor& grad, const Optional& max_grad_norm_optional, bool amsgrad,
                                bool maximize) {
  const InOut highest = highest_moments({max_grad_norm_optional, {}}, amsgrad);
  step_adam(plan, {.maximizes = maximize}, var_ref, m_ref, v_ref, highest, grad, beta1_power, beta2_power, lr,
            weight_decay, beta1, beta2, eps);
}

// `step` counts the steps before this one.
ACLNN(ApplyAdamWV2, apply_adam_w_v2)(Plan& plan, const InOut& var_ref, const InOut& m_ref, const InOut& v_ref,
                                     const OptionalInOut& max_grad_norm_optional_ref, const Tensor& grad,
                                     const Tensor& step, float lr, float beta1, float beta2, float weight_decay,
                                     float eps, bool amsgrad, bool maximize) {
  const prim::Adam adam{.maximizes = maximize, .settings = {1, 1, lr, weight_decay, beta1, beta2, eps}};
  step_adam(plan, adam, var_ref, m_ref, v_ref, highest_moments(max_grad_norm_optional_ref, amsgrad), grad, step);
}

ACLNN(ApplyAdam, apply_adam)(Plan& plan, const InOut& var_ref, const InOut& m_ref, const InOut& v_ref,
                             const Tensor& beta1_power, const Tensor& beta2_power, const Tensor& lr,
                             const Tensor& beta1, const Tensor& beta2, const Tensor& epsilon, const Tensor& grad,
                             bool /*use_locking*/, bool use_nesterov) {
  const prim::Adam adam{.form = use_nesterov ? prim::Adam::Form::nesterov : prim::Adam::Form::plain};
  step_adam(plan, adam, var_ref, m_ref, v_ref, {}, grad, beta1_power, beta2_power, lr, Tensor{}, beta1, beta2, epsilon);
}

ACLNN(FusedSgd, fused_sgd)(Plan& plan, InOutTensors params, InOutTensors grads, InOutTensors momentum_buffers,
                           const Optional& grad_scale, float weight_decay, float momentum, float lr, float dampening,
                           bool nesterov, bool maximize, bool is_first_step) {
  require_length("grads", grads.size(), params.size());
  if (momentum != 0) require_length("momentumBuffers", momentum_buffers.size(), params.size());
  require_single(grad_scale, kReals);
  const prim::Sgd sgd{lr, weight_decay, momentum, dampening, nesterov, maximize, is_first_step};
  const InOut none;
  for (size_t i = 0; i < params.size(); ++i) {
    const InOut& momenta = momentum != 0 ? momentum_buffers[i] : none;
    const Update update(plan, params[i].in, {grads[i].in, momenta.in});
    plan.add(
        sgd,
        {update.in(params[i].in), update.in(is_first_step ? none.in : momenta.in), update.in(grads[i].in), grad_scale},
        {update.out(params[i].out), update.out(momenta.out), update.out(grad_scale ? grads[i].out : none.out)});
  }
}

ACLNN(ForeachNonFiniteCheckAndUnscale, foreach_non_finite_check_and_unscale)(Plan& plan, InOutTensors scaled_grads,
                                                                             const InOut& found_inf,
                                                                             const Tensor& inv_scale) {
  require_single(found_inf.in, {Dtype::f32});
  require_single(inv_scale, {Dtype::f32});
  for (const InOut& grad : scaled_grads) {
    const Update update(plan, grad.in, {});
    if (!grad.in.is_empty())
      plan.add(prim::Unscale{}, {update.in(grad.in), inv_scale}, {update.out(grad.out), found_inf.out});
  }
}

ACLNN(AmpUpdateScale, amp_update_scale)(Plan& plan, const Tensor& current_scale, const Tensor& growth_tracker,
                                        const Tensor& found_inf, double growth_factor, double backoff_factor,
                                        int64_t growth_interval, const Out& updated_scale,
                                        const Out& updated_growth_tracker) {
  const Tensor scale = single_number(current_scale, kFloats), overflowed = single_number(found_inf, kFloats);
  const Tensor new_scale = single_number(updated_scale, {scale.dtype});
  const auto number = [&](Formula formula, Dtype dtype, std::initializer_list<Term> terms) {
    const Tensor result = plan.temporary({}, dtype);
    map(plan, formula, dtype, terms, result);
    return result;
  };
  const Tensor successes = number(Formula::add, Dtype::i64, {single_number(growth_tracker, kIndices), 1, 1});
  const Tensor is_due = number(Formula::equal, Dtype::i64, {successes, Scalar::whole(growth_interval)});
  const Tensor count = number(Formula::select, Dtype::i64, {is_due, 0, successes});
  const Tensor grown = number(Formula::multiply, scale.dtype, {scale, growth_factor});
  const Tensor is_finite = number(Formula::less, scale.dtype, {grown, INFINITY});
  const Tensor raised = number(Formula::select, scale.dtype, {is_finite, grown, scale});
  const Tensor after_success = number(Formula::select, scale.dtype, {is_due, raised, scale});
  const Tensor lowered = number(Formula::multiply, scale.dtype, {scale, backoff_factor});
  map(plan, Formula::select, scale.dtype, {overflowed, lowered, after_success}, new_scale);
  map(plan, Formula::select, Dtype::i64, {overflowed, 0, count}, single_number(updated_growth_tracker, kIndices));
}

}  // namespace uncanny::ops
