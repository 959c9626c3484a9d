// A graph as a framework lists it: in any order, and with nodes that name each other's outputs.
#pragma once

#include "graph/ir.h"

namespace uncanny::graph {

struct [[gnu::visibility("default")]] Draft {
  struct Source {
    static constexpr int32_t kAbsent = -1, kInput = -2;

    int32_t node = kAbsent, index = 0;
  };
  struct Node {
    NodeDef definition;  // its inputs are left empty, and it gets as many outputs as are read
    std::vector<Source> inputs = {};
    std::vector<int32_t> after = {};  // other nodes that must come first
  };

  Source add_input(Port port);
  int32_t add(Node node);
  void add_output(Port port, Source source);
  // Keeps the order where it can. Throws for a cycle.
  Graph sorted() &&;

  Graph graph;
  std::vector<Node> nodes;
  std::vector<Source> results;
};

}  // namespace uncanny::graph
