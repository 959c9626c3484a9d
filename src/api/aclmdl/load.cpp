#include "api/aclmdl/objects.h"
#include "graph/model/file.h"
#include "runtime/context.h"

using namespace uncanny;
using namespace uncanny::api;
using graph::Gears;

namespace {

struct Models {
  std::mutex mutex;
  std::map<uint32_t, std::shared_ptr<LoadedModel>> all;
  uint32_t last_id = 0;
};

struct Configuration {
  static constexpr const char* kKind = "model configuration";
  size_t load_type = 0, bytes = 0;
  std::string path;
  const void* address = nullptr;
};

graph::Graph from_file(const char* path) { return graph::load_model(not_null(path, "the model's path")); }

graph::Graph from_memory(const void* model, size_t bytes) {
  return graph::deserialized(std::make_shared<std::string>(static_cast<const char*>(not_null(model, "model")), bytes));
}

void load(graph::Graph graph, uint32_t* id) {
  not_null(id, "modelId");
  const int device = runtime::current_device();
  const auto loaded = std::make_shared<LoadedModel>(std::move(graph));
  const graph::Graph& stored = loaded->model->graph();
  if (std::ranges::all_of(stored.inputs, &graph::Port::is_static))
    loaded->model->prepare(Gears().input_types(stored, {}));
  loaded->device = device;
  loaded->stream = runtime::create_stream();
  Models& models = runtime::per_process<Models>();
  const std::scoped_lock lock(models.mutex);
  models.all[*id = ++models.last_id] = loaded;
}

void give_tokens(size_t* work, size_t* weights) {
  *not_null(work, "workSize") = *not_null(weights, "weightSize") = kTokenBytes;
}

void widen(std::vector<size_t>& sizes, const std::vector<graph::Type>& types) {
  for (size_t i = 0; i < types.size(); ++i) sizes[i] = std::max<size_t>(sizes[i], types[i].bytes());
}

}  // namespace

LoadedModel::LoadedModel(graph::Graph graph)
    : model(std::make_shared<graph::Model>(std::move(graph))), gears(Gears::of(model->graph())) {
  const graph::Graph& stored = model->graph();
  require(!stored.attributes.contains("single_op"), Status::model_invalid_parameter,
          "this is a single operator's model, for aclopSetModelDir");
  for (auto [side, ports] : {std::pair{&inputs, &stored.inputs}, {&outputs, &stored.outputs}}) {
    side->ports = *ports;
    for (const graph::Port& port : *ports)
      side->sizes.push_back(port.is_static() ? graph::Type{*port.shape, port.dtype}.bytes() : 0);
  }
  for (const graph::List& gear : gears.all) {
    const std::vector<graph::Type> types = gears.input_types(stored, gear);
    widen(inputs.sizes, types);
    widen(outputs.sizes, outputs_of_gears.emplace_back(model->infer(types).value_or(std::vector<graph::Type>())));
  }
  if (gears.kind == Gears::Kind::none) return;
  inputs.ports.push_back({graph::kGearInputName, Dtype::i64, Dims{std::ssize(gears.all[0])}});
  inputs.sizes.push_back(gears.all[0].size() * sizeof(int64_t));
}

void LoadedModel::choose_gear(Gears::Kind kind, const graph::List& gear) {
  const auto found = std::ranges::find(gears.all, gear);
  require(kind == gears.kind && found != gears.all.end(), Status::model_invalid_gear,
          "the model was not built for {}; its gears are {}", gear, gears.all);
  last_gear = found - gears.all.begin();
}

std::shared_ptr<LoadedModel> api::loaded_model(uint32_t id) {
  Models& models = runtime::per_process<Models>();
  const std::scoped_lock lock(models.mutex);
  const auto found = models.all.find(id);
  require(found != models.all.end(), Status::model_invalid_id, "no model is loaded as {}", id);
  return found->second;
}

aclError aclmdlLoadFromFile(const char* modelPath, uint32_t* modelId) {
  return model_call([&] { load(from_file(modelPath), modelId); });
}

aclError aclmdlLoadFromMem(const void* model, size_t modelSize, uint32_t* modelId) {
  return model_call([&] { load(from_memory(model, modelSize), modelId); });
}

aclError aclmdlLoadFromFileWithMem(const char* modelPath, uint32_t* modelId, void* /*workPtr*/, size_t /*workSize*/,
                                   void* /*weightPtr*/, size_t /*weightSize*/) {
  return model_call([&] { load(from_file(modelPath), modelId); });
}

aclError aclmdlLoadFromMemWithMem(const void* model, size_t modelSize, uint32_t* modelId, void* /*workPtr*/,
                                  size_t /*workSize*/, void* /*weightPtr*/, size_t /*weightSize*/) {
  return model_call([&] { load(from_memory(model, modelSize), modelId); });
}

aclError aclmdlQuerySize(const char* fileName, size_t* workSize, size_t* weightSize) {
  return model_call([&] { from_file(fileName), give_tokens(workSize, weightSize); });
}

aclError aclmdlQuerySizeFromMem(const void* model, size_t modelSize, size_t* workSize, size_t* weightSize) {
  return model_call([&] { from_memory(model, modelSize), give_tokens(workSize, weightSize); });
}

aclmdlConfigHandle* aclmdlCreateConfigHandle() { return create<aclmdlConfigHandle, Configuration>(__func__); }
aclError aclmdlDestroyConfigHandle(aclmdlConfigHandle* handle) { return destroy<Configuration>(handle); }

aclError aclmdlSetConfigOpt(aclmdlConfigHandle* handle, aclmdlConfigAttr attr, const void* attrValue,
                            size_t valueSize) {
  return guarded([&] {
    const auto configuration = table_of<Configuration>().at(handle);
    const auto value = [&]<typename T>(T& into) {
      require(valueSize == sizeof(T), Status::invalid_parameter, "valueSize is {}, not {}", valueSize, sizeof(T));
      into = *static_cast<const T*>(not_null(attrValue, "attrValue"));
    };
    const char* path = nullptr;
    if (attr == ACL_MDL_LOAD_TYPE_SIZET) value(configuration->load_type);
    if (attr == ACL_MDL_MEM_ADDR_PTR) value(configuration->address);
    if (attr == ACL_MDL_MEM_SIZET) value(configuration->bytes);
    if (attr == ACL_MDL_PATH_PTR) value(path), configuration->path = not_null(path, "the model's path");
    require(attr <= ACL_MDL_WORKSPACE_SIZET || attr == ACL_MDL_WORKSPACE_MEM_OPTIMIZE, Status::unsupported,
            "the option {} is not supported", fmt::underlying(attr));
  });
}

aclError aclmdlLoadWithConfig(const aclmdlConfigHandle* handle, uint32_t* modelId) {
  return model_call([&] {
    const auto given = table_of<Configuration>().at(handle);
    require(given->load_type >= ACL_MDL_LOAD_FROM_FILE && given->load_type <= ACL_MDL_LOAD_FROM_MEM_WITH_MEM,
            Status::invalid_parameter, "the load type is {}", given->load_type);
    load(given->load_type < ACL_MDL_LOAD_FROM_MEM ? from_file(given->path.c_str())
                                                  : from_memory(given->address, given->bytes),
         modelId);
  });
}

aclError aclmdlUnload(uint32_t modelId) {
  return guarded([&] {
    const std::shared_ptr<LoadedModel> loaded = loaded_model(modelId);
    {
      Models& models = runtime::per_process<Models>();
      const std::scoped_lock lock(models.mutex);
      models.all.erase(modelId);
    }
    try {
      runtime::destroy_stream(loaded->stream, runtime::Stream::Pending::finish);
    } catch (const Error&) {
      return;  // it has gone with its context
    }
  });
}
