// A stage of a quantised product in shared memory, and how its integers become operands of the tensor cores.
#pragma once

#include "backends/cuda/matmul/quantized.h"
#include "backends/cuda/matmul/tensor_cores.cuh"

namespace uncanny::cuda::matmul {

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

// What is past the factor's last line or last byte becomes zero.
template <typename Lines, int kMostLines, int kThreads, typename SlotOf>
__device__ void start_lines(uint32_t to, int lines, const uint8_t* from, int64_t pitch, int64_t lines_left,
                            int64_t bytes_left, const SlotOf& slot_of) {
  constexpr int kAtOnce = kThreads / Lines::kChunks;
  const int byte = threadIdx.x % Lines::kChunks * kChunkBytes, first = threadIdx.x / Lines::kChunks;
  const int bytes = max(static_cast<int>(min(bytes_left - byte, int64_t{kChunkBytes})), 0);
  const int present = min(lines_left, int64_t{kMostLines});
  from += first * pitch + byte;
#pragma unroll
  for (int i = 0; i < kMostLines; i += kAtOnce) {
    const int line = first + i;
    if (line < lines) start_copy(to + Lines::place(slot_of(line), byte), from + i * pitch, line < present ? bytes : 0);
  }
}

// A stage of a factor that is k by n. The kernel's shape S says how it lies.
template <typename S, int kThreads>
__device__ void start_weights(uint32_t to, const QuantizedFactor& b, int64_t k, int64_t n, int64_t first_k,
                              int64_t first_column) {
  const int64_t line = S::kAlongK ? first_column : first_k,
                byte = (S::kAlongK ? first_k : first_column) * S::kBits >> 3;
  start_lines<typename S::Weights, S::kWeightLines, kThreads>(
      to, S::kWeightLines, b.integers + line * b.pitch + byte, b.pitch, (S::kAlongK ? n : k) - line,
      ((S::kAlongK ? k : n) * S::kBits + 7 >> 3) - byte, [](uint32_t each) { return S::slot_of(each); });
}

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

template <typename T>
__device__ void scale_pair(uint32_t& numbers, PairOf<T> scales) {
  auto& pair = reinterpret_cast<PairOf<T>&>(numbers);
  pair = __hmul2(pair, scales);
}

// It works in float, so as to round only once.
template <typename T>
__device__ void shift_and_scale(uint32_t& numbers, PairOf<T> offsets, PairOf<T> scales) {
  auto& pair = reinterpret_cast<PairOf<T>&>(numbers);
  const auto one = [](float number, float offset, float scale) { return T((number + offset) * scale); };
  pair = {one(pair.x, offsets.x, scales.x), one(pair.y, offsets.y, scales.y)};
}

}  // namespace uncanny::cuda::matmul
