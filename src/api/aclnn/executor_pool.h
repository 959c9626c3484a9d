#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "aclnn/acl_meta.h"
#include "api/aclnn/tensor_link.h"
#include "primitives/plan.h"

namespace uncanny::opdev {
class Draft;
}

namespace uncanny::api {

// It holds all that it needs of the arguments, and belongs to no thread. Executors are reused and never freed, but no
// handle is given out twice, so a stale one is always refused.
struct Executor {
  // A tensor that the operator was given, or the place of an absent one.
  struct Argument {
    int32_t input = Tensor::kAbsent, output = Tensor::kAbsent;  // its buffers
    int32_t parameter;                                          // among those that are tensors or lists
    bool is_input, is_output;
    const aclTensor* handle;  // valid only in the first phase
  };

  std::atomic<aclOpExecutor*> handle = nullptr;  // null unless the program holds it
  uintptr_t last_handle;
  const char* name = nullptr;  // of its operator
  bool is_repeatable = false;
  const char* why_not_repeatable = nullptr;
  std::vector<Argument> arguments;
  Plan plan;
  std::vector<std::shared_ptr<TensorLink>> shortened;  // for each of the plan's shortenings
  std::shared_ptr<opdev::Draft> draft;                 // if its operator is hand-written
};

struct ReturnExecutor {
  void operator()(Executor* executor) const;
};
using OwnExecutor = std::unique_ptr<Executor, ReturnExecutor>;

OwnExecutor new_executor(const char* name);
aclOpExecutor* hand_out(OwnExecutor executor);

// Both throw for a stale handle. The second makes it stale.
Executor& find_executor(aclOpExecutor* handle);
OwnExecutor take_back(aclOpExecutor* handle);

}  // namespace uncanny::api
