#pragma once

#include "exe_graph/runtime/runtime_attrs.h"

namespace gert {

// Which of a node's tensors one parameter of its definition stands for: none if it is absent, and many for a list.
class AnchorInstanceInfo {
 public:
  AnchorInstanceInfo() = default;
  AnchorInstanceInfo(uint32_t start, uint32_t count) : start_(start), count_(count) {}

  size_t GetInstanceStart() const { return start_; }
  size_t GetInstanceNum() const { return count_; }
  void SetInstanceStart(uint32_t start) { start_ = start; }
  void SetInstantiationNum(uint32_t count) { count_ = count; }

 private:
  uint32_t start_ = 0, count_ = 0;
};

// An "IR" index counts the parameters of the definition. Any other counts the tensors that are present and, in an aclnn
// call, the absent inputs before them.
class ComputeNodeInfo {
 public:
  struct Side {
    const AnchorInstanceInfo* parameters;
    size_t parameter_count;
    Tensor* tensors;
    size_t tensor_count;

    const AnchorInstanceInfo* parameter(size_t i) const { return i < parameter_count ? parameters + i : nullptr; }
    Tensor* tensor(size_t i) const {
      return i < tensor_count && tensors[i].GetPlacement() != kTensorPlacementEnd ? tensors + i : nullptr;
    }
    // Past the last tensor if there is no such member.
    size_t index_of(size_t ir_index, size_t member) const {
      const AnchorInstanceInfo* found = parameter(ir_index);
      return found != nullptr && member < found->GetInstanceNum() ? found->GetInstanceStart() + member : SIZE_MAX;
    }
  };

  const char* GetNodeType() const { return type; }
  const char* GetNodeName() const { return name; }
  size_t GetIrInputsNum() const { return inputs.parameter_count; }
  size_t GetIrOutputsNum() const { return outputs.parameter_count; }
  size_t GetInputsNum() const { return inputs.tensor_count; }
  size_t GetOutputsNum() const { return outputs.tensor_count; }
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const { return inputs.parameter(ir_index); }
  const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir_index) const { return outputs.parameter(ir_index); }
  const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return inputs.tensor(index); }
  const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return outputs.tensor(index); }
  const RuntimeAttrs* GetAttrs() const { return attributes; }

  const char* type;
  const char* name;
  Side inputs, outputs;
  const RuntimeAttrs* attributes;
};

}  // namespace gert
