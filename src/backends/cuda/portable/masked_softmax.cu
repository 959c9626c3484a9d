// Softmax of scores that are scaled, biased and masked as they are read, and its gradient. A team takes a row.
#include "backends/cuda/portable/operands.cuh"
#include "primitives/masked_softmax.h"

namespace uncanny::cuda::portable::masked_softmax {
namespace {

void run(Step& step, const prim::MaskedSoftmax& softmax, Operands inputs, Operands outputs) {
  const Tensor& x = inputs[0];
  const int64_t length = x.shape[-1];
  const Layout<7> rows =
      layout_of<7>({&x, &inputs[1], &inputs[2], &inputs[3], outputs.data(), &outputs[1], &outputs[2]}, x.rank() - 1);
  const Floats scores(x), biases(inputs[1]), second_biases(inputs[2]), weights(outputs[0]), peaks(outputs[1]),
      totals(outputs[2]);
  const Truths masks(as_truths(inputs[3]));
  for_each_team(step, x.count() / length, team_size(length), [=] __device__(const Team& team, int64_t row) {
    const auto at = rows.offsets(row);
    const auto score = [&](int64_t i) {
      if (masks.after(at[3]).get(i) != 0) return softmax.masked;
      return scores.after(at[0]).get(i) * softmax.scale + biases.after(at[1]).get(i) +
             second_biases.after(at[2]).get(i);
    };
    const float peak = team.fold(length, -INFINITY, score, [](float a, float b) { return fmaxf(a, b); });
    const float origin = peak == -INFINITY ? 0 : peak;
    const float total = team.sum(length, [&](int64_t i) { return expf(score(i) - origin); });
    const float factor = total == 0 ? 0 : 1 / total;
    if (weights) team.each(length, [&](int64_t i) { weights.after(at[4]).put(i, expf(score(i) - origin) * factor); });
    if (!team.leads()) return;
    peaks.after(at[5]).put(0, peak);
    totals.after(at[6]).put(0, total);
  });
}

void run(Step& step, const prim::MaskedSoftmaxGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor& out = outputs[0];
  const int64_t length = out.shape[-1];
  const Layout<4> rows = layout_of<4>({inputs.data(), &inputs[1], &inputs[2], &out}, out.rank() - 1);
  const Floats pulls(inputs[0]), weights(inputs[1]), slopes(out);
  const Truths masks(as_truths(inputs[2]));
  for_each_team(step, out.count() / length, team_size(length), [=] __device__(const Team& team, int64_t row) {
    const auto at = rows.offsets(row);
    const Floats dy = pulls.after(at[0]), y = weights.after(at[1]);
    const float alignment = team.sum(length, [&](int64_t i) { return dy.get(i) * y.get(i); });
    team.each(length, [&](int64_t i) {
      const float slope = (dy.get(i) - alignment) * (y.get(i) * gradient.scale);
      slopes.after(at[3]).put(i, masks.after(at[2]).get(i) != 0 ? 0 : slope);
    });
  });
}

}  // namespace

UNCANNY_IMPLEMENT(MaskedSoftmax);
UNCANNY_IMPLEMENT(MaskedSoftmaxGradient);

}  // namespace uncanny::cuda::portable::masked_softmax
