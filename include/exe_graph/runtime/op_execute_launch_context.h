#pragma once

#include "exe_graph/runtime/op_execute_context.h"

namespace gert {

// For the second of the two functions of Op2StageExecuteFuncs. It has the workspaces that the first asked for.
class OpExecuteLaunchContext : public OpExecuteContextBase {
 public:
  rtStream GetStream() const { return GetInputValue<rtStream>(kStream); }
  void* GetOpApiParams() const { return GetOutput(kParameters)->GetValue<void*>(); }
  const TypedContinuousVector<size_t>* GetWorkspaceSizes() const {
    return GetInputPointer<TypedContinuousVector<size_t>>(kWorkspaceSizes);
  }
  const TypedContinuousVector<TensorData*>* GetWorkspaceAddrs() const {
    return GetInputPointer<TypedContinuousVector<TensorData*>>(kWorkspaceAddresses);
  }
};

}  // namespace gert
