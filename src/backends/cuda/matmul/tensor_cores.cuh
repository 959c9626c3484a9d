// The instructions that feed and run the tensor cores. Addresses in shared memory are 32 bits.
#pragma once

#include "backends/cuda/elements.cuh"

namespace uncanny::cuda::matmul {

inline constexpr int kChunkBytes = 16;

__device__ inline uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Starts to fill a chunk of shared memory. Only `bytes` are read, and the rest become zeros.
__device__ inline void start_copy(uint32_t to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}
__device__ inline void end_batch_of_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kBatchesLeft>
__device__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kBatchesLeft) : "memory");
}

// Four 8 by 8 matrices, each of whose rows one lane points at.
template <bool kTransposes>
__device__ void load_fragments(uint32_t (&to)[4], uint32_t row) {
#define UNCANNY_LDMATRIX(transposes)                                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" transposes ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                             \
               : "r"(row)                                                                       \
               : "memory")
  if constexpr (kTransposes) {
    UNCANNY_LDMATRIX(".trans");
  } else {
    UNCANNY_LDMATRIX("");
  }
#undef UNCANNY_LDMATRIX
}

// A warp adds a 16 by 16 matrix times a 16 by 8 one to `sums`. Lane 4g + t has rows g and g + 8 of the sums, at columns
// 2t and 2t + 1. Its `a` is the same, and then again 8 columns on; its `b` is the like of column g.
template <typename T>
__device__ void warp_multiply(float* sums, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#define UNCANNY_MMA(types)                                                   \
  asm("mma.sync.aligned.m16n8k16.row.col.f32" types                          \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, F16>) {
    UNCANNY_MMA(".f16.f16");
  } else {
    UNCANNY_MMA(".bf16.bf16");
  }
#undef UNCANNY_MMA
}

}  // namespace uncanny::cuda::matmul
