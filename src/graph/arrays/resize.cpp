// Each position of a resized axis is a weighted sum of a few of the old ones.
#include "graph/arrays/layers.h"

namespace uncanny::graph {
namespace {

using Mode = Resizing::Mode;
using Centres = Resizing::Centres;

constexpr int64_t kMostTaps = 256;

double source_of(Centres centres, const Resizing::Axis& axis, int64_t old_length, int64_t at) {
  const auto old = static_cast<double>(old_length), position = static_cast<double>(at);
  const double exact = axis.scale * old, centred = (position + 0.5) / axis.scale - 0.5;
  switch (centres) {
    case Centres::half_pixel:
      return centred;
    case Centres::symmetric:
      return centred + old / 2 * (1 - static_cast<double>(axis.length) / exact);
    case Centres::pytorch:
      return axis.length == 1 ? 0 : centred;
    case Centres::corners:
      return axis.length == 1 ? 0 : position * (old - 1) / static_cast<double>(axis.length - 1);
    case Centres::asymmetric:
      return position / axis.scale;
    case Centres::tf_nearest:
      return centred + 0.5;
    case Centres::cropped:
      return (axis.from + (axis.to - axis.from) * (axis.length == 1 ? 0.5 : position / (exact - 1))) * (old - 1);
  }
  return 0;
}

double nearest_to(double source, Resizing::Rounding rounding) {
  using enum Resizing::Rounding;
  if (rounding == down || rounding == up) return rounding == down ? std::floor(source) : std::ceil(source);
  return rounding == half_up ? std::floor(source + 0.5) : std::ceil(source - 0.5);
}

double weight_at(const Resizing& resizing, double distance) {
  const double d = std::abs(distance), a = resizing.cubic_slope;
  if (resizing.mode == Mode::linear) return std::max(1 - d, 0.0);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
}

Value resize_axis(const Value& x, const Resizing& resizing, const Resizing::Axis& axis) {
  const int64_t old = x.length(axis.axis);
  if (old == axis.length && axis.scale == 1 && resizing.centres != Centres::cropped) return x;
  const double stretch = resizing.smooths ? std::max(1 / axis.scale, 1.0) : 1;
  const double reach = (resizing.mode == Mode::cubic ? 2 : 1) * stretch;
  require(old > 0 && axis.length >= 0 && axis.scale > 0 && 2 * reach <= kMostTaps,
          "an axis of {} cannot be resized to {}", old, axis.length);
  const int64_t taps = resizing.mode == Mode::nearest ? 1 : 2 * static_cast<int64_t>(std::ceil(reach));
  require(axis.length <= Array::kMostListed / taps, "an axis cannot be resized to {}", axis.length);
  std::vector<List> places(taps);
  std::vector<std::vector<double>> weights(taps);
  List is_inside;
  for (int64_t at = 0; at < axis.length; ++at) {
    const double source = source_of(resizing.centres, axis, old, at);
    const double first = taps == 1 ? nearest_to(source, resizing.rounding) : std::floor(source) + 1 - std::ceil(reach);
    is_inside.push_back(source >= 0 && source <= static_cast<double>(old - 1) ? 1 : 0);
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double place = first + static_cast<double>(tap);
      places[tap].push_back(std::clamp<int64_t>(Scalar(place).integer, 0, old - 1));
      const bool counts = !resizing.excludes_outside || static_cast<double>(places[tap].back()) == place;
      total += weights[tap].emplace_back(counts ? weight_at(resizing, (place - source) / stretch) : 0);
    }
    for (std::vector<double>& tap : weights) tap.back() /= total;
  }
  const int64_t times = axis.length / old;
  bool only_repeats = taps == 1 && times * old == axis.length;
  for (int64_t at = 0; only_repeats && at < axis.length; ++at) only_repeats = places[0][at] == at / times;
  Value y = only_repeats ? repeat_each(x, axis.axis, times) : gather(x, integers(places[0]), axis.axis);
  for (int64_t tap = 0; taps > 1 && tap < taps; ++tap) {
    const Value weight = along(reals(weights[tap], x.dtype()), x, axis.axis);
    y = tap == 0 ? y * weight : call("Addcmul", {y, gather(x, integers(places[tap]), axis.axis), weight, like(x, 1)});
  }
  if (resizing.centres != Centres::cropped) return y;
  return where(along(integers(is_inside, Dtype::boolean), x, axis.axis), y, like(x, resizing.outside));
}

// What PyTorch does, and so the back end does in one pass.
bool is_bilinear(const Value& x, const Resizing& resizing, const std::vector<Resizing::Axis>& axes) {
  const auto is_plain = [&](const Resizing::Axis& axis) {
    const int64_t old = x.length(axis.axis);
    const bool is_exact = std::abs(axis.scale * static_cast<double>(old) - static_cast<double>(axis.length)) < 1e-4;
    return is_exact && old > 0 && (x.axis(axis.axis) >= 2 ? axis.length > 1 : axis.length == old);
  };
  return x.rank() == 4 && kFloats.has(x.dtype()) && resizing.mode == Mode::linear && !resizing.smooths &&
         resizing.centres <= Centres::corners && std::ranges::all_of(axes, is_plain);
}

}  // namespace

Value resize(const Value& x, const Resizing& resizing, const std::vector<Resizing::Axis>& axes) {
  if (is_bilinear(x, resizing, axes)) {
    Dims shape = x.shape();
    for (const Resizing::Axis& axis : axes) shape[x.axis(axis.axis)] = axis.length;
    return emit("uncanny::Bilinear", {x},
                {{"size", list_of(shape.last(2))}, {"align_corners", resizing.centres == Centres::corners}});
  }
  const bool rounds = resizing.mode != Mode::nearest && !kReals.has(x.dtype());
  Value y = rounds ? cast(x, Dtype::f64) : resizing.mode == Mode::nearest ? x : widened(x);
  for (const Resizing::Axis& axis : std::views::reverse(axes)) y = resize_axis(y, resizing, axis);
  if (rounds && x.dtype() == Dtype::u8) y = clip(y, 0, 255);
  return cast(rounds ? call("Round", {y}) : y, x.dtype());
}

}  // namespace uncanny::graph
