#include "graph/ir.h"

#include "graph/spec.h"
#include "ops/operator.h"

namespace uncanny::graph {
namespace {

void renumber(Graph& graph, const auto& number_of) {
  const auto change = [&](std::vector<int32_t>& values) {
    for (int32_t& value : values) value = value == Graph::kAbsent ? value : number_of(value);
  };
  for (NodeDef& node : graph.nodes) change(node.inputs);
  change(graph.results);
}

}  // namespace

int32_t Graph::validate() const {
  int64_t count = std::ssize(inputs);
  for (const NodeDef& node : nodes) {
    for (const int32_t input : node.inputs) {
      ops::require(input >= kAbsent && input < count, "the node {} reads a value that is not made before it",
                   node.name);
    }
    ops::require(node.output_count >= 0 && node.output_count <= kMostOutputsOfNode, "the node {} has {} outputs",
                 node.name, node.output_count);
    count += node.output_count;
    ops::require(count <= kMostValues, "the graph {} has more than {} values", name, kMostValues);
  }
  const auto is_made = [&](int32_t result) { return result >= 0 && result < count; };
  ops::require(results.size() == outputs.size() && std::ranges::all_of(results, is_made),
               "the graph {} has an output that nothing makes", name);
  return static_cast<int32_t>(count);
}

void Graph::for_each_node(const std::function<void(const NodeDef&)>& visit) const {
  for (const NodeDef& node : nodes) {
    visit(node);
    for (const auto& [key, attribute] : node.attributes) {
      const auto* inner = std::get_if<Graphs>(&attribute);
      for (size_t i = 0; inner != nullptr && i < inner->size(); ++i) (*inner)[i]->for_each_node(visit);
    }
  }
}

std::vector<int32_t> Graph::first_values() const {
  std::vector firsts = {static_cast<int32_t>(inputs.size())};
  for (const NodeDef& node : nodes) firsts.push_back(firsts.back() + node.output_count);
  return firsts;
}

void Graph::remove_unused_nodes() {
  int32_t end = validate();
  std::vector<bool> is_read(end), stays(nodes.size());
  for (const int32_t result : results) is_read[result] = true;
  for (size_t i = nodes.size(); i-- > 0;) {
    const auto last = is_read.begin() + end, first = last - nodes[i].output_count;
    const Spec* spec = find_spec(nodes[i].type);
    stays[i] = std::find(first, last, true) != last || (spec != nullptr && spec->updated_input() >= 0);
    end -= nodes[i].output_count;
    for (const int32_t input : nodes[i].inputs) {
      if (stays[i] && input != kAbsent) is_read[input] = true;
    }
  }
  std::vector<int32_t> numbers(inputs.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<NodeDef> kept;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (int32_t k = 0; k < nodes[i].output_count; ++k) numbers.push_back(stays[i] ? end++ : kAbsent);
    if (stays[i]) kept.push_back(std::move(nodes[i]));
  }
  nodes = std::move(kept);
  renumber(*this, [&](int32_t value) { return numbers[value]; });
}

int32_t Graph::add_input(Port port) {
  const auto added = static_cast<int32_t>(inputs.size());
  renumber(*this, [&](int32_t value) { return value < added ? value : value + 1; });
  inputs.push_back(std::move(port));
  return added;
}

void Graph::feed_through(int32_t input, NodeDef node) {
  const auto added = static_cast<int32_t>(inputs.size());
  renumber(*this, [&](int32_t value) { return value == input ? added : value < added ? value : value + 1; });
  nodes.insert(nodes.begin(), std::move(node));
}

}  // namespace uncanny::graph
