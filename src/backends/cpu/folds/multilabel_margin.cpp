// The multi-label margin loss: a pass over a row for each of its targets.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/multilabel_margin.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"
#include "primitives/class_losses.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

float loss_of_row(float* scores, std::span<const int64_t> targets, float* is_target) {
  const size_t classes = targets.size();
  targets = {targets.begin(), std::ranges::find_if(targets, [](int64_t target) { return target < 0; })};
  std::fill_n(is_target, classes, 0);
  for (const size_t target : targets) {
    if (target >= classes) fault("the target {} is out of range for {} classes", target, classes);
    is_target[target] = 1;
  }
  simd::Pacer pacer;
  const Row<float> x(reinterpret_cast<Byte*>(scores)), marks(reinterpret_cast<Byte*>(is_target));
  double total = 0;
  for (const int64_t target : targets) {
    const Vector margin = all(1 - scores[target]);
    total += hn::ReduceSum(Floats(), Pass{classes, pacer}.fold<Sum>([&](Vector sum, auto at) UNCANNY_IN_LOOP {
      const Vector excess = lanes::larger(hn::Add(margin, x.get(at)), all(0));
      return hn::Add(sum, hn::IfThenElseZero(hn::Eq(marks.get(at), all(0)), excess));
    }));
  }
  return static_cast<float>(total / static_cast<double>(classes));
}

void run_multilabel_margin(const prim::MultilabelMargin& /*loss*/, Operands inputs, Operands outputs) {
  const int64_t classes = inputs[0].shape[1];
  parallel_for(inputs[0].shape[0], 32 * (classes + 16), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = row * classes;
      outputs[0].as<float>()[row] =
          loss_of_row(inputs[0].as<float>() + first, std::span(inputs[1].as<int64_t>() + first, classes),
                      outputs[1].as<float>() + first);
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(multilabel_margin_targets, folds::run_multilabel_margin);
void run(const prim::MultilabelMargin& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(multilabel_margin_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(MultilabelMargin);
}  // namespace uncanny::cpu
#endif
