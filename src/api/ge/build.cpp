// The parsers, and the building of models.
#include "api/ge/objects.h"
#include "ge/ge_ir_build.h"
#include "graph/model/file.h"
#include "graph/model/importers.h"
#include "parser/caffe_parser.h"
#include "parser/onnx_parser.h"
#include "parser/tensorflow_parser.h"

using namespace uncanny;
using api::graph_call;
using api::not_null;
using graph::importers;
using graph::read_file;

graph::Options api::options_of(const std::map<ge::AscendString, ge::AscendString>& given) {
  using namespace ge::ir_option;
  static const std::map<std::string_view, const char*> kFlags = {{DYNAMIC_BATCH_SIZE, "dynamic_batch_size"},
                                                                 {DYNAMIC_IMAGE_SIZE, "dynamic_image_size"},
                                                                 {DYNAMIC_DIMS, "dynamic_dims"},
                                                                 {INSERT_OP_FILE, "insert_op_conf"},
                                                                 {SOC_VERSION, "soc_version"},
                                                                 {OUTPUT_TYPE, "output_type"},
                                                                 {OUT_NODES, "out_nodes"},
                                                                 {INPUT_FP16_NODES, "input_fp16_nodes"}};
  graph::Options options;
  for (const auto& [key, value] : given)
    options[kFlags.contains(key.GetString()) ? kFlags.at(key.GetString()) : key.GetString()] = value.GetString();
  return options;
}

namespace ge {
namespace {

using Given = std::map<AscendString, AscendString>;

struct Globals {
  std::mutex mutex;
  graph::Options options;
};

graph::Options exchange_globals(const std::optional<graph::Options>& options) {
  Globals& globals = runtime::per_process<Globals>();
  const std::scoped_lock lock(globals.mutex);
  return options ? std::exchange(globals.options, *options) : globals.options;
}

Graph parsed(graph::Graph imported, const Given& given) {
  graph::Options options = api::options_of(given);
  api::apply_plugins(imported);
  graph::apply_parser_options(imported, options);
  return api::program_graph(imported);
}

}  // namespace

graphStatus aclgrphParseONNX(const char* model_file, const Given& parser_params, Graph& graph) {
  return graph_call([&] {
    const std::filesystem::path path = std::filesystem::absolute(not_null(model_file, "model_file"));
    graph = parsed(importers().onnx(read_file(model_file), path.parent_path()), parser_params);
  });
}

graphStatus aclgrphParseONNXFromMem(const char* buffer, size_t size, const Given& parser_params, Graph& graph) {
  return graph_call([&] { graph = parsed(importers().onnx({not_null(buffer, "buffer"), size}, {}), parser_params); });
}

graphStatus aclgrphParseTensorFlow(const char* model_file, const Given& parser_params, Graph& graph) {
  return graph_call(
      [&] { graph = parsed(importers().tensorflow(read_file(not_null(model_file, "model_file"))), parser_params); });
}

graphStatus aclgrphParseCaffe(const char* model_file, const char* weights_file, const Given& parser_params,
                              Graph& graph) {
  return graph_call([&] {
    const std::string prototxt = read_file(not_null(model_file, "model_file"));
    graph = parsed(importers().caffe(prototxt, read_file(not_null(weights_file, "weights_file"))), parser_params);
  });
}

graphStatus aclgrphBuildInitialize(Given& global_options) {
  return graph_call([&] {
    const graph::Options options = api::options_of(global_options);
    if (options.contains("soc_version")) graph::require_soc_version(options.at("soc_version"));
    exchange_globals(options);
  });
}

void aclgrphBuildFinalize() { exchange_globals(graph::Options()); }

graphStatus aclgrphBuildModel(const Graph& graph, const Given& build_options, ModelBufferData& model) {
  return graph_call([&] {
    graph::Options options = api::options_of(build_options);
    options.merge(exchange_globals({}));
    const auto bytes =
        std::make_shared<std::string>(graph::serialized(graph::built(api::engine_graph(graph), options)));
    model = {{bytes, reinterpret_cast<uint8_t*>(bytes->data())}, bytes->size()};
  });
}

graphStatus aclgrphSaveModel(const char* output_file, const ModelBufferData& model) {
  return graph_call([&] {
    graph::write_file(std::string(not_null(output_file, "output_file")) + ".om",
                      {reinterpret_cast<const char*>(not_null(model.data.get(), "the model")), model.length});
  });
}

}  // namespace ge
