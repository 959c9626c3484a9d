// Sorts. Where only a few are wanted of a long row, tiles of it are thinned until one block holds what is left.
#include <cub/block/block_radix_sort.cuh>

#include "backends/cuda/folds/ranking.cuh"
#include "primitives/sort.h"

namespace uncanny::cuda::folds {
namespace {

// A block sorts as many rows as it holds, all together: by their keys, and then by their rows.
template <int threads, int items, int digit_bits>
__global__ void __launch_bounds__(threads)
    sort_tiles(const __grid_constant__ Ranking ranking, int rows_each, Divisor length) {
  using Sorter = cub::BlockRadixSort<uint32_t, threads, items, uint32_t, digit_bits>;
  __shared__ typename Sorter::TempStorage room;
  const int64_t first_row = int64_t{blockIdx.x} * rows_each;
  const int rows = static_cast<int>(min(int64_t{rows_each}, ranking.rows - first_row));
  const int row_length = static_cast<int>(ranking.length), count = rows * row_length;

  // Spare places have the highest key and start last, so they end last.
  uint32_t keys[items], places[items];
  unrolled<items>([&](int i) { places[i] = threadIdx.x * items + i; });
  const int words = ranking.words(), rounds = words + (rows > 1 ? 1 : 0);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    const auto set_keys = [&](const auto& key_at) {
      unrolled<items>([&](int i) {
        const int place = min(static_cast<int>(places[i]), count - 1), row = length.quotient(place);
        keys[i] = key_at(row, place - row * row_length) | (places[i] < count ? 0 : UINT32_MAX);
      });
    };
    if (round < words) {
      set_keys([&](int row, int position) { return ranking.word_of(first_row + row, position, round); });
    } else {
      set_keys([](int row, int) { return row; });
    }
    Sorter(room).Sort(keys, places, 0, round < words ? ranking.word_bits() : 32 - __clz(rows - 1));
    __syncthreads();
  }

  using Exchange = cub::BlockExchange<uint32_t, threads, items>;
  static_assert(sizeof(typename Exchange::TempStorage) <= sizeof room);
  Exchange(reinterpret_cast<typename Exchange::TempStorage&>(room)).BlockedToStriped(places, places);
  unrolled<items>([&](int i) {
    const int place = i * threads + threadIdx.x, row = length.quotient(place), start = row * row_length;
    if (place < count && place - start < ranking.k) ranking.put(first_row + row, place - start, places[i] - start);
  });
}

template <int threads, int items, int digit_bits>
void launch_sort(Step& step, const Ranking& ranking) {
  const int64_t rows_each =
      std::min(threads * items / ranking.length, divide_up(ranking.rows, gpu().multiProcessorCount));
  step.launch(sort_tiles<threads, items, digit_bits>, grid_of(divide_up(ranking.rows, rows_each)), threads, 0, ranking,
              static_cast<int>(rows_each), Divisor(ranking.length));
}

void run(Step& step, const prim::Sort& sort, Operands inputs, Operands outputs) {
  const Tensor &input = inputs[0], &values = outputs[0], &indices = outputs[1];
  const Lines lines(input, input.rank() - 1, input.rank());
  const int64_t k = indices.shape[-1];
  Ranking ranking{.order = Order(input.dtype, sort.descending),
                  .x = Stack(input, input.rank() - 1),
                  .rows = lines.count,
                  .length = lines.length,
                  .k = k,
                  .element_bytes = static_cast<int>(lines.element_bytes),
                  .origins = nullptr,
                  .values = values.data,
                  .indices = indices.as<int64_t>()};
  if (ranking.length > kTile && k > kMostKept) return sort_long_rows(ranking);

  while (ranking.length > kTile) {
    Ranking thinning = ranking;
    thinning.k = ranking.length / kTile * k + std::min(ranking.length % kTile, k);
    const Tensor kept = step.temporary({ranking.rows, thinning.k}, input.dtype);
    thinning.values = kept.data;
    thinning.indices = step.temporary(kept.shape, Dtype::i64).as<int64_t>();
    keep_of_tiles(step, thinning, static_cast<int>(k));
    ranking.x = Stack(kept, 1), ranking.length = thinning.k, ranking.origins = thinning.indices;
  }
  if (4 * k <= ranking.length && ranking.element_bytes <= 4 && suits_a_warp(ranking.length, k)) {
    choose_in_warps(step, ranking);
  } else if (ranking.length >= kTile / 8 && k <= kMostKeptInOrder) {
    keep_of_tiles(step, ranking, static_cast<int>(k));
  } else {
    sort_in_blocks(step, ranking);
  }
}

}  // namespace

void sort_in_blocks(Step& step, const Ranking& ranking) {
  constexpr int kThreads = 256, kSmallTile = 1024;
  const bool is_small = ranking.length <= kSmallTile && ranking.rows * ranking.length <= 3 * threads_to_fill();
  if (is_small) return launch_sort<kThreads, kSmallTile / kThreads, 4>(step, ranking);
  launch_sort<kThreads, kTile / kThreads, 6>(step, ranking);
}

UNCANNY_IMPLEMENT(Sort);

}  // namespace uncanny::cuda::folds
