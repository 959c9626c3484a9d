// A kernel takes its inputs, its outputs, the shapes of outputs that it computes if there are any, a workspace and its
// tiling data. Each is a pointer to global memory.
#include "oppkg/launch.h"

#include "aicore/gpu.h"
#include "aicore/launch.h"
#include "mc2/server.h"
#include "oppkg/statuses.h"
#include "ops/fill.h"
#include "runtime/accelerator.h"
#include "runtime/context.h"
#include "runtime/memory.h"
#include "runtime/per_thread.h"

namespace uncanny::oppkg {
namespace {

constexpr int64_t kShapeWords = 1 + kMostDimensions;
// Kernels copy whole blocks of what they are given.
constexpr size_t kBlockWords = 4;
// In no allocation, but not null: public kernels return at once if their workspace is, though they ask for none.
constexpr uint64_t kEmptyWorkspace = 512;

struct Groups {
  std::span<const runtime::Handle> used() const { return {communicators, count}; }

  runtime::Handle communicators[isa::kHcclGroups];
  size_t count;
};

// A launch's data are this, its links, and then its image: the kernel's arguments, followed by what they point to
// that is not a tensor's own memory.
struct Header {
  const isa::Kernel* kernel;
  uint32_t blocks, arguments, links, image_words;
  Groups groups;
};

// A word of the image that gets an address when the kernel runs.
struct Link {
  uint32_t word;
  uint32_t target : 31;
  uint32_t is_operand : 1;  // or else a word of the image
};
static_assert(sizeof(Link) == sizeof(uint64_t) && sizeof(Header) % sizeof(uint64_t) == 0);

// A thread runs one kernel at a time, so it needs one image on the device.
class DeviceImage {
 public:
  uint64_t* with_room_for(size_t words) {
    if (words > words_) {
      memory_.reset();
      words_ = 0;
      memory_.reset(runtime::allocate_internal(std::max<size_t>(words, 512) * sizeof(uint64_t)));
      words_ = std::max<size_t>(words, 512);
    }
    return static_cast<uint64_t*>(memory_.get());
  }

  std::vector<uint64_t> staged;  // where the host cannot reach the device

 private:
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, runtime::free_device};
  size_t words_ = 0;
};

void run(const void* data, prim::Operands inputs, prim::Operands outputs) {
  const auto& header = *static_cast<const Header*>(data);
  const std::span links(reinterpret_cast<const Link*>(&header + 1), header.links);
  const std::span words(reinterpret_cast<const uint64_t*>(links.data() + links.size()), header.image_words);
  auto& device = runtime::per_thread<DeviceImage>();
  uint64_t* const address = device.with_room_for(words.size());
  runtime::Queue* const queue = runtime::current_queue();
  if (queue != nullptr) device.staged.resize(words.size());
  uint64_t* const image = queue != nullptr ? device.staged.data() : address;
  std::ranges::copy(words, image);
  for (const Link link : links) {
    const size_t i = link.target;
    const void* target = address + i;
    if (link.is_operand) target = (i < inputs.size() ? inputs[i] : outputs[i - inputs.size()]).data;
    image[link.word] = reinterpret_cast<uintptr_t>(target);
  }
  if (queue != nullptr) queue->copy(address, image, {.row_bytes = words.size_bytes()});
  if (header.groups.count != 0) {
    mc2::Server::run_kernel(*header.kernel, header.blocks, image, header.groups.used());
  } else if (const aicore::GpuKernel* on_gpu = aicore::GpuKernel::of(*header.kernel)) {
    on_gpu->launch(header.blocks, image, header.arguments * sizeof(uint64_t));
  } else {
    aicore::run_kernel(*header.kernel, header.blocks, image);
  }
  if (queue != nullptr) queue->drain();
}

// It is kept for the thread's next launch, which then allocates nothing.
class Builder {
 public:
  void start(size_t arguments) {
    operands_.clear();
    links_.clear();
    image_.assign(arguments, 0);
    arguments_ = 0;
  }

  void pass_address(uint64_t address) { image_[arguments_++] = address; }
  void pass(const Tensor& tensor) { link_operand(arguments_++, tensor); }

  void pass_bytes(std::span<const std::byte> bytes, size_t least_bytes = 0) {
    const size_t first = pass_words((std::max(bytes.size(), least_bytes) + 7) / 8);
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(image_.data() + first));
  }

  // As ListTensorDesc reads it.
  void pass_list(std::span<const Node::Operand> members) {
    size_t pointers = 1;
    for (const Node::Operand& member : members) pointers += 1 + member.tensor.rank();
    const size_t first = pass_words(pointers + members.size());
    uint64_t* word = &image_[first];
    *word++ = pointers * sizeof(uint64_t);
    for (size_t i = 0; i < members.size(); ++i) {
      const Tensor& tensor = members[i].tensor;
      *word++ = i << 32 | tensor.rank();
      word = std::copy(tensor.shape.begin(), tensor.shape.end(), word);
      link_operand(first + pointers + i, tensor);
    }
  }

  void end_inputs() { inputs_ = operands_.size(); }

  void add_to(Plan& plan, const isa::Kernel& kernel, uint32_t blocks, const Groups& groups) {
    const Header header{
        &kernel, blocks, arguments_, static_cast<uint32_t>(links_.size()), static_cast<uint32_t>(image_.size()),
        groups};
    data_.resize(sizeof header / sizeof(uint64_t) + links_.size());
    std::memcpy(data_.data(), &header, sizeof header);
    std::memcpy(data_.data() + sizeof header / sizeof(uint64_t), links_.data(), links_.size() * sizeof(Link));
    data_.insert(data_.end(), image_.begin(), image_.end());
    plan.add_call(run, data_, std::span(operands_).first(inputs_), std::span(operands_).subspan(inputs_));
  }

 private:
  void link_operand(size_t word, const Tensor& tensor) {
    links_.push_back({static_cast<uint32_t>(word), static_cast<uint32_t>(operands_.size()), 1});
    operands_.push_back(tensor);
  }

  size_t pass_words(size_t count) {
    const size_t first = (image_.size() + kBlockWords - 1) / kBlockWords * kBlockWords;
    image_.resize(first + (count / kBlockWords + 1) * kBlockWords);
    links_.push_back({arguments_++, static_cast<uint32_t>(first), 0});
    return first;
  }

  std::vector<Tensor> operands_;
  std::vector<Link> links_;
  std::vector<uint64_t> image_, data_;
  uint32_t arguments_ = 0;
  size_t inputs_ = 0;
};

bool needs_copy(const Parameter& parameter, const Tensor& tensor) {
  if (!tensor || parameter.strides == Parameter::Strides::ignored || tensor.is_contiguous()) return false;
  ops::require(
      parameter.strides == Parameter::Strides::copied,
      "{} has the shape {} and the strides {}; it must be contiguous, unless its definition says AutoContiguous",
      parameter.name, tensor.shape, tensor.strides);
  return true;
}

void pass_parameter(Builder& builder, const Parameter& parameter, std::span<const Node::Operand> operands) {
  if (parameter.is_list()) return builder.pass_list(operands);
  if (operands.empty()) return builder.pass_address(0);
  operands[0].is_on_host ? builder.pass_bytes(operands[0].host) : builder.pass(operands[0].tensor);
}

// Gives the outputs that the kernel writes to a copy of, each with that copy.
std::vector<std::pair<Tensor, Tensor>> make_contiguous(Plan& plan, Node& node) {
  const Signature& signature = node.op().signature();
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    for (Node::Operand& input : node.inputs.of(i)) {
      if (needs_copy(signature.inputs[i], input.tensor)) input.tensor = plan.contiguous(input.tensor);
    }
  }
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    for (size_t member = 0; member < node.outputs.of(i).size(); ++member) {
      Tensor& output = node.outputs.of(i)[member].tensor;
      if (output.is_contiguous()) continue;
      const int twin = signature.input_named(signature.outputs[i].name);
      if (!needs_copy(twin >= 0 ? signature.inputs[twin] : signature.outputs[i], output)) continue;
      ops::require(!signature.outputs[i].shape_is_computed, "{} must be contiguous", output.name);
      const Tensor copy = twin >= 0 ? node.inputs.of(twin)[member].tensor : plan.temporary(output.shape, output.dtype);
      copies.emplace_back(std::exchange(output, copy), copy);
    }
  }
  return copies;
}

// Absent if no output's shape is computed.
Tensor computed_shapes(Plan& plan, Node& node) {
  const std::vector<Parameter>& outputs = node.op().signature().outputs;
  const int64_t count = std::ranges::count(outputs, true, &Parameter::shape_is_computed);
  if (count == 0) return {};
  const Tensor shapes = plan.temporary({count, kShapeWords}, Dtype::i64);
  ops::fill(plan, shapes, 0);
  for (size_t i = 0, row = 0; i < outputs.size(); ++i) {
    if (!outputs[i].shape_is_computed) continue;
    for (const Node::Operand& output : node.outputs.of(i)) plan.reshape_to(output.tensor, shapes.selected(0, row));
    ++row;
  }
  return shapes;
}

// The launch takes its turn among the calls of the first.
Groups find_groups(Plan& plan, const Node& node) {
  Groups groups{};
  for (const size_t attribute : node.op().signature().groups) {
    require(runtime::accelerator() == nullptr, Status::op_unsupported,
            "communication from inside a kernel is not implemented for a GPU's memory");
    const char* name = node.attributes.get()->GetStr(attribute);
    const auto communicator = collectives::find_communicator(name, runtime::current_device());
    ops::require(communicator != nullptr, "{} is {:?}, but HcclGetCommName gives that for no communicator of device {}",
                 node.op().signature().attributes[attribute].name, name, runtime::current_device());
    if (groups.count == 0) plan.launch_in(communicator->sequence());
    groups.communicators[groups.count++] = communicator->handle();
  }
  return groups;
}

}  // namespace

void plan_launch(Plan& plan, Node& node, bool deterministic, Tensor workspace) {
  const Operator& op = node.op();
  const Signature& signature = op.signature();
  const size_t variant = node.variant();
  const auto is_empty = [](const Node::Operand& output) { return output.tensor.is_empty(); };
  // Other ranks may need this one's inputs.
  const Groups groups = find_groups(plan, node);
  if (groups.count == 0 && !node.outputs.all().empty() && std::ranges::all_of(node.outputs.all(), is_empty)) return;
  const Node::Tiling tiling = node.tile(deterministic);
  const Operator::Kernel kernel = op.kernel(variant, tiling.key);
  try {
    aicore::check_launch(*kernel.code.kernel, tiling.blocks);
  } catch (const Error& error) {
    fail(error.status(), "the tiling of {}: {}", op.type(), error.what());
  }

  const auto copies = make_contiguous(plan, node);
  const Tensor shapes = computed_shapes(plan, node);
  const size_t arguments = signature.inputs.size() + signature.outputs.size() + (shapes ? 3 : 2);
  require(
      kernel.code.parameter_count == arguments && kernel.code.argument_bytes == arguments * sizeof(void*), kNoKernel,
      "the kernel of {} has {} parameters; it must have {} pointers: its inputs, its outputs, {}a workspace and the "
      "tiling data",
      op.type(), kernel.code.parameter_count, arguments, shapes ? "their shapes, " : "");

  auto& builder = runtime::per_thread<Builder>();
  builder.start(arguments);
  for (size_t i = 0; i < signature.inputs.size(); ++i) pass_parameter(builder, signature.inputs[i], node.inputs.of(i));
  builder.end_inputs();
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    const Parameter& parameter = signature.outputs[i];
    for (const Node::Operand& output : node.outputs.of(i)) {
      if (parameter.initial_value) ops::fill(plan, output.tensor, Scalar::whole(*parameter.initial_value, Dtype::u64));
    }
    pass_parameter(builder, parameter, node.outputs.of(i));
  }
  if (shapes) builder.pass(shapes);
  const auto workspace_bytes = static_cast<int64_t>(tiling.workspace_bytes);
  if (!workspace && workspace_bytes != 0) workspace = plan.temporary({workspace_bytes}, Dtype::u8);
  workspace ? builder.pass(workspace) : builder.pass_address(kEmptyWorkspace);
  builder.pass_bytes(tiling.data, kernel.tiling_bytes);
  builder.add_to(plan, *kernel.code.kernel, tiling.blocks, groups);
  for (const auto& [output, copy] : copies) plan.copy(copy, output);
}

}  // namespace uncanny::oppkg
