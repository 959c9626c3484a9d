#pragma once

#include <vector>

#include "exe_graph/runtime/op_execute_context.h"

namespace gert {

// For the first of the two functions of Op2StageExecuteFuncs.
class OpExecutePrepareContext : public OpExecuteContextBase {
 public:
  // Anything that the second function needs. It is deleted when that returns, or if it is never called.
  ge::graphStatus SetOpApiParams(void* parameters, Chain::Deleter deleter) {
    GetOutput(kParameters)->Set(parameters, deleter);
    return ge::GRAPH_SUCCESS;
  }
  template <typename T>
  ge::graphStatus SetOpApiParamsWithDefaultDeleter(T* parameters) {
    GetOutput(kParameters)->SetWithDefaultDeleter(parameters);
    return ge::GRAPH_SUCCESS;
  }

  // Fails for more workspaces than an operator may have.
  ge::graphStatus SetWorkspaceSizes(const std::vector<size_t>& sizes) {
    auto& list = *MutableInputPointer<TypedContinuousVector<size_t>>(kWorkspaceSizes);
    const ge::graphStatus status = list.SetSize(sizes.size());
    if (status == ge::GRAPH_SUCCESS) std::copy(sizes.begin(), sizes.end(), list.MutableData());
    return status;
  }
};

}  // namespace gert
