#include "graph/model/build.h"

#include <charconv>

#include "base/chip.h"
#include "graph/model/aipp.h"
#include "graph/model/file.h"
#include "graph/model/gears.h"
#include "graph/model/importers.h"
#include "ops/operator.h"
#include "runtime/library.h"

namespace uncanny::graph {
namespace {

using ops::require;

std::vector<std::string> pieces_of(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (const auto piece : std::views::split(text, separator)) {
    const std::string whole(piece.begin(), piece.end());
    const size_t first = whole.find_first_not_of(" \t");
    if (first != std::string::npos) pieces.push_back(whole.substr(first, whole.find_last_not_of(" \t") + 1 - first));
  }
  return pieces;
}

std::optional<int64_t> number_in(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// A range such as 1~8 is an open length.
List numbers_in(std::string_view text, const char* option) {
  List numbers;
  for (const std::string& piece : pieces_of(text, ',')) {
    const std::optional<int64_t> number = piece.find('~') != std::string::npos ? -1 : number_in(piece);
    require(number >= -2, "{} has \"{}\" where a length belongs", option, piece);
    numbers.push_back(*number);
  }
  return numbers;
}

std::string take(Options& options, const char* name) {
  const auto entry = options.extract(name);
  return entry ? entry.mapped() : "";
}

Port& input_named(Graph& graph, std::string_view name, const char* option) {
  const auto found = std::ranges::find(graph.inputs, name, &Port::name);
  require(found != graph.inputs.end(), "{} names \"{}\", but the model's inputs are {}", option, name,
          graph.inputs | std::views::transform(&Port::name));
  return *found;
}

// "name:1,3,-1;other:[1~8,3]". A name may have colons of its own.
void set_input_shapes(Graph& graph, std::string text, const char* option) {
  std::erase_if(text, [](char letter) { return letter == '[' || letter == ']'; });
  for (const std::string& entry : pieces_of(text, ';')) {
    const size_t colon = entry.rfind(':');
    require(colon != std::string::npos, "{} has \"{}\" where NAME:LENGTHS belongs", option, entry);
    const List lengths = numbers_in(std::string_view(entry).substr(colon + 1), option);
    input_named(graph, entry.substr(0, colon), option).shape =
        lengths == List{-2} ? std::nullopt : std::optional(Dims(lengths));
  }
}

// "node:0", or the name of a tensor.
std::pair<Port, int32_t> output_named(const Graph& graph, const std::string& name) {
  const size_t colon = name.rfind(':');
  const std::optional<int64_t> index =
      colon != std::string::npos ? number_in(std::string_view(name).substr(colon + 1)) : std::nullopt;
  const std::vector<int32_t> firsts = graph.first_values();
  // Caffe's layers may reuse a name, and then it means the last.
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const NodeDef& node = graph.nodes[i];
    const auto tensors = AttributeReader(node.attributes).texts("_outputs", std::vector<std::string>());
    int64_t found = std::ranges::find(tensors, name) - tensors.begin();
    if (found == std::ssize(tensors)) found = index && node.name == name.substr(0, colon) ? *index : -1;
    if (found < 0 || found >= node.output_count) continue;
    const std::string tensor = found < std::ssize(tensors) ? ":" + tensors[found] : "";
    return {{fmt::format("{}:{}{}", node.name, found, tensor)}, firsts[i] + static_cast<int32_t>(found)};
  }
  fail(Status::op_invalid_parameter, "the model has no node's output or tensor \"{}\"", name);
}

void choose_outputs(Graph& graph, const std::string& names) {
  graph.outputs.clear();
  graph.results.clear();
  for (const std::string& name : pieces_of(names, ';')) {
    auto [port, value] = output_named(graph, name);
    graph.outputs.push_back(std::move(port));
    graph.results.push_back(value);
  }
}

NodeDef conversion(int32_t value, Dtype dtype) {
  return {"cast", "Cast", {value}, 1, {{"dst_type", fmt::underlying(dtype)}}};
}

// "FP16" for all that are floats, or "node:0:FP16;...".
void convert_outputs(Graph& graph, const std::string& text, const std::vector<Port>& described) {
  static const std::map<std::string, Dtype> kNames = {
      {"FP32", Dtype::f32}, {"FP16", Dtype::f16}, {"UINT8", Dtype::u8}, {"INT8", Dtype::i8}};
  for (const std::string& entry : pieces_of(text, ';')) {
    const size_t colon = entry.rfind(':');
    const auto dtype = kNames.find(entry.substr(colon + 1));
    require(dtype != kNames.end(), "output_type is \"{}\"; it must end in one of {}", entry, std::views::keys(kNames));
    bool is_used = colon == std::string::npos;
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      const bool is_meant = colon == std::string::npos
                                ? kReals.has(described[i].dtype)
                                : (graph.outputs[i].name + ":").starts_with(entry.substr(0, colon + 1));
      if (!is_meant) continue;
      const int32_t value = graph.validate();
      graph.nodes.push_back(conversion(std::exchange(graph.results[i], value), dtype->second));
      graph.outputs[i].dtype = dtype->second;
      is_used = true;
    }
    require(is_used, "output_type names \"{}\", which is no output of the model", entry.substr(0, colon));
  }
}

void set_input_formats(Graph& graph, const std::string& name) {
  static const std::map<std::string, Format> kNames = {{"NCHW", Format::nchw},
                                                       {"NHWC", Format::nhwc},
                                                       {"ND", Format::nd},
                                                       {"NCDHW", Format::ncdhw},
                                                       {"NDHWC", Format::ndhwc}};
  require(kNames.contains(name), "input_format is \"{}\"; it must be one of {}", name, std::views::keys(kNames));
  for (Port& port : graph.inputs) port.format = kNames.at(name);
}

Gears gears_in(Options& options) {
  Gears gears;
  for (const auto& [kind, option] : {std::pair{Gears::Kind::batch, "dynamic_batch_size"},
                                     {Gears::Kind::image, "dynamic_image_size"},
                                     {Gears::Kind::dims, "dynamic_dims"}}) {
    const std::string text = take(options, option);
    if (text.empty()) continue;
    require(gears.kind == Gears::Kind::none,
            "only one of dynamic_batch_size, dynamic_image_size and dynamic_dims may be given");
    gears.kind = kind;
    for (const std::string& gear : pieces_of(text, kind == Gears::Kind::batch ? ',' : ';'))
      gears.all.push_back(numbers_in(gear, option));
  }
  return gears;
}

void merge(std::optional<std::vector<Port>>& ports, const std::vector<Type>& types, const std::vector<Port>& declared) {
  const bool is_first = !ports;
  if (is_first) ports = declared;
  for (size_t i = 0; i < types.size(); ++i) {
    Port& port = (*ports)[i];
    if (is_first) port.shape = types[i].shape, port.dtype = types[i].dtype;
    if (port.shape && port.shape->size() != types[i].shape.size()) port.shape.reset();
    for (int axis = 0; port.shape && axis < port.shape->size(); ++axis) {
      if ((*port.shape)[axis] != types[i].shape[axis]) (*port.shape)[axis] = -1;
    }
  }
}

// Open lengths are tried with two values. A model that takes neither keeps what it declares.
std::vector<Port> probed_outputs(const Model& model) {
  const Graph& graph = model.graph();
  const auto has_rank = [](const Port& port) { return port.shape && port.dtype != Dtype::undefined; };
  if (!std::ranges::all_of(graph.inputs, has_rank)) return graph.outputs;
  std::optional<std::vector<Port>> ports;
  for (const int64_t length : {64, 128}) {
    std::vector<Type> inputs;
    for (const Port& port : graph.inputs) {
      std::ranges::replace_if(
          inputs.emplace_back(Type{*port.shape, port.dtype}).shape, [](int64_t each) { return each < 0; }, length);
    }
    try {
      const auto types = model.infer(inputs);
      if (!types) return graph.outputs;
      merge(ports, *types, graph.outputs);
    } catch (const Error&) {
      return graph.outputs;
    }
  }
  return *ports;
}

}  // namespace

const Importers& importers() {
  static const auto& all = runtime::table_of_library<Importers>("importers");
  return all;
}

void require_soc_version(const std::string& name) {
  // Chips that have no Ascend C, and so are not in the table, still run models.
  constexpr std::string_view kOlder[] = {"Ascend310",     "Ascend910",     "Ascend910A",        "Ascend910B",
                                         "Ascend910ProA", "Ascend910ProB", "Ascend910PremiumA", "Ascend710",
                                         "Ascend310B1",   "Ascend310B4"};
  if (std::ranges::count(kOlder, name) == 0) chip_named(name);
}

void apply_parser_options(Graph& graph, Options& options) {
  for (const char* option : {"input_shape", "input_shape_range"})
    set_input_shapes(graph, take(options, option), option);
  if (const std::string names = take(options, "out_nodes"); !names.empty()) choose_outputs(graph, names);
  for (const std::string& name : pieces_of(take(options, "input_fp16_nodes"), ';')) {
    Port& port = input_named(graph, name, "input_fp16_nodes");
    const auto input = static_cast<int32_t>(&port - graph.inputs.data());
    graph.feed_through(input, conversion(input, std::exchange(port.dtype, Dtype::f16)));
  }
}

std::vector<Port> described_outputs(Model& model) {
  const Graph& graph = model.graph();
  Gears gears = Gears::of(graph);
  if (gears.kind == Gears::Kind::none && !std::ranges::all_of(graph.inputs, &Port::is_static))
    return probed_outputs(model);
  if (gears.kind == Gears::Kind::none) gears.all = {{}};
  std::optional<std::vector<Port>> ports;
  for (const List& gear : gears.all) {
    const auto types = model.prepare(gears.input_types(graph, gear));
    if (!types) return graph.outputs;
    merge(ports, *types, graph.outputs);
  }
  return *ports;
}

Graph built(Graph graph, Options options) {
  apply_parser_options(graph, options);
  if (const std::string format = take(options, "input_format"); !format.empty()) set_input_formats(graph, format);
  if (const std::string soc = take(options, "soc_version"); !soc.empty()) {
    require_soc_version(soc);
    graph.attributes.insert_or_assign("soc_version", soc);
  }
  gears_in(options).store_in(graph);
  if (const std::string path = take(options, "insert_op_conf"); !path.empty())
    insert_aipp(graph, importers().aipp(read_file(path)));
  Model model(std::move(graph));
  Graph finished = model.graph();
  finished.outputs = described_outputs(model);
  convert_outputs(finished, take(options, "output_type"), std::vector(finished.outputs));
  return finished;
}

}  // namespace uncanny::graph
