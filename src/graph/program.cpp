#include "graph/program.h"

#include <unordered_map>

#include "graph/call.h"
#include "graph/custom.h"
#include "graph/evaluate.h"
#include "graph/fusion.h"
#include "graph/spec.h"
#include "runtime/accelerator.h"
#include "runtime/memory.h"

namespace uncanny::graph {
namespace {

using Role = Plan::Buffer::Role;

// Adapters may read the elements of constants up to this size.
constexpr int64_t kMostReadBytes = 1024;

// A broadcast costs nothing to run, and much to keep.
bool is_folded(const Datum& datum) {
  return datum.identity != 0 && !(datum.maker && datum.maker->type == "BroadcastTo");
}
bool never(const Datum& /*datum*/) { return false; }

Tensor dense(const Type& type, int32_t buffer) {
  return {.shape = type.shape, .strides = dense_strides(type.shape), .buffer = buffer, .dtype = type.dtype};
}

}  // namespace

class Program::Lowering {
 public:
  Lowering(Program& program, Purpose purpose) : program_(program), plan_(program.plan_), purpose_(purpose) {}

  void lower(const Values& outputs, const Values& updates) {
    Values all = outputs;
    all.insert(all.end(), updates.begin(), updates.end());
    const auto stops = purpose_ == Purpose::folding ? never : is_folded;
    if (purpose_ != Purpose::folding) fuse(all, stops);
    const auto operations = schedule(all, stops);
    if (purpose_ != Purpose::folding) fold(operations, all);

    std::vector<Tensor> targets;
    for (const Value& output : outputs) {
      const int32_t buffer = plan_.add_argument(Role::output, "an output of the graph", nullptr);
      program_.outputs_.push_back({buffer, targets.size()});
      targets_.try_emplace(output.shared().get(), targets.emplace_back(dense(output.type(), buffer)));
    }
    for (const auto& operation : operations) at_node(operation->source, [&] { lower(*operation); });
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor made = tensor_of(outputs[i]);
      if (made.buffer != targets[i].buffer) plan_.copy(made, targets[i]);
    }
    for (size_t i = 0; i < updates.size(); ++i) {
      if (!updates[i]) continue;
      const int32_t buffer = plan_.add_argument(Role::output, "an input that the graph updates", nullptr);
      program_.inputs_.push_back({buffer, i});
      plan_.copy(tensor_of(updates[i]), dense(updates[i].type(), buffer));
    }
    plan_.share_workspace();
  }

 private:
  static void fold(const std::vector<std::shared_ptr<Operation>>& operations, const Values& outputs) {
    const auto fold_each = [](const Values& values) {
      for (const Value& value : values) {
        if (!value || !is_folded(value.datum())) continue;
        if (value.type().bytes() <= kMostReadBytes) value.read();
        evaluate({value});
      }
    };
    for (const auto& operation : operations) fold_each(operation->inputs);
    fold_each(outputs);
  }

  Tensor tensor_of(const Value& value) {
    const Datum& datum = value.datum();
    if (const auto found = tensors_.find(&datum); found != tensors_.end()) return found->second;
    int32_t buffer = 0;
    if (datum.is_input && purpose_ == Purpose::later) {
      buffer = plan_.add_argument(Role::input, "an input of the graph", nullptr);
      program_.inputs_.push_back({buffer, static_cast<size_t>(datum.index)});
    } else {
      std::shared_ptr<void> memory = datum.on_device;
      if (!memory && !datum.on_host) throw NeedsData();
      if (!memory) {
        memory = device_memory(datum.type.bytes());
        copy_now(memory.get(), datum.on_host->data(), datum.type.bytes());
      }
      buffer = plan_.add_argument(Role::input, "a constant of the graph", memory.get());
      program_.constants_.push_back(std::move(memory));
    }
    return tensors_[&datum] = dense(datum.type, buffer);
  }

  void lower(const Operation& operation) {
    std::vector<Operand> inputs, outputs;
    for (const Value& input : operation.inputs) {
      Operand& operand = inputs.emplace_back();
      if (!input) continue;
      operand = {.stored = tensor_of(input), .shape = input.shape()};
      operand.stored.name = name_of(Role::input, static_cast<int>(inputs.size()) - 1);
      if (const std::optional<Array>& known = input.datum().on_host) operand.host = known->data();
    }
    for (const Type& result : operation.results) {
      const auto target = targets_.find(operation.outputs[outputs.size()].lock().get());
      Tensor stored = target != targets_.end() ? target->second : dense(result, Tensor::kAbsent);
      stored.name = name_of(Role::output, static_cast<int>(outputs.size()));
      outputs.push_back({.stored = stored, .shape = result.shape, .is_free = !stored});
    }
    const std::vector<Tensor> made = operation.is_custom
                                         ? lower_custom(plan_, operation, std::move(inputs), std::move(outputs))
                                         : lower_built_in(operation, std::move(inputs), std::move(outputs));
    for (size_t i = 0; i < made.size(); ++i) {
      if (const std::shared_ptr<Datum> datum = operation.outputs[i].lock()) tensors_[datum.get()] = made[i];
    }
  }

  std::vector<Tensor> lower_built_in(const Operation& operation, std::vector<Operand> inputs,
                                     std::vector<Operand> outputs) {
    const auto model = std::ranges::find_if(inputs, [&](const Operand& input) {
      return input.stored && input.shape == outputs[0].shape && std::ranges::count(input.stored.strides, 0) == 0;
    });
    const Tensor layout = model != inputs.end() && is_elementwise(operation.type) ? model->stored : Tensor();
    Node node(plan_, std::move(inputs), std::move(outputs), operation.attributes);
    if (layout) node.prefer_layout_of(layout);
    // Values never change, so a type that updates its input works on a copy.
    if (const Spec* spec = find_spec(operation.type); spec != nullptr && spec->updated_input() >= 0) {
      plan_.copy(node.in(spec->updated_input()), node.out());
    }
    node.lower(find_type(operation.type));
    std::vector<Tensor> made;
    for (int i = 0; i < node.output_count(); ++i) made.push_back(node.out(i));
    return made;
  }

  Program& program_;
  Plan& plan_;
  Purpose purpose_;
  std::unordered_map<const Datum*, Tensor> tensors_, targets_;
};

Program::Program(const Values& outputs, const Values& updates, Purpose purpose) {
  for (const Value& output : outputs) output_types_.push_back(output.type());
  Lowering(*this, purpose).lower(outputs, updates);
}

void Program::bind(std::span<void* const> inputs, std::span<void* const> outputs, void* workspace) {
  std::vector<void*> addresses = {workspace};
  const auto place = [&](const std::vector<Argument>& arguments, std::span<void* const> given) {
    for (const auto [buffer, index] : arguments) {
      plan_.buffers()[buffer].address = static_cast<uint8_t*>(addresses.emplace_back(given[index]));
    }
  };
  place(inputs_, inputs);
  place(outputs_, outputs);
  const uint64_t epoch = runtime::allocation_epoch();
  if (addresses == bound_ && epoch == bound_epoch_) return;
  bound_.clear();
  plan_.bind(static_cast<uint8_t*>(workspace));
  bound_ = std::move(addresses);
  bound_epoch_ = epoch;
}

void Program::run(std::span<void* const> inputs, std::span<void* const> outputs, void* workspace, const char* name) {
  bind(inputs, outputs, workspace);
  plan_.run(name);
}

void Program::run_apart(std::span<void* const> outputs) {
  const std::shared_ptr<void> workspace = device_memory(workspace_bytes());
  runtime::Accelerator* accelerator = runtime::accelerator();
  const std::unique_ptr<runtime::Queue> queue = accelerator != nullptr ? accelerator->make_queue() : nullptr;
  const runtime::QueueScope scope(queue.get());
  bind({}, outputs, workspace.get());
  plan_.run_unobserved("a graph");
  if (queue == nullptr) return;
  queue->drain();
  queue->throw_fault();
}

}  // namespace uncanny::graph
