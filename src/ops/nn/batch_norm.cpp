// Batch norm, whole and in the parts that a batch shared among devices needs.
#include "ops/map.h"
#include "ops/norms.h"
#include "ops/reduction.h"
#include "primitives/channels.h"

namespace uncanny::ops {
namespace {

using prim::Statistics;

constexpr Dtype kFloat = Dtype::f32;

// Checks the operands of a batch, and brings them into the primitives' form.
class Batch {
 public:
  Batch(Plan& plan, const Tensor& x) : plan_(plan), x_(x), view_(x, Axes::all_but(1)) {
    require_dtype(x, kFloats);
    require_rank(x, 2, kMostDimensions);
  }

  Tensor input(const Tensor& tensor) const {
    require_like(tensor, x_);
    return view_.input(plan_, tensor);
  }
  Tensor output(const Tensor& tensor) const {
    require_like(tensor, x_);
    return view_.output(plan_, tensor);
  }
  Tensor numbers(const Tensor& tensor) const {
    require_one_for_each_channel(tensor);
    return plan_.contiguous(tensor);
  }
  Tensor results(const Tensor& tensor) const {
    require_one_for_each_channel(tensor);
    return plan_.contiguous_output(tensor);
  }

 private:
  void require_one_for_each_channel(const Tensor& tensor) const {
    require_dtype(tensor, kFloats);
    require_shape(tensor, {x_.shape[1]});
  }

  Plan& plan_;
  const Tensor& x_;
  ChannelView view_;
};

// Over the first axis.
Tensor total_of(Plan& plan, const Tensor& parts) {
  const int64_t first = 0;
  const Axes axes(parts, {&first, 1});
  const Tensor total = plan.temporary(axes.result_shape(parts, false), kFloat);
  reduce_axes(plan, {prim::Reduce::Kind::sum}, plan.cast(parts, kFloat), axes, total);
  return total;
}

Tensor mapped(Plan& plan, Formula formula, std::initializer_list<Term> terms) {
  const Tensor result = plan.temporary(terms.begin()->tensor->shape, kFloat);
  map(plan, formula, kFloat, terms, result);
  return result;
}

// Checks statistics that have a row for each device, and returns how many elements they stand for.
Tensor checked_population(Plan& plan, const Tensor& first, const Tensor& second, const Tensor& counts) {
  for (const Tensor* tensor : {&first, &second}) require_dtype(*tensor, kFloats);
  require_rank(first, 2, 2);
  require_shape(second, first.shape);
  require_dtype(counts, kFloats | kIndices);
  require_shape(counts, first.shape.first(1));
  return total_of(plan, counts);
}

void update_average(Plan& plan, const InOut& average, const Tensor& value, double momentum) {
  if (!average.in) return;
  require_dtype(average.in, kFloats);
  require_shape(average.in, value.shape);
  map(plan, Formula::add, kFloat, {mapped(plan, Formula::multiply, {average.in, 1 - momentum}), value, momentum},
      average.out);
}

void write_statistics(Plan& plan, const Tensor& mean, const Tensor& variance, double epsilon, const Out& mean_out,
                      const Out& rstd_out) {
  for (const Tensor* out : {&mean_out, &rstd_out}) {
    require_dtype(*out, kFloats);
    require_shape(*out, mean.shape);
  }
  plan.copy(mean, mean_out);
  map(plan, Formula::rsqrt, kFloat, {mapped(plan, Formula::add, {variance, epsilon, 1})}, rstd_out);
}

}  // namespace

ACLNN(BatchNorm, batch_norm)(Plan& plan, const Tensor& input, const Optional& weight, const Optional& bias,
                             const OptionalInOut& running_mean, const OptionalInOut& running_var, bool training,
                             double momentum, double eps, const Out& output, const OptionalOut& save_mean,
                             const OptionalOut& save_invstd) {
  const Batch batch(plan, input);
  const auto saved = [&](const Tensor& tensor) {
    return !training && tensor.is_empty() ? Tensor{} : batch.results(tensor);
  };
  const auto updated = [&](const InOut& average) {
    return training && !input.is_empty() ? batch.results(average.out) : Tensor{};
  };
  plan.add(prim::BatchNorm{training ? Statistics::of_batch : Statistics::mean_and_variance, static_cast<float>(eps),
                           static_cast<float>(momentum)},
           {batch.input(input), batch.numbers(weight), batch.numbers(bias), batch.numbers(running_mean.in),
            batch.numbers(running_var.in)},
           {batch.output(output), saved(save_mean), saved(save_invstd), updated(running_mean), updated(running_var)});
}

ACLNN(BatchNormBackward, batch_norm_backward)(Plan& plan, const Tensor& grad_out, const Tensor& input,
                                              const Optional& weight, const Optional& running_mean,
                                              const Optional& running_var, const Optional& save_mean,
                                              const Optional& save_invstd, bool training, double eps, Bools output_mask,
                                              const OptionalOut& grad_input, const OptionalOut& grad_weight,
                                              const OptionalOut& grad_bias) {
  const auto [dx, dgamma, dbeta] = masked_outputs(output_mask, {grad_input, grad_weight, grad_bias});
  require(!training || (save_mean && save_invstd), "training needs saveMean and saveInvstd");
  const Batch batch(plan, input);
  plan.add(
      prim::BatchNormGradient{training ? Statistics::of_batch : Statistics::mean_and_variance, static_cast<float>(eps)},
      {batch.input(grad_out), batch.input(input), batch.numbers(weight),
       batch.numbers(training ? save_mean : running_mean), batch.numbers(training ? save_invstd : running_var),
       Tensor{}, Tensor{}},
      {batch.output(dx), batch.results(dgamma), batch.results(dbeta), Tensor{}});
}

ACLNN(BatchNormStats, batch_norm_stats)(Plan& plan, const Tensor& input, double eps, const Out& mean_out,
                                        const Out& invstd_out) {
  const Batch batch(plan, input);
  const Tensor none;
  plan.add(prim::BatchNorm{Statistics::of_batch, static_cast<float>(eps)}, {batch.input(input), none, none, none, none},
           {none, batch.results(mean_out), batch.results(invstd_out), none, none});
}

ACLNN(BatchNormReduce, batch_norm_reduce)(Plan& plan, const Tensor& x, const Out& sum, const Out& square_sum) {
  const Batch batch(plan, x);
  reduce_axes(plan, {prim::Reduce::Kind::sum}, x, Axes::all_but(1), batch.results(sum));
  reduce_axes(plan, {.kind = prim::Reduce::Kind::sum, .power = 2}, x, Axes::all_but(1), batch.results(square_sum));
}

ACLNN(BatchNormElemt, batch_norm_elemt)(Plan& plan, const Tensor& input, const Optional& weight, const Optional& bias,
                                        const Tensor& mean, const Tensor& invstd, double /*eps*/, const Out& output) {
  const Batch batch(plan, input);
  const Tensor none;
  plan.add(prim::BatchNorm{Statistics::mean_and_rstd},
           {batch.input(input), batch.numbers(weight), batch.numbers(bias), batch.numbers(mean), batch.numbers(invstd)},
           {batch.output(output), none, none, none, none});
}

ACLNN(BatchNormReduceBackward,
      batch_norm_backward_reduce)(Plan& plan, const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                                  const Tensor& invstd, const Optional& weight, bool input_g, bool weight_g,
                                  bool bias_g, const OptionalOut& sum_dy, const OptionalOut& sum_dy_xmu,
                                  const OptionalOut& grad_weight, const OptionalOut& grad_bias) {
  const Batch batch(plan, input);
  const auto [sums, dgamma, dbeta] =
      masked_outputs(std::array{input_g, weight_g, bias_g}, {sum_dy, grad_weight, grad_bias});
  const Tensor none, totals = plan.temporary({input.shape[1]}, kFloat);
  plan.add(prim::BatchNormGradient{Statistics::mean_and_rstd},
           {batch.input(grad_out), batch.input(input), batch.numbers(weight), batch.numbers(mean),
            batch.numbers(invstd), none, none},
           {none, batch.results(dgamma), totals, batch.results(input_g ? sum_dy_xmu : none)});
  for (const Tensor* out : {&sums, &dbeta}) {
    if (*out) plan.copy(totals, batch.results(*out));
  }
}

ACLNN(BatchNormElemtBackward,
      batch_norm_elemt_backward)(Plan& plan, const Tensor& grad_out, const Tensor& input, const Tensor& mean,
                                 const Tensor& invstd, const Optional& weight, const Tensor& sum_dy,
                                 const Tensor& sum_dy_xmu, const Tensor& counter, const Out& grad_input) {
  const Batch batch(plan, input);
  require_dtype(counter, kFloats | kIndices);
  const Tensor none, population = total_of(plan, plan.reshaped(counter, {counter.count()}));
  const auto mean_of = [&](const Tensor& sum) {
    return mapped(plan, Formula::divide, {batch.numbers(sum), population});
  };
  plan.add(prim::BatchNormGradient{Statistics::of_batch},
           {batch.input(grad_out), batch.input(input), batch.numbers(weight), batch.numbers(mean),
            batch.numbers(invstd), mean_of(sum_dy), mean_of(sum_dy_xmu)},
           {batch.output(grad_input), none, none, none});
}

ACLNN(BatchNormGatherStatsWithCounts,
      batch_norm_gather_stats_with_counts)(Plan& plan, const Tensor& input, const Tensor& mean, const Tensor& invstd,
                                           const OptionalInOut& running_mean, const OptionalInOut& running_var,
                                           double momentum, double eps, const Tensor& counts, const Out& mean_all,
                                           const Out& invstd_all) {
  require_rank(input, 2, kMostDimensions);
  const Tensor population = checked_population(plan, mean, invstd, counts);
  require_shape(mean, mean.shape.with(1, input.shape[1]));
  const auto weighted_total = [&](const Tensor& rows) {
    return total_of(plan, mapped(plan, Formula::multiply, {rows, counts.unsqueezed(1)}));
  };
  const Tensor joint_mean = mapped(plan, Formula::divide, {weighted_total(mean), population});
  const Tensor distances = mapped(plan, Formula::add, {mean, joint_mean, -1});
  const Tensor about_joint_mean = mapped(plan, Formula::add_quotient,
                                         {mapped(plan, Formula::multiply, {distances, distances}), 1,
                                          mapped(plan, Formula::multiply, {invstd, invstd}), 1});
  const Tensor squares = weighted_total(mapped(plan, Formula::add, {about_joint_mean, eps, -1}));
  write_statistics(plan, joint_mean, mapped(plan, Formula::divide, {squares, population}), eps, mean_all, invstd_all);
  update_average(plan, running_mean, joint_mean, momentum);
  update_average(plan, running_var,
                 mapped(plan, Formula::divide, {squares, mapped(plan, Formula::add, {population, 1, -1})}), momentum);
}

// Unlike the others, it keeps a running average of the biased variance.
ACLNN(SyncBatchNormGatherStats,
      sync_batch_norm_gather_stats)(Plan& plan, const Tensor& total_sum, const Tensor& total_square_sum,
                                    const Tensor& sample_count, const InOut& mean, const InOut& variance,
                                    float momentum, float eps, const Out& batch_mean, const Out& batch_invstd) {
  const Tensor population = checked_population(plan, total_sum, total_square_sum, sample_count);
  const auto mean_of = [&](const Tensor& sums) {
    return mapped(plan, Formula::divide, {total_of(plan, sums), population});
  };
  const Tensor joint_mean = mean_of(total_sum), square = mapped(plan, Formula::multiply, {joint_mean, joint_mean});
  const Tensor joint_variance = mapped(plan, Formula::add, {mean_of(total_square_sum), square, -1});
  write_statistics(plan, joint_mean, joint_variance, eps, batch_mean, batch_invstd);
  update_average(plan, mean, joint_mean, momentum);
  update_average(plan, variance, joint_variance, momentum);
}

}  // namespace uncanny::ops
