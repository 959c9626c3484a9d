// The ways to sort rows, or to find their first k elements.
#pragma once

#include "backends/cuda/folds/order.cuh"

namespace uncanny::cuda::folds {

struct Ranking {
  // Some of the bits of a key, for sorts that take it 32 bits at a time, the lowest first.
  __device__ uint32_t word_of(int64_t row, int64_t position, int word) const {
    const void* first = x.at<void>(row);
    if (element_bytes == 2) return order.key_of(static_cast<const uint16_t*>(first)[position]);
    if (element_bytes == 4) return order.key_of(static_cast<const uint32_t*>(first)[position]);
    return static_cast<uint32_t>(order.key_of(static_cast<const uint64_t*>(first)[position]) >> 32 * word);
  }
  __host__ __device__ int words() const { return element_bytes == 8 ? 2 : 1; }
  __host__ __device__ int word_bits() const { return element_bytes == 2 ? 16 : 32; }

  __device__ void put(int64_t row, int64_t rank, int64_t position) const {
    const int64_t at = row * k + rank;
    if (values != nullptr) {
      const auto move = [&, first = x.at<void>(row)]<typename Bits>(Bits* to) {
        to[at] = static_cast<const Bits*>(first)[position];
      };
      element_bytes == 2   ? move(static_cast<uint16_t*>(values))
      : element_bytes == 4 ? move(static_cast<uint32_t*>(values))
                           : move(static_cast<uint64_t*>(values));
    }
    indices[at] = origins != nullptr ? origins[row * length + position] : position;
  }

  Order order;
  Stack x;
  int64_t rows, length, k;  // the last is the length of the outputs' rows
  int element_bytes;
  const int64_t* origins;  // if x holds the candidates that were kept of longer rows: their indices there
  void* values;
  int64_t* indices;
};

// What one block holds.
inline constexpr int kTile = 4096;

// For elements of 32 bits at most, where `suits_a_warp`.
void choose_in_warps(Step& step, const Ranking& ranking);

// Keeps the first `kept` of each tile, or all of one that has fewer. They stay in the order of the row unless it has
// only one tile. Putting them in order takes a time that goes by the square of their number.
inline constexpr int kMostKept = kTile / 2, kMostKeptInOrder = 256;
void keep_of_tiles(Step& step, const Ranking& ranking, int kept);

// For rows of a tile at most.
void sort_in_blocks(Step& step, const Ranking& ranking);

void sort_long_rows(const Ranking& ranking);

}  // namespace uncanny::cuda::folds
