#pragma once

#include "graph/value.h"

namespace uncanny::graph {

// Calls each node in turn, and gives the outputs. With `updates`, it also gives each input's last value if nodes such
// as Assign write to it, and an absent one if not.
Values trace(const Graph& graph, Values inputs, Values* updates = nullptr);

// To be called after each turn of a loop. It keeps a long one from unrolling without end.
class LoopGuard {
 public:
  void turned(const Values& carried);

 private:
  int64_t turns_ = 0, operations_before_ = Tracing::current().operations;
};

}  // namespace uncanny::graph
