// Statistics that take two totals, or two passes, for each channel.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/summary.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/folds/channels-inl.h"
#include "primitives/channels.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

using Kind = prim::Summary::Kind;

// NaN wins the maximum. The minimum, which is cheaper for ignoring it, takes it from there in the end.
struct Extremes {
  using D = Floats;
  static HWY_INLINE Pair none() { return {Maximum::none(), hn::Inf(D())}; }
  static HWY_INLINE Pair join(Pair a, Pair b) { return {Maximum::join(a.first, b.first), hn::Min(a.second, b.second)}; }
  static HWY_INLINE Pair add(Pair so_far, Vector x, Vector /*origin*/, Vector /*other*/) {
    return join(so_far, {x, x});
  }
};

struct Exponentials : TwoSums {
  static HWY_INLINE Pair add(Pair sums, Vector x, Vector origin, Vector /*other*/) {
    return {hn::Add(sums.first, exponential_of_difference(hn::Sub(x, origin))), sums.second};
  }
};

struct Numbers : TwoSums {
  static HWY_INLINE Pair add(Pair sums, Vector x, Vector /*origin*/, Vector /*other*/) {
    return {hn::Add(sums.first, hn::IfThenZeroElse(hn::IsNaN(x), x)), sums.second};
  }
};

void summarize(const prim::Summary& summary, const Channels& channels, const Block& block, const Tensor& x,
               PerChannel<Pair>& results) {
  if (summary.kind == Kind::variance || summary.kind == Kind::deviation) {
    const auto population = static_cast<double>(channels.population());
    const double unbiased = population / std::max(population - static_cast<double>(summary.correction), 0.0);
    BlockMoments found;
    found.find(channels, block, x);
    return for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
      const Moments moments = found[batch];
      const Vector variance = hn::Mul(moments.variance, all(unbiased));
      results[batch] = {summary.kind == Kind::variance ? variance : hn::Sqrt(variance), moments.mean()};
    });
  }
  PerChannel<Vector> origins;
  for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP { origins[batch] = all(0); });
  if (summary.kind == Kind::sum_of_numbers) return fold_block<Numbers>(channels, block, x, x, origins, results);
  fold_block<Extremes>(channels, block, x, x, origins, results);
  for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
    const Vector max = results[batch].first;
    results[batch].second = hn::IfThenElse(hn::IsNaN(max), max, results[batch].second);
    origins[batch] = hn::IfThenElseZero(hn::IsFinite(max), max);
  });
  if (summary.kind == Kind::maximum) return;
  fold_block<Exponentials>(channels, block, x, x, origins, results);
  for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
    results[batch].first = hn::Add(lanes::logarithm(results[batch].first), origins[batch]);
  });
}

void run_summary(const prim::Summary& summary, Operands inputs, Operands outputs) {
  const Channels channels(inputs[0]);
  channels.for_each_block([&](const Block& block) HWY_ATTR {
    PerChannel<Pair> results;
    summarize(summary, channels, block, inputs[0], results);
    for_each_batch(block.count, [&](Batch batch) UNCANNY_IN_LOOP {
      batch.write(statistic_from(outputs[0], block.first), results[batch].first);
      batch.write(statistic_from(outputs[1], block.first), results[batch].second);
    });
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(summary_targets, folds::run_summary);
void run(const prim::Summary& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(summary_targets)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(Summary);
}  // namespace uncanny::cpu
#endif
