#include "backends/cuda/portable/operands.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/optimizers.h"

namespace uncanny::cuda::portable::optimizers {

#include "backends/formulas/rows/optimizers-inl.h"

namespace {

void run(Step& step, const prim::Adam& adam, Operands inputs, Operands outputs) {
  std::array<AnyNumbers, 7> numbers;
  const size_t number_count = inputs.size() - 5;
  for (size_t i = 0; i < number_count; ++i) numbers[i] = AnyNumbers(inputs[5 + i]);
  auto* prepared = scratch<AdamUpdate>(step, 1);
  for_each(step, 1, [=] __device__(int64_t) {
    std::array<double, 7> values;
#pragma unroll 1
    for (size_t i = 0; i < values.size(); ++i) values[i] = numbers[i].get(0);
    *prepared = AdamUpdate(adam, settings_of(adam, number_count, [&](int i) { return values[i]; }));
  });

  const std::array in = {Floats(inputs[0]), Floats(inputs[1]), Floats(inputs[2]), Floats(inputs[3]), Floats(inputs[4])};
  const std::array out = {Floats(outputs[0]), Floats(outputs[1]), Floats(outputs[2]), Floats(outputs[3])};
  const int64_t count = outputs[0].count();
  for_each(step, stretches_in(count), [=] __device__(int64_t number) {
    const Stretch at = Stretch::of(number, count);
    const AdamUpdate update = *prepared;
    Floats::Four values[5];
    unrolled<5>([&](int k) { values[k] = in[k].get(at); });
    auto &weights = values[0], &firsts = values[1], &seconds = values[2], &highests = values[3];
    unrolled<Stretch::kMost>([&](int i) {
      const AdamState next = update({weights[i], firsts[i], seconds[i], highests[i]}, values[4][i], bool{in[3]});
      weights[i] = next.weight, firsts[i] = next.first, seconds[i] = next.second, highests[i] = next.highest;
    });
    unrolled<4>([&](int k) { out[k].put(at, values[k]); });
  });
}

void run(Step& step, const prim::Sgd& sgd, Operands inputs, Operands outputs) {
  const Floats old_weights(inputs[0]), old_momenta(sgd.is_first_step ? Tensor() : inputs[1]), given(inputs[2]);
  const Floats new_weights(outputs[0]), new_momenta(outputs[1]), divided(outputs[2]);
  const AnyNumbers divisors(inputs[3]);
  const int64_t count = outputs[0].count();
  for_each(step, stretches_in(count), [=] __device__(int64_t number) {
    const Stretch at = Stretch::of(number, count);
    auto weights = old_weights.get(at), momenta = old_momenta.get(at), gradients = given.get(at);
    const float divisor = divided ? static_cast<float>(divisors.get(0, 1)) : 1;
    unrolled<Stretch::kMost>([&](int i) {
      if (divided) gradients[i] /= divisor;
      const SgdState next = descend(sgd, {weights[i], momenta[i]}, gradients[i], bool{new_momenta});
      weights[i] = next.weight, momenta[i] = next.momentum;
    });
    new_momenta.put(at, momenta);
    divided.put(at, gradients);
    new_weights.put(at, weights);
  });
}

void run(Step& step, const prim::Unscale& /*unscale*/, Operands inputs, Operands outputs) {
  const Floats given(inputs[0]), products(outputs[0]);
  const AnyNumbers factors(inputs[1]);
  float* found = outputs[1].as<float>();
  const int64_t count = outputs[0].count();
  for_each(step, stretches_in(count), [=] __device__(int64_t number) {
    const Stretch at = Stretch::of(number, count);
    auto gradients = given.get(at);
    const auto factor = static_cast<float>(factors.get(0));
    unrolled<Stretch::kMost>([&](int i) {
      if (!isfinite(gradients[i])) *found = 1;
      gradients[i] *= factor;
    });
    products.put(at, gradients);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Adam);
UNCANNY_IMPLEMENT(Sgd);
UNCANNY_IMPLEMENT(Unscale);

}  // namespace uncanny::cuda::portable::optimizers
