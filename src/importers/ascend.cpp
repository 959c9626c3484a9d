// A serialised graph of the Ascend IR, as TorchAir makes it.
#include "importers/importers.h"
#include "schemas/ascend.pb.h"

namespace uncanny::importers {
namespace {

namespace schema = schemas::ascend;

// The format numbers them in its own way.
Dtype dtype_of(const schema::Description& description) {
  using enum Dtype;
  constexpr Dtype kDtypes[] = {undefined, f32, f16, i8, u8, i16, u16, i32, i64, u32, u64, boolean, f64};
  const int32_t number = description.dtype();
  return number >= 0 && number < std::ssize(kDtypes) ? kDtypes[number]
         : number == 16                              ? c64
         : number == 17                              ? c128
         : number == 27                              ? bf16
                                                     : undefined;
}

Format format_of(const schema::Description& description) {
  static const std::map<std::string, Format> kFormats = {{"NCHW", Format::nchw},
                                                         {"NHWC", Format::nhwc},
                                                         {"HWCN", Format::hwcn},
                                                         {"NCDHW", Format::ncdhw},
                                                         {"NDHWC", Format::ndhwc}};
  return kFormats.contains(description.layout()) ? kFormats.at(description.layout()) : Format::nd;
}

Port port_of(const std::string& name, const schema::Description& description) {
  const Dims shape(description.shape().dim());
  return {name, dtype_of(description), shape == Dims{-2} ? std::nullopt : std::optional(shape), format_of(description)};
}

Graph read(const schema::Graph& graph, int depth);

std::optional<Attribute> converted(const schema::Attribute& given, int depth) {
  if (given.has_s()) return given.s();
  if (given.has_i() || given.has_dt()) return given.has_i() ? given.i() : given.dt();
  if (given.has_b()) return int64_t{given.b()};
  if (given.has_f()) return double{given.f()};
  if (given.has_g()) return Graphs{std::make_shared<Graph>(read(given.g(), depth + 1))};
  if (given.has_t()) {
    return Array({Dims(given.t().desc().shape().dim()), dtype_of(given.t().desc())},
                 std::as_bytes(std::span(given.t().data())));
  }
  if (given.has_list_list_int()) {
    std::vector<List> rows;
    for (const auto& row : given.list_list_int().list_list_i())
      rows.emplace_back(row.list_i().begin(), row.list_i().end());
    return rows;
  }
  const schema::Attribute::List& list = given.list();
  if (!list.s().empty()) return std::vector(list.s().begin(), list.s().end());
  if (!list.f().empty()) return std::vector(list.f().begin(), list.f().end());
  if (!list.b().empty()) return List(list.b().begin(), list.b().end());
  if (!list.dt().empty()) return List(list.dt().begin(), list.dt().end());
  return given.has_list() ? std::optional<Attribute>(List(list.i().begin(), list.i().end())) : std::nullopt;
}

NodeDef definition_of(const schema::Op& op, int depth) {
  require_implemented(op.subgraph_name().empty(), "a serialised node that names its subgraphs");
  NodeDef node = {op.name(), op.type(), {}, op.output_desc_size()};
  for (const auto& entry : op.attr()) {
    if (entry.key().starts_with('_')) continue;
    if (auto value = converted(entry.value(), depth)) node.attributes[entry.key()] = *std::move(value);
  }
  List formats;
  for (const schema::Description& input : op.input_desc()) formats.push_back(fmt::underlying(format_of(input)));
  node.attributes["_input_formats"] = std::move(formats);
  return node;
}

Graph read(const schema::Graph& graph, int depth) {
  require(depth <= Graph::kMostNesting, "graphs nest more than {} deep", Graph::kMostNesting);
  Draft draft;
  draft.graph.name = graph.name();
  std::map<std::string, Source, std::less<>> names;
  std::multimap<int64_t, const schema::Op*> inputs;
  std::vector<const schema::Op*> added;
  const schema::Op* last = nullptr;
  for (const schema::Op& op : graph.op()) {
    NodeDef node = definition_of(op, depth);
    if (op.type() == "Data" || op.type() == "RefData") {
      require(op.output_desc_size() == 1, "the input {} has no description", op.name());
      const auto* index = std::get_if<int64_t>(&node.attributes["index"]);
      inputs.emplace(index != nullptr ? *index : 0, &op);
    } else if (op.type() == "NetOutput") {
      last = &op;
    } else {
      names[op.name()] = {draft.add({std::move(node)})};
      added.push_back(&op);
    }
  }
  for (const auto& [index, op] : inputs) names[op->name()] = draft.add_input(port_of(op->name(), op->output_desc(0)));
  // An index of -1 only orders the two.
  const auto connect = [&](const schema::Op& op, Draft::Node& node) {
    for (const std::string& input : op.input()) {
      const auto [name, index] = split_index(input);
      require(input.empty() || names.contains(name), "the node {} reads \"{}\", which the graph does not have",
              op.name(), input);
      const Source source = input.empty() ? Source() : names.find(name)->second;
      if (index >= 0) node.inputs.push_back(source.node < 0 ? source : Source{source.node, index});
      if (index < 0 && source.node >= 0) node.after.push_back(source.node);
    }
  };
  for (size_t i = 0; i < added.size(); ++i) connect(*added[i], draft.nodes[i]);
  require(last != nullptr, "the graph {} has no NetOutput", graph.name());
  Draft::Node outputs;
  connect(*last, outputs);
  for (int i = 0; i < std::ssize(outputs.inputs); ++i) {
    const std::string name = fmt::format("{}:{}", last->name(), i);
    draft.add_output({name, i < last->input_desc_size() ? dtype_of(last->input_desc(i)) : Dtype::undefined},
                     outputs.inputs[i]);
  }
  return std::move(draft).sorted();
}

}  // namespace

Graph read_ascend(std::string_view bytes) {
  schema::Model model;
  parse(model, bytes, "graph of the Ascend IR");
  require(!model.graph().empty(), "this is no graph of the Ascend IR");
  return read(model.graph(0), 0);
}

}  // namespace uncanny::importers
