#include "api/aclnn/executor.h"

#include <cstring>

#include "runtime/context.h"
#include "runtime/sequence.h"

namespace uncanny::api {
namespace {

class Launch {
 public:
  explicit Launch(OwnExecutor executor) : executor_(std::move(executor)) {}

  std::span<const runtime::Access> accesses() const { return executor_->plan.accesses(); }

  void operator()() const {
    const runtime::Stopwatch stopwatch(runtime::Activity::operation, executor_->name);
    Plan& plan = executor_->plan;
    try {
      plan.run(executor_->name);
      for (size_t i = 0; i < executor_->shortened.size(); ++i) {
        executor_->shortened[i]->reshape(plan.found_shape(plan.shortenings()[i]));
      }
    } catch (...) {
      const Error error = current_error();
      if (plan.sequence()) plan.sequence()->on_failure(fmt::format("{}: {}", executor_->name, error.what()));
      fail(error.status(), "{}: {}", executor_->name, error.what());
    }
  }

 private:
  OwnExecutor executor_;
};

// A repeatable executor launches a copy, so that it can be changed or destroyed while the launch is pending. A launch
// that is refused leaves any executor as it was.
OwnExecutor bound(Executor& executor, aclOpExecutor* handle, void* workspace) {
  OwnExecutor own = executor.is_repeatable ? new_executor(executor.name) : take_back(handle);
  if (executor.is_repeatable) {
    own->plan = executor.plan;
    own->shortened = executor.shortened;
  }
  try {
    own->plan.bind(static_cast<uint8_t*>(workspace));
  } catch (...) {
    if (!executor.is_repeatable) own.release()->handle = handle;
    throw;
  }
  return own;
}

}  // namespace

aclnnStatus launch(const char* name, void* workspace, uint64_t workspace_size, aclOpExecutor* handle,
                   aclrtStream stream) {
  return guarded(
      [&] {
        Executor& executor = find_executor(handle);
        ops::require(executor.name == name || std::strcmp(executor.name, name) == 0, "the executor is for {}",
                     executor.name);
        const auto needed = static_cast<uint64_t>(executor.plan.workspace_bytes());
        ops::require(workspace_size >= needed, "workspaceSize is {}; the operator needs {}", workspace_size, needed);
        require(workspace != nullptr || needed == 0, Status::op_null_parameter, "workspace is null");
        runtime::Stream& queue = runtime::own_stream(stream);
        // The caller reads such shapes from the outputs' handles as soon as this returns.
        const bool finds_shapes = !executor.shortened.empty();
        if (finds_shapes) queue.refuse_if_captured("an operator whose output's shape depends on the data");
        const bool may_block = executor.plan.may_block();
        const std::shared_ptr<runtime::Sequence> sequence = executor.plan.sequence();
        Launch task(bound(executor, handle, workspace));
        const runtime::Ticket ticket = sequence    ? sequence->enqueue(queue, std::move(task))
                                       : may_block ? queue.enqueue(std::move(task))
                                                   : queue.run_or_enqueue(std::move(task));
        if (finds_shapes) queue.wait(ticket);
      },
      name);
}

}  // namespace uncanny::api
