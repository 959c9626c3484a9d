#include "backends/cuda/attention/block.cuh"

namespace uncanny::cuda::attention {
namespace {

constexpr int kMostWarps = 16, kPartsPerWarp = 4;
constexpr int kBlockColumns = kWarp * Tally::kColumns;

// A block takes one query. Its warps share the parts, so that few loads wait for one another.
template <typename T>
__global__ void join(const __grid_constant__ Problem p) {
  __shared__ Tally joined[kMostWarps][kWarp];
  const int64_t floats = p.tally_floats();
  const float* first = p.tallies + int64_t{blockIdx.x} * p.parts * floats;
  const uint32_t queries = p.queries, heads = p.key_heads * p.group, head = blockIdx.x / queries;
  for (int64_t start = 0; start < floats - Tally::kColumns; start += kBlockColumns) {
    const int64_t column = start + threadIdx.x * Tally::kColumns;
    const bool is_wanted = column < floats - Tally::kColumns;
    Tally tally = {.sums = {}, .peak = -INFINITY, .total = 0};
    if (is_wanted) {
#pragma unroll kPartsPerWarp
      for (uint32_t part = threadIdx.y; part < p.parts; part += blockDim.y) {
        tally.join(Tally::load(first + part * floats, column));
      }
    }
    joined[threadIdx.y][threadIdx.x] = tally;
    __syncthreads();
    if (is_wanted && threadIdx.y == 0) {
      for (uint32_t warp = 1; warp < blockDim.y; ++warp) tally.join(joined[warp][threadIdx.x]);
      tally.write_results<T>(p, head / heads, head % heads, blockIdx.x % queries, column);
    }
    __syncthreads();
  }
}

}  // namespace

void join_parts(Step& step, const Problem& problem) {
  if (problem.parts == 1) return;
  const dim3 block(kWarp, std::min<int64_t>(divide_up(problem.parts, kPartsPerWarp), kMostWarps));
  with_float_type(problem.dtype,
                  [&]<typename T>(T) { step.launch(join<T>, problem.all_queries(), block, 0, problem); });
}

}  // namespace uncanny::cuda::attention
