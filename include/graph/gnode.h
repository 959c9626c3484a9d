// A node of a graph, as programs that inspect or change one see it.
#pragma once

#include "graph/operator.h"

namespace ge {

class GNode;
using GNodePtr = std::shared_ptr<GNode>;

class UNCANNY_GE_API GNode {
 public:
  graphStatus GetType(AscendString& type) const;
  graphStatus GetName(AscendString& name) const { return as_operator().GetName(name); }
  size_t GetInputsSize() const { return as_operator().GetInputsSize(); }
  size_t GetOutputsSize() const { return as_operator().GetOutputsSize(); }

  std::pair<GNodePtr, int32_t> GetInDataNodesAndPortIndexs(int32_t index) const;
  std::vector<std::pair<GNodePtr, int32_t>> GetOutDataNodesAndPortIndexs(int32_t index) const;
  graphStatus GetInputConstData(int32_t index, Tensor& data) const;
  graphStatus GetInputDesc(int32_t index, TensorDesc& desc) const;
  graphStatus GetOutputDesc(int32_t index, TensorDesc& desc) const;
  graphStatus UpdateInputDesc(int32_t index, const TensorDesc& desc);
  graphStatus UpdateOutputDesc(int32_t index, const TensorDesc& desc);

  template <typename T>
  graphStatus GetAttr(const AscendString& name, T& value) const {
    return as_operator().GetAttr(name, value);
  }
  graphStatus SetAttr(const AscendString& name, const AttrValue& value) const {
    return as_operator().SetAttr(name, value).IsEmpty() ? GRAPH_FAILED : GRAPH_SUCCESS;
  }
  bool HasAttr(const AscendString& name) const {
    AttrValue value;
    return GetAttr(name, value) == GRAPH_SUCCESS;
  }

  std::shared_ptr<OperatorImpl> impl;

 private:
  Operator as_operator() const {
    Operator node;
    node.impl = impl;
    return node;
  }
};

}  // namespace ge
