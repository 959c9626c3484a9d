#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace uncanny::cuda {

// Stores the bytes in which `now` differs from `before`. All three are 16-byte aligned, and `bytes` a multiple of that.
void store_changes(cudaStream_t stream, std::byte* to, const std::byte* now, const std::byte* before, size_t bytes);

}  // namespace uncanny::cuda
