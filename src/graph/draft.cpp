#include "graph/draft.h"

#include <queue>

#include "ops/operator.h"

namespace uncanny::graph {

Draft::Source Draft::add_input(Port port) {
  graph.inputs.push_back(std::move(port));
  return {Source::kInput, static_cast<int32_t>(graph.inputs.size()) - 1};
}

int32_t Draft::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int32_t>(nodes.size()) - 1;
}

void Draft::add_output(Port port, Source source) {
  graph.outputs.push_back(std::move(port));
  results.push_back(source);
}

Graph Draft::sorted() && {
  const auto note_read = [&](Source source) {
    if (source.node < 0) return;
    NodeDef& maker = nodes.at(source.node).definition;
    ops::require(source.index >= 0 && source.index < Graph::kMostOutputsOfNode, "the node {} has no output {}",
                 maker.name, source.index);
    maker.output_count = std::max(maker.output_count, source.index + 1);
  };
  std::ranges::for_each(results, note_read);
  std::vector<std::vector<int32_t>> followers(nodes.size());
  std::priority_queue<int32_t, std::vector<int32_t>, std::greater<>> ready;
  for (int32_t i = 0; i < std::ssize(nodes); ++i) {
    for (const Source source : nodes[i].inputs) {
      note_read(source);
      if (source.node >= 0) nodes[i].after.push_back(source.node);
    }
    for (const int32_t earlier : nodes[i].after) followers.at(earlier).push_back(i);
    if (nodes[i].after.empty()) ready.push(i);
  }
  std::vector<int32_t> firsts(nodes.size());
  const auto number_of = [&](Source source) {
    return source.node >= 0                ? firsts[source.node] + source.index
           : source.node == Source::kInput ? source.index
                                           : Graph::kAbsent;
  };
  for (auto count = static_cast<int32_t>(graph.inputs.size()); !ready.empty();) {
    const int32_t next = ready.top();
    ready.pop();
    NodeDef& node = graph.nodes.emplace_back(std::move(nodes[next].definition));
    std::ranges::transform(nodes[next].inputs, std::back_inserter(node.inputs), number_of);
    firsts[next] = std::exchange(count, count + node.output_count);
    ops::require(count <= Graph::kMostValues, "the graph has more than {} values", Graph::kMostValues);
    for (const int32_t follower : followers[next]) {
      nodes[follower].after.pop_back();
      if (nodes[follower].after.empty()) ready.push(follower);
    }
  }
  const auto stuck = std::ranges::find_if(nodes, [](const Node& node) { return !node.after.empty(); });
  if (stuck != nodes.end()) {
    fail(Status::op_invalid_parameter, "the node {} is in a cycle, or follows one", stuck->definition.name);
  }
  std::ranges::transform(results, std::back_inserter(graph.results), number_of);
  graph.validate();
  return std::move(graph);
}

}  // namespace uncanny::graph
