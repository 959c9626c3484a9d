// A graph as it is imported and stored. Its values are numbered: the inputs, and then each node's outputs in turn.
#pragma once

#include <functional>

#include "graph/attributes.h"

namespace uncanny::graph {

// What is known of an input or an output before the graph runs.
// The attribute of a graph that may hold what a variable starts with.
inline std::string first_value_of(const std::string& variable) { return "first value of " + variable; }

struct Port {
  bool is_static() const {
    return shape && dtype != Dtype::undefined &&
           std::ranges::all_of(*shape, [](int64_t length) { return length >= 0; });
  }

  std::string name = {};
  Dtype dtype = Dtype::undefined;
  std::optional<Dims> shape = {};  // a length of -1 is not known
  Format format = Format::nd;
  bool is_variable = false;  // an input that a session keeps under its name
};

struct NodeDef {
  std::string name, type;
  std::vector<int32_t> inputs = {};
  int32_t output_count = 1;
  Attributes attributes = {};
};

struct Graph {
  static constexpr int32_t kAbsent = -1;
  static constexpr int kMostNesting = 32;
  static constexpr int32_t kMostOutputsOfNode = 1 << 16, kMostValues = 1 << 24;

  // Throws unless each node follows those that it reads. Returns the number of values.
  int32_t validate() const;
  // Here and in subgraphs.
  void for_each_node(const std::function<void(const NodeDef&)>& visit) const;
  // The first value of each node, and then the number of values.
  std::vector<int32_t> first_values() const;

  // These renumber values.
  void remove_unused_nodes();
  int32_t add_input(Port port);
  // Adds a first node, whose one output is read from now on in place of the input.
  void feed_through(int32_t input, NodeDef node);

  std::string name = {};
  std::vector<Port> inputs = {}, outputs = {};
  std::vector<NodeDef> nodes = {};
  std::vector<int32_t> results = {};  // the value of each output
  Attributes attributes = {};
};

}  // namespace uncanny::graph
