#include "aicore/watchdog.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "aicore/crash.h"
#include "aicore/loaded_code.h"
#include "aicore/run.h"
#include "runtime/per_process.h"

namespace uncanny::aicore {
namespace {

using namespace std::chrono_literals;

// The device's default.
constinit std::atomic<std::chrono::milliseconds> time_limit = std::chrono::milliseconds(1091s);

[[gnu::tls_model("initial-exec")]] constinit thread_local const Watch* this_threads_watch = nullptr;

int64_t ticks(Clock::time_point time) { return time.time_since_epoch().count(); }

}  // namespace

class Watchdog {
 public:
  // Calls `visit` with the list of entries, under its lock.
  template <typename Visit>
  auto with_watches(const Visit& visit) {
    const std::lock_guard lock(mutex_);
    return visit(watches_);
  }

  void add(Watch& watch) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(started_, true)) std::thread([this] { patrol(); }).detach();
    watches_.push_back(&watch);
  }

 private:
  [[noreturn]] void patrol() {
    pthread_setname_np(pthread_self(), "uncanny-watch");
    for (bool any_overdue = false;;) {
      std::this_thread::sleep_for(any_overdue ? 1ms : 200ms);
      const std::lock_guard lock(mutex_);
      any_overdue = std::ranges::count_if(watches_, signal_if_overdue) != 0;
    }
  }

  static bool signal_if_overdue(Watch* watch) {
    const int64_t deadline = watch->deadline_;
    if (deadline == 0 || ticks(Clock::now()) < deadline) return false;
    const Segment code = segment_at(watch->entry_);
    watch->code_begin_ = code.begin;
    watch->code_bytes_ = code.bytes;
    watch->overdue_deadline_ = deadline;
    pthread_kill(watch->thread_, kOverdueSignal);
    return true;
  }

  std::mutex mutex_;
  std::vector<Watch*> watches_;
  bool started_ = false;
};

Watch::Watch() { this_threads_watch = this; }

Watch::~Watch() {
  this_threads_watch = nullptr;
  runtime::per_process<Watchdog>().with_watches([&](std::vector<Watch*>& watches) { std::erase(watches, this); });
}

void Watch::begin(const Run& run) {
  if (auto& watchdog = runtime::per_process<Watchdog>(); watchdog_ != &watchdog) {
    watchdog.add(*this);
    watchdog_ = &watchdog;
  }
  const isa::KernelCode* code = run.kernel().vector != nullptr ? run.kernel().vector : run.kernel().cube;
  run_.store(&run, std::memory_order_relaxed);
  entry_.store(reinterpret_cast<uintptr_t>(code->entry), std::memory_order_relaxed);
  deadline_.store(ticks(run.start() + time_limit.load(std::memory_order_relaxed)), std::memory_order_release);
}

void Watch::set_timeout(std::chrono::milliseconds timeout) { time_limit = timeout; }

std::chrono::milliseconds Watch::timeout() { return time_limit; }

std::string Watch::overdue_text() {
  return fmt::format("the kernel ran past its time limit of {} s, which aclrtSetOpExecuteTimeOut sets",
                     std::chrono::duration<double>(time_limit.load()).count());
}

void Watch::end_soon(const Run& run) {
  runtime::per_process<Watchdog>().with_watches([&](const std::vector<Watch*>& watches) {
    for (Watch* watch : watches) {
      // The exchange fails if the thread has gone on to another run meanwhile.
      int64_t deadline = watch->deadline_;
      if (deadline == 0 || watch->run_ != &run) continue;
      watch->deadline_.compare_exchange_strong(deadline, std::min(deadline, ticks(Clock::now() + 100ms)));
    }
  });
}

bool Watch::sees_another(const Run& run) {
  return runtime::per_process<Watchdog>().with_watches([&](const std::vector<Watch*>& watches) {
    return std::ranges::any_of(watches,
                               [&](const Watch* watch) { return watch->deadline_ != 0 && watch->run_ != &run; });
  });
}

bool Watch::may_stop_at(uintptr_t code) {
  const Watch* watch = this_threads_watch;
  return watch != nullptr && watch->is_overdue() && code - watch->code_begin_ < watch->code_bytes_;
}

}  // namespace uncanny::aicore
