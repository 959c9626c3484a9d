// Finds the first k elements of rows without sorting the rest.
#include <cub/block/block_scan.cuh>

#include "backends/cuda/folds/ranking.cuh"

namespace uncanny::cuda::folds {
namespace {

constexpr int kRowsInBlock = 4;

template <typename Bits, int slots>
__global__ void __launch_bounds__(kWarp* kRowsInBlock) choose(const __grid_constant__ Ranking ranking) {
  const int64_t row = int64_t{blockIdx.x} * kRowsInBlock + threadIdx.y;
  if (row >= ranking.rows) return;
  const int length = static_cast<int>(ranking.length), k = static_cast<int>(ranking.k), lane = threadIdx.x;
  const Bits* x = ranking.x.at<Bits>(row) + lane;
  Bits held[slots];
  unrolled<slots>([&](int slot) { held[slot] = slot * kWarp + lane < length ? x[slot * kWarp] : 0; });
  const int position = position_of_rank(ranking.order, held, length, k);
  if (lane < k) ranking.put(row, lane, position);
}

constexpr int kDigitBits = 8, kThreads = 1 << kDigitBits, kItems = kTile / kThreads;

using Scanner = cub::BlockScan<int, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;

// The keys to keep are those whose bits from `shift` up are below `prefix`, and the first `equals` of those that have
// it.
template <typename Key>
struct Bar {
  Key prefix;
  int shift, equals;
  bool is_exact;  // no others have it
};

// Counts the keys by one digit after another, from the highest, among those that are still in doubt.
template <typename Key>
__device__ __forceinline__ Bar<Key> find_bar(const Key (&keys)[kItems], int own_count, int bits, int kept,
                                             Scanner::TempStorage& room) {
  __shared__ int counts[kThreads];
  __shared__ Bar<Key> found;
  Bar<Key> bar{0, bits, kept, false};
#pragma unroll 1
  while (bar.shift != 0 && !bar.is_exact) {
    const int shift = bar.shift - kDigitBits;
    counts[threadIdx.x] = 0;
    __syncthreads();
    unrolled<kItems>([&](int i) {
      const Key digit = (keys[i] >> shift) ^ (bar.prefix << kDigitBits);
      if (i < own_count && digit < kThreads) atomicAdd(&counts[digit], 1);
    });
    __syncthreads();
    const int count = counts[threadIdx.x];
    int below;
    Scanner(room).ExclusiveSum(count, below);
    const int left = bar.equals - below;
    if (left > 0 && left <= count) found = {bar.prefix << kDigitBits | threadIdx.x, shift, left, left == count};
    __syncthreads();
    bar = found;
  }
  return bar;
}

template <typename Bits>
__global__ void __launch_bounds__(kThreads) keep(const __grid_constant__ Ranking ranking, unsigned tiles, int most) {
  using Key = KeyOf<Bits>;
  constexpr int kPack = Pack<Bits>::kCount;
  const int64_t row = blockIdx.x / tiles, tile = blockIdx.x % tiles, start = tile * kTile;
  const int length = static_cast<int>(min(int64_t{kTile}, ranking.length - start)), kept = min(most, length);
  const int first = threadIdx.x * kItems, own_count = length - first;
  const Bits* x = ranking.x.at<Bits>(row) + start + first;
  Held<Bits, kPack> held[kItems / kPack];
  unrolled<kItems / kPack>([&](int i) { held[i].load_first(x + i * kPack, own_count - i * kPack); });
  Key keys[kItems];
  unrolled<kItems>([&](int i) { keys[i] = ranking.order.key_of(held[i / kPack][i % kPack]); });

  __shared__ Scanner::TempStorage room;
  const Bar<Key> bar = find_bar(keys, own_count, 8 * sizeof(Bits), kept, room);

  // One number counts both the keys below the bar and those on it.
  constexpr int kOnBar = 1 << 16;
  const auto tally_of = [&](int i) {
    const Key prefix = keys[i] >> bar.shift;
    return i >= own_count || prefix > bar.prefix ? 0 : prefix == bar.prefix ? kOnBar : 1;
  };
  int own = 0, before;
  unrolled<kItems>([&](int i) { own += tally_of(i); });
  Scanner(room).ExclusiveSum(own, before);
  __shared__ Key kept_keys[kMostKeptInOrder];
  __shared__ uint16_t positions[kMostKept];
  if (own != 0) {
    unrolled<kItems>([&](int i) {
      const int tally = tally_of(i);
      if (tally == 1 || (tally == kOnBar && before / kOnBar < bar.equals)) {
        const int place = before % kOnBar + min(before / kOnBar, bar.equals);
        positions[place] = first + i;
        if (tiles == 1) kept_keys[place] = keys[i];
      }
      before += tally;
    });
  }
  __syncthreads();

  for (int place = threadIdx.x; place < kept; place += kThreads) {
    int rank = place;
    if (tiles == 1) {
      const Key key = kept_keys[place];
      rank = 0;
      for (int other = 0; other < kept; ++other)
        rank += other < place ? kept_keys[other] <= key : kept_keys[other] < key;
    }
    ranking.put(row, tile * most + rank, start + positions[place]);
  }
}

}  // namespace

void choose_in_warps(Step& step, const Ranking& ranking) {
  with_lane_slots(ranking.length, [&](auto slots) {
    step.launch(ranking.element_bytes == 2 ? choose<uint16_t, slots()> : choose<uint32_t, slots()>,
                grid_of(divide_up(ranking.rows, kRowsInBlock)), dim3(kWarp, kRowsInBlock), 0, ranking);
  });
}

void keep_of_tiles(Step& step, const Ranking& ranking, int kept) {
  const unsigned tiles = grid_of(divide_up(ranking.length, kTile));
  const auto kernel = ranking.element_bytes == 2   ? keep<uint16_t>
                      : ranking.element_bytes == 4 ? keep<uint32_t>
                                                   : keep<uint64_t>;
  step.launch(kernel, grid_of(ranking.rows * tiles), kThreads, 0, ranking, tiles, kept);
}

}  // namespace uncanny::cuda::folds
