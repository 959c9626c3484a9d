#include "importers/importers.h"
#include "schemas/tensorflow.pb.h"

namespace uncanny::importers {
namespace {

namespace schema = schemas::tensorflow;
using Nodes = google::protobuf::RepeatedPtrField<schema::Node>;

// Undefined for strings, resources and the like, which a graph may have in nodes that its outputs do not need.
Dtype dtype_of(int32_t number) {
  using enum Dtype;
  static const std::map<int32_t, Dtype> kDtypes = {{1, f32},  {2, f64},  {3, i32},      {4, u8},    {5, i16},
                                                   {6, i8},   {9, i64},  {10, boolean}, {14, bf16}, {17, u16},
                                                   {19, f16}, {22, u32}, {23, u64}};
  return kDtypes.contains(number) ? kDtypes.at(number) : undefined;
}

Dims dims_of(const schema::Shape& shape) {
  Dims dims;
  for (const auto& dim : shape.dim()) dims.push_back(std::max<int64_t>(dim.size(), -1));
  return dims;
}

// A list of values that is too short repeats its last.
void add_tensor(Attributes& attributes, const std::string& name, const schema::Tensor& tensor) {
  const Type type = {dims_of(tensor.tensor_shape()), dtype_of(tensor.dtype())};
  if (type.dtype == Dtype::undefined) return;
  type.validate();
  if (!tensor.tensor_content().empty())
    return void(attributes[name] = Array(type, std::as_bytes(std::span(tensor.tensor_content()))));
  const auto from = [&](const auto& listed) {
    const bool is_uniform = listed.size() <= 1;
    const int64_t count = is_uniform ? 1 : type.shape.product();
    require(count <= std::max<int64_t>(listed.size(), Array::kMostListed), "a tensor of shape {} has only {} values",
            type.shape, listed.size());
    std::vector values(listed.begin(), listed.end());
    values.resize(count, listed.empty() ? 0 : listed[listed.size() - 1]);
    attributes[name] = packed({is_uniform ? Dims() : type.shape, type.dtype}, values);
    if (is_uniform) attributes["_shape"] = list_of(type.shape);
  };
  using enum Dtype;
  switch (type.dtype) {
    case f32:
      return from(tensor.float_val());
    case f64:
      return from(tensor.double_val());
    case i64:
      return from(tensor.int64_val());
    case u32:
      return from(tensor.uint32_val());
    case u64:
      return from(tensor.uint64_val());
    case f16:
    case bf16:
      return from(tensor.half_val());
    case boolean:
      return from(std::vector<int32_t>(tensor.bool_val().begin(), tensor.bool_val().end()));
    default:
      return from(tensor.int_val());
  }
}

// In a function, an output goes by its name. These are those that are not their operator's first.
int32_t place_of(std::string_view output) {
  static const std::map<std::string_view, int32_t> kPlaces = {
      {"indices", 1}, {"idx", 1}, {"batch_mean", 1}, {"batch_variance", 2}};
  return kPlaces.contains(output) ? kPlaces.at(output) : 0;
}

class Reader {
 public:
  explicit Reader(const schema::Graph& graph) : graph_(graph) {}

  Graph main_graph() {
    Draft draft;
    const Names names = add_nodes(draft, graph_.node(), {});
    std::vector<bool> is_read(draft.nodes.size());
    for (const schema::Node& node : graph_.node()) {
      for (const std::string& input : node.input()) {
        const auto found =
            names.find(split_index(input.starts_with('^') ? std::string_view(input).substr(1) : input).first);
        if (found != names.end() && found->second.node >= 0) is_read[found->second.node] = true;
      }
    }
    for (int32_t i = 0; i < std::ssize(is_read); ++i) {
      const NodeDef& node = draft.nodes[i].definition;
      const bool gives_nothing =
          node.type == "tensorflow::NoOp" || node.type == "tensorflow::Const" || node.type == "tensorflow::Assert";
      if (!is_read[i] && !gives_nothing) draft.add_output({node.name + ":0"}, {i});
    }
    require(!draft.results.empty(), "this is no frozen TensorFlow graph: it has no outputs");
    return std::move(draft).sorted();
  }

 private:
  using Names = std::map<std::string, Source, std::less<>>;

  static Source find(const Names& names, std::string_view reference) {
    auto [name, index] = split_index(reference);
    if (const size_t colon = name.rfind(':'); colon != std::string_view::npos) {
      index = std::min(index, Graph::kMostOutputsOfNode) + place_of(name.substr(colon + 1));
      name = name.substr(0, colon);
    }
    const auto found = names.find(name);
    require(found != names.end(), "a node reads \"{}\", which the graph does not have", reference);
    return found->second.node < 0 ? found->second : Source{found->second.node, index};
  }

  // Nodes have no effects, so control inputs order nothing that matters.
  Names add_nodes(Draft& draft, const Nodes& nodes, Names names) {
    std::vector<const schema::Node*> added;
    for (const schema::Node& node : nodes) {
      require_implemented(node.op() != "NextIteration",
                          "a loop in TensorFlow 1's form, with Switch, Merge and NextIteration,");
      if (node.op() == "Placeholder") {
        names[node.name()] = draft.add_input(port_of(node));
      } else {
        names[node.name()] = {draft.add({{node.name(), "tensorflow::" + node.op(), {}, 1, attributes_of(node)}})};
        added.push_back(&node);
      }
    }
    for (size_t i = 0; i < added.size(); ++i) {
      for (const std::string& input : added[i]->input()) {
        if (!input.starts_with('^')) draft.nodes[i].inputs.push_back(find(names, input));
      }
    }
    return names;
  }

  static Port port_of(const schema::Node& node) {
    Port port = {node.name()};
    for (const auto& entry : node.attr()) {
      if (entry.key() == "dtype") port.dtype = dtype_of(entry.value().type());
      if (entry.key() == "shape" && !entry.value().shape().unknown_rank()) port.shape = dims_of(entry.value().shape());
    }
    require_implemented(port.dtype != Dtype::undefined, "the data type of the input {}", node.name());
    if (port.shape && port.shape->size() == 4) port.format = Format::nhwc;
    return port;
  }

  Attributes attributes_of(const schema::Node& node) {
    Attributes all;
    for (const auto& entry : node.attr()) {
      const schema::Attribute& value = entry.value();
      const auto set = [&](Attribute attribute) { all[entry.key()] = std::move(attribute); };
      if (entry.key().starts_with('_')) continue;
      if (value.has_s()) set(value.s());
      if (value.has_i() || value.has_b()) set(value.has_i() ? value.i() : int64_t{value.b()});
      if (value.has_f()) set(double{value.f()});
      if (value.has_type()) set(fmt::underlying(dtype_of(value.type())));
      if (value.has_tensor()) add_tensor(all, entry.key(), value.tensor());
      if (value.has_list()) set(List(value.list().i().begin(), value.list().i().end()));
      if (!value.list().f().empty()) set(std::vector(value.list().f().begin(), value.list().f().end()));
      Graphs functions;
      if (value.has_func()) functions.push_back(function(value.func().name()));
      for (const schema::Named& each : value.list().func()) functions.push_back(function(each.name()));
      if (!functions.empty()) set(std::move(functions));
    }
    return all;
  }

  // Each use is a copy, as it is in a model file.
  std::shared_ptr<const Graph> function(const std::string& name) {
    const auto& all = graph_.library().function();
    const auto found =
        std::ranges::find_if(all, [&](const schema::Function& each) { return each.signature().name() == name; });
    require(found != all.end(), "the graph's library has no function {}", name);
    require(++depth_ <= Graph::kMostNesting && ++calls_ <= kMostCalls,
            "functions nest more than {} deep, or are used more than {} times", Graph::kMostNesting, kMostCalls);
    Draft draft;
    draft.graph.name = name;
    Names names;
    for (const schema::Named& input : found->signature().input_arg())
      names[input.name()] = draft.add_input({input.name()});
    names = add_nodes(draft, found->node_def(), std::move(names));
    for (const schema::Named& output : found->signature().output_arg()) {
      const auto result =
          std::ranges::find_if(found->ret(), [&](const auto& each) { return each.key() == output.name(); });
      require(result != found->ret().end(), "the function {} does not give its output {}", name, output.name());
      draft.add_output({output.name()}, find(names, result->value()));
    }
    --depth_;
    return std::make_shared<Graph>(std::move(draft).sorted());
  }

  static constexpr int kMostCalls = 4096;

  const schema::Graph& graph_;
  int depth_ = 0, calls_ = 0;
};

}  // namespace

Graph read_tensorflow(std::string_view bytes) {
  schema::Graph graph;
  parse(graph, bytes, "frozen TensorFlow graph");
  return Reader(graph).main_graph();
}

}  // namespace uncanny::importers
