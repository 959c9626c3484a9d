// How threads share rows. A row's team is a part of a warp, a block, or a cluster of blocks. Its size is chosen at run
// time, so that one kernel serves every length; CUB's reductions would need an instance for each.
#pragma once

#include <cooperative_groups.h>

#include <bit>
#include <cub/util_ptx.cuh>
#include <cuda/ptx>

#include "backends/cuda/folds/lines.cuh"

namespace uncanny::cuda::folds {

inline constexpr int kLargestBlock = 1024;

// The teams of one launch.
struct Teams {
  static constexpr int kUsualBlock = 512, kLargestCluster = 8;

  // A thread makes at most `most_slots` accesses, and fewer if the rows would not fill the chip.
  Teams(const Lines& lines, int pack, int most_slots, bool may_cluster = true)
      : rows(lines.count), length(lines.length) {
    const int64_t accesses = std::max<int64_t>(divide_up(length, pack), 1), least = divide_up(accesses, most_slots);
    const int64_t for_whole_sectors = (pack == 1 ? 32 : 64) / (pack * lines.element_bytes);
    int64_t wanted = std::clamp(std::max(threads_to_fill() / rows, for_whole_sectors), least, accesses);
    int64_t blocks = divide_up(wanted, kUsualBlock);
    is_clustered = may_cluster && least > kUsualBlock && least <= kLargestCluster * kLargestBlock && has_clusters();
    if (is_clustered) {
      blocks = std::min<int64_t>(blocks, kLargestCluster);
    } else if (least <= kLargestBlock) {
      blocks = 1;
    }
    wanted = std::min<int64_t>(divide_up(wanted, blocks), least <= kUsualBlock ? kUsualBlock : kLargestBlock);
    slots = static_cast<int>(divide_up(accesses, blocks * wanted));
    const auto needed = static_cast<unsigned>(divide_up(accesses, blocks * slots));
    threads = needed <= kWarp ? std::bit_ceil(needed) : divide_up(needed, kWarp) * kWarp;
    part_length = threads * slots * pack;
    parts = grid_of(divide_up(accesses, threads * slots));
  }

  __host__ __device__ bool is_in_pieces() const { return parts > 1 && !is_clustered; }

  __device__ int length_of(unsigned part) const {
    return static_cast<int>(min(int64_t{part_length}, length - int64_t{part} * part_length));
  }

  // The job has these teams as its member `teams`.
  template <typename Job>
  static void launch(Step& step, void (*kernel)(Job), const Job& job) {
    const Teams& teams = job.teams;
    const dim3 block(teams.threads, teams.threads <= kWarp ? 128 / teams.threads : 1);
    const dim3 grid(grid_of(divide_up(teams.rows, block.y) * teams.parts));
    if (!teams.is_clustered) return step.launch(kernel, grid, block, 0, job);
    cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {teams.parts, 1, 1};
    const cudaLaunchConfig_t config{grid, block, 0, step.stream(), &cluster, 1};
    check(cudaLaunchKernelEx(&config, kernel, job), "launch a kernel");
  }

  template <typename Measure, typename Job>
  static void launch_phases(Step& step, void (*kernel)(Job), Job& job) {
    Teams& teams = job.teams;
    if (teams.is_in_pieces()) {
      teams.measures = step.scratch(teams.rows * teams.parts * sizeof(Measure));
      teams.phase = Phase::measure;
      launch(step, kernel, job);
      teams.phase = Phase::finish;
    }
    launch(step, kernel, job);
  }

  int64_t rows, length;
  unsigned parts;  // of a row, each of which is one block's
  int part_length, threads, slots;
  bool is_clustered;
  Phase phase = Phase::whole;
  void* measures = nullptr;  // one for each piece of each row

 private:
  static bool has_clusters() { return std::max({__CUDA_ARCH_LIST__}) >= 900 && gpu().clusterLaunch != 0; }
};

// Gives each group of lanes the join of their values. `join` must be commutative, so that all get the same bits.
template <typename V, typename Join>
__device__ __forceinline__ V join_lanes(V value, const Join& join, int lanes = kWarp) {
  const int lane = ::cuda::ptx::get_sreg_laneid();
#pragma unroll
  for (int gap = 1; gap < kWarp; gap *= 2) {
    if (gap < lanes) value = join(value, cub::ShuffleIndex<kWarp>(value, lane ^ gap, kAllLanes));
  }
  return value;
}

// A thread's view of its team. All of a block's threads must make the same joins, and at least one. So a team beyond
// the last row stays, with no elements.
class Team {
 public:
  __device__ explicit Team(const Teams& teams) : teams_(teams) {
    const unsigned group = teams.parts == 1 ? blockIdx.x : blockIdx.x / teams.parts;
    part = blockIdx.x - group * teams.parts;
    row = int64_t{group} * blockDim.y + threadIdx.y;
    is_idle = row >= teams.rows;
    if (is_idle) row = 0;
#if __CUDA_ARCH__ >= 900
    if (teams.is_clustered) __cluster_barrier_arrive_relaxed();
#endif
  }

  // Of this block's part of the row.
  __device__ int64_t start() const { return int64_t{part} * teams_.part_length; }
  __device__ int length() const { return is_idle ? 0 : teams_.length_of(part); }
  __device__ int lanes() const { return min(teams_.threads, kWarp); }

  // One thread of the row, or of each piece.
  __device__ bool leads() const { return threadIdx.x == 0 && !is_idle && (part == 0 || !teams_.is_clustered); }

  template <typename Measure>
  __device__ Measure& measure(unsigned piece) const {
    return static_cast<Measure*>(teams_.measures)[row * teams_.parts + piece];
  }
  // Calls `visit(piece)` for this thread's share of them.
  template <typename Visit>
  __device__ void each_piece(const Visit& visit) const {
#pragma unroll 1
    for (unsigned piece = threadIdx.x; piece < teams_.parts; piece += blockDim.x) visit(piece);
  }

  template <typename V, typename Join>
  __device__ __forceinline__ V join(V value, V none, const Join& join) {
    value = join_lanes(value, join, teams_.threads);
    if (teams_.threads <= kWarp) return value;
    // Joins take turns with two rooms, so each needs only one barrier.
    __shared__ V rooms[2][kWarp + Teams::kLargestCluster];
    V* of_warps = rooms[turn_++ % 2];
    const unsigned lane = threadIdx.x % kWarp;
    if (lane == 0) of_warps[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = join_lanes(lane < blockDim.x / kWarp ? of_warps[lane] : none, join);
#if __CUDA_ARCH__ >= 900
    if (teams_.is_clustered) {
      using Cluster = cooperative_groups::cluster_group;
      V* of_blocks = of_warps + kWarp;
      if (turn_ == 1) Cluster::barrier_wait();  // a block's memory may be written only once it has started
      if (threadIdx.x < teams_.parts) *Cluster::map_shared_rank(of_blocks + part, threadIdx.x) = value;
      Cluster::sync();
      const unsigned block = lane % Teams::kLargestCluster;
      value = join_lanes(block < teams_.parts ? of_blocks[block] : none, join, Teams::kLargestCluster);
    }
#endif
    return value;
  }

  template <typename V>
  __device__ __forceinline__ V sum(V value) {
    return join(value, V{}, [](V a, V b) { return a + b; });
  }

  int64_t row;
  unsigned part;
  bool is_idle;

 private:
  const Teams& teams_;
  int turn_ = 0;
};

// The packs of a row that one thread holds, each in a slot. A warp's are together, and its lanes take them in turn.
template <int pack, int most_slots>
class Share {
 public:
  __device__ Share(const Teams& teams, const Team& team) : step(team.lanes() * pack), slots_(teams.slots) {
    const int within = (threadIdx.x / kWarp * kWarp * slots_ + threadIdx.x % kWarp) * pack;
    first = team.start() + within;
    left = team.length() - within;
    filled_ = min((left + step - 1) >> (31 - __clz(step)), slots_);
    first_of_all_ = team.row * teams.length + first;
    row_ = team.row;
  }

  // Where the thread's first element is, in an input or in a contiguous output.
  template <typename T>
  __device__ const T* in(const Stack& input) const {
    return settled(input.at<T>(row_) + first);
  }
  template <typename T>
  __device__ T* in(void* output) const {
    return settled(static_cast<T*>(output) + first_of_all_);
  }

  // Calls `visit(slot, offset)` for each slot that has elements. The offset is from the thread's first.
  template <typename Visit>
  __device__ __forceinline__ void each(const Visit& visit) const {
#pragma unroll
    for (int slot = 0; slot < most_slots; ++slot) {
      if (slot != 0 && slot % 4 == 0 && slot >= slots_) break;
      if (slot < filled_) visit(slot, slot * step);
    }
  }

  int64_t first;  // in the row
  int step;
  int left;  // from `first` to the end of the block's part

 private:
  int slots_, filled_;
  int64_t row_, first_of_all_;
};

}  // namespace uncanny::cuda::folds
