#include "backends/cpu/image/patches.h"

#include "backends/cpu/image/tiling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/patches.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::patches {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kChannelsAhead = 3;

template <typename T>
void copy_as(std::span<const Patches::Run> runs, Patches::Steps steps, const T* from, int64_t channels, T* to) {
  const hn::ScalableTag<T> d;
  constexpr int32_t n = hn::MaxLanes(d);
  // `whole` reads a vector that is not a run's last, and `part` any.
  const auto each_run = [&](const auto& whole, const auto& part) HWY_ATTR {
    for (; channels > 0; --channels, from += steps.channel, to += steps.channel_of_copy) {
      for (Patches::Run run : runs) {
        const T* source = from + run.from;
        T* target = to + run.to;
        const int64_t ahead = kChannelsAhead * steps.channel + n * (steps.along - 1);
        HWY_UNROLL(1)
        for (; run.read > n; run.read -= n, run.written -= n, source += n * steps.along, target += n) {
          hwy::Prefetch(source + ahead);
          hn::StoreU(whole(source), d, target);
        }
        hwy::Prefetch(source + ahead);
        HWY_ASSUME(run.read >= 0 && run.written > 0);
        auto last = part(source, run.read);
        HWY_UNROLL(1)
        for (; run.written > n; run.written -= n, target += n, last = hn::Zero(d)) hn::StoreU(last, d, target);
        hn::StoreN(last, d, target, run.written);
      }
    }
  };
  if (steps.along == 1) {
    each_run([&](const T* first) HWY_ATTR { return hn::LoadU(d, first); },
             [&](const T* first, int32_t count) HWY_ATTR { return hn::LoadN(d, first, count); });
  } else if (steps.along == 2) {
    each_run([&](const T* first) HWY_ATTR { return hn::ConcatEven(d, hn::LoadU(d, first + n), hn::LoadU(d, first)); },
             [&](const T* first, int32_t count) HWY_ATTR {
               const int32_t span = 2 * count - (count > 0);
               if (span <= n) return hn::ConcatEven(d, hn::Zero(d), hn::LoadN(d, first, span));
               return hn::ConcatEven(d, hn::LoadN(d, first + n, span - n), hn::LoadU(d, first));
             });
  } else {
    const auto pick = [&](const T* first, int32_t count) HWY_ATTR {
      HWY_ALIGN T elements[n] = {};
      HWY_UNROLL(1)
      for (int32_t i = 0; i < count; ++i) elements[i] = first[i * steps.along];
      return hn::Load(d, elements);
    };
    each_run([&](const T* first) HWY_ATTR { return pick(first, n); }, pick);
  }
}

void copy(std::span<const Patches::Run> runs, const Patches::Steps& steps, const Tensor& x, int64_t first,
          int64_t channels, void* to) {
  const int64_t offset = first * steps.channel;
  if (x.dtype == Dtype::f32)
    return copy_as(runs, steps, x.as<uint32_t>() + offset, channels, static_cast<uint32_t*>(to));
  copy_as(runs, steps, x.as<uint16_t>() + offset, channels, static_cast<uint16_t*>(to));
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::patches
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(copiers, patches::copy);

int64_t taps_of(const prim::Windows& windows) { return windows[0].size * windows[1].size * windows[2].size; }

}  // namespace

bool is_pointwise(const prim::Windows& windows, const Dims& x, const Dims& y) {
  const auto is_point = [](const prim::Window& window) {
    return window.size == 1 && window.stride == 1 && window.before == 0;
  };
  return std::ranges::all_of(windows, is_point) && x.last(3) == y.last(3);
}

Patches::Patches(const Tensor& x, prim::Windows windows, const Dims& y, int64_t first, int64_t count, int64_t pitch)
    : x_(x), memory_(taps_of(windows) * count * sizeof(Run)) {
  Tensor in = x;
  Dims out = y;
  if (is_pointwise(windows, x.shape, y)) {
    const Dims one_row = {x.shape[0], x.shape[1], 1, 1, x.shape.last(3).product()};
    if (const std::optional<Tensor> view = x.viewed_as(one_row)) in = *view, out = one_row;
  }
  const auto [deep, down, across] = windows;
  const int64_t along = across.stride * in.strides[4];
  steps_ = {along, in.strides[1], taps_of(windows) * pitch};

  Run* next = memory_.as<Run>();
  const auto add = [&](int64_t from, int64_t to, int64_t read, int64_t written) {
    if (written > 0) *next++ = {read > 0 ? from : 0, to, static_cast<int32_t>(read), static_cast<int32_t>(written)};
  };
  for (int64_t done = 0, length = 0; done < count; done += length) {
    const int64_t row = (first + done) / out[4], column = (first + done) % out[4], layer = row / out[3];
    const int64_t front = layer % out[2] * deep.stride - deep.before, top = row % out[3] * down.stride - down.before;
    const int64_t image = layer / out[2] * in.strides[0];
    length = std::min(count - done, out[4] - column);
    for (int64_t k = 0; k < across.size; ++k) {
      const int64_t left = column * across.stride - across.before + k * across.dilation;
      const int64_t begin = left >= 0 ? 0 : std::min(ceiling_of(-left, across.stride), length);
      const int64_t end = left + (length - 1) * across.stride < in.shape[4]
                              ? length
                              : std::max(ceiling_of(in.shape[4] - left, across.stride), begin);
      const int64_t start = image + (left + begin * across.stride) * in.strides[4];
      int64_t to = k * pitch + done;
      for (int64_t i = 0, z = front; i < deep.size; ++i, z += deep.dilation) {
        for (int64_t j = 0, at = top; j < down.size; ++j, at += down.dilation, to += across.size * pitch) {
          const bool is_inside = z >= 0 && z < in.shape[2] && at >= 0 && at < in.shape[3];
          add(0, to, 0, is_inside ? begin : length);
          if (is_inside) add(start + z * in.strides[2] + at * in.strides[3], to + begin, end - begin, length - begin);
        }
      }
    }
  }
  runs_ = {memory_.as<Run>(), next};
}

void Patches::copy(int64_t first_channel, int64_t channels, void* to) const {
  HWY_DYNAMIC_DISPATCH_T(copiers)(runs_, steps_, x_, first_channel, channels, to);
}

}  // namespace uncanny::cpu
#endif
