// Assignment along contiguous lines. A block has a window of one line's table. It finds in shared memory the last turn
// to claim each element, and then fetches their values, so that its writes combine.
#include "backends/cuda/maps/scatter.cuh"

namespace uncanny::cuda::maps {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kBatch = 8;  // so many loads are under way at once

struct Job {
  const uint8_t *values, *index;
  uint8_t* table;
  int turns, length, window;
  uint32_t windows;
  Choices choices;
  Layout<3> lines;
};

template <typename T, typename Index>
__global__ void __launch_bounds__(kMostThreads) scatter_window(const __grid_constant__ Job job) {
  constexpr int kUnclaimed = -1;
  extern __shared__ int claims[];
  const int own = threadIdx.x, threads = blockDim.x;
  const auto offsets = job.lines.offsets(int64_t{blockIdx.x / job.windows});
  const int start = blockIdx.x % job.windows * job.window, size = max(min(job.window, job.length - start), 0);
  for (int at = own; at < size; at += threads) claims[at] = kUnclaimed;
  __syncthreads();

  const auto* index = reinterpret_cast<const Index*>(job.index + offsets[kIndex]);
  for (int first = own; first < job.turns; first += kBatch * threads) {
    Index indices[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) indices[i] = index[min(first + i * threads, job.turns - 1)];
    uint64_t highest = 0;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) highest = max(highest, static_cast<uint64_t>(indices[i]));
    if (!job.choices.admit(static_cast<int64_t>(highest))) break;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      const int turn = first + i * threads;
      const uint32_t at = static_cast<int>(indices[i]) - start;
      if (turn < job.turns && at < static_cast<uint32_t>(size)) atomicMax(&claims[at], turn);
    }
  }
  __syncthreads();

  const auto* values = reinterpret_cast<const T*>(job.values + offsets[kDense]);
  uint8_t* const table = job.table + offsets[kTable] + start * job.choices.step();
  for (int first = own; first < size; first += kBatch * threads) {
    int turns[kBatch];
    T chosen[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      turns[i] = first + i * threads < size ? claims[first + i * threads] : kUnclaimed;
      chosen[i] = values[max(turns[i], 0)];
    }
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (turns[i] != kUnclaimed) *reinterpret_cast<T*>(table + (first + i * threads) * job.choices.step()) = chosen[i];
    }
  }
}

}  // namespace

bool try_scatter_in_windows(Step& step, const Scattering& scattering) {
  // Each window reads the whole of its line's index.
  constexpr int64_t kMostWindows = 8, kLongestWindow = 24 << 10;
  constexpr int64_t kMostTurns = 1 << 30, kMostTurnsOfFewBlocks = 16 << 10, kMostElementsPerTurn = 16;
  const auto& [update, values, index, table, axis] = scattering;
  if (update != Update::assign || values.strides[axis] != 1 || index.strides[axis] != 1) return false;
  const int64_t turns = scattering.turns(), lines = values.count() / turns, length = table.shape[-1];
  const int64_t processors = gpu().multiProcessorCount;
  const int64_t windows =
      std::max(divide_up(length, kLongestWindow), std::clamp<int64_t>(processors / lines, 1, kMostWindows));
  const int64_t blocks = lines * windows;
  if (windows > kMostWindows || blocks > INT32_MAX || length > kMostElementsPerTurn * turns ||
      turns > (2 * blocks < processors ? kMostTurnsOfFewBlocks : kMostTurns)) {
    return false;
  }

  const Tensor first_values = values.selected(axis, 0), first_indices = index.selected(axis, 0);
  const Tensor tables = table.selected(axis, 0);
  const Job job = {
      .values = values.data,
      .index = index.data,
      .table = table.data,
      .turns = static_cast<int>(turns),
      .length = static_cast<int>(length),
      .window = static_cast<int>(divide_up(length, windows)),
      .windows = static_cast<uint32_t>(windows),
      .choices = Choices(step, table),
      .lines = Layout(Axes<3>::in_row_major_order({&first_values, &first_indices, &tables}, first_values.rank()))};
  const int64_t warps = divide_up(std::max<int64_t>(turns, job.window), kBatch * kWarp);
  with_size(bytes_of(table.dtype), [&]<typename T>(T) {
    step.launch(index.dtype == Dtype::i64 ? scatter_window<T, int64_t> : scatter_window<T, int32_t>, blocks,
                std::min<int64_t>(warps * kWarp, kMostThreads), job.window * sizeof(int), job);
  });
  return true;
}

}  // namespace uncanny::cuda::maps
