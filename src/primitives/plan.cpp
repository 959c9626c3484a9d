// Records a plan.
#include "primitives/plan.h"

#include "primitives/copy.h"

namespace uncanny {
namespace {

constexpr int64_t kWorkspaceAlignment = 512;
constexpr int64_t kMostElements = int64_t{1} << 48;

}  // namespace

int32_t Plan::add_argument(Buffer::Role role, const char* name, void* address) {
  buffers_.push_back({.role = role, .name = name, .address = static_cast<uint8_t*>(address)});
  return static_cast<int32_t>(buffers_.size() - 1);
}

Tensor Plan::temporary(const Dims& shape, Dtype dtype) {
  require(shape.product() <= kMostElements, Status::op_invalid_parameter, "a temporary of shape {} is too large",
          shape);
  Tensor tensor{.shape = shape, .strides = dense_strides(shape), .dtype = dtype};
  tensor.buffer = add_argument(Buffer::Role::temporary, "the workspace", nullptr);
  buffers_.back().workspace_offset = workspace_bytes_;
  workspace_bytes_ += ((shape.product() * bits_of(dtype) + 7) / 8 + kWorkspaceAlignment - 1) & -kWorkspaceAlignment;
  return tensor;
}

Tensor Plan::constant(std::span<const int64_t> values) {
  const Tensor tensor = temporary({std::ssize(values)}, Dtype::i64);
  prim::Literal literal{};
  for (size_t done = 0; done < values.size(); done += sizeof literal / sizeof(int64_t)) {
    const auto piece = values.subspan(done, std::min(values.size() - done, sizeof literal / sizeof(int64_t)));
    std::memcpy(literal.bytes.data(), piece.data(), piece.size_bytes());
    add(literal, {}, {tensor.sliced(0, static_cast<int64_t>(done), std::ssize(piece))});
  }
  return tensor;
}

void Plan::copy(const Tensor& from, const Tensor& to) { add(prim::Copy{}, {from.broadcast_to(to.shape)}, {to}); }

Tensor Plan::cast(const Tensor& input, Dtype dtype) { return input.dtype == dtype ? input : contiguous(input, dtype); }

Tensor Plan::contiguous(const Tensor& input, Dtype dtype) {
  if (!input || (input.dtype == dtype && input.is_contiguous())) return input;
  Tensor dense = temporary(input.shape, dtype);
  dense.name = input.name;
  copy(input, dense);
  return dense;
}

Tensor Plan::reshaped(const Tensor& input, const Dims& shape) {
  if (!input) return input;
  if (const std::optional<Tensor> view = input.viewed_as(shape)) return *view;
  return contiguous(input).restrided(shape, dense_strides(shape));
}

Tensor Plan::contiguous_output(const Tensor& output, Dtype dtype) {
  if (!output || (output.dtype == dtype && output.is_contiguous())) return output;
  Tensor dense = temporary(output.shape, dtype);
  dense.name = output.name;
  write_backs_.push_back({dense, output});
  return dense;
}

// One that no step has computed yet must wait: it is the operator's own turn to use the output.
void Plan::write_back_before(OperandList operands) {
  const auto is_computed = [&](const auto& self, int32_t buffer) -> bool {
    return buffers_[buffer].end != 0 || std::ranges::any_of(write_backs_, [&](const WriteBack& inner) {
             return inner.to.buffer == buffer && self(self, inner.from.buffer);
           });
  };
  for (const Operand& operand : operands) {
    const auto is_due = [&](const WriteBack& pending) {
      return pending.to.buffer == operand.tensor.buffer && is_computed(is_computed, pending.from.buffer);
    };
    for (auto due = write_backs_.begin(); (due = std::ranges::find_if(write_backs_, is_due)) != write_backs_.end();) {
      const WriteBack pending = *due;
      write_backs_.erase(due);
      copy(pending.from, pending.to);
    }
  }
}

Plan::Step* Plan::add_step(prim::Kernel kernel, bool works_in_place, OperandList inputs, OperandList outputs) {
  if (std::ranges::all_of(outputs, [](const Operand& output) { return !output.tensor || output.tensor.is_empty(); })) {
    return nullptr;
  }
  if (!write_backs_.empty()) {
    write_back_before(inputs);
    write_back_before(outputs);
  }
  Step& step = steps_.emplace_back();
  step.kernel = kernel;
  step.first_operand = static_cast<uint32_t>(operands_.size());
  step.inputs = static_cast<uint32_t>(inputs.size());
  step.outputs = static_cast<uint32_t>(outputs.size());
  step.works_in_place = works_in_place;
  for (const OperandList list : {inputs, outputs}) {
    for (const auto& [tensor] : list) add_operand(tensor);
  }
  return &step;
}

void Plan::add_operand(const Tensor& tensor) {
  operands_.push_back(tensor);
  if (!tensor || tensor.is_empty()) return;
  Buffer& buffer = buffers_[tensor.buffer];
  buffer.begin = std::min(buffer.begin, tensor.offset * bits_of(tensor.dtype) / 8);
  buffer.end = std::max(buffer.end, tensor.end_byte());
}

void Plan::add_call(prim::Kernel function, std::span<const uint64_t> data, prim::Operands inputs,
                    prim::Operands outputs) {
  for (const prim::Operands list : {inputs, outputs}) {
    for (size_t i = 0; i < list.size() && !write_backs_.empty(); ++i) write_back_before({list[i]});
  }
  Step& step = steps_.emplace_back();
  step.kernel = function;
  step.first_operand = static_cast<uint32_t>(operands_.size());
  step.inputs = static_cast<uint32_t>(inputs.size());
  step.outputs = static_cast<uint32_t>(outputs.size());
  step.call_data = static_cast<int32_t>(call_data_.size());
  call_data_.insert(call_data_.end(), data.begin(), data.end());
  for (const prim::Operands list : {inputs, outputs}) {
    for (const Tensor& tensor : list) add_operand(tensor);
  }
}

// The latest first, since it may go to a temporary that an earlier one passes on.
void Plan::finish() {
  while (!write_backs_.empty()) {
    const WriteBack pending = write_backs_.back();
    write_backs_.pop_back();
    copy(pending.from, pending.to);
  }
}

void Plan::clear() {
  buffers_.clear();
  operands_.clear();
  steps_.clear();
  call_data_.clear();
  sequence_.reset();
  write_backs_.clear();
  shortenings_.clear();
  saved_inputs_.clear();
  workspace_bytes_ = 0;
}

}  // namespace uncanny
