// The order of a sort, and how a warp finds the first few elements of a short row in it.
#pragma once

#include "backends/cuda/folds/lines.cuh"
#include "primitives/sort.h"

namespace uncanny::cuda::folds {

// An unsigned type of an element's size.
template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
template <typename Bits>
using KeyOf = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;

// Makes keys: unsigned numbers, no wider than the elements, in the order in which those are to come out. It works on
// their bits, so that dtypes of one size share their kernels.
class Order {
 public:
  Order(Dtype dtype, bool descending)
      : infinity_(dtype == Dtype::f16    ? 0x7C00
                  : dtype == Dtype::bf16 ? 0x7F80
                  : dtype == Dtype::f32  ? 0x7F80'0000
                  : dtype == Dtype::f64  ? 0x7FF0'0000'0000'0000
                                         : UINT64_MAX),
        flipped_((uint64_t{1} << (bits_of(dtype) - 1)) - (descending ? 1 : 0)),
        has_sign_bit_(kReals.has(dtype) ? 1 : 0) {}

  template <typename Bits>
  __device__ KeyOf<Bits> key_of(Bits element) const {
    using Key = KeyOf<Bits>;
    constexpr Key kAll = Limits<Bits>::max(), kHighest = kAll / 2;
    const Key bits = element, negative = bits >> (8 * sizeof(Bits) - 1) & has_sign_bit_;
    const Key twos_complement = (bits ^ (-negative & kHighest)) + negative;
    const bool is_integer = sizeof(Bits) == 4 && negative != 0 && (bits & prim::Sort::kIntegerBits) != 0;
    const bool is_last = (bits & kHighest) > static_cast<Key>(infinity_) && !is_integer;
    return ((is_last ? kHighest : twos_complement) ^ static_cast<Key>(flipped_)) & kAll;
  }

 private:
  uint64_t infinity_, flipped_;
  uint32_t has_sign_bit_;
};

// A warp holds a row, with element i in slot i / 32 of lane i % 32.
inline constexpr int kMostLaneSlots = 32;
inline bool suits_a_warp(int64_t length, int64_t k) { return length <= kMostLaneSlots * kWarp && k <= kWarp; }

// Calls `use` with enough slots for the length, as a constant.
template <typename Use>
void with_lane_slots(int64_t length, const Use& use) {
  if (length <= 2 * kWarp) return use(std::integral_constant<int, 2>());
  if (length <= 8 * kWarp) return use(std::integral_constant<int, 8>());
  use(std::integral_constant<int, kMostLaneSlots>());
}

// Gives each of the first k lanes the position of the element of its rank.
template <int slots, typename Bits>
__device__ __forceinline__ int position_of_rank(const Order& order, const Bits (&held)[slots], int length, int k) {
  const int lane = threadIdx.x % kWarp;
  uint32_t keys[slots], untaken = 0;
  unrolled<slots>([&](int slot) {
    const bool is_there = slot * kWarp + lane < length;
    keys[slot] = is_there ? order.key_of(held[slot]) : UINT32_MAX;
    untaken |= uint32_t{is_there} << slot;
  });
  int own = 0;
#pragma unroll 1
  for (int rank = 0; rank < k; ++rank) {
    uint32_t least = UINT32_MAX, equals = 0;
    unrolled<slots>([&](int slot) { least = min(least, keys[slot]); });
    least = __reduce_min_sync(kAllLanes, least);
    unrolled<slots>([&](int slot) { equals |= uint32_t{keys[slot] == least} << slot; });
    equals &= untaken;  // an element's own key may be UINT32_MAX
    const int position = __reduce_min_sync(kAllLanes, equals != 0 ? (__ffs(equals) - 1) * kWarp + lane : INT_MAX);
    if (lane == rank) own = position;
    const uint32_t taken = position % kWarp == lane ? 1U << position / kWarp : 0;
    untaken &= ~taken;
    unrolled<slots>([&](int slot) {
      if ((taken >> slot & 1) != 0) keys[slot] = UINT32_MAX;
    });
  }
  return own;
}

}  // namespace uncanny::cuda::folds
