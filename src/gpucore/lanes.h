// Comes before src/simd's code when that is built for a GPU's thread. Highway's portable target has loops and bit
// tricks where the GPU has one instruction, and departs from the CPUs' results in places: it fuses no products, and
// divides by 0 to give 0.
#pragma once

// It sets what Highway's include guards go by, and so comes first here too.
#define HWY_TARGET_INCLUDE "gpucore/lanes.h"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>

namespace hwy::HWY_NAMESPACE {

template <typename T, size_t n, typename Compute>
HWY_INLINE Vec128<T, n> each_lane(const Compute& compute) {
  Vec128<T, n> result;
  HWY_UNROLL(16)
  for (size_t i = 0; i < n; ++i) result.raw[i] = compute(i);
  return result;
}

// The GPU rounds two floats at once, several times as fast as it rounds one.
template <typename Short>
HWY_INLINE Short rounded_in_pair(const float* lanes, size_t i) {
  using Floats2 = float __attribute__((ext_vector_type(2)));
  using Shorts2 = Short __attribute__((ext_vector_type(2)));
  return __builtin_convertvector((Floats2{lanes[i / 2 * 2], lanes[i | 1]}), Shorts2)[i % 2];
}

// NOLINTBEGIN(readability-identifier-naming): Highway's names
#define UNCANNY_LANEWISE(T, signature, ...)                        \
  template <size_t n>                                              \
  HWY_API Vec128<T, n> signature {                                 \
    return each_lane<T, n>([&](size_t i) { return __VA_ARGS__; }); \
  }
#define UNCANNY_1(T, name, ...) UNCANNY_LANEWISE(T, name(Vec128<T, n> a), __VA_ARGS__)
#define UNCANNY_2(T, name, ...) UNCANNY_LANEWISE(T, name(Vec128<T, n> a, Vec128<T, n> b), __VA_ARGS__)
#define UNCANNY_3(T, name, ...) UNCANNY_LANEWISE(T, name(Vec128<T, n> a, Vec128<T, n> b, Vec128<T, n> c), __VA_ARGS__)
#define UNCANNY_REAL(T)                                                               \
  UNCANNY_3(T, MulAdd, __builtin_elementwise_fma(a.raw[i], b.raw[i], c.raw[i]))       \
  UNCANNY_3(T, NegMulAdd, __builtin_elementwise_fma(-a.raw[i], b.raw[i], c.raw[i]))   \
  UNCANNY_3(T, MulSub, __builtin_elementwise_fma(a.raw[i], b.raw[i], -c.raw[i]))      \
  UNCANNY_3(T, NegMulSub, __builtin_elementwise_fma(-a.raw[i], b.raw[i], -c.raw[i]))  \
  UNCANNY_2(T, Div, a.raw[i] / b.raw[i])                                              \
  UNCANNY_2(T, Min, a.raw[i] < b.raw[i] ? a.raw[i] : b.raw[i])                        \
  UNCANNY_2(T, Max, a.raw[i] > b.raw[i] ? a.raw[i] : b.raw[i])                        \
  UNCANNY_1(T, Sqrt, __builtin_elementwise_sqrt(a.raw[i]))                            \
  UNCANNY_1(T, Round, __builtin_elementwise_roundeven(a.raw[i]))                      \
  UNCANNY_1(T, Floor, __builtin_elementwise_floor(a.raw[i]))                          \
  UNCANNY_1(T, Ceil, __builtin_elementwise_ceil(a.raw[i]))                            \
  UNCANNY_1(T, Trunc, __builtin_elementwise_trunc(a.raw[i]))                          \
  UNCANNY_LANEWISE(T, IfThenElse(Mask128<T, n> mask, Vec128<T, n> a, Vec128<T, n> b), \
                   mask.bits[i] != 0 ? a.raw[i] : b.raw[i])

UNCANNY_REAL(float)
UNCANNY_REAL(double)

// A tag that was rebound to a narrower type does not name its number of lanes.
#define UNCANNY_SHORT_FLOAT(T, Builtin)                                                                         \
  template <size_t n, int shift>                                                                                \
  HWY_API Vec128<float, n> PromoteTo(Simd<float, n, shift> /*d*/, Vec128<T, n> a) {                             \
    return each_lane<float, n>([&](size_t i) { return static_cast<float>(std::bit_cast<Builtin>(a.raw[i])); }); \
  }                                                                                                             \
  template <size_t n, size_t most, int shift>                                                                   \
  HWY_API Vec128<T, n> DemoteTo(Simd<T, most, shift> /*d*/, Vec128<float, n> a) {                               \
    return each_lane<T, n>([&](size_t i) { return std::bit_cast<T>(rounded_in_pair<Builtin>(a.raw, i)); });     \
  }

UNCANNY_SHORT_FLOAT(float16_t, _Float16)
UNCANNY_SHORT_FLOAT(bfloat16_t, __bf16)
// NOLINTEND(readability-identifier-naming)

#undef UNCANNY_SHORT_FLOAT
#undef UNCANNY_REAL
#undef UNCANNY_3
#undef UNCANNY_2
#undef UNCANNY_1
#undef UNCANNY_LANEWISE

}  // namespace hwy::HWY_NAMESPACE
