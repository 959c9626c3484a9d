#pragma once

#include "backends/cuda/handles.h"
#include "runtime/accelerator.h"

namespace uncanny::cuda {

// A CUDA event that is recorded once.
class Marker final : public runtime::Marker {
 public:
  // A moment that both the GPU's clock and the host's have told.
  struct Epoch;

  Marker(cudaStream_t stream, bool timed);

  cudaEvent_t event() const { return event_; }
  bool has_happened() const override;
  void wait() const override;
  std::chrono::steady_clock::time_point time() const override;

 private:
  std::shared_ptr<const Epoch> epoch_;
  OwnEvent event_;
};

}  // namespace uncanny::cuda
