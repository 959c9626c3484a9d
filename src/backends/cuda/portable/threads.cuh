// The two ways in which this folder's kernels are launched: a thread for each item, or a team of threads.
//
// A kernel is a lambda that captures by value. Of CUDA it uses only what is here and atomics, so tests/cuda can run it
// on the host.
#pragma once

#include <bit>
#include <functional>

#include "backends/cuda/folds/lines.cuh"

namespace uncanny::cuda::portable {

using folds::threads_to_fill;
using folds::unrolled;

inline constexpr int kUsualBlock = 256, kLargestTeam = 512;

inline __device__ int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// A power of two of threads: a part of a warp, or a whole block. All of them must make the same calls.
class Team {
 public:
  __device__ explicit Team(int size) : size_(size), lane_(static_cast<int>(threadIdx.x) & (size - 1)) {}

  __device__ bool leads() const { return lane_ == 0; }

  // After it, each sees what the others have written.
  __device__ void sync() const {
    if (size_ > kWarp) return __syncthreads();
    if (size_ > 1) __syncwarp(folds::kAllLanes >> (kWarp - size_) << (threadIdx.x % kWarp - lane_));
  }

  // An index falls to the same thread every time.
  template <typename Visit>
  __device__ void each(int64_t count, const Visit& visit) const {
    for (int64_t i = lane_; i < count; i += size_) visit(i);
  }

  // Gives all the threads the join of `term(i)`. The order is fixed, but is not that of the indices.
  template <typename V, typename Term, typename Join>
  __device__ V fold(int64_t count, V none, const Term& term, const Join& join) const {
    V value = none;
    each(count, [&](int64_t i) { value = join(value, term(i)); });
    return joined(value, join);
  }

  template <typename Term>
  __device__ auto sum(int64_t count, const Term& term) const {
    using V = decltype(term(count));
    return fold(count, V{}, term, std::plus<V>());
  }

 private:
  template <typename V>
  __device__ static V* room() {
    __shared__ V values[kLargestTeam];
    return values;
  }

  template <typename V, typename Join>
  __device__ V joined(V value, const Join& join) const {
    if (size_ == 1) return value;
    V* own = room<V>() + threadIdx.x;
    *own = value;
    sync();
    for (int gap = size_ / 2; gap > 0; gap /= 2) {
      if (lane_ < gap) *own = value = join(value, own[gap]);
      sync();
    }
    value = own[-lane_];
    sync();
    return value;
  }

  int size_, lane_;
};

// Gives each thread a few of so many indices.
inline int team_size(int64_t length) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(divide_up(length, 4), kLargestTeam)));
}

template <typename Body>
struct Work {
  Body body;
  int64_t items;
  int team_bits;
};

template <typename Body>
__global__ void __launch_bounds__(kUsualBlock) by_threads(const __grid_constant__ Work<Body> work) {
  if (thread_index() < work.items) work.body(thread_index());
}

template <typename Body>
__global__ void __launch_bounds__(kLargestTeam) by_teams(const __grid_constant__ Work<Body> work) {
  const int64_t item = thread_index() >> work.team_bits;
  if (item < work.items) work.body(Team(1 << work.team_bits), item);
}

template <typename Body>
void start([[maybe_unused]] Step& step, void (*kernel)(Work<Body>), const Work<Body>& work) {
  if (work.items <= 0) return;
  const int size = 1 << work.team_bits, block = size > kWarp ? size : kUsualBlock;
  const unsigned grid = folds::grid_of(divide_up(work.items * size, block));
#ifdef __CUDACC__
  step.launch(kernel, grid, block, 0, work);
#else
  run_on_host(grid, block, size > 1, [&] { kernel(work); });
#endif
}

// Calls `body(item)`.
template <typename Body>
void for_each(Step& step, int64_t items, const Body& body) {
  start(step, by_threads<Body>, {body, items, 0});
}

// Calls `body(team, item)` on each thread of a team.
template <typename Body>
void for_each_team(Step& step, int64_t items, int size, const Body& body) {
  start(step, by_teams<Body>, {body, items, std::countr_zero<unsigned>(size)});
}

}  // namespace uncanny::cuda::portable
