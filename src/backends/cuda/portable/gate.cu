// The grouped gate, in stages around a sort.
#include "backends/cuda/portable/operands.cuh"
#include "backends/experts.h"
#include "primitives/route.h"
#include "primitives/softmax.h"
#include "primitives/sort.h"

namespace uncanny::cuda::portable::gates {
namespace {

void find_scores(Step& step, const prim::Gate& gate, const Tensor& logits, const Tensor& out) {
  copy(step, logits, out);
  if (gate.score == prim::Gate::Score::softmax) return step.run(prim::Softmax{1}, {out, Tensor()}, {out, Tensor()});
  float* scores = out.as<float>();
  for_each(step, out.count(), [=] __device__(int64_t i) {
    const float x = scores[i];
    scores[i] =
        gate.score == prim::Gate::Score::sigmoid ? 1 / (1 + expf(-x)) : sqrtf(fmaxf(x, 0) + log1pf(expf(-fabsf(x))));
  });
}

void rule_out_groups(Step& step, const prim::Gate& gate, const Tensor& candidates) {
  const int64_t groups = candidates.shape[0] * gate.groups, members = candidates.shape[1] / gate.groups;
  float *biased = candidates.as<float>(), *ranks = scratch<float>(step, groups);
  for_each(step, groups, [=] __device__(int64_t group) {
    float best = -INFINITY, second = best;
    for (int64_t i = group * members; i < (group + 1) * members; ++i) {
      second = fmaxf(second, fminf(best, biased[i]));
      best = fmaxf(best, biased[i]);
    }
    ranks[group] = gate.adds_best_two ? fmaxf(best + second, -INFINITY) : best;
  });
  for_each(step, groups, [=] __device__(int64_t group) {
    int64_t better = 0;
    for (int64_t other = group - group % gate.groups, end = other + gate.groups; other < end; ++other) {
      better += other < group ? ranks[other] >= ranks[group] : ranks[other] > ranks[group];
    }
    for (int64_t i = 0; better >= gate.chosen_groups && i < members; ++i) biased[group * members + i] = -INFINITY;
  });
}

Tensor choose(Step& step, const prim::Gate& gate, const Tensor& found, const Floats& biases, int64_t k) {
  const int64_t count = found.shape[1];
  const Tensor candidates = step.temporary(found.shape, Dtype::f32);
  float *scores = found.as<float>(), *biased = candidates.as<float>();
  for_each(step, found.count(),
           [=] __device__(int64_t i) { biased[i] = fmaxf(scores[i] + biases.get(i % count), -INFINITY); });
  if (gate.chosen_groups < gate.groups) rule_out_groups(step, gate, candidates);
  const Tensor chosen = step.temporary({found.shape[0], k}, Dtype::i64);
  step.run(prim::Sort{true}, {candidates}, {Tensor(), chosen});
  return chosen;
}

void run(Step& step, const prim::Gate& gate, Operands inputs, Operands outputs) {
  const int64_t count = inputs[0].shape[1], k = outputs[0].shape[1];
  const Tensor found = outputs[2] ? outputs[2] : step.temporary(inputs[0].shape, Dtype::f32);
  find_scores(step, gate, inputs[0], found);
  const int64_t* chosen = (inputs[2] ? inputs[2] : choose(step, gate, found, Floats(inputs[1]), k)).as<int64_t>();
  const float* scores = found.as<float>();
  const Floats weights(outputs[0]);
  const Wholes experts(outputs[1]);
  const FaultSink sink = step.fault_sink(prim::kExpertFault);
  for_each(step, found.shape[0], [=] __device__(int64_t token) {
    float sum = 0;
    for (int64_t i = token * k; i < (token + 1) * k; ++i) {
      if (chosen[i] < 0 || chosen[i] >= count) return sink.raise(chosen[i], count);
      sum += scores[token * count + chosen[i]];
    }
    for (int64_t i = token * k; i < (token + 1) * k; ++i) {
      experts.put(i, chosen[i]);
      weights.put(i, scores[token * count + chosen[i]] / (gate.normalizes ? sum + gate.epsilon : 1) * gate.scale);
    }
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Gate);

}  // namespace uncanny::cuda::portable::gates
