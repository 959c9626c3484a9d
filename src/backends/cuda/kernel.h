// How the CUDA back end's files offer their primitives.
#pragma once

#include <algorithm>
#include <vector>

#include "backends/cuda/fault.h"
#include "backends/cuda/status.h"
#include "backends/kernels.h"

namespace uncanny::cuda {

using prim::Operands;

class Queue;

constexpr int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

// What a primitive has while it hands its work to the running task's queue. That work may be recorded and replayed,
// so a primitive uses no other stream, and never waits except through `read_back`.
class Step {
 public:
  Step();
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  cudaStream_t stream() const { return stream_; }

  template <typename... Parameters>
  void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
              std::type_identity_t<Parameters>... arguments) {
    void* pointers[] = {static_cast<void*>(&arguments)...};
    launch_packed(reinterpret_cast<const void*>(kernel), grid, block, shared_bytes, pointers);
  }
  // Takes a kernel's address or a cudaKernel_t, and raises its limit on shared memory if need be.
  void launch_packed(const void* kernel, dim3 grid, dim3 block, size_t shared_bytes, void** arguments);

  // Device memory, 256-byte aligned, for this step's work. The first 64 MB cost nothing.
  void* scratch(size_t bytes);
  Tensor temporary(const Dims& shape, Dtype dtype);

  // Does another primitive as a part of this one.
  template <typename Primitive>
  void run(const Primitive& primitive, std::initializer_list<Tensor> inputs, std::initializer_list<Tensor> outputs) {
    static const prim::Kernel kernel = uncanny_backend_kernel(Primitive::kName);
    require(kernel != nullptr, Status::op_unsupported, "the back end does not implement the primitive {}",
            Primitive::kName);
    kernel(&primitive, inputs, outputs);
  }

  // `text` must outlive the queue.
  FaultSink fault_sink(const char* text, Status status = Status::vector_exception) const;

  // Waits for the queue. A captured graph that needs this is replayed step by step, and not as a CUDA graph.
  void read_back(void* host, const void* device, size_t bytes);

  // If so, the work is being kept and not done, so it cannot be timed. The same work was done at least once before.
  bool is_recorded() const;

 private:
  Queue& queue_;
  cudaStream_t stream_;
  size_t scratch_mark_;
  std::vector<void*> borrowed_;
};

template <typename Primitive, void (*run)(Step&, const Primitive&, Operands, Operands)>
bool implement() {
  return prim::add_kernel(Primitive::kName, [](const void* primitive, Operands inputs, Operands outputs) {
    Step step;
    run(step, *static_cast<const Primitive*>(primitive), inputs, outputs);
  });
}

}  // namespace uncanny::cuda

// At the end of a file that defines `void run(Step&, const prim::Name&, Operands inputs, Operands outputs)`.
#define UNCANNY_IMPLEMENT(Name) [[maybe_unused]] static const bool has_##Name = implement<prim::Name, run>()
