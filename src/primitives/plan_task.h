#pragma once

#include "primitives/plan.h"
#include "runtime/accelerator.h"
#include "runtime/memory.h"

namespace uncanny {

// A plan as a stream's task, for callers that give no workspace. It has its own for as long as it is held.
class PlanTask {
 public:
  PlanTask(const char* type, Plan plan) : type_(type), plan_(std::make_unique<Plan>(std::move(plan))) {
    plan_->finish();
    if (const int64_t bytes = plan_->workspace_bytes()) workspace_.reset(runtime::allocate_internal(bytes));
    plan_->bind(static_cast<uint8_t*>(workspace_.get()));
  }

  std::span<const runtime::Access> accesses() const { return plan_->accesses(); }

  void operator()() const {
    try {
      plan_->run(type_);
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", type_, error.what());
    }
    if (workspace_) runtime::drain_current_queue();
  }

 private:
  const char* type_;
  std::unique_ptr<Plan> plan_;
  std::unique_ptr<void, void (*)(void*)> workspace_{nullptr, runtime::free_device};
};

}  // namespace uncanny
