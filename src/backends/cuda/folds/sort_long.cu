// Sorts long rows together, as one array whose keys have the row above the element's order. So the chip is full however
// few the rows are, which it is not in CUB's segmented sorts.
#include <cub/device/device_radix_sort.cuh>

#include "backends/cuda/folds/ranking.cuh"

namespace uncanny::cuda::folds {
namespace {

constexpr int kThreads = 256;

// Rows that are sorted together. A place counts elements from the start of the first.
struct Batch {
  int64_t first_row, rows;
  Divisor length, k;
};

// After the first word, the places come in the order that the earlier words gave.
template <typename Key>
__global__ void write_keys(const __grid_constant__ Ranking ranking, Batch batch, int word, Key* keys,
                           uint32_t* places) {
  const int64_t index = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= batch.rows * ranking.length) return;
  const int64_t place = word == 0 ? index : places[index], row = batch.length.quotient(place);
  keys[index] = row << ranking.word_bits() | ranking.word_of(batch.first_row + row, place - row * ranking.length, word);
  if (word == 0) places[index] = place;
}

__global__ void write_results(const __grid_constant__ Ranking ranking, Batch batch, const uint32_t* places) {
  const int64_t index = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= batch.rows * ranking.k) return;
  const int64_t row = batch.k.quotient(index), rank = index - row * ranking.k, start = row * ranking.length;
  ranking.put(batch.first_row + row, rank, places[start + rank] - start);
}

int bits_of_keys(const Ranking& ranking, int64_t rows) {
  return ranking.word_bits() + std::bit_width<uint64_t>(rows - 1);
}

template <typename Key>
void sort_batch(const Ranking& ranking, const Batch& batch) {
  Step step;  // its scratch memory is free again for the next batch
  const auto count = static_cast<uint32_t>(batch.rows * ranking.length);
  const auto two_of = [&]<typename T>(T) {
    return cub::DoubleBuffer<T>(static_cast<T*>(step.scratch(count * sizeof(T))),
                                static_cast<T*>(step.scratch(count * sizeof(T))));
  };
  auto keys = two_of(Key{});
  auto places = two_of(uint32_t{});
  size_t bytes = 0;
  const auto sort = [&](void* room, int bits) {
    check(cub::DeviceRadixSort::SortPairs(room, bytes, keys, places, count, 0, bits, step.stream()), "sort");
  };
  const int all_bits = bits_of_keys(ranking, batch.rows);
  sort(nullptr, all_bits);
  void* room = step.scratch(bytes);
  for (int word = 0; word < ranking.words(); ++word) {
    step.launch(write_keys<Key>, grid_of(divide_up(count, kThreads)), kThreads, 0, ranking, batch, word, keys.Current(),
                places.Current());
    sort(room, word + 1 == ranking.words() ? all_bits : ranking.word_bits());
  }
  step.launch(write_results, grid_of(divide_up(batch.rows * ranking.k, kThreads)), kThreads, 0, ranking, batch,
              places.Current());
}

}  // namespace

void sort_long_rows(const Ranking& ranking) {
  constexpr int64_t kMostInBatch = 1 << 26;
  const int64_t rows_each = std::max<int64_t>(kMostInBatch / ranking.length, 1);
  for (int64_t row = 0; row < ranking.rows; row += rows_each) {
    const Batch batch{row, std::min(rows_each, ranking.rows - row), Divisor(ranking.length), Divisor(ranking.k)};
    (bits_of_keys(ranking, batch.rows) <= 32 ? sort_batch<uint32_t> : sort_batch<uint64_t>)(ranking, batch);
  }
}

}  // namespace uncanny::cuda::folds
