// Checks for silent data corruption: a feature of a gradient, such as its norm, against its history.
//
// The manual gives the thresholds and what each level does. These are not published, and are guesses: the values of
// `result`, the measure of a jump, the update of the average, and that every error that stops also zeroes the gradient.
#include "ops/expression.h"
#include "ops/lists.h"
#include "primitives/alarm.h"

namespace uncanny::ops {
namespace {

enum Detect : uint8_t { logs = 1, stops = 2, stops_and_shows = 3 };

Expression single(Plan& plan, const Tensor& tensor, Dtypes allowed) {
  return {plan, plan.cast(single_number(tensor, allowed), Dtype::f32)};
}

class Check {
 public:
  Check(Plan& plan, const Expression& value, const Expression& is_over, int32_t detect)
      : plan_(plan),
        detect_(detect),
        value_(value),
        is_finite_(Expression::of(Formula::is_finite, value)),
        is_error_(where(is_finite_, is_over, 1)) {
    require(detect >= logs && detect <= stops_and_shows, "npuAsdDetect is {}, not 1, 2 or 3", detect);
  }

  // A value that is not finite stays out of the history, where it would spoil every later check.
  Expression joins_history() const { return detect_ == logs ? is_finite_ : 1 - is_error_; }

  // The alarm comes last, since a fault ends the plan.
  void finish(const Expression& is_warning, const InOut& grad, const InOut& step, const Tensor& result) const {
    require_dtype(grad.in, kFloats);
    require_single(result, {Dtype::i32});
    const Expression stops_here = is_error_ * (detect_ == logs ? 0 : 1);
    if (detect_ != logs) map(plan_, Formula::select, grad.in.dtype, {stops_here.tensor(), 0, grad.in}, grad.out);
    map(plan_, Formula::add, Dtype::i64, {step.in, (1 - stops_here).tensor(), 1}, step.out);
    const Expression level = where(is_error_, double{prim::Alarm::error}, is_warning * double{prim::Alarm::warning});
    plan_.add(prim::Alarm{detect_ != logs, detect_ == stops_and_shows}, {level.tensor(), value_.tensor()}, {result});
  }

 private:
  Plan& plan_;
  int32_t detect_;
  Expression value_, is_finite_, is_error_;
};

}  // namespace

// `sfda_ref` holds the last value, the least and the greatest. A jump is measured in units of their range.
ACLNN(SilentCheck, silent_check)
(Plan& plan, const Tensor& val, const InOut& input_grad_ref, const InOut& sfda_ref, const InOut& step_ref,
 int32_t c_min_steps, float c_thresh_l1, float c_coeff_l1, float c_thresh_l2, float c_coeff_l2, int32_t npu_asd_detect,
 const Out& result) {
  require_dtype(sfda_ref.in, {Dtype::f32});
  require_shape(sfda_ref.in, {3});
  const auto history = [&](int index) { return single(plan, sfda_ref.in.selected(0, index), kFloats); };
  const Expression last = history(0);
  const Expression least = history(1);
  const Expression greatest = history(2);
  const Expression value = single(plan, val, kFloats);
  const Expression step = single(plan, step_ref.in, {Dtype::i64});
  const Expression has_range = (step > c_min_steps - 1) * (greatest > least);
  const Expression jump = where(has_range, Expression::of(Formula::abs, value - last) / (greatest - least), 0);
  const Expression is_warning = max(value > c_thresh_l2, jump > c_coeff_l2);
  const Check check(plan, value, max(value > c_thresh_l1, jump > c_coeff_l1), npu_asd_detect);
  const Expression counts = check.joins_history();
  const Expression updated[] = {where(counts, value, last), where(counts, where(step, min(least, value), value), least),
                                where(counts, where(step, max(greatest, value), value), greatest)};
  for (int index = 0; index < 3; ++index) updated[index].store(sfda_ref.out.selected(0, index));
  check.finish(is_warning, input_grad_ref, step_ref, result);
}

// `avg_ref` is a moving average, corrected for its start as Adam's is. `max` and the gradient's view only go into the
// device's log.
ACLNN(SilentCheckV2, silent_check_v2)
(Plan& plan, const Tensor& val, const Tensor& /*max*/, const InOut& avg_ref, const InOut& input_grad_ref,
 const InOut& step_ref, Ints /*dst_size*/, Ints /*dst_stride*/, Ints /*dst_offset*/, float c_thresh_l1,
 float c_thresh_l2, float beta1, int32_t npu_asd_detect, const Out& result) {
  require(beta1 > 0 && beta1 < 1, "beta1 is {}; it must be between 0 and 1", beta1);
  const Expression value = single(plan, val, kFloats);
  const Expression average = single(plan, avg_ref.in, kFloats);
  const Expression step = single(plan, step_ref.in, {Dtype::i64});
  const Expression usual = where(step, average / (1 - Expression::of(Formula::power, beta1, step)), average);
  const Expression is_warning = value > usual * c_thresh_l2;
  const Check check(plan, value, value > usual * c_thresh_l1, npu_asd_detect);
  where(check.joins_history(), average * beta1 + value * (1 - beta1), average).store(avg_ref.out);
  check.finish(is_warning, input_grad_ref, step_ref, result);
}

}  // namespace uncanny::ops
