#include "backends/cuda/changes.h"
#include "backends/cuda/elements.cuh"

namespace uncanny::cuda {
namespace {

using Bytes = Pack<std::byte>;

__global__ void store_changed_bytes(std::byte* to, const std::byte* now, const std::byte* before, size_t bytes) {
  const size_t at = (size_t{blockIdx.x} * blockDim.x + threadIdx.x) * Bytes::kCount;
  if (at >= bytes) return;
  const Bytes fresh = Bytes::load(now + at);
  const Bytes old = Bytes::load(before + at);
#pragma unroll
  for (int i = 0; i < Bytes::kCount; ++i) {
    if (fresh[i] != old[i]) to[at + i] = fresh[i];
  }
}

}  // namespace

void store_changes(cudaStream_t stream, std::byte* to, const std::byte* now, const std::byte* before, size_t bytes) {
  constexpr int kThreads = 256;
  store_changed_bytes<<<divide_up(bytes, kThreads * Bytes::kCount), kThreads, 0, stream>>>(to, now, before, bytes);
  check(cudaGetLastError(), "launch a kernel");
}

}  // namespace uncanny::cuda
