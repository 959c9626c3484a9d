// Kernels that run on a GPU, as src/gpucore, and not on the CPU model.
#pragma once

#include <string>

#include "gpucore/launch.h"

namespace uncanny::aicore {

// It lasts as long as the process, unlike the isa::Kernel, whose binary may be unloaded.
struct GpuKernel {
  // For a launch that has been checked. Null if the kernel is for the CPU model; with a GPU, the log says why, once.
  static const GpuKernel* of(const isa::Kernel& kernel);

  // Hands the launch to the current queue.
  void launch(uint32_t blocks, const void* arguments, size_t bytes) const;

  std::string name;
  std::string sites;
  const void* code = nullptr;  // the back end's
};

[[noreturn, gnu::visibility("default")]] void throw_gpu_fault(const gpucore::Report& report);

}  // namespace uncanny::aicore

// A back end with a GPU exports these. The first throws if the GPU cannot run the PTX. The second fills in the parts of
// the launch that belong to the queue.
extern "C" [[gnu::visibility("default")]] const void* uncanny_backend_load_kernel(const char* ptx);
extern "C" [[gnu::visibility("default")]] void uncanny_backend_launch_kernel(const void* code,
                                                                             uncanny::gpucore::Launch* launch,
                                                                             void* arguments);
