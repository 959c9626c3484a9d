#include <set>
#include <unordered_set>

#include "acl/acl.h"
#include "api/ge/objects.h"
#include "graph/draft.h"
#include "graph/model/file.h"
#include "graph/model/importers.h"
#include "ops/operator.h"

using namespace uncanny;
using api::graph_call;
using api::not_null;

namespace ge {
namespace {

using Pointer = OperatorImpl::Pointer;

Operator operator_of(const Pointer& node) {
  Operator op;
  op.impl = node;
  return op;
}

GraphImpl& contents_of(const Graph& graph) { return *not_null(graph.impl.get(), "the graph"); }

std::vector<Pointer> nodes_of(const Graph& graph) {
  std::vector<Pointer> all;
  if (graph.impl) std::ranges::copy(std::views::values(graph.impl->nodes), std::back_inserter(all));
  return all;
}

bool is_input(const OperatorImpl& node) {
  return node.type == "Data" || node.type == "RefData" || node.type == "Variable";
}

graph::Port port_of(const OperatorImpl& node) {
  graph::Port port = {.name = node.name, .is_variable = node.type == "Variable"};
  std::optional<TensorDesc> desc = node.outputs.empty() ? std::nullopt : node.outputs[0].desc;
  if (!desc && !node.inputs.empty()) desc = node.inputs[0].desc;
  if (!desc) return port;
  if (desc->GetDataType() != DT_UNDEFINED) port.dtype = graph::dtype_numbered(desc->GetDataType());
  if (const Dims shape(desc->GetShape().GetDims()); shape != Dims{UNKNOWN_DIM_NUM}) port.shape = shape;
  port.format = static_cast<uncanny::Format>(desc->GetFormat());
  return port;
}

graph::NodeDef definition_of(OperatorImpl& node, int depth) {
  uncanny::ops::require(node.mistake.empty(), "the node \"{}\" ({}): {}", node.name, node.type, node.mistake);
  graph::NodeDef made = {
      node.name, node.type, {}, static_cast<int32_t>(OperatorImpl::tensors(node.outputs).size()), node.attributes};
  for (const auto& [name, builders] : node.builders) {
    graph::Graphs all;
    for (const auto& [index, build] : builders)
      all.push_back(std::make_shared<graph::Graph>(api::engine_graph(build(), depth + 1)));
    made.attributes[name] = std::move(all);
  }
  // An input that is not described has its source's format.
  graph::List formats;
  for (const OperatorImpl::Slot* slot : OperatorImpl::tensors(node.inputs)) {
    const TensorDesc usual = slot->source ? operator_of(slot->source).GetOutputDesc(slot->output) : TensorDesc();
    formats.push_back(slot->desc.value_or(usual).GetFormat());
  }
  made.attributes.try_emplace("_input_formats", std::move(formats));
  return made;
}

}  // namespace

// The last first, so that no chain is destroyed by recursion.
GraphImpl::~GraphImpl() {
  outputs.clear();
  while (!nodes.empty()) nodes.erase(std::prev(nodes.end()));
}

void GraphImpl::take_in(const Pointer& node, bool follows_readers) {
  std::set<uint64_t> seen;
  for (std::vector<Pointer> waiting = {node}; !waiting.empty();) {
    const Pointer next = std::move(waiting.back());
    waiting.pop_back();
    if (!next || !(follows_readers ? seen.insert(next->serial).second : !nodes.contains(next->serial))) continue;
    nodes.emplace(next->serial, next);
    for (const OperatorImpl::Slot& slot : next->inputs) waiting.push_back(slot.source);
    waiting.insert(waiting.end(), next->after.begin(), next->after.end());
    for (size_t i = 0; follows_readers && i < next->readers.size(); ++i) waiting.push_back(next->readers[i].lock());
  }
}

Graph::Graph(const char* name) : impl(std::make_shared<GraphImpl>()) { impl->name = detail::Name(name).text; }

graphStatus Graph::CopyFrom(const Graph& other) {
  return graph_call([&] { *this = api::program_graph(api::engine_graph(other)); });
}

Graph& Graph::SetInputs(const std::vector<Operator>& inputs) {
  if (!impl) return *this;
  impl->inputs.clear();
  for (const Operator& input : inputs) {
    impl->take_in(input.impl, /*follows_readers=*/true);
    if (input.impl) impl->inputs.push_back(input.impl);
  }
  return *this;
}

Graph& Graph::SetOutputs(const std::vector<std::pair<Operator, std::vector<size_t>>>& outputs) {
  if (!impl) return *this;
  impl->outputs.clear();
  for (const auto& [op, chosen] : outputs) {
    impl->take_in(op.impl, /*follows_readers=*/false);
    for (size_t i = 0; op.impl && i < (chosen.empty() ? op.GetOutputsSize() : chosen.size()); ++i) {
      impl->outputs.push_back({op.impl, static_cast<uint32_t>(chosen.empty() ? i : chosen[i])});
    }
  }
  return *this;
}

Graph& Graph::SetOutputs(const std::vector<Operator>& outputs) {
  std::vector<std::pair<Operator, std::vector<size_t>>> all;
  for (const Operator& op : outputs) all.push_back({op, {}});
  return SetOutputs(all);
}

Graph& Graph::SetOutputs(const std::vector<std::pair<Operator, AscendString>>& outputs) {
  std::vector<std::pair<Operator, std::vector<size_t>>> all;
  for (const auto& [op, name] : outputs) {
    if (op.IsEmpty()) continue;
    const auto slots = OperatorImpl::tensors(op.impl->outputs);
    all.push_back(
        {op,
         {static_cast<size_t>(std::ranges::find(slots, name.GetString(), &OperatorImpl::Slot::name) - slots.begin())}});
  }
  return SetOutputs(all);
}

Graph& Graph::SetTargets(const std::vector<Operator>& targets) {
  for (const Operator& target : targets) AddOp(target);
  if (impl) impl->has_targets = !targets.empty();
  return *this;
}

graphStatus Graph::AddOp(const Operator& op) {
  return impl && op.impl ? (impl->take_in(op.impl, false), GRAPH_SUCCESS) : GRAPH_FAILED;
}
bool Graph::IsValid() const { return impl && !impl->nodes.empty(); }
graphStatus Graph::GetName(AscendString& name) const {
  return impl ? (name = impl->name.c_str(), GRAPH_SUCCESS) : GRAPH_FAILED;
}

graphStatus Graph::FindOpByName(detail::Name name, Operator& op) const {
  for (const Pointer& node : nodes_of(*this)) {
    if (node->name == name.text) return op = operator_of(node), GRAPH_SUCCESS;
  }
  return GRAPH_FAILED;
}

graphStatus Graph::FindOpByType(detail::Name type, std::vector<Operator>& ops) const {
  for (const Pointer& node : nodes_of(*this)) {
    if (node->type == type.text) ops.push_back(operator_of(node));
  }
  return impl ? GRAPH_SUCCESS : GRAPH_FAILED;
}

graphStatus Graph::GetAllOpName(std::vector<AscendString>& names) const {
  for (const Pointer& node : nodes_of(*this)) names.emplace_back(node->name.c_str());
  return impl ? GRAPH_SUCCESS : GRAPH_FAILED;
}

std::vector<GNode> Graph::GetAllNodes() const {
  std::vector<GNode> all;
  for (const Pointer& node : nodes_of(*this)) all.push_back({node});
  return all;
}

GNode Graph::AddNodeByOp(const Operator& op) { return {AddOp(op) == GRAPH_SUCCESS ? op.impl : nullptr}; }

graphStatus Graph::RemoveNode(GNode& node) {
  if (!impl || !node.impl || impl->nodes.erase(node.impl->serial) == 0) return GRAPH_FAILED;
  std::erase(impl->inputs, node.impl);
  std::erase_if(impl->outputs, [&](const GraphImpl::Output& output) { return output.node == node.impl; });
  for (const Pointer& other : nodes_of(*this)) {
    std::erase(other->after, node.impl);
    for (OperatorImpl::Slot& slot : other->inputs) slot.source = slot.source == node.impl ? nullptr : slot.source;
  }
  for (OperatorImpl::Slot& slot : node.impl->inputs) slot.source.reset();
  return GRAPH_SUCCESS;
}

graphStatus Graph::AddDataEdge(GNode& source, int32_t output, GNode& target, int32_t input) {
  if (output < 0 || input < 0 || std::cmp_greater_equal(output, source.GetOutputsSize()) ||
      std::cmp_greater_equal(input, target.GetInputsSize())) {
    return GRAPH_FAILED;
  }
  return operator_of(target.impl).SetInput(static_cast<uint32_t>(input), operator_of(source.impl), output),
         GRAPH_SUCCESS;
}

graphStatus Graph::AddControlEdge(GNode& source, GNode& target) {
  return operator_of(target.impl).AddControlInput(operator_of(source.impl)),
         source.impl && target.impl ? GRAPH_SUCCESS : GRAPH_FAILED;
}

// Ports of -1 mean a control edge.
graphStatus Graph::RemoveEdge(GNode& source, int32_t output, GNode& target, int32_t input) {
  if (target.impl && input == -1)
    return std::erase(target.impl->after, source.impl) != 0 ? GRAPH_SUCCESS : GRAPH_FAILED;
  const auto [found, index] = target.GetInDataNodesAndPortIndexs(input);
  if (!found || found->impl != source.impl || index != output) return GRAPH_FAILED;
  return OperatorImpl::tensors(target.impl->inputs)[input]->source.reset(), GRAPH_SUCCESS;
}

graphStatus Graph::SaveToFile(const char* path) const {
  return graph_call(
      [&] { graph::write_file(not_null(path, "the path"), graph::serialized(api::engine_graph(*this))); });
}

graphStatus Graph::LoadFromFile(const char* path) {
  return graph_call([&] {
    const auto bytes = std::make_shared<std::string>(graph::read_file(not_null(path, "the path")));
    *this = api::program_graph(bytes->starts_with("UNCANNY") ? graph::deserialized(bytes)
                                                             : graph::importers().ascend(*bytes));
  });
}

graphStatus Graph::LoadFromSerializedModelArray(const void* bytes, size_t size) {
  return graph_call([&] {
    *this =
        api::program_graph(graph::importers().ascend({static_cast<const char*>(not_null(bytes, "the model")), size}));
  });
}

}  // namespace ge

graph::Graph api::engine_graph(const ge::Graph& given, int depth) {
  using Source = graph::Draft::Source;
  uncanny::ops::require(depth <= graph::Graph::kMostNesting, "graphs nest more than {} deep",
                        graph::Graph::kMostNesting);
  ge::GraphImpl& contents = ge::contents_of(given);
  // A node may have been given new sources since it was taken in.
  for (const ge::Pointer& node : ge::nodes_of(given)) {
    for (const ge::OperatorImpl::Slot& slot : node->inputs) contents.take_in(slot.source, false);
    for (const ge::Pointer& earlier : node->after) contents.take_in(earlier, false);
  }
  graph::Draft draft;
  draft.graph.name = contents.name;
  std::unordered_map<const ge::OperatorImpl*, Source> sources;
  std::vector<ge::Pointer> inputs = contents.inputs, others;
  for (const ge::Pointer& node : ge::nodes_of(given)) (ge::is_input(*node) ? inputs : others).push_back(node);
  // Indices order the inputs where they differ, and variables go last.
  std::erase_if(inputs, [](const ge::Pointer& node) { return !ge::is_input(*node); });
  std::ranges::stable_sort(inputs, {}, [](const ge::Pointer& node) {
    return node->type == "Variable" ? INT64_MAX : graph::AttributeReader(node->attributes).integer("index", 0);
  });
  for (const ge::Pointer& node : inputs) {
    if (!sources.contains(node.get())) sources[node.get()] = draft.add_input(ge::port_of(*node));
  }
  for (const ge::Pointer& node : others) sources[node.get()] = {draft.add({ge::definition_of(*node, depth)})};
  const auto source_of = [&](const ge::Pointer& node, uint32_t output) {
    const Source first = node ? sources.at(node.get()) : Source();
    return first.node < 0 ? first : Source{first.node, static_cast<int32_t>(output)};
  };
  std::unordered_set<const ge::OperatorImpl*> read;
  for (size_t i = 0; i < others.size(); ++i) {
    for (const auto* slot : ge::OperatorImpl::tensors(others[i]->inputs)) {
      draft.nodes[i].inputs.push_back(source_of(slot->source, slot->output));
      read.insert(slot->source.get());
    }
    for (const ge::Pointer& earlier : others[i]->after) {
      if (const int32_t node = source_of(earlier, 0).node; node >= 0) draft.nodes[i].after.push_back(node);
    }
  }
  std::vector<ge::GraphImpl::Output> outputs = contents.outputs;
  for (const ge::Pointer& node : outputs.empty() && !contents.has_targets ? others : std::vector<ge::Pointer>()) {
    for (uint32_t i = 0; !read.contains(node.get()) && i < ge::operator_of(node).GetOutputsSize(); ++i)
      outputs.push_back({node, i});
  }
  for (auto& [node, index, port] : outputs) {
    uncanny::ops::require(index < ge::operator_of(node).GetOutputsSize(), "the node \"{}\" has no output {}",
                          node->name, index);
    if (port.name.empty()) port.name = fmt::format("{}:{}", node->name, index);
    draft.add_output(port, source_of(node, index));
  }
  graph::Graph made = std::move(draft).sorted();
  for (const ge::Pointer& node : inputs) {
    const auto value = node->attributes.find("value");
    if (node->type == "Variable" && value != node->attributes.end())
      made.attributes[graph::first_value_of(node->name)] = value->second;
  }
  return made;
}

ge::Operator api::program_operator(const graph::NodeDef& node) {
  ge::Operator op(node.name, node.type);
  op.DynamicInputRegister("x", node.inputs.size());
  op.DynamicOutputRegister("y", node.output_count);
  op.impl->attributes = node.attributes;
  return op;
}

ge::Graph api::program_graph(const graph::Graph& given) {
  ge::Graph made(given.name);
  std::vector<std::pair<ge::Operator, uint32_t>> values;
  for (const graph::Port& port : given.inputs) {
    ge::Operator input(port.name, port.is_variable ? "Variable" : "Data");
    input.InputRegister("x");
    input.OutputRegister("y");
    input.SetAttr("index", values.size());
    input.UpdateOutputDesc("y", description_of(port));
    made.AddOp(input);
    values.emplace_back(input, 0);
  }
  // Serials keep the order.
  for (const graph::NodeDef& node : given.nodes) {
    const ge::Operator op = program_operator(node);
    const auto slots = ge::OperatorImpl::tensors(op.impl->inputs);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == graph::Graph::kAbsent) continue;
      const auto& [source, output] = values[node.inputs[i]];
      slots[i]->source = source.impl, slots[i]->output = output;
      source.impl->readers.push_back(op.impl);
    }
    made.AddOp(op);
    for (int32_t i = 0; i < node.output_count; ++i) values.emplace_back(op, i);
  }
  for (size_t i = 0; i < given.results.size(); ++i) {
    made.impl->outputs.push_back(
        {values[given.results[i]].first.impl, values[given.results[i]].second, given.outputs[i]});
  }
  made.impl->has_targets = given.results.empty();
  return made;
}

ge::graphStatus api::graph_call(const std::function<void()>& body, const char* function) {
  const auto shown = [&] {
    try {
      body();
    } catch (...) {
      print_error(Error(current_error().status(), fmt::format("{}: {}", function, current_error().what())));
      throw;
    }
  };
  return guarded(shown, function) == ACL_SUCCESS ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}
