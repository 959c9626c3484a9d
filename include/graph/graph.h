#pragma once

#include "graph/gnode.h"

namespace ge {

class GraphImpl;
using GraphPtr = std::shared_ptr<Graph>;

// Copies are the same graph.
class UNCANNY_GE_API Graph {
 public:
  Graph() = default;
  explicit Graph(const char* name);
  explicit Graph(const std::string& name) : Graph(name.c_str()) {}
  graphStatus CopyFrom(const Graph& other);

  // It takes in all operators that are connected to the inputs. With no outputs set, those that nothing reads count.
  Graph& SetInputs(const std::vector<Operator>& inputs);
  Graph& SetOutputs(const std::vector<Operator>& outputs);
  Graph& SetOutputs(const std::vector<std::pair<Operator, std::vector<size_t>>>& outputs);
  Graph& SetOutputs(const std::vector<std::pair<Operator, AscendString>>& outputs);
  Graph& SetTargets(const std::vector<Operator>& targets);
  graphStatus AddOp(const Operator& op);

  bool IsValid() const;
  graphStatus GetName(AscendString& name) const;
  graphStatus FindOpByName(detail::Name name, Operator& op) const;
  graphStatus FindOpByType(detail::Name type, std::vector<Operator>& ops) const;
  graphStatus GetAllOpName(std::vector<AscendString>& names) const;
  std::vector<GNode> GetAllNodes() const;
  std::vector<GNode> GetDirectNode() const { return GetAllNodes(); }

  GNode AddNodeByOp(const Operator& op);
  graphStatus RemoveNode(GNode& node);
  graphStatus AddDataEdge(GNode& source, int32_t output, GNode& target, int32_t input);
  graphStatus AddControlEdge(GNode& source, GNode& target);
  graphStatus RemoveEdge(GNode& source, int32_t output, GNode& target, int32_t input);

  // It saves in the format of Uncanny's models. It loads that, and CANN's serialised graphs.
  graphStatus SaveToFile(const char* path) const;
  graphStatus LoadFromFile(const char* path);
  graphStatus LoadFromSerializedModelArray(const void* bytes, size_t size);

  std::shared_ptr<GraphImpl> impl;
};

}  // namespace ge
