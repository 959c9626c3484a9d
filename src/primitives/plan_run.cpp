// Binds a plan to memory, and runs it.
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

void Plan::point_operands(int32_t buffer, uint8_t* address) {
  for (Tensor& operand : operands_) {
    if (operand.buffer == buffer) operand.data = address + operand.offset * bits_of(operand.dtype) / 8;
  }
}

void Plan::bind(uint8_t* workspace) {
  accesses_.clear();
  inputs_to_save_.clear();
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
  for (int32_t index = 0; index < std::ssize(buffers_); ++index) {
    const Buffer& input = buffers_[index];
    const auto shares_memory = [&](const Buffer& output) {
      return output.role == Role::output && output.end != 0 &&
             output.address + output.begin < input.address + input.end &&
             input.address + input.begin < output.address + output.end;
    };
    if (input.role == Role::input && input.end != 0 && std::ranges::any_of(buffers_, shares_memory) &&
        is_overwritten_too_soon(index)) {
      inputs_to_save_.push_back(index);
    }
  }
}

bool Plan::is_overwritten_too_soon(int32_t input) const {
  for (const Step& reader : steps_) {
    for (const Tensor& read : std::span(operands_).subspan(reader.first_operand, reader.inputs)) {
      for (const Step* writer = steps_.data(); read.buffer == input && writer <= &reader; ++writer) {
        for (const Tensor& written :
             std::span(operands_).subspan(writer->first_operand + writer->inputs, writer->outputs)) {
          if (overlap(read, written) && !(writer == &reader && reader.works_in_place && are_one_view(read, written)))
            return true;
        }
      }
    }
  }
  return false;
}

void Plan::show_operands(const char* name) const {
  std::vector<runtime::Region::Axis> axes;
  for (const Step& step : steps_) {
    for (uint32_t index = 0; index < uint32_t{step.inputs} + step.outputs; ++index) {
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
  const DefaultFloatMode float_mode;
  runtime::Queue* queue = runtime::current_queue();
  if (queue != nullptr) queue->activity = name;
  std::vector<runtime::Borrowed> saved_on_device;
  saved_inputs_.resize(inputs_to_save_.size());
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
    point_operands(inputs_to_save_[i], static_cast<uint8_t*>(saved) - input.begin);
  }
  for (const Step& step : steps_) {
    const Tensor* first = operands_.data() + step.first_operand;
    step.kernel(step.primitive, {first, step.inputs}, {first + step.inputs, step.outputs});
  }
}

}  // namespace uncanny
