// Branches and loops are followed as the graph is traced, so one whose condition is constant costs nothing to run.
#include "graph/call.h"
#include "graph/trace.h"

namespace uncanny::graph {
namespace {

// A tensor with dimensions is true unless it is empty.
bool holds(const Value& condition) {
  return condition.rank() == 0 ? condition.scalar().real != 0 : condition.count() != 0;
}

Values branch(const Call& c) { return trace(c.graph(holds(c[0]) ? "then_branch" : "else_branch"), c.from(1)); }

// The last is for any index out of range.
Values choose(const Call& c) {
  const Graphs branches = c.graphs("branches");
  require(!branches.empty(), "it has no branches");
  return trace(*branches[std::min<uint64_t>(c[0].integer(), branches.size() - 1)], c.from(1));
}

Values loop(const Call& c) {
  require(c.graph("cond").outputs.size() == 1, "its condition must have one output");
  Values carried = c.inputs;
  for (LoopGuard guard; holds(trace(c.graph("cond"), carried)[0]); guard.turned(carried)) {
    carried = trace(c.graph("body"), std::move(carried));
  }
  return carried;
}

Values subroutine(const Call& c) { return trace(c.graph("f"), c.inputs); }

}  // namespace

UNCANNY_EXPANSIONS("", {"If", branch}, {"StatelessIf", branch}, {"Case", choose}, {"While", loop},
                   {"StatelessWhile", loop}, {"PartitionedCall", subroutine}, {"StatefulPartitionedCall", subroutine});

}  // namespace uncanny::graph
