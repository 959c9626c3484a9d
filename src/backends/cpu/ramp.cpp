#include <hwy/cache_control.h>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "primitives/patterns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/ramp.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void write_as(const Plane& out, T start, T step, int64_t begin, int64_t end, bool streams) {
  const hn::ScalableTag<T> d;
  constexpr int64_t n = hn::MaxLanes(d);
  alignas(64) T values[kTileElements];
  for (; begin < end; begin += kTileElements) {
    const int64_t count = std::min(kTileElements, end - begin);
    auto indices = hn::Iota(d, begin);
    for (int64_t i = 0; i < count; i += n, indices = hn::Add(indices, hn::Set(d, n))) {
      hn::Store(hn::Add(hn::Mul(indices, hn::Set(d, step)), hn::Set(d, start)), d, values + i);
    }
    copy_plane(out.from(0, begin), Plane::dense(values, dtype_of<T>, count), 1, count, streams);
  }
}

void write_ramp(const Plane& out, const prim::Ramp& ramp, int64_t begin, int64_t end, bool streams) {
  if (kReals.has(out.dtype)) return write_as(out, ramp.start.real, ramp.step.real, begin, end, streams);
  write_as(out, ramp.start.integer, ramp.step.integer, begin, end, streams);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT(write_ramp);

void run(const prim::Ramp& ramp, Operands /*inputs*/, Operands outputs) {
  const Tensor& out = outputs[0];
  const int64_t size = bytes_of(out.dtype);
  const bool streams = out.shape[0] * size >= kLeastStreamedBytes;
  parallel_for(out.shape[0], 8, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(write_ramp)({out.data, out.dtype, out.strides[0] * size}, ramp, begin, end, streams);
    if (streams) hwy::FlushStream();
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Ramp);

}  // namespace uncanny::cpu
#endif
