#pragma once

#include <atomic>
#include <mutex>

#include "backends/cuda/cores.h"
#include "backends/cuda/fault.h"
#include "backends/cuda/status.h"
#include "runtime/accelerator.h"

namespace uncanny::cuda {

// A CUDA stream, with the scratch memory and the fault record that its work shares.
class Queue final : public runtime::Queue {
 public:
  static constexpr size_t kScratchBytes = 64 << 20;

  Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  // Waits for the work that any queue has so far. Unlike cudaDeviceSynchronize, it is safe while one records.
  static void drain_all();

  void copy(void* destination, const void* source, const runtime::CopyShape& shape) override;
  void fill(void* destination, std::byte value, size_t bytes) override;
  void* borrow(size_t bytes) override;
  void give_back(void* borrowed) noexcept override;
  std::unique_ptr<runtime::Marker> mark(bool timed) override;
  void await(const runtime::Marker& marker) override;
  std::unique_ptr<runtime::Recording> record(const std::function<void()>& issue) override;
  bool is_idle() override;
  void drain() override;
  void throw_fault() override;

  // For an Ascend C kernel.
  void prepare(gpucore::Launch& launch) { cores_.prepare(launch, stream_); }

 private:
  friend class Step;

  // Thrown by work that a recording cannot keep.
  struct Unrecordable {};

  // Work is recorded on a stream apart, since CUDA lets no thread wait for one that is being captured.
  cudaStream_t issuing() const { return recording_ != nullptr ? recording_ : stream_; }
  std::byte* scratch();
  FaultSink fault_sink(const char* text, Status status);
  void copy_apart(void* destination, const void* source, const runtime::CopyShape& shape);

  cudaStream_t stream_ = nullptr;
  cudaStream_t recording_ = nullptr;

  // These are made when first needed, since most streams need neither.
  std::byte* scratch_ = nullptr;
  size_t scratch_used_ = 0;
  uint32_t* fault_is_taken_ = nullptr;
  std::atomic<FaultRecord*> fault_ = nullptr;
  std::mutex taking_fault_;
  Cores cores_;
};

}  // namespace uncanny::cuda
