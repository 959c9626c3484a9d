// A row at a time: its components are taken apart, mixed as floats, and woven together.
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "primitives/pixels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/mix_pixels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/image/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::bytes {
namespace {

constexpr hn::ScalableTag<uint8_t> kBytes;
constexpr int64_t kByteLanes = hn::MaxLanes(kBytes);
constexpr size_t kInputs = 3, kOutputs = 4;

// The last element is left to the end's loop, so that nothing after it is read.
void take_apart(const uint8_t* from, int64_t step, int64_t count, bool doubles, uint8_t* to) {
  int64_t i = 0;
  for (; step >= 1 && step <= 4 && i + kByteLanes < count; i += kByteLanes) {
    auto wanted = hn::Zero(kBytes), a = wanted, b = wanted, c = wanted;
    if (step == 1) wanted = hn::LoadU(kBytes, from + i);
    if (step == 2) hn::LoadInterleaved2(kBytes, from + 2 * i, wanted, a);
    if (step == 3) hn::LoadInterleaved3(kBytes, from + 3 * i, wanted, a, b);
    if (step == 4) hn::LoadInterleaved4(kBytes, from + 4 * i, wanted, a, b, c);
    doubles ? hn::StoreInterleaved2(wanted, wanted, kBytes, to + 2 * i) : hn::StoreU(wanted, kBytes, to + i);
  }
  for (const int64_t times = doubles ? 2 : 1; i < count; ++i)
    to[times * i] = to[times * i + times - 1] = from[i * step];
}

// `step` rows fill every byte, or one row has every `step`th.
void weave(std::span<const uint8_t* const> rows, int64_t step, int64_t count, uint8_t* to) {
  int64_t i = 0;
  for (; step == std::ssize(rows) && i + kByteLanes <= count; i += kByteLanes) {
    const auto of = [&](size_t row) HWY_ATTR { return hn::LoadU(kBytes, rows[row] + i); };
    if (step == 1) hn::StoreU(of(0), kBytes, to + i);
    if (step == 2) hn::StoreInterleaved2(of(0), of(1), kBytes, to + 2 * i);
    if (step == 3) hn::StoreInterleaved3(of(0), of(1), of(2), kBytes, to + 3 * i);
    if (step == 4) hn::StoreInterleaved4(of(0), of(1), of(2), of(3), kBytes, to + 4 * i);
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    for (int64_t rest = i; rest < count; ++rest) to[rest * step + row] = rows[row][rest];
  }
}

class Rows {
 public:
  Rows(const prim::MixPixels& mix, Operands inputs, Operands outputs)
      : mix_(mix),
        inputs_(inputs),
        outputs_(outputs),
        height_(inputs[0].shape[1]),
        width_(inputs[0].shape[2]),
        pitch_((width_ / kByteLanes + 3) * kByteLanes),
        room_(pitch_ * (kInputs + kOutputs + kOutputs * sizeof(float))) {
    std::memset(room_.as<uint8_t>(), 0, pitch_ * kInputs);
  }

  // An even row must have come before the odd one after it.
  void make(int64_t image, int64_t row) {
    for (size_t i = 0; i < kInputs && inputs_[i]; ++i) {
      const Tensor& x = inputs_[i];
      if (row % 2 == 0 || !is_low(x))
        take_apart(start_of(x, image, row), x.strides[2], x.shape[2], x.shape[2] != width_, line(i));
    }
    for (size_t i = 0; i < kOutputs && outputs_[i]; ++i) mix(i, row);
    for (size_t i = 0; i < kOutputs && outputs_[i];) i += store(i, image, row);
  }

 private:
  bool is_low(const Tensor& t) const { return t.shape[1] != height_; }
  uint8_t* line(size_t index) const { return room_.as<uint8_t>() + index * pitch_; }
  uint8_t* start_of(const Tensor& t, int64_t image, int64_t row) const {
    return row_of(t, image, is_low(t) ? row / 2 : row);
  }

  void mix(size_t index, int64_t row) const {
    const Tensor& y = outputs_[index];
    const std::array<float, 4> weights = mix_.weights[index];
    const uint8_t* in = line(0);
    uint8_t* out = line(kInputs + index);
    const int64_t pitch = pitch_, width = width_;
    const auto sum_at = [&](int64_t i) HWY_ATTR {
      auto sum = hn::Set(kFloats, weights[kInputs]);
      for (size_t j = 0; j < kInputs; ++j) {
        sum = hn::MulAdd(widened(in + j * pitch + i), hn::Set(kFloats, weights[j]), sum);
      }
      return sum;
    };
    const auto put = [&](auto sum, int64_t i) HWY_ATTR { hn::Store(truncated(sum), kFewBytes, out + i); };
    const bool is_narrow = y.shape[2] != width, adds = is_low(y) && row % 2 == 1;
    if (!is_narrow && !is_low(y)) {
      for (int64_t i = 0; i < width; i += kLanes) put(sum_at(i), i);
      return;
    }
    float* sums = reinterpret_cast<float*>(line(kInputs + kOutputs)) + index * pitch;
    const auto half = hn::Set(kFloats, 0.5F);
    for (int64_t i = 0; i < width + 2 * kLanes; i += kLanes) {
      hn::Store(adds ? hn::Mul(hn::Add(sum_at(i), hn::Load(kFloats, sums + i)), half) : sum_at(i), kFloats, sums + i);
    }
    sums[width] = sums[width - 1];
    for (int64_t i = 0; i < y.shape[2]; i += kLanes) {
      auto left = hn::Load(kFloats, sums + i), right = left;
      if (is_narrow) hn::LoadInterleaved2(kFloats, sums + 2 * i, left, right);
      put(hn::Mul(hn::Add(left, right), half), i);
    }
  }

  // Takes the outputs after this one too, if they fill the bytes between its own. Gives how many it took.
  size_t store(size_t first, int64_t image, int64_t row) const {
    const Tensor& y = outputs_[first];
    const auto step = static_cast<size_t>(y.strides[2]);
    const Operands group = outputs_.subspan(first, step > 0 && first + step <= kOutputs ? step : 1);
    const Tensor& lowest = *std::ranges::min_element(group, {}, &Tensor::data);
    std::array<const uint8_t*, kOutputs> rows = {};
    for (size_t i = 0; i < group.size(); ++i) {
      const auto place = static_cast<size_t>(group[i].data - lowest.data);
      if (group[i] && group[i].shape == y.shape && group[i].strides == y.strides && place < step)
        rows[place % kOutputs] = line(kInputs + first + i);
    }
    const bool is_woven = group.size() == step && std::count(rows.begin(), rows.begin() + step, nullptr) == 0;
    if (!is_woven) rows[0] = line(kInputs + first);
    const size_t count = is_woven ? step : 1;
    if (!is_low(y) || row % 2 == 1 || row + 1 == height_) {
      weave(std::span(rows).first(count), y.strides[2], y.shape[2], start_of(is_woven ? lowest : y, image, row));
    }
    return count;
  }

  const prim::MixPixels& mix_;
  Operands inputs_, outputs_;
  int64_t height_, width_, pitch_;
  Scratch room_;
};

void mix(const prim::MixPixels& primitive, Operands inputs, Operands outputs) {
  const int64_t height = inputs[0].shape[1], pairs = (height + 1) / 2;
  parallel_for(inputs[0].shape[0] * pairs, 32 * inputs[0].shape[2], [&](int64_t begin, int64_t end) HWY_ATTR {
    Rows rows(primitive, inputs, outputs);
    for (int64_t pair = begin; pair < end; ++pair) {
      for (int64_t row = pair % pairs * 2; row < std::min(pair % pairs * 2 + 2, height); ++row)
        rows.make(pair / pairs, row);
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::bytes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(mixings, bytes::mix);

void run(const prim::MixPixels& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(mixings)(primitive, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(MixPixels);

}  // namespace uncanny::cpu
#endif
