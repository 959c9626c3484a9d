// One gather of four bytes brings all channels of a pixel.
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "primitives/pixels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/warp_pixels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/image/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::bytes {
namespace {

void warp_row(const prim::WarpPixels& warp, const Tensor& x, const uint8_t* image, float row, int64_t width,
              uint8_t* out) {
  const auto channels = static_cast<int32_t>(x.shape[3]), pitch = static_cast<int32_t>(x.strides[1]);
  const auto right = static_cast<int32_t>(x.shape[2] - 1), bottom = static_cast<int32_t>(x.shape[1] - 1);
  const auto words = [](int32_t value) HWY_ATTR { return hn::Set(kWords, value); };
  const auto last_word = words(bottom * pitch + (right + 1) * channels - 4),
             filling = words(std::bit_cast<int32_t>(warp.filling));
  const auto pixels = [&](auto column, auto line) HWY_ATTR {
    const auto across = hn::Clamp(column, words(0), words(right)), down = hn::Clamp(line, words(0), words(bottom));
    const auto wanted = hn::Add(hn::Mul(down, words(pitch)), hn::Mul(across, words(channels))),
               read = hn::Min(wanted, last_word);
    const auto found = hn::Shr(hn::GatherOffset(kWords, reinterpret_cast<const int32_t*>(image), read),
                               hn::ShiftLeft<3>(hn::Sub(wanted, read)));
    return warp.fills ? hn::IfThenElse(hn::And(hn::Eq(across, column), hn::Eq(down, line)), found, filling) : found;
  };
  for (int64_t i = 0; i < width; i += kLanes) {
    const auto term = [&](size_t index) HWY_ATTR {
      const float* m = &warp.projection[3 * index];
      return hn::MulAdd(hn::Iota(kFloats, static_cast<float>(i)), hn::Set(kFloats, m[0]),
                        hn::Set(kFloats, m[1] * row + m[2]));
    };
    const auto place = [&](size_t index, int32_t last) HWY_ATTR {
      const auto exact = hn::Div(term(index), term(2)), before = hn::Set(kFloats, -1);
      const auto near =
          hn::Min(hn::IfThenElse(hn::Gt(exact, before), exact, before), hn::Set(kFloats, static_cast<float>(last + 1)));
      return warp.is_nearest ? hn::Round(near) : near;
    };
    const auto u = place(0, right), v = place(1, bottom), left = hn::Floor(u), top = hn::Floor(v);
    const auto column = hn::ConvertInRangeTo(kWords, left), line = hn::ConvertInRangeTo(kWords, top);
    const auto next_column = hn::Add(column, words(1)), next_line = hn::Add(line, words(1));
    const auto a = pixels(column, line), b = pixels(next_column, line), c = pixels(column, next_line),
               d = pixels(next_column, next_line);
    const auto channel = [&](int index) HWY_ATTR {
      const auto of = [&](auto word) HWY_ATTR {
        return hn::ConvertTo(kFloats, hn::And(hn::ShiftRightSame(word, 8 * index), words(0xff)));
      };
      return rounded(
          between(between(of(a), of(b), hn::Sub(u, left)), between(of(c), of(d), hn::Sub(u, left)), hn::Sub(v, top)));
    };
    uint8_t tail[3 * kLanes];
    uint8_t* to = i + kLanes <= width ? out + i * channels : tail;
    channels == 1 ? hn::StoreU(channel(0), kFewBytes, to)
                  : hn::StoreInterleaved3(channel(0), channel(1), channel(2), kFewBytes, to);
    if (to == tail) std::memcpy(out + i * channels, tail, (width - i) * channels);
  }
}

void warp(const prim::WarpPixels& primitive, const Tensor& x, const Tensor& y) {
  parallel_for(y.shape[0] * y.shape[1], 64 * y.shape[2], [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t image = i / y.shape[1], row = i % y.shape[1];
      warp_row(primitive, x, row_of(x, image, 0), static_cast<float>(row), y.shape[2], row_of(y, image, row));
    }
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::bytes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(warpings, bytes::warp);

void run(const prim::WarpPixels& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(warpings)(primitive, inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(WarpPixels);

}  // namespace uncanny::cpu
#endif
