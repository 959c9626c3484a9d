// Softmax of scores that are scaled, biased and masked as they are read, and its gradient.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/folds/masked_softmax.cpp"
#include "primitives/masked_softmax.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/folds/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::folds {
namespace {

constexpr int64_t kCost = 16;  // of an element

template <class At>
HWY_INLINE Vector unless_masked(const Byte* mask, At at, Vector value, Vector otherwise) {
  if (mask == nullptr) return value;
  const hn::Rebind<uint8_t, Floats> bytes;
  const hn::RebindToUnsigned<Floats> words;
  const auto* first = reinterpret_cast<const uint8_t*>(mask) + at.index + at.ahead;
  hn::Vec<decltype(bytes)> marks;
  if constexpr (std::is_same_v<At, Whole>) {
    marks = hn::LoadU(bytes, first);
  } else {
    marks = hn::LoadN(bytes, first, at.count);
  }
  return hn::IfThenElse(hn::RebindMask(Floats(), hn::Eq(hn::PromoteTo(words, marks), hn::Zero(words))), value,
                        otherwise);
}

// The rows of a batch, which stay in the first cache as floats from one pass to the next. They need not be evenly
// spaced, so that a batch is full however its operands are broadcast.
struct Stage {
  enum Operand : uint8_t { x, bias, second_bias, mask, y, peak, total, operands };

  float* scores(size_t row) const { return memory + row * pitch; }

  prim::MaskedSoftmax softmax;
  size_t length, pitch;
  float* memory;
  bool streams;
  size_t count = 0;
  Walk<operands>::Pointers rows[kLanes] = {};
};

// Gives the peaks. The last vector of each row is filled up with -inf.
template <typename T>
Vector read_scores(const Stage& stage) {
  const Vector scale = all(stage.softmax.scale), masked = all(stage.softmax.masked);
  return Batch{0, stage.count}.reduce<Maximum>([&](size_t row) UNCANNY_IN_LOOP {
    const auto from = stage.rows[row];
    float* scores = stage.scores(row);
    Vector peak = Maximum::none();
    for_each_vector<Floats>(stage.length, [&]<class At>(At at) UNCANNY_IN_LOOP {
      Vector score = hn::Mul(Row<T>(from[Stage::x]).get(at), scale);
      if (from[Stage::bias] != nullptr) score = hn::Add(score, Row<T>(from[Stage::bias]).get(at));
      if (from[Stage::second_bias] != nullptr) score = hn::Add(score, Row<T>(from[Stage::second_bias]).get(at));
      score = unless_masked(from[Stage::mask], at, score, masked);
      if constexpr (std::is_same_v<At, Part>) score = choose(hn::FirstN(Floats(), at.count), score, Maximum::none());
      hn::Store(score, Floats(), scores + at.index);
      peak = hn::Max(score, peak);
    });
    return peak;
  });
}

template <typename T>
void write_weights(const Stage& stage, Vector factors) {
  const PerRow factor_of(factors);
  for (size_t row = 0; row < stage.count; ++row) {
    const Row<float> weights(reinterpret_cast<Byte*>(stage.scores(row)));
    const Vector factor = factor_of[row];
    write_row<T>(stage.rows[row][Stage::y], stage.length, stage.streams,
                 [&](auto at) UNCANNY_IN_LOOP { return hn::Mul(weights.get(at), factor); });
  }
}

HWY_NOINLINE void normalise(const Stage& stage, Dtype from, Dtype to) {
  const Vector peaks = with_float(from, []<typename T>(T) { return &read_scores<T>; })(stage);
  const PerRow origin_of(hn::IfThenZeroElse(hn::Eq(peaks, Maximum::none()), peaks));
  const Vector totals = Batch{0, stage.count}.reduce<Sum>([&](size_t row) UNCANNY_IN_LOOP {
    const Vector origin = origin_of[row];
    const Lookahead<BF16> next({stage.rows[stage.count - 1][Stage::x] + row * stage.length * sizeof(BF16)}, 0);
    float* scores = stage.scores(row);
    Vector total = all(0);
    HWY_UNROLL(2)
    for (size_t i = 0, end = stage.pitch; i < end; i += kLanes) {
      next.fetch(Whole{i});
      const Vector weight = exponential_of_difference(hn::Sub(hn::Load(Floats(), scores + i), origin));
      hn::Store(weight, Floats(), scores + i);
      total = hn::Add(total, weight);
    }
    return total;
  });
  if (stage.rows[0][Stage::y] != nullptr) {
    with_float(to, []<typename T>(T) { return &write_weights<T>; })(
        stage, hn::IfThenZeroElse(hn::Eq(totals, all(0)), hn::Div(all(1), totals)));
  }
  const auto write = [&](Stage::Operand statistic, Vector values) HWY_ATTR {
    for (size_t row = 0; row < stage.count && stage.rows[row][statistic] != nullptr; ++row) {
      *reinterpret_cast<float*>(stage.rows[row][statistic]) = hn::ExtractLane(values, row);
    }
  };
  write(Stage::peak, peaks);
  write(Stage::total, totals);
}

bool streams_to(const Tensor& out) { return out && Lines(out, out.rank() - 1, out.rank()).streams_to(out); }

void run_softmax(const prim::MaskedSoftmax& softmax, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &y = outputs[0];
  const size_t length = x.shape[-1], pitch = hwy::RoundUpTo(length, kLanes), most = Batch::most_rows(length);
  const Walk<Stage::operands> walk({&x, &inputs[1], &inputs[2], &inputs[3], &y, &outputs[1], &outputs[2]},
                                   x.rank() - 1);
  parallel_for(walk.count(), kCost * (x.shape[-1] + 16), [&](int64_t begin, int64_t end) {
    const Scratch scratch(most * pitch * sizeof(float));
    Stage stage = {softmax, length, pitch, scratch.as<float>(), streams_to(y)};
    walk.for_each(begin, end, [&](const auto& at) {
      stage.rows[stage.count++] = at;
      if (++begin != end && stage.count != most) return;
      normalise(stage, x.dtype, y.dtype);
      stage.count = 0;
    });
    if (stage.streams) hwy::FlushStream();
  });
}

template <typename T>
void differentiate_row(const Walk<4>::Pointers& row, size_t length, float scale, bool streams) {
  const Row<T> dy(row[0]), y(row[1]);
  const Byte* mask = row[2];
  Vector products = all(0);
  for_each_vector<Floats>(length,
                          [&](auto at) UNCANNY_IN_LOOP { products = hn::MulAdd(dy.get(at), y.get(at), products); });
  const Vector alignment = hn::SumOfLanes(Floats(), products);
  const Lookahead<T> next_dy({row[0], length * sizeof(T)}, 0, length, 1),
      next_y({row[1], length * sizeof(T)}, 0, length, 1);
  write_row<T>(row[3], length, streams, [&](auto at) UNCANNY_IN_LOOP {
    next_dy.fetch(at);
    next_y.fetch(at);
    return unless_masked(mask, at, hn::Mul(hn::Sub(dy.get(at), alignment), hn::Mul(y.get(at), all(scale))), all(0));
  });
}

void run_gradient(const prim::MaskedSoftmaxGradient& gradient, Operands inputs, Operands outputs) {
  const Tensor& dx = outputs[0];
  const auto work = with_float(dx.dtype, []<typename T>(T) { return &differentiate_row<T>; });
  const Walk<4> walk({inputs.data(), &inputs[1], &inputs[2], &dx}, dx.rank() - 1);
  const bool streams = streams_to(dx);
  parallel_for(walk.count(), kCost * (dx.shape[-1] + 16), [&](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const auto& at) { work(at, dx.shape[-1], gradient.scale, streams); });
    if (streams) hwy::FlushStream();
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::folds
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {
HWY_EXPORT_T(softmaxes, folds::run_softmax);
void run(const prim::MaskedSoftmax& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(softmaxes)(primitive, inputs, outputs);
}
HWY_EXPORT_T(gradients, folds::run_gradient);
void run(const prim::MaskedSoftmaxGradient& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(gradients)(primitive, inputs, outputs);
}
}  // namespace
UNCANNY_IMPLEMENT(MaskedSoftmax);
UNCANNY_IMPLEMENT(MaskedSoftmaxGradient);
}  // namespace uncanny::cpu
#endif
