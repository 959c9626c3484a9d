// The element types of kernels, and the 16-byte accesses that keep memory busy.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/cmath>
#include <type_traits>

#include "backends/cuda/kernel.h"

namespace uncanny::cuda {

using F16 = __half;
using BF16 = __nv_bfloat16;

inline constexpr int kWarp = 32;

template <typename T>
inline constexpr bool is_short_float = std::is_same_v<T, F16> || std::is_same_v<T, BF16>;

// What arithmetic on a T is done in.
template <typename T>
using Wide = std::conditional_t<is_short_float<T>, float, T>;

// clang-format off
template <typename T> inline constexpr Dtype dtype_of = Dtype::undefined;
template <> inline constexpr Dtype dtype_of<float> = Dtype::f32;
template <> inline constexpr Dtype dtype_of<F16> = Dtype::f16;
template <> inline constexpr Dtype dtype_of<BF16> = Dtype::bf16;
template <> inline constexpr Dtype dtype_of<double> = Dtype::f64;
template <> inline constexpr Dtype dtype_of<int8_t> = Dtype::i8;
template <> inline constexpr Dtype dtype_of<uint8_t> = Dtype::u8;
template <> inline constexpr Dtype dtype_of<int16_t> = Dtype::i16;
template <> inline constexpr Dtype dtype_of<uint16_t> = Dtype::u16;
template <> inline constexpr Dtype dtype_of<int32_t> = Dtype::i32;
template <> inline constexpr Dtype dtype_of<uint32_t> = Dtype::u32;
template <> inline constexpr Dtype dtype_of<int64_t> = Dtype::i64;
template <> inline constexpr Dtype dtype_of<uint64_t> = Dtype::u64;
template <> inline constexpr Dtype dtype_of<bool> = Dtype::boolean;
// clang-format on

// Calls `use` with a value of the type among Types that the dtype names.
template <typename... Types, typename Use>
void with_type(Dtype dtype, const Use& use) {
  const bool found = ((dtype == dtype_of<Types> ? (use(Types{}), true) : false) || ...);
  require(found, Status::op_internal, "a CUDA kernel does not take {}", dtype);
}

template <typename Use>
void with_float_type(Dtype dtype, const Use& use) {
  with_type<float, F16, BF16>(dtype, use);
}

// Neighbouring elements that one instruction moves.
template <typename T, int count = 16 / sizeof(T)>
struct alignas(sizeof(T) * count < 16 ? sizeof(T) * count : 16) Pack {
  static constexpr int kCount = count;

  __device__ static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  __device__ void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }
  __device__ T& operator[](int index) { return elements[index]; }
  __device__ const T& operator[](int index) const { return elements[index]; }

  T elements[count];
};

inline bool is_aligned(const void* pointer, size_t bytes = 16) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

}  // namespace uncanny::cuda
