// CUDA's threads on the host, one at a time.
#pragma once

#include <vector_types.h>

#include <cstdint>
#include <functional>

inline uint3 threadIdx, blockIdx, blockDim;

namespace uncanny::cuda {

inline constexpr uint32_t kWholeBlock = 0;

// With some of the warp's lanes, or the whole block.
void wait_at_barrier(uint32_t lanes);

// Each thread runs alone to its next barrier. Blocks and threads go forwards or backwards by chance, so a result that
// depends on their order is soon wrong. Throws if threads wait for one that has ended or that waits for others.
void run_on_host(unsigned blocks, unsigned threads, bool has_barriers, const std::function<void()>& kernel);

}  // namespace uncanny::cuda
