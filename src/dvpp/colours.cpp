// The operators that change each pixel's colour.
#include "dvpp/operators.h"
#include "ops/declared/math/reduce.h"

namespace uncanny::dvpp {

using ops::Formula;
constexpr std::array<float, 4> kGrey = {0.2989, 0.587, 0.114, 0};

Expression Images::grey() const {
  if (self.shape[3] == 1) return channel(0);
  if (self.dtype != Dtype::u8) return channel(0) * kGrey[0] + channel(1) * kGrey[1] + channel(2) * kGrey[2];
  const Tensor result = plan.temporary(self.shape.with(3, 1), Dtype::u8);
  mix(plan, std::array{channel(0).tensor(), channel(1).tensor(), channel(2).tensor()}, {{kGrey}}, {&result, 1});
  return {plan, result};
}

void Images::blend(const Expression& other, float factor) const {
  require_alike();
  ops::require(factor >= 0, "factor is {}; it must not be negative", factor);
  const Expression sum = Expression::of(Formula::add, other * (1.0 - factor), Expression(plan, self), factor);
  Expression::of(Formula::clamp, sum, 0, white()).store(out);
}

void Images::adjust_brightness(float factor) const { blend({plan, per_channel(plan, std::array{0.0F}, self)}, factor); }

void Images::adjust_contrast(float factor) const {
  const Tensor mean = plan.temporary({self.shape[0], 1, 1, 1}, Dtype::f32);
  ops::Mean(plan, plan.cast(grey().tensor(), Dtype::f32), std::array<int64_t, 2>{1, 2}, true, Dtype::f32, mean);
  blend({plan, mean}, factor);
}

void Images::adjust_saturation(float factor) const { blend(grey(), factor); }

void Images::adjust_hue(float factor) const {
  require_alike();
  ops::require(std::abs(factor) <= 0.5, "factor is {}; it must be -0.5 to 0.5", factor);
  if (self.shape[3] == 1) return plan.copy(self, out);
  const Expression red = channel(0), green = channel(1), blue = channel(2);
  const Expression top = max(max(red, green), blue), range = top - min(min(red, green), blue);
  const Expression divisor = where(range > 0, range, 1);
  const Expression sixths =
      where(red < top, where(green < top, (red - green) / divisor + 4, (blue - red) / divisor + 2),
            (green - blue) / divisor) +
      6.0 * factor;
  for (const int index : {0, 1, 2}) {
    const Expression place = Expression::of(Formula::remainder, sixths + (5 - 2 * index), 6);
    store(top - range * Expression::of(Formula::clamp, min(place, 4 - place), 0, 1), out.sliced(3, index, 1));
  }
}

void Images::invert() const {
  require_alike();
  ops::map(plan, Formula::add, Dtype::f32, {white(), self, -1}, out);
}

void Images::posterize(int32_t bits) const {
  require_alike();
  ops::require_dtype(self, {Dtype::u8});
  ops::require(bits >= 0 && bits <= 8, "bits is {}; it must be 0 to 8", bits);
  ops::map(plan, Formula::bit_and, Dtype::u8, {self, Scalar(int64_t{256 - (256 >> bits)})}, out);
}

void Images::solarize(Floats threshold) const {
  require_alike();
  ops::require(threshold.size() == 2 && threshold[0] <= threshold[1], "threshold is {}; it must be a least and a most",
               threshold);
  const Expression x(plan, self);
  where(max(x<threshold[0], x> threshold[1]), x, white() - x).store(out);
}

void Images::to_grey(uint32_t channels) const {
  ops::require_same_dtype(out, self);
  ops::require_shape(out, self.shape.with(3, channels));
  grey().store(out);
}

void Images::normalize(Floats mean, Floats deviation) const {
  ops::require_dtype(out, {Dtype::f32});
  ops::require_shape(out, self.shape);
  ops::require(mean.size() == deviation.size(), "mean has {} values, and std {}", mean.size(), deviation.size());
  std::vector<float> scales, shifts;
  for (size_t i = 0; i < mean.size(); ++i) {
    ops::require(deviation[i] != 0, "std is {}; none may be 0", deviation);
    scales.push_back(1 / deviation[i]), shifts.push_back(-mean[i] / deviation[i]);
  }
  ops::map(plan, Formula::add_product, Dtype::f32,
           {per_channel(plan, shifts, self), self, per_channel(plan, scales, self), 1}, out);
}

void Images::to_tensor() const {
  ops::require_dtype(self, {Dtype::u8});
  ops::require_dtype(out, {Dtype::f32});
  ops::require_shape(out, self.shape);
  ops::map(plan, Formula::divide, Dtype::f32, {self, UINT8_MAX}, out);
}

}  // namespace uncanny::dvpp
