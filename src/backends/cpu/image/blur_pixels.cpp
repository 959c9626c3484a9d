// Rows are summed as they lie, and then the sums are summed along the row.
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "primitives/pixels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/blur_pixels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/image/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::bytes {
namespace {

void blur(const prim::BlurPixels& primitive, const Tensor& x, const Tensor& y) {
  const int64_t channels = x.shape[3], from = x.shape[2] * channels, to = y.shape[2] * channels, pitch = x.strides[1];
  const int64_t down = x.shape[1] - y.shape[1] + 1, across = x.shape[2] - y.shape[2] + 1;
  parallel_for(y.shape[0] * y.shape[1], 2 * from * (down + across), [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch room((from + kLanes) * sizeof(float));
    auto* line = room.as<float>();
    std::fill_n(line + from, kLanes, 0);
    for (int64_t row = begin; row < end; ++row) {
      const uint8_t* top = row_of(x, row / y.shape[1], row % y.shape[1]);
      for (int64_t i = 0; i < from; i += kLanes) {
        auto sum = hn::Zero(kFloats);
        for (int64_t k = 0; k < down; ++k)
          sum = hn::MulAdd(widened(top + k * pitch + i, from - i), hn::Set(kFloats, primitive.down[k]), sum);
        hn::Store(sum, kFloats, line + i);
      }
      uint8_t* out = row_of(y, row / y.shape[1], row % y.shape[1]);
      for (int64_t i = 0; i < to; i += kLanes) {
        auto sum = hn::Zero(kFloats);
        for (int64_t k = 0; k < across; ++k)
          sum = hn::MulAdd(hn::LoadU(kFloats, line + i + k * channels), hn::Set(kFloats, primitive.across[k]), sum);
        store_rounded(sum, out + i, to - i);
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

HWY_EXPORT_T(blurrings, bytes::blur);

void run(const prim::BlurPixels& primitive, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(blurrings)(primitive, inputs[0], outputs[0]);
}

}  // namespace

UNCANNY_IMPLEMENT(BlurPixels);

}  // namespace uncanny::cpu
#endif
