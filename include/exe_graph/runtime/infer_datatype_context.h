#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

// A tensor that the node does not have is DT_UNDEFINED.
class InferDataTypeContext : public ExtendedKernelContext {
 public:
  ge::DataType GetInputDataType(size_t index) const { return dtype_of(input(index)); }
  UNCANNY_INPUT_GETTERS(ge::DataType, DataType)
  ge::DataType GetOutputDataType(size_t index) const { return dtype_of(output(index)); }

  ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype) {
    if (output(index) == nullptr) return ge::GRAPH_FAILED;
    output(index)->SetDataType(dtype);
    return ge::GRAPH_SUCCESS;
  }

 private:
  static ge::DataType dtype_of(const Tensor* tensor) {
    return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED;
  }
};

}  // namespace gert
