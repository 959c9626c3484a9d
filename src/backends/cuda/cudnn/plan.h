// Runs cuDNN's graphs, and keeps their plans.
#pragma once

#include <functional>

#include "backends/cuda/cudnn/graph.h"
#include "backends/cuda/kernel.h"

namespace uncanny::cuda::cudnn {

// Compiling a kernel takes about 300 ms. Each shape gets its own: attentions that shared one through cuDNN's kernel
// cache gave wrong results.
enum class Kernels : uint8_t { precompiled, compiled };

// Two requests share a plan if they differ only in their operands' addresses and values.
struct Request {
  const char* name;                  // a constant, told apart by its address
  std::span<const int64_t> options;  // whatever else `describe` depends on
  std::span<const Tensor> operands;
  std::function<void(Graph&)> describe;
  Kernels kernels;
  bool needs_tensor_cores = false;
};

// False, with nothing done, if cuDNN has no way to do it that keeps the precision and always gives the same result.
// The way is chosen by cuDNN's heuristics and never by timing, so every process chooses the same.
bool run(Step& step, const Request& request);

}  // namespace uncanny::cuda::cudnn
