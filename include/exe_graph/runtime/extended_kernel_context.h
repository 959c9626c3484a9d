#pragma once

#include "exe_graph/runtime/compute_node_info.h"
#include "exe_graph/runtime/context_extend.h"
#include "exe_graph/runtime/kernel_context.h"

// Defines the three getters that go by a parameter of the definition, from the one that goes by a tensor's index.
#define UNCANNY_INPUT_GETTERS(Result, What)                                                           \
  Result GetDynamicInput##What(size_t ir_index, size_t member) const {                                \
    return GetInput##What(GetComputeNodeInfo()->inputs.index_of(ir_index, member));                   \
  }                                                                                                   \
  Result GetOptionalInput##What(size_t ir_index) const { return GetDynamicInput##What(ir_index, 0); } \
  Result GetRequiredInput##What(size_t ir_index) const { return GetDynamicInput##What(ir_index, 0); }

namespace gert {

// A context for one node. A tensor that it does not have is null.
class ExtendedKernelContext : protected KernelContext {
 public:
  const ComputeNodeInfo* GetComputeNodeInfo() const {
    return static_cast<const ComputeNodeInfo*>(GetComputeNodeExtend());
  }
  const KernelExtendInfo* GetExtendInfo() const { return static_cast<const KernelExtendInfo*>(GetKernelExtend()); }

  const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return input(index); }
  UNCANNY_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc)
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return output(index); }

  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const {
    return GetComputeNodeInfo()->GetInputInstanceInfo(ir_index);
  }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const {
    return GetComputeNodeInfo()->GetOutputInstanceInfo(ir_index);
  }
  size_t GetComputeNodeInputNum() const { return GetComputeNodeInfo()->GetInputsNum(); }
  size_t GetComputeNodeOutputNum() const { return GetComputeNodeInfo()->GetOutputsNum(); }
  const RuntimeAttrs* GetAttrs() const { return GetComputeNodeInfo()->GetAttrs(); }
  const char* GetNodeType() const { return GetComputeNodeInfo()->GetNodeType(); }
  const char* GetNodeName() const { return GetComputeNodeInfo()->GetNodeName(); }
  const char* GetKernelName() const { return GetExtendInfo()->GetKernelName(); }
  const char* GetKernelType() const { return GetExtendInfo()->GetKernelType(); }

 protected:
  Tensor* input(size_t index) const { return GetComputeNodeInfo()->inputs.tensor(index); }
  Tensor* output(size_t index) const { return GetComputeNodeInfo()->outputs.tensor(index); }
};

}  // namespace gert
