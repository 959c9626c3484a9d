// Lists what Taps describes. Positions are computed in floats, as PyTorch's are, so that the same elements are chosen.
#pragma once

#include <cmath>

#include "backends/anywhere.h"
#include "backends/reach.h"
#include "primitives/filter.h"

namespace uncanny::prim {

inline UNCANNY_ANYWHERE float triangle_weight(float distance) { return std::max(1 - std::abs(distance), 0.0F); }

// Keys's kernel, whose slope at 1 is `a`.
inline UNCANNY_ANYWHERE float cubic_weight(float distance, float a) {
  const float x = std::abs(distance);
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

// `list_taps` calls `keep(source, weight)` for each element that a position reads. No weight is 0.
template <class Keep>
struct TapLister {
  using Kind = Taps::Kind;

  UNCANNY_ANYWHERE void add(int64_t source, float weight) const {
    if (weight != 0) keep(std::clamp<int64_t>(source, 0, in - 1), weight);
  }
  UNCANNY_ANYWHERE void add_evenly(int64_t first, int64_t count, int64_t step, int64_t divisor) const {
    for (int64_t i = 0; i < count; ++i) add(first + i * step, 1 / static_cast<float>(divisor));
  }
  UNCANNY_ANYWHERE static int64_t floor_within(double position, int64_t least, int64_t most) {
    return static_cast<int64_t>(
        std::clamp(std::floor(position), static_cast<double>(least), static_cast<double>(most)));
  }

  UNCANNY_ANYWHERE void interpolate(float at) const {
    const float centre = taps.aligns_corners ? taps.scale * at : std::fma(taps.scale, at + 0.5F, -0.5F);
    const bool is_linear = taps.kind == Kind::linear;
    const int64_t below = floor_within(centre, is_linear ? 0 : -1, in - 1);
    const float past = std::clamp(centre - static_cast<float>(below), 0.0F, 1.0F);
    if (is_linear) return add(below, 1 - past), add(below + 1, past);
    for (const int i : {-1, 0, 1, 2}) add(below + i, cubic_weight(past - static_cast<float>(i), -0.75F));
  }

  // The kernel widens as the image shrinks.
  UNCANNY_ANYWHERE void smooth(float at) const {
    const bool is_linear = taps.kind == Kind::smooth_linear;
    const float width = std::max(taps.scale, 1.0F), reach = is_linear ? width : 2 * width;
    const float centre = taps.scale * (at + 0.5F);
    const int64_t first = floor_within(centre - reach + 0.5, 0, in), end = floor_within(centre + reach + 0.5, 0, in);
    const auto weight_of = [&](int64_t i) {
      const float distance = (static_cast<float>(i) - centre + 0.5F) / width;
      return is_linear ? triangle_weight(distance) : cubic_weight(distance, -0.5F);
    };
    float total = 0;
    for (int64_t i = first; i < end; ++i) total += weight_of(i);
    for (int64_t i = first; i < end; ++i) add(i, weight_of(i) / (total != 0 ? total : 1));
  }

  UNCANNY_ANYWHERE void list_taps(int64_t position) const {
    const Window& window = taps.window;
    const auto at = static_cast<float>(position);
    switch (taps.kind) {
      case Kind::sum:
      case Kind::mean:
      case Kind::mean_with_padding: {
        const Reach reach(window, position, in,
                          taps.kind == Kind::mean ? Pool::Kind::mean : Pool::Kind::mean_with_padding);
        return add_evenly(reach.first, reach.count, window.dilation, taps.kind == Kind::sum ? 1 : reach.counted);
      }
      case Kind::patches: {
        const int64_t windows = out / window.size;
        const int64_t source =
            position % windows * window.stride + position / windows * window.dilation - window.before;
        return add(source, source >= 0 && source < in ? 1 : 0);
      }
      case Kind::reflect:
        return add(in - 1 - std::abs(in - 1 - std::abs(position - window.before)), 1);
      case Kind::replicate:
        return add(position - window.before, 1);
      case Kind::adaptive_mean: {
        const auto first = static_cast<int64_t>(__int128{position} * in / out);
        const auto count = static_cast<int64_t>((__int128{position + 1} * in + out - 1) / out) - first;
        return add_evenly(first, count, 1, count);
      }
      case Kind::nearest:
        return add(floor_within(at * taps.scale, 0, in), 1);
      case Kind::nearest_exact:
        return add(floor_within((at + 0.5F) * taps.scale, 0, in), 1);
      case Kind::linear:
      case Kind::cubic:
        return interpolate(at);
      case Kind::smooth_linear:
      case Kind::smooth_cubic:
        return smooth(at);
    }
  }

  const Taps& taps;
  int64_t in, out;
  const Keep& keep;
};

// No position has more.
inline int64_t most_taps(const Taps& taps, int64_t in, int64_t out) {
  using Kind = Taps::Kind;
  switch (taps.kind) {
    case Kind::sum:
    case Kind::mean:
    case Kind::mean_with_padding:
      return std::min(taps.window.size, in);
    case Kind::adaptive_mean:
      return in / std::max<int64_t>(out, 1) + 2;
    case Kind::linear:
      return 2;
    case Kind::cubic:
      return 4;
    case Kind::smooth_linear:
    case Kind::smooth_cubic: {
      const double span = std::max(taps.scale, 1.0F) * (taps.kind == Kind::smooth_linear ? 2.0 : 4.0);
      const auto length = static_cast<double>(in), rounding = 2 + length * 0x1p-21;
      return static_cast<int64_t>(std::min(length, span + rounding));
    }
    default:
      return 1;
  }
}

}  // namespace uncanny::prim
