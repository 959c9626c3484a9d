#include "check/host/pinned.h"

#include <sys/mman.h>
#include <unistd.h>

#include <mutex>

#include "aicore/crash.h"
#include "check/host/task_reports.h"
#include "runtime/per_process.h"

namespace uncanny::check {
namespace {

constexpr size_t kMostGuards = 64;

struct Guard {
  std::shared_ptr<Task> copy;
  Area area;
  Range pages;
  bool is_lifted = false;
};

void protect(Range pages, int access) { mprotect(reinterpret_cast<void*>(pages.begin), pages.size(), access); }

struct Guards {
  void apply(Range pages) const {
    protect(pages, PROT_READ | PROT_WRITE);
    for (const Deed deed : {Deed::read, Deed::write}) {
      for (const Guard& guard : all) {
        if (guard.is_lifted || guard.area.deed != deed || !guard.pages.meets(pages)) continue;
        protect(guard.pages.within(pages), deed == Deed::read ? PROT_READ : PROT_NONE);
      }
    }
  }

  void lift(Range range) {
    for (Guard& guard : all) {
      if (guard.pages.meets(range) && !std::exchange(guard.is_lifted, true)) apply(guard.pages);
    }
  }

  template <typename Predicate>
  void drop_if(const Predicate& is_over) {
    std::vector<Range> freed;
    std::erase_if(all, [&](const Guard& guard) { return is_over(guard) && (freed.push_back(guard.pages), true); });
    for (const Range pages : freed) apply(pages);
  }

  std::mutex mutex;
  std::vector<Guard> all;
};

Guards& guards() { return runtime::per_process<Guards>(); }

// While it is checked, no two pinned allocations share a page. A page that holds other bytes of the allocation is
// left open, since system calls on those would fail; but libraries move less than a page through buffers of their own.
Range pages_of(Range range, const runtime::Allocation& allocation) {
  const uint64_t page = getpagesize();
  if (allocation.requested_bytes < page) range = {allocation.begin, allocation.begin + allocation.requested_bytes};
  const uint64_t begin = range.begin == allocation.begin ? range.begin : range.begin + page - 1;
  const uint64_t end = range.end >= allocation.begin + allocation.requested_bytes ? range.end + page - 1 : range.end;
  return {begin / page * page, end / page * page};
}

}  // namespace

void guard_pinned(std::shared_ptr<Task> copy, Area area) {
  const runtime::Allocation allocation = allocation_at(area.hull.begin);
  const Range pages = pages_of(area.hull, allocation);
  const bool is_dense = area.patterns.front().rows == Rows::of(area.hull);
  if (allocation.device != runtime::kHost || allocation.requested_bytes == 0 || !is_dense || pages.is_empty()) return;
  aicore::install_crash_handlers();
  const std::scoped_lock lock(guards().mutex);
  if (!copy || !copy->is_pending()) return;
  if (guards().all.size() == kMostGuards) {
    guards().drop_if([first = guards().all.front().copy](const Guard& guard) { return guard.copy == first; });
  }
  guards().all.push_back({std::move(copy), std::move(area), pages});
  guards().apply(pages);
}

void lift_guards(Range range) {
  const std::scoped_lock lock(guards().mutex);
  guards().lift(range);
}

void restore_guards(const Task& ended) {
  const std::scoped_lock lock(guards().mutex);
  for (Guard& guard : guards().all) {
    if (guard.copy.get() == &ended && std::exchange(guard.is_lifted, false)) guards().apply(guard.pages);
  }
}

void drop_awaited_guards() {
  const std::scoped_lock lock(guards().mutex);
  guards().drop_if([](const Guard& guard) { return !guard.copy->is_pending(); });
}

// The fault comes from an access to the program's own data, so it is safe to lock and to allocate. Another thread may
// have lifted the guard meanwhile, and the access is then simply made again.
bool handle_guard_fault(uint64_t address) {
  const runtime::Allocation allocation = allocation_at(address);
  const Range byte{address, address + 1};
  const std::scoped_lock lock(guards().mutex);
  // Where a download guards the page, the fault may be a read, which is no harm to an upload beside it.
  const auto suspicion = [&](const Guard& any) {
    if (any.is_lifted || !any.pages.meets(byte)) return 0;
    return 1 + (any.area.deed != Deed::read ? 2 : 0) + (any.area.hull.meets(byte) ? 1 : 0);
  };
  const auto guard = std::ranges::max_element(guards().all, {}, suspicion);
  if (guard == guards().all.end() || suspicion(*guard) == 0) {
    static constinit thread_local uint64_t retried = 0;
    return allocation.device == runtime::kHost && allocation.requested_bytes != 0 &&
           std::exchange(retried, address) != address;
  }
  // A callback may well fill what a later copy takes.
  const Task* task = running_task();
  const bool is_hosts = task == nullptr || (task->is_host_code && guard->copy->serial < task->serial);
  if (is_hosts && guard->area.hull.meets(byte)) {
    report_pending(*guard->copy, {&guard->area, nullptr, byte}, "host code",
                   guard->area.deed == Deed::read ? "writes" : "uses");
  }
  guards().lift(byte);
  return true;
}

}  // namespace uncanny::check
