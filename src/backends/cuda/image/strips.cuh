// Folds small windows over contiguous planes. A thread has a strip of neighbouring windows, which share what it loads.
//
// A Fold has kPadding, which lies outside the input, and for_plane(plane). What that gives has start(), for a window's
// first total; add(total, element, its number in the window); and finish(total, y, x).
#pragma once

#include "backends/cuda/image/places.cuh"
#include "primitives/window.h"

namespace uncanny::cuda::image {

// A window's width, and its stride along the width.
template <int width, int stride>
struct Across {};

namespace strips {

inline constexpr int kWindows = 4;

struct Geometry {
  int in_height, in_width, out_height, out_width;
  int rows, row_stride, row_dilation, above, left;
};

template <typename T, int width, int stride, typename Fold>
__global__ void fold_strips(const T* __restrict__ in, T* __restrict__ out, Places strips, Geometry g,
                            const __grid_constant__ Fold fold) {
  constexpr int kSpan = (kWindows - 1) * stride + width;
  if (thread_number() >= strips.count()) return;
  const Place place = strips[thread_number()];
  const int y = place.y, x = static_cast<int>(place.x) * kWindows, first = x * stride - g.left;
  const auto& plane = fold.for_plane(place.plane);
  float totals[kWindows];
#pragma unroll
  for (float& total : totals) total = plane.start();

  in += place.plane * (g.in_height * g.in_width) + first;
  for (int row = 0; row < g.rows; ++row) {
    const int from = y * g.row_stride - g.above + row * g.row_dilation;
    if (from < 0 || from >= g.in_height) continue;
    const T* line = in + from * g.in_width;
    float elements[kSpan];
#pragma unroll
    for (int i = 0; i < kSpan; ++i) {
      elements[i] = static_cast<uint32_t>(first + i) < g.in_width ? static_cast<float>(line[i]) : Fold::kPadding;
    }
#pragma unroll
    for (int tap = 0; tap < width; ++tap) {
#pragma unroll
      for (int i = 0; i < kWindows; ++i)
        totals[i] = plane.add(totals[i], elements[i * stride + tap], row * width + tap);
    }
  }

  Pack<T, kWindows> results;
#pragma unroll
  for (int i = 0; i < kWindows; ++i) results[i] = plane.finish(totals[i], y, x + i);
  out += (place.plane * g.out_height + y) * g.out_width + x;
  if (x + kWindows <= g.out_width && reinterpret_cast<uintptr_t>(out) % sizeof results == 0) return results.store(out);
#pragma unroll
  for (int i = 0; i < kWindows; ++i) {
    if (x + i < g.out_width) out[i] = results[i];
  }
}

template <typename T, int width, int stride, typename Fold>
bool launch_if(Across<width, stride> /*form*/, Step& step, const prim::Windows& windows, const Tensor& in,
               const Tensor& out, const Fold& fold) {
  const prim::Window &down = windows[1], &across = windows[2];
  if (across.size != width || across.stride != stride) return false;
  const auto small = [](int64_t value) { return static_cast<int>(value); };
  const Geometry geometry = {small(in.shape[2]),   small(in.shape[3]), small(out.shape[2]),
                             small(out.shape[3]),  small(down.size),   small(down.stride),
                             small(down.dilation), small(down.before), small(across.before)};
  const Places strips(out.shape.with(3, divide_up(out.shape[3], kWindows)));
  step.launch(fold_strips<T, width, stride, Fold>, divide_up(strips.count(), kThreads), kThreads, 0, in.as<T>(),
              out.as<T>(), strips, geometry, fold);
  return true;
}

}  // namespace strips

// Of tensors [planes, depth, height, width]. False, with nothing done, unless the windows are flat and of one of the
// Forms.
template <typename T, typename... Forms, typename Fold>
bool fold_in_strips(Step& step, const prim::Windows& windows, const Tensor& in, const Tensor& out, const Fold& fold) {
  const auto& [deep, down, across] = windows;
  const bool is_flat = in.shape[1] == 1 && out.shape[1] == 1 && deep.size == 1 && deep.before == 0;
  const int64_t most = std::max({in.shape[2] * in.shape[3], down.before, down.after, across.before, across.after});
  return is_flat && across.dilation == 1 && most <= INT32_MAX / 4 &&
         (strips::launch_if<T>(Forms{}, step, windows, in, out, fold) || ...);
}

}  // namespace uncanny::cuda::image
