#include "api/aclnn/executor_pool.h"

#include <mutex>

#include "runtime/observer.h"
#include "runtime/per_process.h"
#include "runtime/per_thread.h"

namespace uncanny::api {
namespace {

// A handle is an index into the table, plus this many for each time that the executor has been handed out.
constexpr uintptr_t kMostExecutors = 1 << 20;
std::atomic<Executor*> table[kMostExecutors];
std::atomic<uintptr_t> table_size = 0;

constexpr const char* kStale = "the executor has already been run or destroyed";

// One thread may plan what another runs, so spares pass between threads, a batch at a time.
constexpr size_t kBatch = 32;

struct SharedSpares {
  std::mutex mutex;
  std::vector<Executor*> executors;
};

void move_last(size_t count, std::vector<Executor*>& from, std::vector<Executor*>& to) {
  const auto first = from.end() - static_cast<ptrdiff_t>(std::min(count, from.size()));
  to.insert(to.end(), first, from.end());
  from.erase(first, from.end());
}

struct Spares {
  ~Spares() { give_up(executors.size()); }

  [[gnu::noinline]] void give_up(size_t count) {
    auto& shared = runtime::per_process<SharedSpares>();
    const std::scoped_lock lock(shared.mutex);
    move_last(count, executors, shared.executors);
  }

  [[gnu::noinline]] void refill() {
    auto& shared = runtime::per_process<SharedSpares>();
    const std::scoped_lock lock(shared.mutex);
    move_last(kBatch, shared.executors, executors);
    if (!executors.empty()) return;
    const uintptr_t index = table_size;
    require(index < kMostExecutors, Status::op_internal, "{} executors have been neither run nor destroyed", index);
    auto* executor = new Executor;
    executor->last_handle = table_size++;
    table[index] = executor;
    executors.push_back(executor);
  }

  std::vector<Executor*> executors;
};

}  // namespace

void ReturnExecutor::operator()(Executor* executor) const {
  executor->is_repeatable = false;
  executor->why_not_repeatable = nullptr;
  executor->draft.reset();
  executor->arguments.clear();
  executor->plan.clear();
  executor->shortened.clear();
  auto& spares = runtime::per_thread<Spares>();
  spares.executors.push_back(executor);
  if (spares.executors.size() == 2 * kBatch) spares.give_up(kBatch);
}

OwnExecutor new_executor(const char* name) {
  auto& spares = runtime::per_thread<Spares>();
  if (spares.executors.empty()) spares.refill();
  OwnExecutor executor(spares.executors.back());
  spares.executors.pop_back();
  executor->name = name;
  return executor;
}

aclOpExecutor* hand_out(OwnExecutor executor) {
  auto* handle = reinterpret_cast<aclOpExecutor*>(executor->last_handle += kMostExecutors);
  executor.release()->handle.store(handle, std::memory_order_release);
  return runtime::tell_created("an executor that was never run, or is repeatable,", handle);
}

Executor& find_executor(aclOpExecutor* handle) {
  require(handle != nullptr, Status::op_null_parameter, "executor is null");
  Executor* executor = table[reinterpret_cast<uintptr_t>(handle) % kMostExecutors].load(std::memory_order_acquire);
  if (executor == nullptr || executor->handle.load(std::memory_order_acquire) != handle) {
    fail(Status::op_invalid_parameter, kStale);
  }
  return *executor;
}

OwnExecutor take_back(aclOpExecutor* handle) {
  Executor& executor = find_executor(handle);
  require(executor.handle.compare_exchange_strong(handle, nullptr), Status::op_invalid_parameter, kStale);
  runtime::tell(&runtime::Observer::destroys, handle);
  return OwnExecutor(&executor);
}

}  // namespace uncanny::api
