#include "graph/trace.h"

#include <unordered_map>

#include "graph/call.h"
#include "graph/evaluate.h"
#include "graph/spec.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kMostUnrolledOperations = 20'000, kMostUnrolledTurns = 4096;

// A value is dropped after its last reader, so that those that last are the ones still wanted.
std::vector<int32_t> count_readers(const Graph& graph) {
  std::vector<int32_t> readers(graph.validate());
  for (const NodeDef& node : graph.nodes) {
    for (const int32_t input : node.inputs) {
      if (input != Graph::kAbsent) ++readers[input];
    }
  }
  for (const int32_t result : graph.results) ++readers[result];
  return readers;
}

}  // namespace

Values trace(const Graph& graph, Values inputs, Values* updates) {
  require(inputs.size() == graph.inputs.size(), "the graph {} takes {} inputs, and is given {}", graph.name,
          graph.inputs.size(), inputs.size());
  std::vector<int32_t> readers = count_readers(graph);
  std::unordered_map<int32_t, int32_t> homes;  // the input whose memory a value is
  for (int32_t input = 0; input < std::ssize(inputs); ++input) homes[input] = input;
  if (updates != nullptr) updates->assign(inputs.size(), Value());
  Values values = std::move(inputs);
  const auto take = [&](int32_t number) {
    if (number == Graph::kAbsent) return Value();
    return --readers[number] == 0 ? std::exchange(values[number], {}) : values[number];
  };
  for (const NodeDef& node : graph.nodes) {
    at_node(&node, [&] {
      Values operands;
      for (const int32_t input : node.inputs) operands.push_back(take(input));
      Values made = call_all(node.type, std::move(operands), node.attributes, node.output_count);
      const Spec* spec = find_spec(node.type);
      const int updated = spec != nullptr && updates != nullptr && node.output_count > 0 ? spec->updated_input() : -1;
      if (updated >= 0 && homes.contains(node.inputs.at(updated))) {
        const int32_t home = homes[static_cast<int32_t>(values.size())] = homes[node.inputs[updated]];
        (*updates)[home] = made.at(0);
        if (readers[home] != 0) values[home] = made[0];
      }
      made.resize(node.output_count);
      for (size_t i = 0; i < made.size(); ++i) {
        const bool is_read = readers[values.size()] != 0;
        require_implemented(made[i] || !is_read, "its output {}", i);
        values.push_back(is_read ? std::move(made[i]) : Value());
      }
    });
  }
  Values outputs;
  for (const int32_t result : graph.results) outputs.push_back(take(result));
  return outputs;
}

void LoopGuard::turned(const Values& carried) {
  const Tracing& tracing = Tracing::current();
  const bool is_large = tracing.operations - operations_before_ > kMostUnrolledOperations;
  if (!tracing.has_data && (is_large || ++turns_ > kMostUnrolledTurns)) throw NeedsData();
  if (is_large) evaluate(carried);
}

}  // namespace uncanny::graph
