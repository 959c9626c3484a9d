// How the kernel for a few rows reads quantised weights from shared memory.
#pragma once

#include "backends/cuda/matmul/quantized_stage.cuh"

namespace uncanny::cuda::matmul {

// A warp takes a run of 32 columns. Lane 4g + t has the 8 elements from 8t on, of the 4
// columns from 4g on. That is not the tensor cores' order, but both factors are shuffled alike.
inline constexpr int kWarpColumns = 32, kLaneColumns = 4, kLanePairs = 4;
using LaneWeights = uint32_t[kLaneColumns][kLanePairs];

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
