#include "backends/cuda/portable/fold.cuh"
#include "primitives/class_losses.h"

namespace uncanny::cuda::portable::class_losses {
namespace {

FaultSink target_sink(const Step& step) { return step.fault_sink("the target {} is out of range for {} classes"); }

// What each target chooses from a table, and its place in one more operand.
class Choices {
 public:
  struct Choice {
    bool counts;
    float weight;
    int64_t table_offset, other_offset;  // in bytes
  };

  Choices(const Step& step, const Tensor& targets, const Tensor& table, const Tensor& other, const Tensor& weight,
          int64_t ignored)
      : targets_(targets),
        weights_(weight),
        classes_(table.shape[-1]),
        class_step_(table.strides[-1] * bytes_of(table.dtype)),
        weight_step_(weight.strides[0]),
        ignored_(ignored),
        sink_(target_sink(step)),
        layout_(layout_of<3>({&targets, &table, &other}, targets.rank())) {}

  __device__ Choice operator[](int64_t index) const {
    const auto offsets = layout_.offsets(index);
    const int64_t target = targets_.after(offsets[0]).get(0);
    const bool is_class = target >= 0 && target < classes_;
    if (!is_class && target != ignored_) sink_.raise(target, classes_);
    if (!is_class || target == ignored_) return {false, 0, 0, offsets[2]};
    return {true, weights_.get(target * weight_step_, 1), offsets[1] + target * class_step_, offsets[2]};
  }

 private:
  Wholes targets_;
  Floats weights_;
  int64_t classes_, class_step_, weight_step_, ignored_;
  FaultSink sink_;
  Layout<3> layout_;
};

void run(Step& step, const prim::NllLoss& loss, Operands inputs, Operands outputs) {
  const bool reduces = loss.reduction != prim::Reduction::none;
  const Choices choices(step, inputs[1], inputs[0], reduces ? Tensor() : outputs[0], inputs[2], loss.ignored);
  const Floats x(inputs[0]), out(outputs[0]), total_weight(outputs[1]);
  fold_sums(
      step, {1, inputs[1].count()},
      [=] __device__(int64_t, int64_t index) {
        const Choices::Choice choice = choices[index];
        const float term = choice.counts ? -choice.weight * x.after(choice.table_offset).get(0) : 0;
        if (!reduces) out.after(choice.other_offset).put(0, term);
        return reduces ? TwoSums{term, choice.weight} : TwoSums{};
      },
      [=] __device__(int64_t, TwoSums sums) {
        if (reduces) out.put(0, loss.reduction == prim::Reduction::mean ? sums.first / sums.second : sums.first);
        total_weight.put(0, sums.second);
      });
}

void run(Step& step, const prim::NllLossGradient& loss, Operands inputs, Operands outputs) {
  const Choices choices(step, inputs[1], outputs[0], inputs[0], inputs[2], loss.ignored);
  const Floats gradients(inputs[0]), divisor(inputs[3]), out(outputs[0]);
  for_each(step, inputs[1].count(), [=] __device__(int64_t index) {
    const Choices::Choice choice = choices[index];
    if (!choice.counts) return;
    const float gradient = gradients.after(choice.other_offset).get(0);
    out.after(choice.table_offset).put(0, -choice.weight * gradient / divisor.get(0, 1));
  });
}

void run(Step& step, const prim::MultilabelMargin& /*loss*/, Operands inputs, Operands outputs) {
  const int64_t classes = inputs[0].shape[1];
  const float* all_scores = inputs[0].as<float>();
  const int64_t* all_targets = inputs[1].as<int64_t>();
  float *losses = outputs[0].as<float>(), *all_marks = outputs[1].as<float>();
  const FaultSink sink = target_sink(step);
  for_each_team(step, inputs[0].shape[0], team_size(classes), [=] __device__(const Team& team, int64_t row) {
    const float* scores = all_scores + row * classes;
    const int64_t* targets = all_targets + row * classes;
    float* marks = all_marks + row * classes;
    const int64_t count = team.fold(
        classes, classes, [&](int64_t i) { return targets[i] < 0 ? i : classes; },
        [](int64_t a, int64_t b) { return std::min(a, b); });
    team.each(classes, [&](int64_t i) { marks[i] = 0; });
    team.sync();
    team.each(count,
              [&](int64_t i) { targets[i] < classes ? void(marks[targets[i]] = 1) : sink.raise(targets[i], classes); });
    team.sync();
    const double total = team.sum(classes, [&](int64_t other) {
      double sum = 0;
      for (int64_t i = 0; i < count && marks[other] == 0; ++i) {
        if (targets[i] < classes) sum += fmaxf(1 - scores[targets[i]] + scores[other], 0);
      }
      return sum;
    });
    if (team.leads()) losses[row] = static_cast<float>(total / classes);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(NllLoss);
UNCANNY_IMPLEMENT(NllLossGradient);
UNCANNY_IMPLEMENT(MultilabelMargin);

}  // namespace uncanny::cuda::portable::class_losses
