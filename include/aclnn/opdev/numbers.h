// The host's numbers, by their data types.
#pragma once

#include <cstddef>
#include <type_traits>

#include "graph/types.h"

namespace uncanny {
namespace opdev {

// False, with the cause in aclGetRecentErrMsg, unless both types are plain real numbers, integers or bool.
__attribute__((visibility("default"))) bool convert(const void* from, ge::DataType from_type, void* to,
                                                    ge::DataType to_type, size_t count = 1);

// A 16-bit float, which computes as a float.
template <ge::DataType dtype>
struct NarrowFloat {
  NarrowFloat() = default;
  template <typename T, typename = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  NarrowFloat(T number) {  // NOLINT(google-explicit-constructor)
    const auto wide = static_cast<double>(number);
    convert(&wide, ge::DT_DOUBLE, this, dtype);
  }

  operator float() const {  // NOLINT(google-explicit-constructor)
    float wide = 0;
    convert(this, dtype, &wide, ge::DT_FLOAT);
    return wide;
  }
  float toFloat() const { return *this; }

  NarrowFloat& operator+=(float other) { return *this = *this + other; }
  NarrowFloat& operator-=(float other) { return *this = *this - other; }
  NarrowFloat& operator*=(float other) { return *this = *this * other; }
  NarrowFloat& operator/=(float other) { return *this = *this / other; }

  union {  // the bits, as fp16_t and as bfloat16 name them
    uint16_t val = 0;
    uint16_t value;
  };
};

template <ge::DataType dtype>
constexpr ge::DataType dtype_of(const NarrowFloat<dtype>* /*number*/) {
  return dtype;
}
template <typename T>
constexpr ge::DataType dtype_of(const T* /*number*/) {
  static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8, "this type has no DataType");
  return std::is_same<T, bool>::value       ? ge::DT_BOOL
         : std::is_floating_point<T>::value ? (sizeof(T) == 4 ? ge::DT_FLOAT : ge::DT_DOUBLE)
         : sizeof(T) == 1                   ? (std::is_signed<T>::value ? ge::DT_INT8 : ge::DT_UINT8)
         : sizeof(T) == 2                   ? (std::is_signed<T>::value ? ge::DT_INT16 : ge::DT_UINT16)
         : sizeof(T) == 4                   ? (std::is_signed<T>::value ? ge::DT_INT32 : ge::DT_UINT32)
                                            : (std::is_signed<T>::value ? ge::DT_INT64 : ge::DT_UINT64);
}

}  // namespace opdev
}  // namespace uncanny
