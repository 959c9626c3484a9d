// How the kernels that work along an axis reach their operands.
#pragma once

#include <cstring>
#include <cuda/std/limits>

#include "backends/cuda/layout.cuh"
#include "backends/lines.h"

namespace uncanny::cuda::folds {

using prim::Lines;

inline constexpr unsigned kAllLanes = ~0U;

template <typename T>
using Limits = ::cuda::std::numeric_limits<T>;

// Keeps the compiler from taking an address apart into its terms, and adding them up again at each access.
template <typename T>
__device__ __forceinline__ T* settled(T* address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

// Where each of an input's dense matrices starts, given the strides of the axes before them.
class Stack {
 public:
  Stack(const Tensor& tensor, int dimensions) : data_(tensor.data), is_aligned_(cuda::is_aligned(data_)) {
    if (!tensor) return;
    for (const auto& axis : Axes<1>::in_row_major_order({&tensor}, dimensions)) {
      layout_.add_outer(axis.length, axis.steps);
      is_aligned_ = is_aligned_ && axis.steps[0] % 16 == 0;
    }
  }

  __host__ __device__ explicit operator bool() const { return data_ != nullptr; }

  template <typename T>
  __device__ const T* at(int64_t position) const {
    return reinterpret_cast<const T*>(data_ + layout_.offsets(position)[0]);
  }

  // Whether every matrix starts on a pack's boundary.
  bool is_aligned() const { return is_aligned_; }

 private:
  const uint8_t* data_;
  bool is_aligned_;
  Layout<1> layout_;
};

// A contiguous output that may be absent, and whose dtype is not worth a kernel of its own.
struct Results {
  Results(const Tensor& tensor) : data(tensor.data), dtype(tensor.dtype) {}

  template <typename V>
  __device__ void put(int64_t index, V value) const {
    if (data == nullptr) return;
    if constexpr (std::is_same_v<V, float>) {
      if (dtype == Dtype::f16) return void(static_cast<F16*>(data)[index] = value);
      if (dtype == Dtype::bf16) return void(static_cast<BF16*>(data)[index] = value);
    }
    static_cast<V*>(data)[index] = value;
  }

  void* data;
  Dtype dtype;
};

// Elements of 8 bytes keep memory busy one at a time, which saves their kernels a second form.
template <typename T>
inline constexpr int kWidestPack = sizeof(T) == 8 ? 1 : Pack<T>::kCount;

// Calls `use` with the number of elements in an access, as a constant.
template <typename T, typename Use>
void with_pack(bool is_packed, const Use& use) {
  if (is_packed) return use(std::integral_constant<int, kWidestPack<T>>());
  use(std::integral_constant<int, 1>());
}

// A pack that stays whole in its registers until it is used. Were it taken apart where it is loaded, as the compiler
// does within a branch, each load would be waited for before the next was issued.
template <typename T, int count>
class Held {
 public:
  __device__ void load(const T* from) { bits_ = *reinterpret_cast<const Bits*>(from); }

  // Any alignment. Those beyond `valid` are zero.
  __device__ void load_first(const T* from, int valid) {
    if (valid >= count && reinterpret_cast<uintptr_t>(from) % sizeof(Bits) == 0) return load(from);
    Pack<T, count> pack;
#pragma unroll
    for (int i = 0; i < count; ++i) pack[i] = i < valid ? from[i] : T{};
    set(pack);
  }

  // Between passes, this keeps the compiler from holding the widened elements too, which would spill.
  __device__ void forget_widening() {
    if constexpr (is_short_float<T> && count > 1)
      asm volatile("" : "+r"(bits_.x), "+r"(bits_.y), "+r"(bits_.z), "+r"(bits_.w));
  }

  __device__ void set(const Pack<T, count>& pack) { memcpy(&bits_, &pack, sizeof bits_); }
  __device__ Pack<T, count> pack() const {
    Pack<T, count> pack;
    memcpy(static_cast<void*>(&pack), &bits_, sizeof bits_);
    return pack;
  }
  __device__ Wide<T> operator[](int index) const { return static_cast<Wide<T>>(pack()[index]); }

 private:
  using Bits = std::conditional_t<count == 1, T, uint4>;
  static_assert(sizeof(Bits) == sizeof(Pack<T, count>));

  Bits bits_;
};

// Calls `visit(i)` with each index below a constant, unrolled so that arrays stay in registers.
template <int count, typename Visit>
__device__ __forceinline__ void unrolled(const Visit& visit) {
#pragma unroll
  for (int i = 0; i < count; ++i) visit(i);
}

// The pack of `element(i)`, rounded.
template <typename T, int count, typename Element>
__device__ __forceinline__ Pack<T, count> pack_of(const Element& element) {
  Pack<T, count> pack;
  if constexpr (is_short_float<T> && count > 1) {
    unrolled<count / 2>([&](int i) {
      const float2 both = {element(2 * i), element(2 * i + 1)};
      if constexpr (std::is_same_v<T, F16>) {
        reinterpret_cast<__half2*>(&pack)[i] = __float22half2_rn(both);
      } else {
        reinterpret_cast<__nv_bfloat162*>(&pack)[i] = __float22bfloat162_rn(both);
      }
    });
  } else {
    unrolled<count>([&](int i) { pack[i] = static_cast<T>(element(i)); });
  }
  return pack;
}

// A line that is too long for one launch to hold is cut into pieces. A first launch measures each piece, and a second
// finishes each with the measures of them all.
enum class Phase : uint8_t { whole, measure, finish };

// As many as keep memory busy.
inline int64_t threads_to_fill() { return int64_t{gpu().multiProcessorCount} * 1024; }

inline unsigned grid_of(int64_t blocks) {
  require(blocks <= INT32_MAX, Status::op_unsupported, "a launch of {} blocks is not implemented", blocks);
  return static_cast<unsigned>(blocks);
}

}  // namespace uncanny::cuda::folds
