// Turns one row, as prim::Rotary says.
#if defined(UNCANNY_CPU_ROTARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_ROTARY_INL_H
#undef UNCANNY_CPU_ROTARY_INL_H
#else
#define UNCANNY_CPU_ROTARY_INL_H
#endif

#include "backends/cpu/float_rows-inl.h"
#include "primitives/rotary.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::float_rows {

using Pairs = prim::Rotary::Pairs;

template <typename T, bool streams>
struct Turn {
  uint8_t *y, *x, *cos, *sin;

  // The offset is in bytes.
  HWY_INLINE Vector mixed(Vector own, Vector other, auto at, size_t offset) const {
    const Vector turned = hn::Mul(other, Row<T>(sin + offset).get(at));
    return hn::MulAdd(own, Row<T>(cos + offset).get(at), turned);
  }

  HWY_INLINE void put(Vector value, auto at, size_t offset) const {
    if constexpr (streams) {
      auto* to = reinterpret_cast<lanes::Stored<T>*>(y + offset) + at.index;
      hn::Stream(lanes::narrow<T>(Floats(), value), hn::Rebind<lanes::Stored<T>, Floats>(), to);
    } else {
      Row<T>(y + offset).put(at, value);
    }
  }

  HWY_INLINE void to_halves(Vector a, Vector b, auto at, size_t half) const {
    put(mixed(a, hn::Neg(b), at, 0), at, 0);
    put(mixed(b, a, at, half * sizeof(T)), at, half * sizeof(T));
  }

  template <Pairs pairs>
  HWY_INLINE void row(size_t length) const {
    const Floats d;
    const size_t half = length / 2;
    for_vectors(pairs == Pairs::neighbours ? length : half, [&](auto at) UNCANNY_IN_LOOP {
      if constexpr (pairs == Pairs::halves) {
        to_halves(Row<T>(x).get(at), Row<T>(x + half * sizeof(T)).get(at), at, half);
      } else if constexpr (pairs == Pairs::neighbours) {
        const Vector own = Row<T>(x).get(at);
        put(mixed(own, hn::Xor(hn::Reverse2(d, own), hn::OddEven(all(0), hn::SignBit(d))), at, 0), at, 0);
      } else if constexpr (std::is_same_v<decltype(at), Whole>) {
        const Vector low = Row<T>(x).get(Whole{2 * at.index}), high = Row<T>(x).get(Whole{2 * at.index, kLanes});
        to_halves(evens(low, high), odds(low, high), at, half);
      } else {
        const size_t first = 2 * at.index, second = std::min<size_t>(first + kLanes, length);
        const Vector low = Row<T>(x).get(Part{first, length - first});
        const Vector high = Row<T>(x).get(Part{second, length - second});
        to_halves(evens(low, high), odds(low, high), at, half);
      }
    });
  }
};

}  // namespace uncanny::cpu::HWY_NAMESPACE::float_rows
HWY_AFTER_NAMESPACE();

#endif
