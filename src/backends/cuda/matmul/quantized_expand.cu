// Expands quantised weights to 16 bits, in the order in which they lie.
#include "backends/cuda/matmul/quantized.h"
#include "backends/cuda/matmul/quantized_stage.cuh"

namespace uncanny::cuda::matmul {
namespace {

// A thread takes the same pack of a few neighbouring lines.
constexpr int kPack = 8, kLines = 4;
constexpr int kAcross = 64, kDown = 4;

template <int kBits>
using Integers = Pack<uint32_t, kBits / 4>;

template <int kBits>
__device__ Integers<kBits> load_integers(const uint8_t* from, int64_t elements_left) {
  if (elements_left >= kPack) return Integers<kBits>::load(reinterpret_cast<const uint32_t*>(from));
  Integers<kBits> words = {};
#pragma unroll
  for (int byte = 0; byte < kBits; ++byte) {
    if (byte * 8 / kBits < elements_left) words[byte / 4] |= uint32_t{from[byte]} << byte % 4 * 8;
  }
  return words;
}

template <typename T, int kBits, bool kAlongK>
__global__ void __launch_bounds__(kAcross* kDown) expand_lines(const __grid_constant__ QuantizedFactor b, int64_t lines,
                                                               int64_t length, T* __restrict__ to, int64_t pitch) {
  const int64_t position = (int64_t{blockIdx.x} * kAcross + threadIdx.x) * kPack;
  if (position >= length) return;
  for (int64_t first = (blockIdx.y * kDown + threadIdx.y) * kLines; first < lines;
       first += gridDim.y * kDown * kLines) {
    // Along k a line's pack has one scale. Across it, the lines share a pack of them.
    constexpr int kColumns = kAlongK ? kLines : kPack;
    const uint32_t group = static_cast<uint32_t>((kAlongK ? position : first) / kRun) / b.runs_in_group;
    const bool has_offsets = b.offsets.data != nullptr;
    T scales[kColumns], offsets[kColumns];
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const int64_t column = kAlongK ? min(first + c, lines - 1) : min(position + c, length - 1);
      scales[c] = *b.scales.at<T>(group, column);
      if (has_offsets) offsets[c] = *b.offsets.at<T>(group, column);
    }
    Integers<kBits> integers[kLines];
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      integers[i] = load_integers<kBits>(b.integers + min(first + i, lines - 1) * b.pitch + position / kPack * kBits,
                                         length - position);
    }
#pragma unroll
    for (int i = 0; i < kLines; ++i) {
      Pack<uint32_t> words;
#pragma unroll
      for (int p = 0; p < kPack / 2; ++p) {
        words[p] = neighbours<T, kBits>(integers[i], p);
        const int x = kAlongK ? i : 2 * p, y = kAlongK ? i : 2 * p + 1;
        if (has_offsets) {
          shift_and_scale<T>(words[p], {offsets[x], offsets[y]}, {scales[x], scales[y]});
        } else {
          scale_pair<T>(words[p], {scales[x], scales[y]});
        }
      }
      if (first + i < lines) words.store(reinterpret_cast<uint32_t*>(to + (first + i) * pitch + position));
    }
  }
}

}  // namespace

Tensor expand(Step& step, const QuantizedFactor& b, int64_t k, int64_t n) {
  const int64_t lines = b.lies_along_k ? n : k, length = b.lies_along_k ? k : n;
  const Tensor expanded = temporary_with_aligned_rows(step, {lines, length}, b.scales.dtype);
  const dim3 grid(divide_up(length, kAcross * kPack), std::min<int64_t>(divide_up(lines, kDown * kLines), 65535));
  with_type<F16, BF16>(expanded.dtype, [&]<typename T>(T) {
    const auto kernel = b.lies_along_k ? (b.bits == 4 ? expand_lines<T, 4, true> : expand_lines<T, 8, true>)
                                       : (b.bits == 4 ? expand_lines<T, 4, false> : expand_lines<T, 8, false>);
    step.launch(kernel, grid, dim3(kAcross, kDown), 0, b, lines, length, expanded.as<T>(), expanded.strides[0]);
  });
  return b.lies_along_k ? expanded.transposed(0, 1) : expanded;
}

}  // namespace uncanny::cuda::matmul
