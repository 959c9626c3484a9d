// What the classes of the graph API point to, and how they become the engine's graphs.
#pragma once

#include "api/handles.h"
#include "ge/ge_api_types.h"
#include "graph/graph.h"
#include "graph/model/build.h"

namespace ge {

class AttrValueImpl {
 public:
  uncanny::graph::Attribute value;
  std::string mistake = {};
};

class OperatorImpl {
 public:
  using Pointer = std::shared_ptr<OperatorImpl>;
  struct Slot {
    std::string name, list = {};  // the second is set for a member of one
    std::optional<TensorDesc> desc = {};
    Pointer source = {};
    uint32_t output = 0;
    bool is_marker = false;  // of where a list starts
  };

  // A list's marker is no tensor.
  static std::vector<Slot*> tensors(std::vector<Slot>& slots);

  std::string name, type;
  uint64_t serial = 0;
  std::vector<Slot> inputs, outputs;
  std::vector<Pointer> after;
  std::vector<std::weak_ptr<OperatorImpl>> readers;
  uncanny::graph::Attributes attributes;
  std::map<std::string, std::map<uint32_t, SubgraphBuilder>> builders;
  std::string mistake;  // the first
};

class GraphImpl {
 public:
  struct Output {
    OperatorImpl::Pointer node;
    uint32_t index;
    uncanny::graph::Port port = {};
  };

  GraphImpl() = default;
  GraphImpl(const GraphImpl&) = delete;
  ~GraphImpl();

  // With all that it reads, and with `follows_readers` all that reads those.
  void take_in(const OperatorImpl::Pointer& node, bool follows_readers);

  std::string name;
  std::map<uint64_t, OperatorImpl::Pointer> nodes;  // by serial
  std::vector<OperatorImpl::Pointer> inputs;
  std::vector<Output> outputs;
  bool has_targets = false;
};

}  // namespace ge

namespace uncanny::api {

graph::Graph engine_graph(const ge::Graph& graph, int depth = 0);
ge::Graph program_graph(const graph::Graph& graph);
ge::Operator program_operator(const graph::NodeDef& node);

// Of a tensor's elements, in its origin's shape if it has one.
graph::Type type_of(const ge::Tensor& tensor);
ge::Tensor tensor_of(const graph::Array& array);
ge::TensorDesc description_of(const graph::Port& port);

// By the names of atc's flags.
graph::Options options_of(const std::map<ge::AscendString, ge::AscendString>& given);

// Gives installed custom operators the nodes of other frameworks that they stand for.
void apply_plugins(graph::Graph& graph);

// The body of a function that returns a status. The cause of a failure goes to stderr too, since programs seldom ask.
ge::graphStatus graph_call(const std::function<void()>& body, const char* function = __builtin_FUNCTION());

}  // namespace uncanny::api
