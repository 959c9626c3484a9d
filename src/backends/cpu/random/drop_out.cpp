#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/random/drop_out.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "backends/cpu/exact-inl.h"
#include "backends/cpu/float_rows-inl.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "primitives/random.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

constexpr int64_t kGroup = 64;  // elements, whose bits are one word

template <typename T>
void drop_run(const uint8_t* x, const uint8_t* mask, uint8_t* out, size_t count, float scale, bool streams) {
  const hn::Rebind<lanes::Stored<T>, Floats> stored;
  const auto drop = [&](auto at, uint64_t bits) UNCANNY_IN_LOOP {
    const Vector factors = hn::IfThenElseZero(lanes::mask_from(Floats(), bits), all(scale));
    at.store(lanes::narrow<T>(Floats(), hn::Mul(lanes::widen<T>(Floats(), at.load(stored, x)), factors)), out);
  };
  size_t i = 0;
  uint64_t bits = 0;
  for (; i + kGroup <= count; i += kGroup) {
    std::memcpy(&bits, mask + i / 8, sizeof bits);
    HWY_UNROLL(4)
    for (size_t k = 0; k < kGroup; k += kLanes) drop(WholeVector{i + k, streams}, bits >> k);
  }
  if (i < count) copy_part(&bits, mask + i / 8, (count - i + 7) / 8);
  HWY_UNROLL(1)
  for (; i < count; i += kLanes, bits >>= kLanes) drop(PartVector{i, std::min<size_t>(kLanes, count - i)}, bits);
}

void drop_out(const prim::DropOut& drop, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &mask = inputs[1], &out = outputs[0];
  const int64_t count = out.count(), size = bytes_of(out.dtype);
  const bool streams =
      count * size >= kLeastStreamedBytes && x.data != out.data && reinterpret_cast<uintptr_t>(out.data) % 64 == 0;
  decltype(&drop_run<float>) kernel = nullptr;
  with_float(out.dtype, [&]<typename T>(T) { kernel = drop_run<T>; });
  parallel_for((count + kGroup - 1) / kGroup, 4 * kGroup, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kGroup;
    kernel(x.data + first * size, mask.data + first / 8, out.data + first * size, std::min(count, end * kGroup) - first,
           drop.scale, streams);
    if (streams) hwy::FlushStream();
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(drops, float_rows::drop_out);

void run(const prim::DropOut& drop, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(drops)(drop, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(DropOut);

}  // namespace uncanny::cpu
#endif
