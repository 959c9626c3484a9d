// The scalar unit's functions.
#pragma once

#include <type_traits>

#include "ascendc/basic/cast.h"

namespace uncanny::basic {

template <typename A, typename B>
using Number = std::enable_if_t<(std::is_arithmetic_v<A> || is_one_of<A, half, bfloat16_t>) &&
                                    (std::is_arithmetic_v<B> || is_one_of<B, half, bfloat16_t>),
                                std::common_type_t<A, B>>;

inline half half_rounded_to_odd(float value) {
  const auto nearest = static_cast<half>(value);
  const auto back = static_cast<float>(nearest);
  if (back == value || value != value) return nearest;
  const uint64_t toward_zero = isa::scalar_bits(nearest) - (__builtin_fabsf(back) > __builtin_fabsf(value) ? 1 : 0);
  return isa::from_scalar_bits<half>(toward_zero | 1);
}

// Kernels define functions with the names of those that take this, and theirs then win.
struct AnyInteger {
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>>>
  constexpr AnyInteger(T number) : value(static_cast<int64_t>(number)) {}  // NOLINT(google-explicit-constructor)
  int64_t value;
};

}  // namespace uncanny::basic

// Built into the device's compiler. With two type parameters they give way to std::min and std::max in host code.
template <typename A, typename B>
constexpr uncanny::basic::Number<A, B> min(A a, B b) {
  using Common = std::common_type_t<A, B>;
  return static_cast<Common>(b) < static_cast<Common>(a) ? b : a;
}

template <typename A, typename B>
constexpr uncanny::basic::Number<A, B> max(A a, B b) {
  using Common = std::common_type_t<A, B>;
  return static_cast<Common>(a) < static_cast<Common>(b) ? b : a;
}

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#endif
#ifndef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

namespace AscendC {

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr int64_t CeilDiv(uncanny::basic::AnyInteger a, uncanny::basic::AnyInteger b) {
  return b.value == 0 ? 0 : (a.value + b.value - 1) / b.value;
}
constexpr int64_t Align(uncanny::basic::AnyInteger a, uncanny::basic::AnyInteger b) { return CeilDiv(a, b) * b.value; }

struct AscendCUtils {
  static constexpr int32_t GetBitSize(int32_t bytes) { return bytes * 8; }
  static constexpr int32_t GetC0Size() { return DEFAULT_C0_SIZE; }
  static constexpr int32_t GetC0Count(int32_t element_bytes) { return DEFAULT_C0_SIZE / element_bytes; }

  template <typename T>
  UNCANNY_INLINE static void SetMask(uint64_t high, uint64_t low) {
    SetVectorMask<T>(high, low);
  }
  template <typename T>
  UNCANNY_INLINE static void SetMask(int32_t length) {
    SetVectorMask<T>(length);
  }
  UNCANNY_INLINE static void ResetMask() { AscendC::ResetMask(); }
};

template <int bit>
UNCANNY_INLINE int64_t ScalarGetCountOfValue(uint64_t value) {
  return __builtin_popcountll(bit != 0 ? value : ~value);
}

// The position of the lowest such bit, or -1.
template <int bit>
UNCANNY_INLINE int64_t ScalarGetSFFValue(uint64_t value) {
  return __builtin_ffsll(static_cast<int64_t>(bit != 0 ? value : ~value)) - 1;
}

UNCANNY_INLINE int64_t ScalarCountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }

UNCANNY_INLINE int64_t CountBitsCntSameAsSignBit(int64_t value) {
  return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <typename T, typename U, RoundMode mode>
UNCANNY_INLINE U ScalarCast(T value) {
  UNCANNY_TAKES(ScalarCast, T, float);
  if constexpr (uncanny::basic::is_one_of<U, half>) {
    static_assert(mode == RoundMode::CAST_ODD, "ScalarCast to half takes only CAST_ODD");
    return uncanny::basic::half_rounded_to_odd(value);
  } else {
    UNCANNY_TAKES(ScalarCast, U, half, int32_t);
    static_assert(mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_ROUND,
                  "ScalarCast to int32_t takes CAST_RINT, CAST_FLOOR, CAST_CEIL and CAST_ROUND");
    const float whole = mode == RoundMode::CAST_RINT    ? __builtin_rintf(value)
                        : mode == RoundMode::CAST_FLOOR ? __builtin_floorf(value)
                        : mode == RoundMode::CAST_CEIL  ? __builtin_ceilf(value)
                                                        : __builtin_roundf(value);
    if (whole != whole) return 0;
    if (whole >= 0x1p31F) return INT32_MAX;
    return whole < -0x1p31F ? INT32_MIN : static_cast<int32_t>(whole);
  }
}

UNCANNY_INLINE UNCANNY_NOT_ON_310P bfloat16_t ToBfloat16(const float& value) { return static_cast<bfloat16_t>(value); }

template <typename T>
UNCANNY_INLINE float ToFloat(const T& value) {
  return static_cast<float>(value);
}

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P T ReadGmByPassDCache(__gm__ T* address) {
  return *static_cast<T*>(uncanny_core_global_address({address, uncanny::isa::kUnknownGlobalExtent}, sizeof(T),
                                                      uncanny::isa::Touch::read_past_cache));
}

template <typename T>
UNCANNY_INLINE UNCANNY_NOT_ON_310P void WriteGmByPassDCache(__gm__ T* address, T value) {
  *static_cast<T*>(uncanny_core_global_address({address, uncanny::isa::kUnknownGlobalExtent}, sizeof(T),
                                               uncanny::isa::Touch::write_past_cache)) = value;
}

// Newer names for the functions of bits and the conversions.
template <int bit>
UNCANNY_INLINE int64_t GetBitCount(uint64_t value) {
  return ScalarGetCountOfValue<bit>(value);
}
template <int bit>
UNCANNY_INLINE int64_t GetSFFValue(uint64_t value) {
  return ScalarGetSFFValue<bit>(value);
}
UNCANNY_INLINE int64_t CountLeadingZero(uint64_t value) { return ScalarCountLeadingZero(value); }
template <typename T, typename U, RoundMode mode>
UNCANNY_INLINE U Cast(T value) {
  return ScalarCast<T, U, mode>(value);
}
UNCANNY_INLINE UNCANNY_NOT_ON_310P bfloat16_t Cast(const float& value) { return static_cast<bfloat16_t>(value); }
UNCANNY_INLINE float Cast(const bfloat16_t& value) { return ToFloat(value); }

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;

template <bool condition, typename Then, typename Else>
using Conditional = std::conditional<condition, Then, Else>;

template <typename T, typename... Choices>
constexpr bool SupportType() {
  return (std::is_same_v<T, Choices> || ...);
}

namespace Std {

using ::max;
using ::min;
using std::bool_constant;
using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::false_type;
using std::integral_constant;
using std::is_base_of;
using std::is_base_of_v;
using std::is_convertible;
using std::is_convertible_v;
using std::is_floating_point;
using std::is_integral;
using std::is_same;
using std::is_same_v;
using std::remove_cv_t;
using std::remove_reference_t;
using std::true_type;

template <typename T, typename U>
using IsSame = std::is_same<T, U>;

}  // namespace Std
}  // namespace AscendC
