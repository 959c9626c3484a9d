#include "backends/cuda/image/strips.cuh"
#include "backends/reach.h"

namespace uncanny::cuda::image {
namespace {

using prim::Pool;
using prim::Reach;

// A thread takes at least so many elements of a window before others share it.
constexpr int64_t kLeastShare = 16;

struct Pooling {
  __device__ Reach reach(int axis, int64_t position) const {
    return {pool.windows[axis], position, lengths[axis], pool.kind};
  }

  Pool pool;
  int64_t lengths[3];  // of the input
  float divisor;       // 0 if windows differ in it
};

struct Maximum : Pooling {
  static constexpr float kPadding = -INFINITY;

  __device__ const Maximum& for_plane(int64_t /*plane*/) const { return *this; }
  __device__ static float start() { return kPadding; }
  __device__ static float add(float total, float element, int /*tap*/ = 0) {
    float greater;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(greater) : "f"(total), "f"(element));
    return greater;
  }
  __device__ static float finish(float total, int64_t /*y*/, int64_t /*x*/, int64_t /*z*/ = 0) { return total; }
};

struct Mean : Pooling {
  static constexpr float kPadding = 0;

  __device__ const Mean& for_plane(int64_t /*plane*/) const { return *this; }
  __device__ static float start() { return 0; }
  __device__ static float add(float total, float element, int /*tap*/ = 0) { return total + element; }
  __device__ float finish(float total, int64_t y, int64_t x, int64_t z = 0) const {
    if (divisor != 0) return total / divisor;
    return total / static_cast<float>(reach(0, z).counted * reach(1, y).counted * reach(2, x).counted);
  }
};

// 2^lane_bits neighbouring threads share the columns of a window.
template <typename T, typename Fold>
__global__ void fold_windows(const T* __restrict__ in, T* __restrict__ out, Places places, int lane_bits,
                             const __grid_constant__ Fold fold) {
  const int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  const int64_t number = thread_number() >> lane_bits;
  const Place place = places[min(number, places.count() - 1)];
  const Reach layers = fold.reach(0, place.z), rows = fold.reach(1, place.y), columns = fold.reach(2, place.x);
  const auto& [deep, down, across] = fold.pool.windows;
  const auto& [depth, height, width] = fold.lengths;
  float total = Fold::start();
  for (int64_t i = 0; i < layers.count; ++i) {
    const T* top = in + ((place.plane * depth + layers.first + i * deep.dilation) * height + rows.first) * width;
    for (int64_t k = lane; k < columns.count; k += lanes) {
      const T* column = top + columns.first + k * across.dilation;
      float part = Fold::start();
#pragma unroll 4
      for (int64_t j = 0; j < rows.count; ++j) part = Fold::add(part, column[j * down.dilation * width]);
      total = Fold::add(total, part);
    }
  }
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    total = Fold::add(total, __shfl_xor_sync(~0U, total, distance));
  }
  if (lane == 0 && number < places.count()) out[number] = fold.finish(total, place.y, place.x, place.z);
}

template <typename T, typename Fold>
void launch(Step& step, const Fold& fold, const Tensor& in, const Tensor& out) {
  const prim::Windows& windows = fold.pool.windows;
  if (fold_in_strips<T, Across<2, 2>, Across<3, 2>, Across<3, 1>, Across<5, 1>>(step, windows, in, out, fold)) return;
  const int64_t shares = windows[0].size * windows[1].size * windows[2].size / kLeastShare;
  const int lane_bits = std::bit_width<uint64_t>(std::clamp<int64_t>(std::min(shares, windows[2].size), 1, kWarp) - 1);
  const Places places(out.shape);
  step.launch(fold_windows<T, Fold>, divide_up(places.count(), kThreads >> lane_bits), kThreads, 0, in.as<T>(),
              out.as<T>(), places, lane_bits, fold);
}

void run(Step& step, const Pool& pool, Operands inputs, Operands outputs) {
  const Tensor &in = inputs[0], &out = outputs[0];
  const Pooling pooling = {
      pool, {in.shape[1], in.shape[2], in.shape[3]}, prim::common_divisor(pool, in.shape, out.shape)};
  with_float_type(in.dtype, [&]<typename T>(T) {
    pool.kind == Pool::Kind::maximum ? launch<T>(step, Maximum{pooling}, in, out)
                                     : launch<T>(step, Mean{pooling}, in, out);
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Pool);

}  // namespace uncanny::cuda::image
