// For an operator that is run by host functions of its own, which usually call aclnn, and not by tiling its kernel.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

using rtStream = void*;

struct OpExecuteOptions {
  int32_t precision_mode;  // 1 if the operator may lower its precision
  int32_t deterministic;
  char allow_hf32[3];  // a digit for convolutions, and one for matrix products
  char reserve[53];
};

// What the three forms share. Their tensors have addresses.
class OpExecuteContextBase : public ExtendedKernelContext {
 public:
  enum Input : uint32_t { kOptions, kStream, kFunction, kWorkspaces, kWorkspaceSizes, kWorkspaceAddresses, kInputNum };
  enum Output : uint32_t { kParameters, kOutputNum };

  const Tensor* GetInputTensor(size_t index) const { return input(index); }
  UNCANNY_INPUT_GETTERS(const Tensor*, Tensor)
  const Tensor* GetOutputTensor(size_t index) const { return output(index); }
  const Tensor* GetDynamicOutputTensor(size_t ir_index, size_t member) const {
    return output(GetComputeNodeInfo()->outputs.index_of(ir_index, member));
  }
  const Tensor* GetRequiredOutputTensor(size_t ir_index) const { return GetDynamicOutputTensor(ir_index, 0); }

  bool GetDeterministic() const { return options().deterministic != 0; }
  const char* GetAllowHf32() const { return options().allow_hf32; }
  int32_t GetPrecisionMode() const { return options().precision_mode; }

 private:
  const OpExecuteOptions& options() const { return *GetInputPointer<OpExecuteOptions>(kOptions); }
};

class __attribute__((visibility("default"))) OpExecuteContext : public OpExecuteContextBase {
 public:
  rtStream GetStream() const { return GetInputValue<rtStream>(kStream); }
  void* GetOpExecuteFunc() const { return GetInputValue<void*>(kFunction); }

  // Device memory, or null if there is not that much.
  void* MallocWorkspace(size_t bytes);
  // Frees all of it, once the stream has run what it has now. Returning from the function does so too.
  void FreeWorkspace();
};

}  // namespace gert
