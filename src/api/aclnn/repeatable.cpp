// Executors that run many times, on memory that may change from one run to the next.
#include "api/aclnn/executor.h"
#include "api/aclnn/objects.h"

using namespace uncanny;
using api::Executor;
using api::guarded;

namespace {

constexpr Status kNullInside{ACLNN_ERR_INNER_NULLPTR};

// Which of the arguments an index counts.
enum class Among { inputs, outputs, all };

bool counts(Among among, const Executor::Argument& argument) {
  return among == Among::all || (among == Among::inputs ? argument.is_input : argument.is_output);
}

Executor& repeatable(aclOpExecutor* handle, const void* tensor) {
  require(handle != nullptr && tensor != nullptr, kNullInside, "{} is null", handle == nullptr ? "executor" : "tensor");
  Executor& executor = api::find_executor(handle);
  ops::require(executor.is_repeatable, "the executor is not repeatable; see aclSetAclOpExecutorRepeatable");
  return executor;
}

void move(Executor& executor, const Executor::Argument& argument, const aclTensor* tensor, void* address) {
  ops::require(tensor != nullptr && std::max(argument.input, argument.output) != Tensor::kAbsent,
               "that optional tensor of {} is absent", executor.name);
  for (const int32_t buffer : {argument.input, argument.output}) {
    if (buffer != Tensor::kAbsent) executor.plan.buffers()[buffer].address = static_cast<uint8_t*>(address);
  }
  api::object_of("tensor", tensor).address = address;
}

// Each member of a list has an index of its own.
void set_address(aclOpExecutor* handle, Among among, size_t index, aclTensor* tensor, void* address) {
  Executor& executor = repeatable(handle, tensor);
  size_t count = 0;
  for (const Executor::Argument& argument : executor.arguments) {
    if (counts(among, argument) && count++ == index) return move(executor, argument, tensor, address);
  }
  fail(Status::op_invalid_parameter, "index is {}, but {} has {} such tensors", index, executor.name, count);
}

// A list has one index.
void set_member_address(aclOpExecutor* handle, Among among, size_t index, size_t member, aclTensorList* list,
                        void* address) {
  Executor& executor = repeatable(handle, list);
  ops::require(member < list->Size(), "relativeIndex is {}, but the list has {} tensors", member, list->Size());
  size_t parameters = 0, members = 0;
  int32_t last = -1;
  for (const Executor::Argument& argument : executor.arguments) {
    if (!counts(among, argument)) continue;
    if (std::exchange(last, argument.parameter) != argument.parameter) ++parameters;
    if (parameters == index + 1 && members++ == member) return move(executor, argument, (*list)[member], address);
  }
  fail(Status::op_invalid_parameter, "{} has no tensor {} in a list with the irIndex {}", executor.name, member, index);
}

}  // namespace

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return guarded([&] {
    Executor& found = api::find_executor(executor);
    if (found.why_not_repeatable != nullptr) {
      fail(Status::op_internal, "the executor of {} cannot be repeated: {}", found.name, found.why_not_repeatable);
    }
    found.is_repeatable = true;
  });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return guarded([&] { api::take_back(executor); });
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return guarded([&] { set_address(executor, Among::inputs, index, tensor, addr); });
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return guarded([&] { set_address(executor, Among::outputs, index, tensor, addr); });
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return guarded([&] { set_address(executor, Among::all, index, tensor, addr); });
}

aclnnStatus aclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                         aclTensorList* tensors, void* addr) {
  return guarded([&] { set_member_address(executor, Among::inputs, irIndex, relativeIndex, tensors, addr); });
}

aclnnStatus aclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                          aclTensorList* tensors, void* addr) {
  return guarded([&] { set_member_address(executor, Among::outputs, irIndex, relativeIndex, tensors, addr); });
}

aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                    aclTensorList* tensors, void* addr) {
  return guarded([&] { set_member_address(executor, Among::all, irIndex, relativeIndex, tensors, addr); });
}
