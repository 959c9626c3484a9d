// How threads share columns. A block's x goes across packs of columns, from one matrix on to the next, and its y down.
#pragma once

#include <bit>

#include "backends/cuda/folds/lines.cuh"

namespace uncanny::cuda::folds {

// The tiles of one launch. The grid's y counts the pieces of a column.
struct Tiles {
  static constexpr int kThreads = 256, kBlocksEach = 4;  // on a multiprocessor
  static constexpr int kBatch = 4;                       // packs that a thread loads before it uses any

  // A thread takes about `rows_each` rows if that fills the chip.
  Tiles(const Lines& lines, int pack, int64_t rows_each)
      : length(lines.length), width(lines.width), packs(width / pack), all_packs(lines.count * packs) {
    constexpr int64_t kWorthALaunch = 32, kLongestSum = 256, kMostPieces = 65535;
    if (all_packs * length < threads_to_fill() * rows_each) rows_each = kBatch;
    const auto power_of_two = [](int64_t least) { return static_cast<int64_t>(std::bit_ceil<uint64_t>(least)); };
    const int64_t across = std::min({power_of_two(packs), 128 / (pack * lines.element_bytes), int64_t{kWarp}});
    const int64_t down = std::min(power_of_two(divide_up(length, rows_each)), kThreads / across);
    block = dim3(kThreads / down, down);
    const int64_t tiles = divide_up(all_packs, block.x), each = std::max<int64_t>(divide_up(length, down), 1);
    const int64_t to_fill = each <= kWorthALaunch ? 1 : std::min(threads_to_fill() / kThreads / tiles, each / 8);
    piece_length =
        down * divide_up(each, std::clamp(to_fill, std::min(divide_up(each, kLongestSum), kMostPieces), kMostPieces));
    grid = dim3(grid_of(tiles), std::max<int64_t>(divide_up(length, piece_length), 1));
  }

  int64_t pieces() const { return grid.y; }

  int64_t length, width, packs, all_packs, piece_length;
  dim3 grid, block;
};

// A thread's pack of columns, in its block's piece. One beyond the last stays for the joins, with no rows.
template <int pack>
struct Column {
  __device__ explicit Column(const Tiles& tiles) : width(tiles.width), start(blockIdx.y * tiles.piece_length) {
    const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    is_idle = index >= tiles.all_packs;
    matrix = is_idle ? 0 : index / tiles.packs;
    column = is_idle ? 0 : (index - matrix * tiles.packs) * pack;
    rows = is_idle ? 0 : static_cast<int>(min(tiles.piece_length, tiles.length - start));
  }

  // In a matrix, of the piece's first row.
  __device__ int64_t offset() const { return start * width + column; }
  // In an array of [matrices, pieces, width].
  __device__ int64_t index_in(unsigned piece) const { return (matrix * gridDim.y + piece) * width + column; }
  __device__ bool leads() const { return threadIdx.y == 0 && !is_idle; }

  // Calls `visit(x, row)` for this thread's rows of the piece, in order.
  template <typename T, typename Visit>
  __device__ __forceinline__ void each_row(const T* first, const Visit& visit) const {
    constexpr int kBatch = Tiles::kBatch * (pack == 1 ? 2 : 1);
    const int step = blockDim.y;
    const int64_t pitch = step * width;
    const T* next = first + threadIdx.y * width;
#pragma unroll 1
    for (int row = threadIdx.y; row < rows; row += kBatch * step) {
      Held<T, pack> x[kBatch];
      unrolled<kBatch>([&](int i) {
        if (row + i * step < rows) x[i].load(next);
        next = settled(next + pitch);
      });
      unrolled<kBatch>([&](int i) {
        if (row + i * step < rows) visit(x[i], row + i * step);
      });
    }
  }

  // Gives every thread the joins of its columns. A kernel calls it once.
  template <typename V, typename Join>
  __device__ __forceinline__ void join(V (&values)[pack], const Join& join) const {
    if (blockDim.y == 1) return;
    __shared__ V room[pack][Tiles::kThreads];
    const unsigned own = threadIdx.y * blockDim.x + threadIdx.x;
    unrolled<pack>([&](int i) { room[i][own] = values[i]; });
    __syncthreads();
#pragma unroll 1
    for (unsigned half = Tiles::kThreads / 2; half >= blockDim.x; half /= 2) {
      if (own < half) unrolled<pack>([&](int i) { room[i][own] = join(room[i][own], room[i][own + half]); });
      __syncthreads();
    }
    unrolled<pack>([&](int i) { values[i] = room[i][threadIdx.x]; });
  }

  int64_t width, start, matrix, column;
  int rows;
  bool is_idle;
};

}  // namespace uncanny::cuda::folds
