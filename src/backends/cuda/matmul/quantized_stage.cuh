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

  __device__ static uint32_t slot_of(uint32_t line) { return line; }
  __device__ static int place(uint32_t slot, int byte) {
    return slot * kPitch + (kIsPadded ? byte : byte ^ (slot * kPieceBytes % 128));
  }
};

// Copies a factor to banked lines, a stage at a time. What is past its edges becomes zero. Its outer dimension is the
// one that is not k.
template <typename Lines, int kBits, bool kAlongK, int kOuter, int kDepth, int kThreads>
class LineFeed {
 public:
  __device__ LineFeed(const uint8_t* data, int64_t pitch, Span outer, Span k) : pitch_(pitch) {
    const Span lines = kAlongK ? outer : k, positions = kAlongK ? k : outer;
    const int64_t line = lines.begin + own_line(), byte = (positions.begin * kBits >> 3) + own_byte();
    const int64_t lines_left = lines.end - line, bytes_left = (positions.end * kBits + 7 >> 3) - byte;
    from_ = data + line * pitch + byte;
    outer_left_ = kAlongK ? min(lines_left, int64_t{kOuter}) : min(bytes_left, int64_t{kChunkBytes});
    k_left_ = kAlongK ? bytes_left : lines_left;
  }

  // The stage may have room for only its first lines.
  __device__ void start_next(uint32_t to, int room = kLines) {
    const int k_left = min(k_left_, int64_t{kAlongK ? kChunkBytes : kDepth});
    const int bytes = max(kAlongK ? k_left : outer_left_, 0), lines = kAlongK ? outer_left_ : k_left;
#pragma unroll
    for (int i = 0; i < kLines; i += kAtOnce) {
      if (own_line() + i >= room) break;
      start_copy(to + Lines::place(Lines::slot_of(own_line() + i), own_byte()), from_ + i * pitch_,
                 i < lines ? bytes : 0);
    }
    from_ += kAlongK ? kDepth * kBits / 8 : kDepth * pitch_;
    k_left_ -= kAlongK ? kDepth * kBits / 8 : kDepth;
  }

 private:
  static constexpr int kLines = kAlongK ? kOuter : kDepth, kAtOnce = kThreads / Lines::kChunks;
  __device__ static int own_line() { return threadIdx.x / Lines::kChunks % kAtOnce; }
  __device__ static int own_byte() { return threadIdx.x % Lines::kChunks * kChunkBytes; }

  const uint8_t* from_;
  int64_t pitch_, k_left_;
  int outer_left_;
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
