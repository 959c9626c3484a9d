// Hands each event of the runtime to the checks that it concerns.
#include "check/host/host_checker.h"

#include <string_view>

#include "check/host/leaks.h"
#include "check/host/pinned.h"
#include "check/host/poison.h"
#include "runtime/stream.h"

namespace uncanny::check {
namespace {

using runtime::Region;
using runtime::Stream;

// Programs probe with queries and with an operator's first phase, and a wait only repeats its task's failure.
std::optional<Kind> kind_of_refusal(std::string_view function, Status status) {
  const auto has = [&](const char* word) { return function.find(word) != std::string_view::npos; };
  if (has("Get") || has("Query") || has("CanAccess")) return std::nullopt;
  switch (status) {
    case Status::rt_wrong_context:
    case Status::rt_no_context:
      return Kind::wrong_context;
    case Status::rt_invalid_handle:
      return Kind::use_after_free;
    case Status::rt_invalid_parameter:
    case Status::op_invalid_parameter:
    case Status::op_null_parameter:
      return has("Synchronize") ? std::nullopt : std::optional(Kind::refused_call);
    default:
      return std::nullopt;
  }
}

class HostChecker final : public runtime::Observer {
 public:
  void enqueues(Stream& stream, Ticket ticket) override { note_enqueued(stream, ticket); }
  void begins(const Stream& stream, Ticket ticket) override { note_begun(stream, ticket); }
  void ends(const Error* error) override {
    restore_guards(*running_task());
    note_ended(error);
  }

  void touches(const char* user, const Region& region) override {
    Area area = Area::of(user, region);
    if (allocation_at(area.hull.begin).requested_bytes == 0) return;
    if (running_task() != nullptr) {
      lift_guards(area.hull);
      return note_area(std::move(area));
    }
    check_host_access(area, verb_of(area.deed));
    lift_guards(area.hull);
    if (region.writes) note_used(area.hull);
  }
  void leaves_pending(const Stream& stream, Ticket ticket, const Region& region) override {
    if (runtime::accelerator() == nullptr) guard_pinned(find_task(stream, ticket), Area::of("a copy", region));
  }
  void calls_host() override {
    running_task()->is_host_code = true;
    awaited(running_task()->stream, running_task()->ticket);
  }
  bool mends_fault(const void* address) override { return handle_guard_fault(reinterpret_cast<uintptr_t>(address)); }

  void orders(const Stream& waiter, const Stream& other, Ticket ticket) override { note_order(waiter, other, ticket); }
  void host_awaited(const Stream& stream, Ticket ticket) override { awaited(stream.id(), ticket); }

  void creates(const char* kind, const void* handle) override { note_created(kind, handle); }
  bool destroys(const void* handle) override { return note_destroyed(handle); }

  void allocated(void* memory) override {
    const runtime::Allocation allocation = allocation_at(reinterpret_cast<uintptr_t>(memory));
    const bool is_pinned = allocation.device == runtime::kHost;
    note_created(is_pinned ? "pinned memory" : "device memory", memory, allocation.requested_bytes);
    if (!is_pinned && runtime::accelerator() == nullptr)
      poison({allocation.begin, allocation.begin + allocation.requested_bytes});
  }
  void frees(const char* function, const void* memory) override {
    const runtime::Allocation allocation = allocation_at(reinterpret_cast<uintptr_t>(memory));
    if (allocation.requested_bytes == 0 || allocation.begin != reinterpret_cast<uintptr_t>(memory)) return;
    const Area area = Area::of(function, {memory, allocation.requested_bytes, {}, true, nullptr});
    if (running_task() == nullptr) check_host_access(area, "frees");
    lift_guards(area.hull);
    forget_allocation(allocation.begin);
    note_destroyed(memory);
  }
  void cleans_up() override { expect_no_leaks(); }

  void refuses(const char* function, const Error& error) override {
    const std::optional<Kind> kind = kind_of_refusal(function, error.status());
    if (!kind) return;
    const Trace trace = host_trace();
    report({*kind, fingerprint(trace)}, [&] {
      return Finding{
          fmt::format("{} gives {}: {}", function, fmt::underlying(error.status()), error.what()),
          kind == Kind::wrong_context ? "call aclrtSetDevice or aclrtSetCurrentContext on this thread first" : "",
          {{"calls it", trace}}};
    });
  }

 private:
  static void awaited(int stream, Ticket ticket) {
    note_awaited(stream, ticket);
    drop_awaited_guards();
  }
};

}  // namespace

runtime::Observer& host_checker() {
  static constinit HostChecker checker;
  return checker;
}

}  // namespace uncanny::check
