#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/serving/head_chain.cpp"
#include "primitives/head_chain.h"

#include <hwy/foreach_target.h>

#include "backends/cpu/rotary-inl.h"
#include "backends/cpu/serving/slots.h"
#include "backends/cpu/serving/stage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

using Chain = prim::HeadChain;

// One thread's head, and the operands that heads share, as floats.
class Head {
 public:
  Head(const Chain& chain, Operands inputs)
      : chain_(chain),
        inputs_(inputs),
        width_(inputs[Chain::x].shape[3]),
        pitch_(in_whole_vectors(width_)),
        memory_((5 * pitch_ + kLanes) * sizeof(float)),
        gamma_(memory_.as<float>()),
        cos_(gamma_ + pitch_),
        sin_(cos_ + pitch_),
        row_(sin_ + pitch_),
        spare_(row_ + pitch_) {
    if (const Tensor& gamma = inputs[Chain::gamma]) stage_in(gamma.dtype, gamma.data, width_, gamma_);
  }

  float* row() const { return row_; }

  HWY_INLINE void normalise() const {
    Vector even = all(0), odd = all(0);
    for (int64_t i = 0; i < pitch_; i += kLanes) {
      even = std::exchange(odd, hn::MulAdd(load(row_ + i), load(row_ + i), even));
    }
    const float mean = hn::ReduceSum(Floats(), hn::Add(even, odd)) / static_cast<float>(width_);
    const Vector factor = all(chain_.gain / std::sqrt(mean + chain_.epsilon));
    for (int64_t i = 0; i < pitch_; i += kLanes) {
      store(hn::Mul(hn::Mul(load(row_ + i), factor), load(gamma_ + i)), row_ + i);
    }
  }

  HWY_INLINE void rotate(uint8_t* cos, uint8_t* sin) {
    const int64_t length = inputs_[Chain::cos].shape[3];
    if (std::exchange(cos_source_, cos) != cos) stage_in(inputs_[Chain::cos].dtype, cos, length, cos_);
    if (std::exchange(sin_source_, sin) != sin) stage_in(inputs_[Chain::sin].dtype, sin, length, sin_);
    const auto bytes = [](float* floats) { return reinterpret_cast<uint8_t*>(floats); };
    const Turn<float, false> turn = {bytes(spare_), bytes(row_), bytes(cos_), bytes(sin_)};
    if (chain_.pairs == Pairs::halves) turn.row<Pairs::halves>(length);
    if (chain_.pairs == Pairs::neighbours) turn.row<Pairs::neighbours>(length);
    if (chain_.pairs == Pairs::neighbours_to_halves) turn.row<Pairs::neighbours_to_halves>(length);
    if (length != width_) std::memcpy(spare_ + length, row_ + length, (width_ - length) * sizeof(float));
    std::swap(row_, spare_);
  }

  HWY_INLINE void quantise(uint8_t* scales, uint8_t* offsets) const {
    for_vectors(width_, [&](auto at) UNCANNY_IN_LOOP {
      const Vector value = load(row_ + at.index), scale = Row<float>(scales).get(at);
      const Vector scaled = chain_.divides ? hn::Div(value, scale) : hn::Mul(value, scale);
      store(offsets != nullptr ? hn::Add(scaled, Row<float>(offsets).get(at)) : scaled, row_ + at.index);
    });
  }

 private:
  Chain chain_;
  Operands inputs_;
  int64_t width_, pitch_;
  Scratch memory_;
  float *gamma_, *cos_, *sin_, *row_, *spare_;
  const uint8_t *cos_source_ = nullptr, *sin_source_ = nullptr;
};

void run_chain(const Chain& chain, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[Chain::x], &result = outputs[Chain::result], &cache = outputs[Chain::cache];
  if (x.is_empty()) return;
  const int64_t length = x.shape[1], heads = x.shape[2], width = x.shape[3];
  const int64_t pieces = cache ? width / cache.shape[3] : 0;
  const RowFinder rows(x), results(result), cos(inputs[Chain::cos]), sin(inputs[Chain::sin]);
  const RowFinder scales(inputs[Chain::scales]), offsets(inputs[Chain::offsets]);
  const CachePlaces places(chain.placement, inputs[Chain::index], cache);
  parallel_for(x.shape[0] * length, heads * (256 + 12 * width), [&](int64_t begin, int64_t end) HWY_ATTR {
    Head head(chain, inputs);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t sequence = i / length, token = i % length;
      uint8_t* const place = cache ? places.of(sequence, token) : nullptr;
      for (int64_t number = 0; number < heads; ++number) {
        stage_in(x.dtype, rows(sequence, token, number), width, head.row());
        if (inputs[Chain::gamma]) head.normalise();
        if (inputs[Chain::cos]) head.rotate(cos(sequence, token, number), sin(sequence, token, number));
        if (result) stage_out(head.row(), width, result.dtype, results(sequence, token, number));
        if (place == nullptr) continue;
        if (inputs[Chain::scales]) head.quantise(scales(number), offsets(number));
        const int64_t step = places.piece_step();
        stage_out(head.row(), cache.shape[3], cache.dtype, place + number * pieces * step, pieces, step);
      }
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(chains, float_rows::run_chain);

void run(const prim::HeadChain& chain, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(chains)(chain, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(HeadChain);

}  // namespace uncanny::cpu
#endif
