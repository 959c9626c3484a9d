#pragma once

#include "aclnn/opdev/make_op_executor.h"

namespace op {
namespace internal {

// Operators declare one beside ADD_TO_LAUNCHER_LIST_AICPU, for a card's cache of tasks. Here it holds nothing.
class AicpuTaskSpace {
 public:
  template <typename... Settings>
  explicit AicpuTaskSpace(const Settings&... /*settings*/) {}
};

}  // namespace internal
}  // namespace op
