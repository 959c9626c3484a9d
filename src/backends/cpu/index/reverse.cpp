#include "primitives/reverse.h"

#include "backends/cpu/kernel.h"
#include "backends/cpu/sweep.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/index/reverse.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
void reverse_as(Plane to, Plane from, int64_t rows, int64_t columns, bool streams) {
  constexpr hn::ScalableTag<T> d;
  constexpr int64_t n = hn::MaxLanes(d);
  if (columns < n) return copy_plane(to, from, rows, columns);
  for (; rows != 0; --rows, to = to.from(1, 0), from = from.from(1, 0)) {
    const auto write = [&](int64_t i, bool past_cache) UNCANNY_VECTOR_BODY {
      const auto values = hn::LoadU(d, reinterpret_cast<const T*>(from.data) - i - (n - 1));
      WholeVector{static_cast<size_t>(i), past_cache}.store(hn::Reverse(d, values), to.data);
    };
    // The first and the last overlap those between, which are aligned.
    int64_t i = (-reinterpret_cast<intptr_t>(to.data) & (d.MaxBytes() - 1)) / sizeof(T);
    if (i != 0) write(0, false);
    const bool past_cache = streams && reinterpret_cast<uintptr_t>(to.data) % sizeof(T) == 0 && columns >= 16 * n;
    for (; i + n <= columns; i += n) write(i, past_cache);
    if (i != columns) write(columns - n, false);
  }
}

void reverse_plane(const Plane& to, const Plane& from, int64_t rows, int64_t columns, bool streams) {
  const int64_t size = to.has_dense_rows() && from.step == -to.step ? to.step : 0;
  if (size == 1) return reverse_as<uint8_t>(to, from, rows, columns, streams);
  if (size == 2) return reverse_as<uint16_t>(to, from, rows, columns, streams);
  if (size == 4) return reverse_as<uint32_t>(to, from, rows, columns, streams);
  if (size == 8) return reverse_as<uint64_t>(to, from, rows, columns, streams);
  copy_plane(to, from, rows, columns, streams);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT(reverse_plane);

void run(const prim::Reverse& reverse, Operands inputs, Operands outputs) {
  Tensor backwards = inputs[0];
  for (int axis = 0; axis < backwards.rank(); ++axis) {
    if ((reverse.axis_bits >> axis & 1) == 0) continue;
    backwards = backwards.sliced(axis, backwards.shape[axis] - 1, backwards.shape[axis], -1);
  }
  const Sweep<2> sweep({outputs.data(), &backwards});
  sweep.run(bytes_of(backwards.dtype), [&](const auto& planes, int64_t rows, int64_t columns) {
    HWY_DYNAMIC_DISPATCH(reverse_plane)(planes[0], planes[1], rows, columns, sweep.streams());
  });
}

}  // namespace

UNCANNY_IMPLEMENT(Reverse);

}  // namespace uncanny::cpu
#endif
