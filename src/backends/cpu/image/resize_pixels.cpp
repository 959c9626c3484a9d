// Two rows are blended as they lie, and the output's row is gathered from the blend.
#include "primitives/pixels.h"

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/resize_pixels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/image/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::bytes {
namespace {

struct Source {
  int64_t first;
  float share_of_next;
};

Source source_of(int64_t position, int64_t from, int64_t to) {
  const double centre =
      (static_cast<double>(position) + 0.5) * static_cast<double>(from) / static_cast<double>(to) - 0.5;
  const double place = std::clamp(centre, 0.0, static_cast<double>(from - 1));
  return {static_cast<int64_t>(place), static_cast<float>(place - std::floor(place))};
}

void blend(const uint8_t* upper, const uint8_t* lower, float share, int64_t count, float* to) {
  for (int64_t i = 0; i < count; i += kLanes) {
    hn::Store(between(widened(upper + i, count - i), widened(lower + i, count - i), hn::Set(kFloats, share)), kFloats,
              to + i);
  }
}

void resize(const Tensor& x, const Tensor& y) {
  const int64_t channels = x.shape[3], from = x.shape[2] * channels, to = y.shape[2] * channels, height = y.shape[1];
  const Scratch place_room((to + kLanes) * sizeof(int32_t)), share_room((to + kLanes) * sizeof(float));
  auto* places = place_room.as<int32_t>();
  auto* shares = share_room.as<float>();
  for (int64_t column = 0, i = 0; column < y.shape[2]; ++column) {
    const Source source = source_of(column, x.shape[2], y.shape[2]);
    for (int64_t c = 0; c < channels; ++c, ++i) {
      places[i] = static_cast<int32_t>(source.first * channels + c), shares[i] = source.share_of_next;
    }
  }
  std::fill_n(places + to, kLanes, places[to - 1]), std::fill_n(shares + to, kLanes, 0);
  // A shuffle of two vectors is several times as fast as a gather.
  std::vector<int32_t> starts;
  bool is_near = true;
  for (int64_t i = 0; i < to; i += kLanes) {
    const auto [least, most] = std::ranges::minmax(std::span(places + i, kLanes));
    starts.push_back(least), is_near &= most - least < 2 * kLanes;
  }
  for (int64_t i = 0; is_near && i < std::ssize(starts) * kLanes; ++i) places[i] -= starts[i / kLanes];
  parallel_for(y.shape[0] * height, 4 * from + 16 * to, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch room((from + channels + 2 * kLanes) * sizeof(float));
    auto* line = room.as<float>();
    std::fill_n(line + from, channels, 0);
    for (int64_t row = begin; row < end; ++row) {
      const Source source = source_of(row % height, x.shape[1], height);
      const uint8_t* upper = row_of(x, row / height, source.first);
      blend(upper, source.share_of_next > 0 ? upper + x.strides[1] : upper, source.share_of_next, from, line);
      uint8_t* out = row_of(y, row / height, row % height);
      for (int64_t i = 0; i < to; i += kLanes) {
        const auto at = hn::Load(kWords, places + i);
        const auto picked = [&](const float* values) HWY_ATTR {
          if (!is_near) return hn::GatherIndex(kFloats, values, at);
          const float* start = values + starts[i / kLanes];
          return hn::TwoTablesLookupLanes(kFloats, hn::LoadU(kFloats, start), hn::LoadU(kFloats, start + kLanes),
                                          hn::IndicesFromVec(kFloats, at));
        };
        const auto value = between(picked(line), picked(line + channels), hn::Load(kFloats, shares + i));
        store_rounded(value, out + i, to - i);
      }
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::bytes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(resizings, bytes::resize);

void run(const prim::ResizePixels& /*primitive*/, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(resizings)(inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(ResizePixels);

}  // namespace uncanny::cpu
#endif
