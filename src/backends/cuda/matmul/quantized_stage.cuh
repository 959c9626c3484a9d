// A stage of a quantised product in shared memory, and how its integers become operands of the tensor cores.
#pragma once

#include "backends/cuda/matmul/quantized.h"
#include "backends/cuda/matmul/tensor_cores.cuh"

namespace uncanny::cuda::matmul {

// A warp takes a run of 32 columns. Lane 4g + t has the 8 elements from 8t on, of the 4
// columns from 4g on. That is not the tensor cores' order, but both factors are shuffled alike.
inline constexpr int kWarpColumns = 32, kLaneColumns = 4, kLanePairs = 4;
using LaneWeights = uint32_t[kLaneColumns][kLanePairs];

// Lines of which a warp reads a piece from each of several at once. Those pieces lie in different banks.
template <int kLineBytes, int kPieceBytes>
struct BankedLines {
  static constexpr int kChunks = kLineBytes / kChunkBytes;
  static constexpr bool kIsPadded = kPieceBytes == kChunkBytes;
  static constexpr int kPitch = kLineBytes + (kIsPadded ? kChunkBytes : 0);

  __device__ static int place(uint32_t line, int byte) {
    return line * kPitch + (kIsPadded ? byte : byte ^ (line * kPieceBytes % 128));
  }
};

template <typename T>
using PairOf = std::conditional_t<std::is_same_v<T, F16>, __half2, __nv_bfloat162>;

// The low bits of each half of a word, as two numbers of type T. They go in the mantissa of a power of two, which is
// then subtracted.
template <typename T, int kBits>
__device__ uint32_t as_numbers(uint32_t halves) {
  using Pair = PairOf<T>;
  constexpr uint32_t kBoth = 0x10001, kSign = kBoth << (kBits - 1), kValue = kSign - kBoth;
  constexpr uint32_t kPower = kBoth * (std::is_same_v<T, F16> ? 0x6400 : 0x4300);
  // Left to itself, the compiler makes two instructions of this.
  const auto and_xor = [&](uint32_t mask, uint32_t flips) {
    uint32_t result;
    asm("lop3.b32 %0, %1, %2, %3, 0x6a;" : "=r"(result) : "r"(halves), "r"(mask), "r"(flips));
    return result;
  };
  // BFLOAT16 has room for only 7 bits, so there the sign doubles what is subtracted.
  constexpr bool kFits = std::is_same_v<T, F16> || kBits < 8;
  uint32_t raised = kFits ? and_xor(kValue | kSign, kPower | kSign) : and_xor(kValue, kPower);
  uint32_t excess = kFits ? kPower | kSign : and_xor(kSign, kPower);
  Pair numbers = __hsub2(reinterpret_cast<Pair&>(raised), reinterpret_cast<Pair&>(excess));
  return reinterpret_cast<uint32_t&>(numbers);
}

__device__ inline uint32_t same_byte_of(uint32_t first, uint32_t second, int byte) {
  return __byte_perm(first, second, byte | (4 + byte) << 8);
}

// One of the four pairs among 8 integers.
template <typename T, int kBits>
__device__ uint32_t neighbours(const Pack<uint32_t, kBits / 4>& words, int pair) {
  const uint32_t word = words[pair * kBits / 16];
  return as_numbers<T, kBits>(same_byte_of(word, word >> kBits, kBits == 4 ? pair : pair % 2 * 2));
}

// Its lines run along k or across it, as they do in global memory.
template <int kBits, bool kAlongK, int kDepth, int kColumns>
struct StagedWeights : BankedLines<(kAlongK ? kDepth : kColumns) * kBits / 8, 4 * kBits> {
  static constexpr int kLines = kAlongK ? kColumns : kDepth;

  // The lines that a warp reads at once become neighbours.
  __device__ static uint32_t slot_of(uint32_t line) {
    constexpr uint32_t kOwn = kAlongK ? kLaneColumns : 2 * kLanePairs;
    return line / 32 * 32 + line % kOwn * (32 / kOwn) + line % 32 / kOwn;
  }

  template <typename T>
  __device__ static void load(LaneWeights& to, const uint8_t* stage, int run, int first_column) {
    const int g = threadIdx.x % kWarp / 4, t = threadIdx.x % 4;
    if constexpr (kAlongK) {
#pragma unroll
      for (int c = 0; c < kLaneColumns; ++c) {
        const auto words = Pack<uint32_t, kBits / 4>::load(reinterpret_cast<const uint32_t*>(
            stage + StagedWeights::place(first_column + 8 * c + g, (4 * run + t) * kBits)));
#pragma unroll
        for (int p = 0; p < kLanePairs; ++p) to[c][p] = neighbours<T, kBits>(words, p);
      }
    } else {
      const auto columns_at = [&](int k) -> uint32_t {
        return *reinterpret_cast<const std::conditional_t<kBits == 4, uint16_t, uint32_t>*>(
            stage + StagedWeights::place(kRun * run + 4 * k + t, (first_column + kLaneColumns * g) * kBits / 8));
      };
#pragma unroll
      for (int p = 0; p < kLanePairs; ++p) {
        const uint32_t even = columns_at(2 * p), odd = columns_at(2 * p + 1);
#pragma unroll
        for (int c = 0; c < kLaneColumns; ++c) {
          to[c][p] =
              as_numbers<T, kBits>(kBits == 4 ? __byte_perm(even, odd, 0x5410) >> 4 * c : same_byte_of(even, odd, c));
        }
      }
    }
  }
};

}  // namespace uncanny::cuda::matmul
