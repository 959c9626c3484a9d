#include <charconv>

#include "acl/acl.h"
#include "api/aclmdl/objects.h"
#include "api/ge/objects.h"
#include "ge/ge_api.h"
#include "graph/evaluate.h"
#include "ops/formats.h"
#include "runtime/context.h"
#include "runtime/memory.h"

using namespace uncanny;
using api::graph_call;
using graph::Model;
using graph::Type;

namespace ge {

class CompiledGraphSummary::SummaryData {
 public:
  bool is_static;
  std::vector<graph::Port> outputs;
};

namespace {

using Given = std::map<AscendString, AscendString>;

constinit std::atomic<int> chosen_device = 0;

std::optional<int> device_in(const Given& options) {
  for (const char* key : {"ge.session_device_id", OPTION_EXEC_DEVICE_ID}) {
    if (options.contains(key))
      return std::atoi(options.at(key).GetString());  // NOLINT(*-err34-c, bugprone-unchecked-*)
  }
  return {};
}

class State {
 public:
  static constexpr const char* kKind = "session";

  explicit State(int device) : device_(device) {}

  void add(uint32_t id, const Graph& given, graph::Options options) {
    graph::Graph graph = api::engine_graph(given);
    graph::apply_parser_options(graph, options);
    auto model = std::make_shared<Model>(std::move(graph));
    const std::scoped_lock lock(mutex_);
    uncanny::ops::require(models_.try_emplace(id, std::move(model)).second, "the session already has a graph {}", id);
  }

  void remove(uint32_t id) {
    model(id);
    const std::scoped_lock lock(mutex_);
    models_.erase(id);
  }

  std::shared_ptr<Model> model(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    uncanny::ops::require(models_.contains(id), "the session has no graph {}", id);
    return models_[id];
  }

  // A thread that has no context gets the session's device.
  void enter() const {
    aclrtContext context = nullptr;
    if (aclrtGetCurrentContext(&context) != ACL_SUCCESS) aclGetRecentErrMsg(), runtime::set_device(device_);
  }

  std::vector<Model::Input> inputs_for(const graph::Graph& graph, const std::vector<Tensor>& given) {
    const auto wanted = std::ranges::count(graph.inputs, false, &graph::Port::is_variable);
    uncanny::ops::require(std::ssize(given) == wanted, "the graph takes {} inputs, and is given {}", wanted,
                          given.size());
    std::vector<Model::Input> inputs;
    for (auto next = given.begin(); const graph::Port& port : graph.inputs) {
      inputs.push_back(port.is_variable ? variable(graph, port) : input_of(*next++, port));
    }
    return inputs;
  }

  graph::Array value_of(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    uncanny::ops::require(variables_.contains(name), "the session has no variable \"{}\"", name);
    return graph::downloaded(variables_[name].first, variables_[name].second.get());
  }

  void set_allocator(const void* stream, AllocatorPtr allocator) {
    const std::scoped_lock lock(mutex_);
    allocators_[stream] = std::move(allocator);
  }

  void give_memory(const void* stream, Tensor& output, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const AllocatorPtr allocator = allocators_[stream]) {
      MemBlock* block = allocator->Malloc(std::max<size_t>(bytes, 1));
      require(block != nullptr, uncanny::Status::rt_out_of_memory, "the program's allocator has no {} bytes", bytes);
      output.ResetData(static_cast<uint8_t*>(block->GetAddr()), bytes, [block, allocator](uint8_t*) { block->Free(); });
    } else {
      output.ResetData(static_cast<uint8_t*>(runtime::allocate_device(device_, std::max<size_t>(bytes, 1))), bytes,
                       aclrtFree);
    }
  }

 private:
  static Model::Input input_of(const Tensor& tensor, const graph::Port& port) {
    const Type type = api::type_of(tensor);
    type.validate();
    uncanny::ops::require_implemented(!uncanny::ops::is_private(static_cast<uncanny::Format>(tensor.GetFormat())),
                                      "the input \"{}\" in the format {}", port.name,
                                      GetFormatName(tensor.GetFormat()));
    uncanny::ops::require(std::cmp_greater_equal(tensor.GetSize(), type.bytes()),
                          "the input \"{}\" of shape {} has only {} bytes", port.name, type.shape, tensor.GetSize());
    return {type, tensor.GetData(), !runtime::is_device_address(reinterpret_cast<uintptr_t>(tensor.GetData()))};
  }

  // It starts as zeros.
  Model::Input variable(const graph::Graph& graph, const graph::Port& port) {
    uncanny::ops::require(port.is_static(), "the variable \"{}\" needs a description with its shape", port.name);
    const std::scoped_lock lock(mutex_);
    if (!variables_.contains(port.name)) {
      const Type type = {*port.shape, port.dtype};
      const std::shared_ptr<void> memory = graph::device_memory((type.validate(), type.bytes()));
      const auto found = graph.attributes.find(graph::first_value_of(port.name));
      const auto* first = found != graph.attributes.end() ? std::get_if<graph::Array>(&found->second) : nullptr;
      uncanny::ops::require(first == nullptr || first->type == type,
                            "the variable \"{}\" has a value unlike its description", port.name);
      graph::copy_now(memory.get(), first != nullptr ? first->data() : std::vector<std::byte>(type.bytes()).data(),
                      type.bytes());
      variables_[port.name] = {type, memory};
    }
    return {variables_[port.name].first, variables_[port.name].second.get()};
  }

  const int device_;
  std::mutex mutex_;
  std::map<uint32_t, std::shared_ptr<Model>> models_;
  std::map<std::string, std::pair<Type, std::shared_ptr<void>>> variables_;
  std::map<const void*, AllocatorPtr> allocators_;
};

std::shared_ptr<State> state_of(uint64_t id) { return api::table_of<State>().at(reinterpret_cast<void*>(id)); }

TensorDesc described(const Type& type, Placement placement) {
  TensorDesc desc = api::description_of({"", type.dtype, type.shape});
  desc.SetPlacement(placement);
  return desc;
}

Status check_graph(uint64_t session, uint32_t id) {
  return graph_call([&] { state_of(session)->model(id); });
}

}  // namespace

Status GEInitialize(const Given& options) {
  return graph_call([&] {
    runtime::check_environment();
    runtime::check_device(device_in(options).value_or(0));
    chosen_device = device_in(options).value_or(0);
  });
}

Status GEFinalize() { return chosen_device = 0, SUCCESS; }
AscendString GEGetErrorMsgV2() { return aclGetRecentErrMsg(); }
AscendString GEGetWarningMsgV2() { return {}; }

bool CompiledGraphSummary::IsStatic() const { return data_->is_static; }
Status CompiledGraphSummary::GetConstMemorySize(size_t& size) const { return size = api::kTokenBytes, SUCCESS; }
Status CompiledGraphSummary::GetFeatureMemorySize(size_t& size) const { return size = api::kTokenBytes, SUCCESS; }
Status CompiledGraphSummary::GetFixedFeatureMemorySize(size_t& size) const { return size = api::kTokenBytes, SUCCESS; }
Status CompiledGraphSummary::GetFeatureMemoryBaseRefreshable(bool& is_refreshable) const {
  return is_refreshable = false, SUCCESS;
}

Status CompiledGraphSummary::GetOutputShapes(std::vector<Shape>& shapes) const {
  shapes.clear();
  for (const graph::Port& port : data_->outputs) shapes.push_back(api::description_of(port).GetShape());
  return SUCCESS;
}

Status CompiledGraphSummary::GetOutputDtypes(std::vector<DataType>& dtypes) const {
  dtypes.clear();
  for (const graph::Port& port : data_->outputs) dtypes.push_back(api::description_of(port).GetDataType());
  return SUCCESS;
}

Session::Session(const Given& options)
    : id_(reinterpret_cast<uint64_t>(
          api::table_of<State>().add(std::make_shared<State>(device_in(options).value_or(chosen_device))))) {}
Session::~Session() { api::destroy<State>(reinterpret_cast<void*>(id_)); }

Status Session::AddGraph(uint32_t graph_id, const Graph& graph, const Given& options) {
  return graph_call([&] { state_of(id_)->add(graph_id, graph, api::options_of(options)); });
}

Status Session::RemoveGraph(uint32_t graph_id) {
  return graph_call([&] { state_of(id_)->remove(graph_id); });
}

Status Session::CompileGraph(uint32_t graph_id) {
  return graph_call([&] { state_of(id_)->enter(), graph::described_outputs(*state_of(id_)->model(graph_id)); });
}

Status Session::BuildGraph(uint32_t graph_id, const std::vector<Tensor>& /*inputs*/) { return CompileGraph(graph_id); }

CompiledGraphSummaryPtr Session::GetCompiledGraphSummary(uint32_t graph_id) {
  CompiledGraphSummaryPtr summary;
  graph_call([&] {
    const std::shared_ptr<Model> model = state_of(id_)->model(graph_id);
    const std::vector<graph::Port> outputs = graph::described_outputs(*model);
    const bool is_static = std::ranges::all_of(model->graph().inputs, &graph::Port::is_static) &&
                           std::ranges::all_of(outputs, &graph::Port::is_static);
    summary =
        std::make_shared<CompiledGraphSummary>(std::make_shared<CompiledGraphSummary::SummaryData>(is_static, outputs));
  });
  return summary;
}

Status Session::RunGraph(uint32_t graph_id, const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs) {
  return graph_call([&] {
    const std::shared_ptr<State> state = state_of(id_);
    const std::shared_ptr<Model> model = state->model(graph_id);
    state->enter();
    runtime::Stream& stream = runtime::own_stream(nullptr);
    std::vector<std::pair<Type, std::shared_ptr<void>>> results;
    model->run(stream, state->inputs_for(model->graph(), inputs), [&](size_t /*index*/, const Type& type) {
      return results.emplace_back(type, graph::device_memory(type.bytes())).second.get();
    });
    stream.synchronize();
    outputs.clear();
    for (const auto& [type, memory] : results) outputs.push_back(api::tensor_of(graph::downloaded(type, memory.get())));
  });
}

Status Session::RunGraphAsync(uint32_t graph_id, const std::vector<Tensor>& inputs, const RunAsyncCallback& callback) {
  std::vector<Tensor> outputs;
  if (!callback) return FAILED;
  callback(RunGraph(graph_id, inputs, outputs), outputs);
  return SUCCESS;
}

Status Session::RunGraphWithStreamAsync(uint32_t graph_id, void* stream, const std::vector<Tensor>& inputs,
                                        std::vector<Tensor>& outputs) {
  return graph_call([&] {
    const std::shared_ptr<State> state = state_of(id_);
    const std::shared_ptr<Model> model = state->model(graph_id);
    if (outputs.empty()) outputs.resize(model->graph().outputs.size());
    uncanny::ops::require(outputs.size() == model->graph().outputs.size(), "the graph has {} outputs, and is given {}",
                          model->graph().outputs.size(), outputs.size());
    model->run(*runtime::find_stream(stream), state->inputs_for(model->graph(), inputs),
               [&](size_t index, const Type& type) {
                 Tensor& output = outputs[index];
                 if (output.GetData() == nullptr) state->give_memory(stream, output, type.bytes());
                 uncanny::ops::require(std::cmp_greater_equal(output.GetSize(), type.bytes()),
                                       "output {} of shape {} has only {} bytes", index, type.shape, output.GetSize());
                 output.SetTensorDesc(described(type, kPlacementDevice));
                 return output.GetData();
               });
  });
}

Status Session::GetVariables(const std::vector<AscendString>& names, std::vector<Tensor>& values) {
  return graph_call([&] {
    values.clear();
    for (const AscendString& name : names) values.push_back(api::tensor_of(state_of(id_)->value_of(name.GetString())));
  });
}

Status Session::RegisterExternalAllocator(const void* stream, AllocatorPtr allocator) const {
  return graph_call([&] { state_of(id_)->set_allocator(stream, std::move(allocator)); });
}

Status Session::UnregisterExternalAllocator(const void* stream) const {
  return RegisterExternalAllocator(stream, nullptr);
}

Status Session::SetGraphConstMemoryBase(uint32_t graph_id, const void* /*memory*/, size_t /*size*/) {
  return check_graph(id_, graph_id);
}
Status Session::SetGraphFixedFeatureMemoryBase(uint32_t graph_id, const void* /*memory*/, size_t /*size*/) {
  return check_graph(id_, graph_id);
}
Status Session::UpdateGraphFeatureMemoryBase(uint32_t graph_id, const void* /*memory*/, size_t /*size*/) {
  return check_graph(id_, graph_id);
}
Status Session::UpdateGraphRefreshableFeatureMemoryBase(uint32_t graph_id, const void* /*memory*/, size_t /*size*/) {
  return check_graph(id_, graph_id);
}

}  // namespace ge
