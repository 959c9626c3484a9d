// Cross entropy with its softmax, whole and in the parts that a vocabulary shared among devices needs.
#include "ops/declared/matmul/matmul.h"
#include "ops/declared/nn/class_losses.h"
#include "ops/declared/nn/softmax.h"
#include "ops/fill.h"
#include "ops/losses.h"
#include "ops/map.h"
#include "primitives/gather.h"

namespace uncanny::ops {
namespace {

constexpr Dtype kFloat = Dtype::f32;

int64_t reduction_named(Text name) {
  require(name == "none" || name == "mean" || name == "sum", "reductionOptional is {}; it must be none, mean or sum",
          name);
  return static_cast<int64_t>(name == "none" ? Reduction::none : name == "mean" ? Reduction::mean : Reduction::sum);
}

void require_settings(double smoothing, bool has_z_loss) {
  require(smoothing >= 0 && smoothing <= 1, "labelSmoothing is {}; it must be 0 to 1", smoothing);
  require_implemented(!has_z_loss, "the z-loss");
}

// Sets the numbers of rows whose target is ignored to 0.
Tensor unless_ignored(Plan& plan, const Tensor& numbers, const Tensor& target, int64_t ignored) {
  const Tensor counts = plan.temporary(target.shape, Dtype::boolean), result = plan.temporary(target.shape, kFloat);
  map(plan, Formula::unequal, Dtype::i64, {target, Scalar::whole(ignored)}, counts);
  map(plan, Formula::select, kFloat, {counts, numbers, 0}, result);
  return result;
}

Tensor fold_rows(Plan& plan, prim::Reduce::Kind kind, const Tensor& rows) {
  const Tensor result = plan.temporary(rows.shape.first(1), kFloat);
  reduce_axes(plan, {kind}, rows, Axes::all_but(0), result);
  return result;
}

void require_for_each_row(std::initializer_list<const Tensor*> tensors, Dtypes allowed, int64_t rows) {
  for (const Tensor* tensor : tensors) {
    require_dtype(*tensor, allowed);
    require_shape(*tensor, {rows});
  }
}

// Returns the shape of the logits.
Dims checked_factors(const Tensor& input, const Tensor& weight) {
  require_dtype(input, kFloats);
  require_same_dtype(weight, input);
  for (const Tensor* tensor : {&input, &weight}) require_rank(*tensor, 2, 2);
  require_shape(weight, weight.shape.with(1, input.shape[1]));
  return {input.shape[0], weight.shape[0]};
}

// exp(logits - max)
void write_exponentials(Plan& plan, const Tensor& logits, const Tensor& max, const Tensor& out) {
  map(plan, Formula::add, kFloat, {logits, max.unsqueezed(1), -1}, out);
  map(plan, Formula::exp, kFloat, {out}, out);
}

// A mask has a bit for each row, the least significant first.
Tensor bit_values(Plan& plan) { return plan.constant(std::array<int64_t, 8>{1, 2, 4, 8, 16, 32, 64, 128}); }

void pack_bits(Plan& plan, const Tensor& flags, const Out& bytes) {
  const Tensor bits = plan.temporary({bytes.count(), 8}, Dtype::i64);
  fill(plan, bits, 1);
  plan.copy(flags, plan.reshaped(bits, {bits.count()}).sliced(0, 0, flags.count()));
  map(plan, Formula::multiply, Dtype::i64, {bits, bit_values(plan)}, bits);
  reduce_axes(plan, {prim::Reduce::Kind::sum}, bits, Axes::all_but(0), bytes);
}

Tensor unpacked_bits(Plan& plan, const Tensor& bytes, int64_t count) {
  const Tensor bits = plan.temporary({bytes.count(), 8}, Dtype::i64);
  map(plan, Formula::bit_and, Dtype::i64, {bytes.unsqueezed(1), bit_values(plan)}, bits);
  return plan.reshaped(bits, {bits.count()}).sliced(0, 0, count);
}

}  // namespace

ACLNN(CrossEntropyLoss, cross_entropy_loss)(Plan& plan, const Tensor& x, const Tensor& target,
                                            const Optional& weight_optional, Text reduction_optional,
                                            int64_t ignore_index, double label_smoothing,
                                            double lse_square_scale_for_zloss, bool return_zloss, const Out& loss_out,
                                            const Out& log_prob_out, const OptionalOut& /*zloss_out*/,
                                            const OptionalOut& /*lse_for_zloss_out*/) {
  require_settings(label_smoothing, lse_square_scale_for_zloss != 0 || return_zloss);
  require_rank(x, 2, 2);
  require_dtype(loss_out, kFloats);
  const int64_t reduction = reduction_named(reduction_optional);
  LogSoftmax(plan, x, 1, log_prob_out);
  const Tensor total_weight = plan.temporary({}, kFloat);
  const Tensor plain = label_smoothing == 0 ? loss_out : plan.contiguous_output(loss_out, kFloat);
  NLLLoss(plan, log_prob_out, target, weight_optional, reduction, ignore_index, plain, total_weight);
  if (label_smoothing == 0) return;

  const Tensor weighted = weight_optional ? plan.temporary(x.shape, kFloat) : log_prob_out;
  if (weight_optional) map(plan, Formula::multiply, kFloat, {log_prob_out, weight_optional}, weighted);
  const Tensor sums = unless_ignored(plan, fold_rows(plan, prim::Reduce::Kind::sum, weighted), target, ignore_index);
  const Tensor uniform = plan.temporary(plain.shape, kFloat);
  reduce_losses(plan, sums, reduction_of(reduction) == Reduction::none ? Reduction::none : Reduction::sum, uniform);
  if (reduction_of(reduction) == Reduction::mean) map(plan, Formula::divide, kFloat, {uniform, total_weight}, uniform);
  map(plan, Formula::multiply, kFloat, {plain, 1 - label_smoothing}, plain);
  map(plan, Formula::add, kFloat, {plain, uniform, -label_smoothing / static_cast<double>(x.shape[1])}, plain);
}

ACLNN(CrossEntropyLossGrad,
      cross_entropy_loss_grad)(Plan& plan, const Tensor& grad_loss, const Tensor& log_prob, const Tensor& target,
                               const Optional& weight_optional, const Optional& /*grad_zloss_optional*/,
                               const Optional& /*lse_for_zloss_optional*/, Text reduction_optional,
                               int64_t ignore_index, double label_smoothing, double lse_square_scale_for_zloss,
                               const Out& x_grad_out) {
  require_settings(label_smoothing, lse_square_scale_for_zloss != 0);
  require_rank(log_prob, 2, 2);
  require_dtype(grad_loss, kFloats);
  const int64_t reduction = reduction_named(reduction_optional);
  const Tensor total_weight = plan.temporary({}, kFloat),
               of_logarithms = plan.temporary(log_prob.shape, log_prob.dtype);
  const bool averages = reduction_of(reduction) == Reduction::mean;
  if (averages)
    NLLLoss(plan, log_prob, target, weight_optional, reduction, ignore_index, plan.temporary({}, kFloat), total_weight);
  const Tensor scaled = plan.temporary(grad_loss.shape, kFloat);
  map(plan, Formula::multiply, kFloat, {grad_loss, 1 - label_smoothing}, scaled);
  NLLLossBackward(plan, scaled, log_prob, target, weight_optional, reduction, ignore_index, total_weight,
                  of_logarithms);
  if (label_smoothing != 0) {
    const Tensor each = unless_ignored(plan, grad_loss, target, ignore_index);
    if (averages) map(plan, Formula::divide, kFloat, {each, total_weight}, each);
    map(plan, Formula::add_product, kFloat,
        {of_logarithms, each.unsqueezed(1), weight_optional ? Term(weight_optional) : Term(1.0),
         -label_smoothing / static_cast<double>(log_prob.shape[1])},
        of_logarithms);
  }
  LogSoftmaxBackward(plan, of_logarithms, log_prob, 1, x_grad_out);
}

ACLNN(FusedLinearOnlineMaxSum,
      fused_linear_online_max_sum)(Plan& plan, const Tensor& input, const Tensor& weight, const Tensor& target,
                                   int64_t vocab_start_index, int64_t vocab_end_index, const Out& logits_max_local_out,
                                   const Out& sum_exp_logits_local_out, const Out& predicted_logits_local_out,
                                   const Out& target_mask_out, const Out& masked_target_out,
                                   const OptionalOut& vocab_parallel_logits_out_optional) {
  const Dims shape = checked_factors(input, weight);
  require(vocab_start_index >= 0 && vocab_end_index >= vocab_start_index,
          "vocabStartIndex and vocabEndIndex are {} and {}, which is no range", vocab_start_index, vocab_end_index);
  require_for_each_row({&logits_max_local_out, &sum_exp_logits_local_out, &predicted_logits_local_out}, {kFloat},
                       shape[0]);
  require_for_each_row({&target, &masked_target_out}, kIndices, shape[0]);
  require_for_each_row({&target_mask_out}, {Dtype::u8}, (shape[0] + 7) / 8);
  const Tensor logits =
      vocab_parallel_logits_out_optional ? vocab_parallel_logits_out_optional : plan.temporary(shape, input.dtype);
  Mm(plan, input, weight.transposed(0, 1), logits, 0);
  const Tensor max = fold_rows(plan, prim::Reduce::Kind::max, logits), exponentials = plan.temporary(shape, kFloat);
  plan.copy(max, logits_max_local_out);
  write_exponentials(plan, logits, max, exponentials);
  plan.copy(fold_rows(plan, prim::Reduce::Kind::sum, exponentials), sum_exp_logits_local_out);

  const Tensor own = plan.temporary(target.shape, Dtype::i64),
               is_foreign = plan.temporary(target.shape, Dtype::boolean);
  const Scalar start = Scalar::whole(vocab_start_index);
  map(plan, Formula::clamp, Dtype::i64, {target, start, Scalar::whole(vocab_end_index)}, own);
  map(plan, Formula::unequal, Dtype::i64, {own, target}, is_foreign);
  map(plan, Formula::add, Dtype::i64, {own, start, -1}, own);
  map(plan, Formula::select, Dtype::i64, {is_foreign, 0, own}, masked_target_out);
  pack_bits(plan, is_foreign, target_mask_out);
  const Tensor chosen = plan.temporary(target.shape, logits.dtype);
  plan.add(prim::Gather{}, {logits, masked_target_out}, {chosen});
  map(plan, Formula::add, kFloat, {chosen, max, -1}, max);
  map(plan, Formula::select, kFloat, {is_foreign, 0, max}, predicted_logits_local_out);
}

// The smoothing is a double, as torch_npu passes it. The manual has a float.
ACLNN(FusedCrossEntropyLossWithMaxSum,
      fused_cross_entropy_loss_with_max_sum)(Plan& plan, const Tensor& logits_max, const Tensor& sum_exp_logits,
                                             const Tensor& predicted_logits, double label_smoothing,
                                             const Optional& input_optional, const Optional& weight_optional,
                                             const Optional& vocab_parallel_logits_optional, const Out& loss_out,
                                             const OptionalOut& soft_max_out_optional) {
  require(label_smoothing == 0, "labelSmoothing is {}; it must be 0", label_smoothing);
  require(!input_optional && !weight_optional, "inputOptional and weightOptional must be null");
  require_for_each_row({&logits_max, &sum_exp_logits, &predicted_logits, &loss_out}, {kFloat}, logits_max.count());
  map(plan, Formula::log, kFloat, {sum_exp_logits}, loss_out);
  map(plan, Formula::add, kFloat, {loss_out, predicted_logits, -1}, loss_out);
  const Tensor &logits = vocab_parallel_logits_optional, &softmax = soft_max_out_optional;
  if (!softmax) return;
  require(logits && logits.rank() == 2 && logits.shape[0] == logits_max.count(),
          "softMaxOutOptional needs a row of vocabParallelLogitsOptional for each loss");
  require_dtype(logits, kFloats);
  require_dtype(softmax, {kFloat});
  require_shape(softmax, logits.shape);
  write_exponentials(plan, logits, logits_max, softmax);
  map(plan, Formula::divide, kFloat, {softmax, sum_exp_logits.unsqueezed(1)}, softmax);
}

ACLNN(FusedLinearCrossEntropyLossGrad,
      fused_linear_cross_entropy_loss_grad)(Plan& plan, const Tensor& grad, const Tensor& input, const Tensor& weight,
                                            const Tensor& target_mask, const Tensor& masked_target,
                                            double label_smoothing, const Optional& logits_max_optional,
                                            const Optional& sum_exp_logits_optional, const Optional& softmax_optional,
                                            const Out& input_grad_out, const Out& weight_grad_out) {
  require(label_smoothing == 0, "labelSmoothing is {}; it must be 0", label_smoothing);
  const Dims shape = checked_factors(input, weight);
  require_for_each_row({&grad, &logits_max_optional, &sum_exp_logits_optional}, {kFloat}, shape[0]);
  require_for_each_row({&masked_target}, kIndices, shape[0]);
  require_for_each_row({&target_mask}, {Dtype::u8}, std::max(target_mask.count(), (shape[0] + 7) / 8));
  require_dtype(softmax_optional, {kFloat});
  require_shape(softmax_optional, shape);
  const Tensor of_logits = plan.temporary(shape, kFloat), each = plan.temporary(grad.shape, kFloat);
  if (softmax_optional) {
    map(plan, Formula::multiply, kFloat, {softmax_optional, grad.unsqueezed(1)}, of_logits);
  } else {
    require(logits_max_optional && sum_exp_logits_optional,
            "without softmaxOptional, logitsMaxOptional and sumExpLogitsOptional are needed");
    const Tensor logits = plan.temporary(shape, input.dtype);
    Mm(plan, input, weight.transposed(0, 1), logits, 0);
    write_exponentials(plan, logits, logits_max_optional, of_logits);
    map(plan, Formula::divide, kFloat, {grad, sum_exp_logits_optional}, each);
    map(plan, Formula::multiply, kFloat, {of_logits, each.unsqueezed(1)}, of_logits);
  }
  map(plan, Formula::negate, kFloat, {grad}, each);
  map(plan, Formula::select, kFloat, {unpacked_bits(plan, target_mask, shape[0]), 0, each}, each);
  plan.add(prim::Scatter{prim::Scatter::Update::add}, {each, masked_target}, {of_logits});
  const Tensor rounded = plan.cast(of_logits, input.dtype);
  Mm(plan, rounded, weight, input_grad_out, 0);
  Mm(plan, rounded.transposed(0, 1), input, weight_grad_out, 0);
}

}  // namespace uncanny::ops
