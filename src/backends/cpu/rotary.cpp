#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/rotary.cpp"
#include "primitives/rotary.h"

#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/rotary-inl.h"
#include "backends/cpu/walk.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {
namespace {

template <typename T, Pairs pairs, bool streams>
void turn_rows(const Walk<4>& walk, size_t length, int64_t begin, int64_t end) {
  const Walk<4>::Steps steps = walk.steps();
  walk.for_each_run(begin, end, [&](const Walk<4>::Pointers& at, int64_t count) HWY_ATTR {
    Turn<T, streams> turn = {at[0], at[1], at[2], at[3]};
    for (; count != 0; --count, turn.y += steps[0], turn.x += steps[1], turn.cos += steps[2], turn.sin += steps[3]) {
      if (pairs == Pairs::neighbours_to_halves && turn.x == turn.y) {
        // The second half would be written before it is read.
        const Scratch saved(length * sizeof(T));
        std::memcpy(saved.as<uint8_t>(), turn.x, length * sizeof(T));
        Turn<T, streams>{turn.y, saved.as<uint8_t>(), turn.cos, turn.sin}.template row<pairs>(length);
      } else {
        turn.template row<pairs>(length);
      }
    }
  });
  if constexpr (streams) hwy::FlushStream();
}

// Only whole cache lines are worth writing past the cache, and only if they have not just been read.
bool should_stream(const Tensor& x, const Tensor& y) {
  const int64_t size = bytes_of(y.dtype);
  return y.shape[-1] / 2 * size % 64 == 0 && reinterpret_cast<uintptr_t>(y.data) % 64 == 0 && x.data != y.data &&
         y.count() * size >= kLeastStreamedBytes && y.is_contiguous();
}

void rotate(const prim::Rotary& rotary, Operands inputs, Operands outputs) {
  const Tensor& y = outputs[0];
  const Walk<4> walk({&y, inputs.data(), &inputs[1], &inputs[2]}, y.rank() - 1);
  const int64_t length = y.shape[-1];
  with_float(y.dtype, [&]<typename T>(T) HWY_ATTR {
    const auto kernel_for = [&]<bool streams>() HWY_ATTR {
      if (rotary.pairs == Pairs::halves) return &turn_rows<T, Pairs::halves, streams>;
      if (rotary.pairs == Pairs::neighbours) return &turn_rows<T, Pairs::neighbours, streams>;
      return &turn_rows<T, Pairs::neighbours_to_halves, streams>;
    };
    constexpr bool kCanStream = kLanes * sizeof(T) >= 16;
    const auto kernel = should_stream(inputs[0], y) ? kernel_for.template operator()<kCanStream>()
                                                    : kernel_for.template operator()<false>();
    parallel_for(walk.count(), 4 * length, [&](int64_t begin, int64_t end) { kernel(walk, length, begin, end); });
  });
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(rotations, float_rows::rotate);

void run(const prim::Rotary& rotary, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(rotations)(rotary, inputs, outputs);
}

}  // namespace

UNCANNY_IMPLEMENT(Rotary);

}  // namespace uncanny::cpu
#endif
