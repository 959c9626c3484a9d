#include "api/aclop/single.h"

#include <nlohmann/json.hpp>

#include "api/handles.h"
#include "graph/call.h"
#include "graph/model/file.h"
#include "graph/utils/type_utils.h"
#include "oppkg/types.h"

namespace uncanny::api {
namespace {

using graph::Port;
using nlohmann::json;
using ops::require;

struct Loaded {
  std::mutex mutex;
  std::vector<graph::Graph> all;
};

Dtype dtype_named(const std::string& name) {
  if (name == "float") return Dtype::f32;
  for (int number = 0; number < ge::DT_MAX; ++number) {
    if (oppkg::stored_name(static_cast<ge::DataType>(number)) == name && number != ge::DT_UNDEFINED)
      return graph::dtype_numbered(number);
  }
  require(name == "UNDEFINED" || name == "undefined", "there is no type \"{}\"", name);
  return Dtype::undefined;
}

std::vector<Port> ports_in(const json& described, std::string& name) {
  std::vector<Port> ports;
  for (const json& each : described) {
    const Dims shape(each.at("shape").get<graph::List>());
    const ge::Format format = ge::TypeUtils::AscendStringToFormat(each.value("format", "ND").c_str());
    ports.push_back({each.value("name", ""), dtype_named(each.at("type")),
                     shape == Dims{-2} ? std::nullopt : std::optional(shape), static_cast<Format>(format)});
    name +=
        fmt::format("_{}_{}_{}", fmt::underlying(ports.back().dtype), fmt::underlying(format), fmt::join(shape, "_"));
  }
  return ports;
}

graph::Attribute attribute_in(const json& described) {
  const std::string kind = described.at("type");
  const json& value = described.at("value");
  if (kind == "bool") return int64_t{value.get<bool>()};
  if (kind == "int") return value.get<int64_t>();
  if (kind == "float") return double{value.get<float>()};
  if (kind == "string") return value.get<std::string>();
  if (kind == "data_type") return fmt::underlying(dtype_named(value));
  if (kind == "list_int") return value.get<graph::List>();
  if (kind == "list_float") return value.get<std::vector<float>>();
  if (kind == "list_list_int") return value.get<std::vector<graph::List>>();
  require(kind == "list_bool", "there is no kind of attribute \"{}\"", kind);
  const auto flags = value.get<std::vector<bool>>();
  return graph::List(flags.begin(), flags.end());
}

bool fits(const Port& port, const aclTensorDesc* desc) {
  const auto is_allowed = [](int64_t wanted, int64_t given) { return wanted < 0 || wanted == given; };
  return not_null(desc, "a description")->dtype == static_cast<aclDataType>(port.dtype) &&
         (!port.shape || std::ranges::equal(*port.shape, desc->shape, is_allowed));
}

bool are_equal(const graph::Attributes::value_type& a, const graph::Attributes::value_type& b) {
  const auto compare = []<typename A, typename B>(const A& x, const B& y) {
    if constexpr (std::is_same_v<A, B> && !std::is_same_v<A, graph::Array>) return x == y;
    return false;
  };
  return a.first == b.first && std::visit(compare, a.second, b.second);
}

void add_loaded(graph::Graph graph) {
  if (!graph.attributes.contains("single_op") || graph.nodes.size() != 1) return;
  Loaded& loaded = runtime::per_process<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  loaded.all.push_back(std::move(graph));
}

}  // namespace

std::vector<graph::Graph> single_operators(const std::string& description) try {
  std::vector<graph::Graph> graphs;
  std::vector<std::string> missing;
  for (const json& each : json::parse(description)) {
    const std::string type = each.at("op");
    if (!graph::is_known_type(type) && !graph::has_adapter(type)) missing.push_back(type);
    graph::Graph graph = {.name = fmt::format("{}_{}", graphs.size(), type), .attributes = {{"single_op", true}}};
    graph.inputs = ports_in(each.value("input_desc", json::array()), graph.name);
    graph.outputs = ports_in(each.at("output_desc"), graph.name);
    graph.name = each.value("name", graph.name.substr(0, 200));
    require(graph.name.find('/') == std::string::npos, "the name \"{}\" is a path", graph.name);
    graph::NodeDef node = {type, type, std::vector<int32_t>(graph.inputs.size()),
                           static_cast<int32_t>(graph.outputs.size())};
    std::iota(node.inputs.begin(), node.inputs.end(), 0);
    for (const json& attribute : each.value("attr", json::array()))
      node.attributes[attribute.at("name")] = attribute_in(attribute);
    for (int32_t i = 0; i < node.output_count; ++i)
      graph.results.push_back(static_cast<int32_t>(graph.inputs.size()) + i);
    graph.nodes.push_back(std::move(node));
    graphs.push_back(std::move(graph));
  }
  uncanny::require(missing.empty(), Status::op_unsupported, "these operators are not implemented: {}",
                   fmt::join(missing, ", "));
  return graphs;
} catch (const json::exception& error) {
  fail(Status::unparsable_file, "this is no list of single operators: {}", error.what());
}

void require_single_model(const char* type, std::span<const aclTensorDesc* const> inputs,
                          std::span<const aclTensorDesc* const> outputs, const graph::Attributes& attributes) {
  Loaded& loaded = runtime::per_process<Loaded>();
  const std::scoped_lock lock(loaded.mutex);
  const char* cause = "its type";
  for (const graph::Graph& graph : loaded.all) {
    if (graph.nodes[0].type != type) continue;
    const bool has_tensors =
        std::ranges::equal(graph.inputs, inputs, fits) && std::ranges::equal(graph.outputs, outputs, fits);
    if (has_tensors && std::ranges::equal(graph.nodes[0].attributes, attributes, are_equal)) return;
    cause = has_tensors ? "these attributes" : "these shapes and types";
  }
  fail(Status::op_not_found, "{}: no model that aclopSetModelDir or aclopLoad has loaded is for {}", type, cause);
}

}  // namespace uncanny::api

using namespace uncanny;

aclError aclopSetModelDir(const char* modelDir) {
  return api::guarded([&] {
    require(std::filesystem::is_directory(api::not_null(modelDir, "modelDir")), Status::invalid_file, "{} is no folder",
            modelDir);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(modelDir)) {
      if (entry.path().extension() == ".om") api::add_loaded(graph::load_model(entry.path()));
    }
  });
}

aclError aclopLoad(const void* model, size_t modelSize) {
  return api::guarded([&] {
    api::add_loaded(graph::deserialized(
        std::make_shared<std::string>(static_cast<const char*>(api::not_null(model, "model")), modelSize)));
  });
}
