// Turns CUDA's failures into errors.
#pragma once

#include <cuda_runtime_api.h>

#include "base/error.h"

namespace uncanny::cuda {

// `doing` completes "CUDA failed to ...".
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) [[likely]] {
    return;
  }
  cudaGetLastError();  // or CCCL's next call would report it again
  fail(status == cudaErrorMemoryAllocation ? Status::rt_out_of_memory : Status::internal, "CUDA failed to {}: {}",
       doing, cudaGetErrorString(status));
}

// Of the one GPU that the back end uses.
const cudaDeviceProp& gpu();

}  // namespace uncanny::cuda
