// Converts one element as prim::Copy does, and finds the type of a dtype that is known only at run time.
#pragma once

#include <limits>

#include "backends/cuda/elements.cuh"

namespace uncanny::cuda {

// A BOOL in memory, where any byte but 0 is true.
struct Truth {
  uint8_t byte;
};

template <typename T>
struct Complex {
  T real, imaginary;
};

// clang-format off
template <> inline constexpr Dtype dtype_of<Truth> = Dtype::boolean;
template <> inline constexpr Dtype dtype_of<Complex<float>> = Dtype::c64;
template <> inline constexpr Dtype dtype_of<Complex<double>> = Dtype::c128;
// clang-format on

template <typename T>
inline constexpr bool is_complex = requires(T number) { number.imaginary; };

template <typename To, typename From>
__host__ __device__ To saturated(From real) {
  if (real != real) return 0;
#ifndef __CUDA_ARCH__  // whose conversions saturate anyway
  using Limits = std::numeric_limits<To>;
  if (real >= static_cast<From>(Limits::max())) return Limits::max();
  if (real <= static_cast<From>(Limits::min())) return Limits::min();
#endif
  return static_cast<To>(real);
}

template <typename To, typename From>
__host__ __device__ To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Truth>) {
    return convert<To>(static_cast<int32_t>(value.byte != 0));
  } else if constexpr (is_short_float<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return {convert<decltype(To::real)>(value.real), convert<decltype(To::real)>(value.imaginary)};
  } else if constexpr (is_complex<From> && std::is_same_v<To, Truth>) {
    return {value.real != 0 || value.imaginary != 0};
  } else if constexpr (is_complex<From>) {
    return convert<To>(value.real);
  } else if constexpr (is_complex<To>) {
    return {convert<decltype(To::real)>(value), 0};
  } else if constexpr (std::is_same_v<To, Truth>) {
    return {value != 0};
  } else if constexpr (is_short_float<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<To> || std::is_integral_v<From>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, uint32_t>) {
    return static_cast<To>(saturated<int64_t>(value));
  } else {
    return static_cast<To>(saturated<std::conditional_t<sizeof(To) < 4, int32_t, To>>(value));
  }
}

template <typename... Types>
struct TypeList {
  // Calls `use` with a value of the type that the dtype names, which must be in the list.
#pragma nv_exec_check_disable
  template <typename Use>
  __host__ __device__ __forceinline__ static void with(Dtype dtype, const Use& use) {
    static_cast<void>(((dtype == dtype_of<Types> && (use(Types{}), true)) || ...));
  }

  template <typename... More>
  using And = TypeList<Types..., More...>;
};

using RealTypes =
    TypeList<float, BF16, F16, int32_t, int64_t, Truth, double, int8_t, uint8_t, int16_t, uint16_t, uint32_t, uint64_t>;
using AllTypes = RealTypes::And<Complex<float>, Complex<double>>;

// Calls `use` with a value of a type of so many bytes, for work that moves elements and does not look at them.
template <typename Use>
void with_size(int64_t bytes, const Use& use) {
  if (bytes == 4) return use(uint32_t{});
  if (bytes == 2) return use(uint16_t{});
  if (bytes == 1) return use(uint8_t{});
  return bytes == 8 ? use(uint64_t{}) : use(Pack<uint64_t>{});
}

}  // namespace uncanny::cuda
