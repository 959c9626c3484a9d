// What a queue needs to run Ascend C kernels.
#pragma once

#include <atomic>
#include <mutex>

#include "backends/cuda/handles.h"
#include "gpucore/launch.h"

namespace uncanny::cuda {

// Its memory is made at the first launch.
class Cores {
 public:
  // `stream` is the queue's own, even while its work is recorded: a recording must not keep a list of allocations.
  void prepare(gpucore::Launch& launch, cudaStream_t stream);

  // Brings the GPU's list of allocations up to date, for the work that the stream is given next.
  void refresh(cudaStream_t stream);

  void throw_fault(cudaStream_t stream);

 private:
  using DeviceMemory = Own<void*, cudaFree>;

  gpucore::Board* board() const { return board_.as<gpucore::Board>(); }

  DeviceMemory board_;
  DeviceMemory windows_;
  size_t window_room_ = 0;
  uint64_t version_ = UINT64_MAX;
  uint32_t launches_ = 0;

  Own<void*, cudaFreeHost> pinned_;
  std::atomic<gpucore::Report*> report_ = nullptr;
  std::mutex taking_fault_;
};

}  // namespace uncanny::cuda
