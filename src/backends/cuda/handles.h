// Owners of the handles that NVIDIA's libraries give out.
#pragma once

#include <utility>

#include "backends/cuda/status.h"

namespace uncanny::cuda {

template <typename Handle, auto destroy>
class Own {
 public:
  Own() = default;
  Own(Own&& other) noexcept : handle_(other.release()) {}
  Own& operator=(Own&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Own() {
    if (handle_ != nullptr) destroy(handle_);
  }

  // For the call that creates it.
  Handle* receive() { return &handle_; }
  Handle release() { return std::exchange(handle_, nullptr); }
  operator Handle() const { return handle_; }  // NOLINT(google-explicit-constructor): it is passed to C functions
  template <typename T>
  T* as() const {
    return static_cast<T*>(handle_);
  }

 private:
  Handle handle_ = nullptr;
};

using OwnStream = Own<cudaStream_t, cudaStreamDestroy>;
using OwnEvent = Own<cudaEvent_t, cudaEventDestroy>;
using OwnGraph = Own<cudaGraph_t, cudaGraphDestroy>;
using OwnGraphExec = Own<cudaGraphExec_t, cudaGraphExecDestroy>;

// It does not wait for CUDA's default stream, which another library in the process may use.
inline OwnStream make_stream() {
  OwnStream stream;
  check(cudaStreamCreateWithFlags(stream.receive(), cudaStreamNonBlocking), "create a stream");
  return stream;
}

}  // namespace uncanny::cuda
