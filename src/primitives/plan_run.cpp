// Binds a plan to memory, and runs it.
#include <algorithm>

#include "base/float_mode.h"
#include "primitives/plan.h"
#include "runtime/accelerator.h"
#include "runtime/memory.h"
#include "runtime/observer.h"

namespace uncanny {
namespace {

using Role = Plan::Buffer::Role;

bool overlap(const Tensor& a, const Tensor& b) {
  const auto end = [](const Tensor& tensor) {
    return tensor.data - tensor.offset * bits_of(tensor.dtype) / 8 + tensor.end_byte();
  };
  return a && b && !a.is_empty() && !b.is_empty() && a.data < end(b) && b.data < end(a);
}

bool are_one_view(const Tensor& a, const Tensor& b) {
  if (a.data != b.data || bits_of(a.dtype) != bits_of(b.dtype) || a.shape != b.shape) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

void require_device_memory(const Plan::Buffer& buffer, const uint8_t* begin) {
  require(buffer.address != nullptr, Status::op_null_parameter, "the address of {} is null", buffer.name);
  try {
    if (runtime::check_range(begin, buffer.end - buffer.begin, buffer.name)) return;
  } catch (const Error& error) {
    throw Error(Status::op_invalid_parameter, error.what());
  }
  fail(Status::op_invalid_parameter, "{} is at {}, which is not device memory", buffer.name, fmt::ptr(begin));
}

}  // namespace

void Plan::point_operands_to_copies() {
  for (Tensor& operand : operands_) {
    const auto found = std::ranges::lower_bound(inputs_to_save_, operand.buffer);
    if (found == inputs_to_save_.end() || *found != operand.buffer) continue;
    operand.data = copies_[found - inputs_to_save_.begin()] + operand.offset * bits_of(operand.dtype) / 8;
  }
}

void Plan::bind(uint8_t* workspace) {
  accesses_.clear();
  for (Buffer& buffer : buffers_) {
    if (buffer.role == Role::temporary) buffer.address = workspace + buffer.workspace_offset;
    if (buffer.end == 0) continue;
    require_device_memory(buffer, buffer.address + buffer.begin);
    accesses_.push_back(
        {buffer.address + buffer.begin, static_cast<size_t>(buffer.end - buffer.begin), buffer.role != Role::input});
  }
  for (Tensor& operand : operands_) {
    if (operand) operand.data = buffers_[operand.buffer].address + operand.offset * bits_of(operand.dtype) / 8;
  }
  find_inputs_to_save();
}

// So that a plan over lists of tensors need not compare each input with each output.
void Plan::sort_writes() {
  writes_.clear();
  for (uint32_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    const uint32_t first = step.first_operand + step.inputs;
    for (uint32_t operand = first; operand < first + step.outputs; ++operand) {
      if (!operands_[operand]) continue;
      const Buffer& buffer = buffers_[operands_[operand].buffer];
      if (buffer.role != Role::output || buffer.end == 0) continue;
      const uint8_t* end = buffer.address + buffer.end;
      writes_.push_back({buffer.address + buffer.begin, end, end, index, operand});
    }
  }
  if (writes_.size() > 1) std::ranges::sort(writes_, {}, &Write::begin);
  for (size_t i = 1; i < writes_.size(); ++i) writes_[i].reach = std::max(writes_[i].end, writes_[i - 1].reach);
}

bool Plan::is_overwritten_too_soon(const Tensor& read, uint32_t reader) const {
  const Buffer& input = buffers_[read.buffer];
  if (input.role != Role::input || input.end == 0) return false;
  const uint8_t *begin = input.address + input.begin, *end = input.address + input.end;
  auto write = std::ranges::lower_bound(writes_, end, {}, &Write::begin);
  while (write != writes_.begin() && std::prev(write)->reach > begin) {
    --write;
    if (write->step > reader || write->end <= begin) continue;
    const Tensor& written = operands_[write->operand];
    const bool is_in_place = write->step == reader && steps_[reader].works_in_place && are_one_view(read, written);
    if (!is_in_place && overlap(read, written)) return true;
  }
  return false;
}

void Plan::find_inputs_to_save() {
  inputs_to_save_.clear();
  if (may_block()) return;  // a kernel could not reach the copies
  sort_writes();
  for (uint32_t index = 0; index < steps_.size(); ++index) {
    for (const Tensor& read : std::span(operands_).subspan(steps_[index].first_operand, steps_[index].inputs)) {
      if (read && is_overwritten_too_soon(read, index)) inputs_to_save_.push_back(read.buffer);
    }
  }
  if (inputs_to_save_.size() < 2) return;
  std::ranges::sort(inputs_to_save_);
  inputs_to_save_.erase(std::ranges::unique(inputs_to_save_).begin(), inputs_to_save_.end());
}

void Plan::show_operands(const char* name) const {
  std::vector<runtime::Region::Axis> axes;
  for (const Step& step : steps_) {
    for (uint32_t index = 0; step.call_data < 0 && index < step.inputs + step.outputs; ++index) {
      const Tensor& operand = operands_[step.first_operand + index];
      if (!operand || operand.is_empty()) continue;
      const Buffer& buffer = buffers_[operand.buffer];
      const uint64_t bits = bits_of(operand.dtype);
      axes.clear();
      for (int axis = 0; axis < operand.rank(); ++axis) {
        const bool is_packed = bits < 8 && operand.strides[axis] == 1;
        const auto count = static_cast<uint64_t>(is_packed ? (operand.shape[axis] + 1) / 2 : operand.shape[axis]);
        axes.push_back({count, is_packed ? 1 : operand.strides[axis] * bits / 8});
      }
      const uint8_t* first = buffer.address + operand.offset * bits / 8;
      const char* role = buffer.role == Role::temporary ? "its workspace" : buffer.name;
      runtime::observer->touches(name, {first, (bits + 7) / 8, axes, index >= step.inputs, role});
    }
  }
}

void Plan::run(const char* name) {
  if (runtime::observer != nullptr) show_operands(name);
  run_unobserved(name);
}

void Plan::run_unobserved(const char* name) {
  const DefaultFloatMode float_mode;
  runtime::Queue* queue = runtime::current_queue();
  if (queue != nullptr) queue->activity = name;
  std::vector<runtime::Borrowed> saved_on_device;
  saved_inputs_.resize(inputs_to_save_.size());
  copies_.resize(inputs_to_save_.size());
  for (size_t i = 0; i < inputs_to_save_.size(); ++i) {
    const Buffer& input = buffers_[inputs_to_save_[i]];
    const size_t bytes = input.end - input.begin;
    void* saved = nullptr;
    if (queue != nullptr) {
      saved = saved_on_device.emplace_back(*queue, bytes).get();
      queue->copy(saved, input.address + input.begin, {.row_bytes = bytes});
    } else {
      saved_inputs_[i].assign(input.address + input.begin, input.address + input.end);
      saved = saved_inputs_[i].data();
    }
    copies_[i] = static_cast<uint8_t*>(saved) - input.begin;
  }
  if (!copies_.empty()) point_operands_to_copies();
  for (const Step& step : steps_) {
    const Tensor* first = operands_.data() + step.first_operand;
    const void* data = step.call_data < 0 ? static_cast<const void*>(step.primitive) : &call_data_[step.call_data];
    step.kernel(data, {first, step.inputs}, {first + step.inputs, step.outputs});
  }
}

Dims Plan::found_shape(const Shortening& shortening) const {
  const bool is_whole = shortening.shape_at >= 0;
  const uint8_t* address = buffers_[shortening.length].address + (is_whole ? shortening.shape_at * 8 : 0);
  int64_t found[1 + kMostDimensions];
  const size_t bytes = is_whole ? sizeof found : sizeof found[0];
  if (runtime::Queue* queue = runtime::current_queue()) {
    queue->copy(found, address, {.row_bytes = bytes});
    queue->drain();
    queue->throw_fault();
  } else {
    std::memcpy(found, address, bytes);
  }
  if (!is_whole) return shortening.shape.with(shortening.axis, found[0]);
  const char* name = buffers_[shortening.output].name;
  const int64_t rank = found[0] & 0x7fffffff;  // a kernel may set the next bit, to say that lengths have 64
  require(rank <= kMostDimensions, Status::op_internal, "the kernel gave {} a rank of {}", name, rank);
  const Dims shape(std::span(found + 1, rank));
  require(std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }) &&
              shape.product() <= shortening.shape.product(),
          Status::op_internal, "the kernel gave {} the shape {}, which does not fit its {}", name, shape,
          shortening.shape);
  return shape;
}

}  // namespace uncanny
