// What the atc program does, once it has read its flags.
#include "api/ge/atc.h"

#include <nlohmann/json.hpp>

#include "api/aclop/single.h"
#include "api/ge/objects.h"
#include "graph/model/file.h"
#include "graph/model/importers.h"
#include "ops/operator.h"
#include "runtime/accelerator.h"

namespace uncanny::api {
namespace {

namespace fs = std::filesystem;
using graph::importers;
using graph::read_file;
using ops::require;

graph::Graph imported(const graph::Options& options) {
  for (const char* flag : {"model", "framework"}) require(options.contains(flag), "--{} is required", flag);
  const std::string &path = options.at("model"), &framework = options.at("framework"), bytes = read_file(path);
  require(framework != "0" || options.contains("weight"), "--weight is required for Caffe");
  const std::string weights = framework == "0" ? read_file(options.at("weight")) : "";
  require(framework == "0" || framework == "1" || framework == "3" || framework == "5",
          "--framework is {}; it must be 0 (Caffe), 1 (a graph of the Ascend IR), 3 (TensorFlow) or 5 (ONNX)",
          framework);
  try {
    if (framework == "0") return importers().caffe(bytes, weights);
    if (framework == "5") return importers().onnx(bytes, fs::absolute(path).parent_path());
    if (framework == "3") return importers().tensorflow(bytes);
    return bytes.starts_with("UNCANNY") ? graph::deserialized(std::make_shared<std::string>(bytes))
                                        : importers().ascend(bytes);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", path, error.what());
  }
}

nlohmann::json ports_in(const std::vector<graph::Port>& ports) {
  nlohmann::json all = nlohmann::json::array();
  for (const graph::Port& port : ports) {
    all.push_back({{"name", port.name},
                   {"dtype", format_as(port.dtype)},
                   {"shape", graph::list_of(port.shape.value_or(Dims{-2}))}});
  }
  return all;
}

std::string summary_of(const graph::Graph& graph) {
  std::map<std::string, int> types;
  graph.for_each_node([&](const graph::NodeDef& node) { ++types[node.type]; });
  const nlohmann::json all = {{"name", graph.name},
                              {"soc_version", graph::AttributeReader(graph.attributes).text("soc_version", "")},
                              {"inputs", ports_in(graph.inputs)},
                              {"outputs", ports_in(graph.outputs)},
                              {"operators", types}};
  return all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void save(const fs::path& path, const graph::Graph& graph) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  graph::write_file(path, graph::serialized(graph));
}

}  // namespace

void run_atc(std::span<const std::pair<std::string_view, std::string_view>> flags) {
  const graph::Options options(flags.begin(), flags.end());
  runtime::keep_to_cpu();
  const auto needed = [&](const char* flag) {
    require(options.contains(flag), "--{} is required", flag);
    return options.at(flag);
  };
  const std::string mode = options.contains("mode") ? options.at("mode") : "0";
  if (mode == "1") return graph::write_file(needed("json"), summary_of(graph::load_model(needed("om"))));
  if (mode == "6") return fmt::print("{}", summary_of(graph::load_model(needed("om"))));
  ops::require_implemented(mode == "0" || mode == "3", "--mode={}", mode);
  graph::require_soc_version(needed("soc_version"));
  const std::string output = mode == "0" ? needed("output") : "";
  if (options.contains("singleop")) {
    for (const graph::Graph& graph : single_operators(read_file(options.at("singleop"))))
      save(fs::path(output) / (graph.name + ".om"), graph);
    return;
  }
  graph::Graph graph = imported(options);
  apply_plugins(graph);
  if (graph.name.empty()) graph.name = fs::path(output).filename();
  graph = graph::built(std::move(graph), options);
  if (mode == "0") save(output + ".om", graph);
}

}  // namespace uncanny::api
