// The three transforms of Winograd's F(4x4, 3x3), on vectors of channels.
#if defined(UNCANNY_CPU_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_WINOGRAD_TRANSFORMS_INL_H
#undef UNCANNY_CPU_WINOGRAD_TRANSFORMS_INL_H
#else
#define UNCANNY_CPU_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "backends/cpu/float_rows-inl.h"
#include "primitives/layer.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::winograd::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE::float_rows;

inline constexpr float kA = prim::kWinogradNear, kB = prim::kWinogradFar, kAA = kA * kA, kBB = kB * kB;

HWY_INLINE Vector plus(Vector sum, float factor, Vector term) { return hn::MulAdd(all(factor), term, sum); }

// A polynomial's values at the points.
template <int terms>
struct Evaluate {
  static constexpr int kIn = terms, kOut = 6;
  static HWY_INLINE void apply(const Vector* in, Vector* out) {
    const auto at_both = [&](float point, Vector* pair) UNCANNY_IN_LOOP {
      const Vector even = plus(in[0], point * point, in[2]);
      const Vector odd = terms == 4 ? plus(in[1], point * point, in[terms - 1]) : in[1];
      pair[0] = plus(even, point, odd), pair[1] = plus(even, -point, odd);
    };
    out[0] = in[0], out[5] = in[terms - 1];
    at_both(kA, out + 1), at_both(kB, out + 3);
  }
};

// The transpose of that.
template <int terms>
struct SumPowers {
  static constexpr int kIn = 6, kOut = terms;
  static HWY_INLINE void apply(const Vector* in, Vector* out) {
    const Vector even_a = hn::Add(in[1], in[2]), odd_a = hn::Sub(in[1], in[2]);
    const Vector even_b = hn::Add(in[3], in[4]), odd_b = hn::Sub(in[3], in[4]);
    out[0] = hn::Add(hn::Add(even_a, even_b), in[0]);
    out[1] = plus(hn::Mul(all(kA), odd_a), kB, odd_b);
    out[2] = plus(terms == 3 ? plus(in[5], kAA, even_a) : hn::Mul(all(kAA), even_a), kBB, even_b);
    if constexpr (terms == 4) out[3] = plus(plus(in[5], kAA * kA, odd_a), kBB * kB, odd_b);
  }
};

// The dot products with Lagrange's polynomials.
struct Interpolate {
  static constexpr int kIn = 6, kOut = 6;
  static HWY_INLINE void apply(const Vector* in, Vector* out) {
    const auto at_both = [&](float point, float other_squared, Vector* pair) UNCANNY_IN_LOOP {
      const float scale = 1 / (2 * point * point * (point * point - other_squared));
      const Vector even = hn::Mul(all(scale), plus(in[4], -other_squared, in[2]));
      const Vector odd = plus(in[3], -other_squared, in[1]);
      pair[0] = plus(even, scale * point, odd), pair[1] = plus(even, -scale * point, odd);
    };
    out[0] = plus(plus(in[0], -(kAA + kBB) / (kAA * kBB), in[2]), 1 / (kAA * kBB), in[4]);
    out[5] = plus(plus(in[5], -(kAA + kBB), in[3]), kAA * kBB, in[1]);
    at_both(kA, kBB, out + 1), at_both(kB, kAA, out + 3);
  }
};

// Along both axes of `get(row, column)`, to `put(row, column, value)`.
template <class Transform, class Get, class Put>
HWY_INLINE void transform(const Get& get, const Put& put) {
  constexpr int n = Transform::kIn, m = Transform::kOut;
  Vector rows[n][m], in[n], out[m];
  HWY_UNROLL(6)
  for (int i = 0; i < n; ++i) {
    HWY_UNROLL(6)
    for (int j = 0; j < n; ++j) in[j] = get(i, j);
    Transform::apply(in, rows[i]);
  }
  HWY_UNROLL(6)
  for (int j = 0; j < m; ++j) {
    HWY_UNROLL(6)
    for (int i = 0; i < n; ++i) in[i] = rows[i][j];
    Transform::apply(in, out);
    HWY_UNROLL(6)
    for (int i = 0; i < m; ++i) put(i, j, out[i]);
  }
}

}  // namespace uncanny::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
