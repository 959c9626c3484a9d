#include "graph/model/model.h"

#include <set>

#include "graph/call.h"
#include "graph/evaluate.h"
#include "graph/trace.h"
#include "runtime/memory.h"

namespace uncanny::graph {
namespace {

constexpr size_t kMostPrograms = 64;
constexpr int64_t kMostKeyBytes = 64 << 10;

Graph checked(Graph graph) {
  graph.remove_unused_nodes();
  std::set<std::string> missing;
  graph.for_each_node([&](const NodeDef& node) {
    if (!is_known_type(node.type)) missing.insert(node.type);
  });
  uncanny::require(missing.empty(), Status::op_unsupported, "the model has operators that are not implemented: {}",
                   fmt::join(missing, ", "));
  return graph;
}

Value input_value(const Type& type, size_t index, std::shared_ptr<void> memory = nullptr) {
  return Value(Datum{.type = type, .index = static_cast<int>(index), .is_input = true, .on_device = std::move(memory)});
}

Array array_of(const Model::Input& input) {
  return {input.type, std::span(static_cast<const std::byte*>(input.address), input.type.bytes())};
}

bool is_readable(const Model::Input& input) { return input.is_on_host && input.type.bytes() <= kMostKeyBytes; }

void require_device_memory(const void* address, int64_t bytes, const Port& port) {
  if (bytes == 0) return;
  const std::string name = fmt::format("the memory of \"{}\"", port.name);
  require(address != nullptr && runtime::check_range(address, bytes, name.c_str()),
          "{} is at {}, which is not device memory", name, address);
}

}  // namespace

void require_fit(const Port& port, const Type& type) {
  type.validate();
  const auto fits = [](int64_t wanted, int64_t given) { return wanted < 0 || wanted == given; };
  require(!port.shape || std::ranges::equal(*port.shape, type.shape, fits), "the input \"{}\" has the shape {}, not {}",
          port.name, type.shape, port.shape.value_or(Dims()));
  require(port.dtype == Dtype::undefined || port.dtype == type.dtype, "the input \"{}\" is {}, not {}", port.name,
          type.dtype, port.dtype);
}

class Model::Run {
 public:
  std::shared_ptr<Model> model;
  Compiled program;
  std::vector<void*> inputs, outputs;
  std::vector<std::shared_ptr<void>> uploads;

  void operator()() const {
    const std::scoped_lock lock(model->run_mutex_);
    if (program->workspace_bytes() > model->workspace_bytes_) {
      model->workspace_.reset();
      model->workspace_bytes_ = 0;
      model->workspace_ = device_memory(program->workspace_bytes());
      model->workspace_bytes_ = program->workspace_bytes();
    }
    try {
      program->run(inputs, outputs, model->workspace_.get(), "a model");
    } catch (const Error& error) {
      fail(error.status(), "the model {}: {}", model->graph_.name, error.what());
    }
    runtime::drain_current_queue();
  }
};

Model::Model(Graph graph) : graph_(checked(std::move(graph))) {}

Model::Compiled Model::compile(Values inputs) const {
  Values updates;
  const Values outputs = trace(graph_, std::move(inputs), &updates);
  return std::make_shared<Program>(outputs, updates, Program::Purpose::later);
}

std::optional<std::vector<Type>> Model::infer(const std::vector<Type>& inputs) const {
  const Tracing tracing(/*has_data=*/false);
  Values values;
  for (const Type& type : inputs) values.push_back((type.validate(), input_value(type, values.size())));
  try {
    std::vector<Type> types;
    for (const Value& output : trace(graph_, std::move(values))) types.push_back(output.type());
    return types;
  } catch (const NeedsData&) {
    return {};
  }
}

std::optional<std::vector<Type>> Model::prepare(const std::vector<Type>& inputs) {
  std::vector<Input> described;
  for (const Type& type : inputs) described.push_back({(type.validate(), type), nullptr});
  const Compiled program = find_or_compile(described, /*reads_host=*/false);
  return program ? std::optional(program->output_types()) : std::nullopt;
}

Model::Compiled Model::find_or_compile(const std::vector<Input>& inputs, bool reads_host) {
  std::string key;
  for (const Input& input : inputs) {
    const bool is_read = reads_host && is_readable(input);
    key +=
        {static_cast<char>(input.type.dtype), static_cast<char>(input.type.shape.size()), static_cast<char>(is_read)};
    key.append(reinterpret_cast<const char*>(input.type.shape.begin()), input.type.shape.size() * sizeof(int64_t));
    if (is_read) key.append(static_cast<const char*>(input.address), input.type.bytes());
  }
  const std::scoped_lock lock(programs_mutex_);
  if (const auto found = std::ranges::find(programs_, key, &std::pair<std::string, Compiled>::first);
      found != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, found);
    return found->second;
  }
  const Tracing tracing(/*has_data=*/false);
  Values values;
  for (const Input& input : inputs) {
    values.push_back(reads_host && is_readable(input) ? Value(array_of(input))
                                                      : input_value(input.type, values.size()));
  }
  Compiled program;
  try {
    program = compile(std::move(values));
  } catch (const NeedsData&) {
    program = nullptr;
  }
  programs_.emplace_front(std::move(key), program);
  if (programs_.size() > kMostPrograms) programs_.pop_back();
  return program;
}

Model::Compiled Model::compile_with_data(const std::vector<Input>& inputs) {
  Tracing tracing(/*has_data=*/true);
  Values values;
  for (const Input& input : inputs) {
    // The caller owns the memory. An empty input need have none.
    void* address = input.address != nullptr ? const_cast<void*>(input.address) : &tracing;
    values.push_back(input_value(input.type, values.size(), std::shared_ptr<void>(std::shared_ptr<void>(), address)));
  }
  Compiled program = compile(std::move(values));
  const std::scoped_lock lock(programs_mutex_);
  last_constants_ = std::move(tracing.constants);
  return program;
}

void Model::run(runtime::Stream& stream, std::vector<Input> inputs, const Place& place) {
  require(inputs.size() == graph_.inputs.size(), "the model takes {} inputs, and is given {}", graph_.inputs.size(),
          inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    require_fit(graph_.inputs[i], input.type);
    require(input.address != nullptr || input.type.bytes() == 0, "the input \"{}\" has no data", graph_.inputs[i].name);
    if (!input.is_on_host) require_device_memory(input.address, input.type.bytes(), graph_.inputs[i]);
  }
  Run run = {shared_from_this(), find_or_compile(inputs, /*reads_host=*/false), {}, {}, {}};
  if (!run.program && std::ranges::any_of(inputs, is_readable))
    run.program = find_or_compile(inputs, /*reads_host=*/true);
  for (Input& input : inputs) {
    if (input.is_on_host) {
      void* copy = run.uploads.emplace_back(device_memory(input.type.bytes())).get();
      copy_now(copy, std::exchange(input.address, copy), input.type.bytes());
    }
    run.inputs.push_back(const_cast<void*>(input.address));
  }
  if (!run.program) {
    stream.refuse_if_captured("a model whose shapes or branches depend on its data");
    stream.synchronize();
    run.program = compile_with_data(inputs);
  }
  for (const Type& type : run.program->output_types()) {
    const size_t index = run.outputs.size();
    require_device_memory(run.outputs.emplace_back(place(index, type)), type.bytes(), graph_.outputs[index]);
  }
  run.program->may_block() ? stream.enqueue(std::move(run)) : stream.run_or_enqueue(std::move(run));
}

}  // namespace uncanny::graph
