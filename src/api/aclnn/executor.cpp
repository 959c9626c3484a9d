#include "api/aclnn/executor.h"

#include <cstring>
#include <mutex>

#include "runtime/context.h"
#include "runtime/per_process.h"

namespace uncanny::api {
namespace {

struct SpareExecutors {
  std::mutex mutex;
  std::vector<aclOpExecutor*> executors;
};

class Launch {
 public:
  explicit Launch(Executor executor) : executor_(std::move(executor)) {}

  std::span<const runtime::Access> accesses() const { return executor_->plan.accesses(); }

  void operator()() const {
    try {
      executor_->plan.run();
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", executor_->name, error.what());
    }
  }

 private:
  Executor executor_;
};

}  // namespace

void ReturnExecutor::operator()(aclOpExecutor* executor) const {
  executor->name = nullptr;
  executor->plan.clear();
  auto& spare = runtime::per_process<SpareExecutors>();
  const std::scoped_lock lock(spare.mutex);
  spare.executors.push_back(executor);
}

Executor new_executor(const char* name, const uint64_t* workspace_size, aclOpExecutor** result) {
  require(workspace_size != nullptr, Status::op_null_parameter, "workspaceSize is null");
  require(result != nullptr, Status::op_null_parameter, "executor is null");
  auto& spare = runtime::per_process<SpareExecutors>();
  const std::scoped_lock lock(spare.mutex);
  Executor executor(spare.executors.empty() ? new aclOpExecutor : spare.executors.back());
  if (!spare.executors.empty()) spare.executors.pop_back();
  executor->name = name;
  return executor;
}

aclnnStatus launch(const char* name, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream) {
  return guarded(
      [&] {
        require(executor != nullptr, Status::op_null_parameter, "executor is null");
        ops::require(executor->name != nullptr, "the executor has already been run");
        ops::require(std::strcmp(executor->name, name) == 0, "the executor is for {}", executor->name);
        const auto needed = static_cast<uint64_t>(executor->plan.workspace_bytes());
        ops::require(workspace_size >= needed, "workspaceSize is {}; the operator needs {}", workspace_size, needed);
        require(workspace != nullptr || needed == 0, Status::op_null_parameter, "workspace is null");
        const std::shared_ptr<runtime::Stream> queue = runtime::find_stream(stream);
        runtime::check_in_current_context(*queue);
        executor->plan.bind(static_cast<uint8_t*>(workspace));
        // An operator waits for nothing, so on an idle stream the caller may as well run it.
        const runtime::Ticket ticket = queue->emplace<Launch>(Executor(executor));
        if (queue->has_finished(ticket - 1)) queue->wait(ticket);
      },
      name);
}

}  // namespace uncanny::api
