#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

namespace uncanny::aicore {

class Run;

// One thread's entry with the watchdog, which stops kernels that loop for ever. It signals an overdue thread until the
// signal lands in the kernel's own code, where no lock is held.
class Watch {
 public:
  Watch();
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  void begin(const Run& run);
  void end() { deadline_.store(0, std::memory_order_release); }
  bool is_overdue() const {
    return overdue_deadline_.load(std::memory_order_acquire) == deadline_.load(std::memory_order_relaxed);
  }

  static void set_timeout(std::chrono::milliseconds timeout);
  static std::chrono::milliseconds timeout();
  static std::string overdue_text();

  // Gives the run's threads a moment to stop by themselves.
  static void end_soon(const Run& run);

  // Whether any thread is at work on a different run.
  static bool sees_another(const Run& run);

  // For the signal handler.
  static bool may_stop_at(uintptr_t code);

 private:
  friend class Watchdog;

  const pthread_t thread_ = pthread_self();
  const void* watchdog_ = nullptr;  // the one that knows of this entry; a forked child has a new one
  std::atomic<const Run*> run_ = nullptr;
  std::atomic<uintptr_t> entry_ = 0;
  std::atomic<int64_t> deadline_ = 0;  // in the steady clock's ticks; 0 between runs
  std::atomic<int64_t> overdue_deadline_ = -1;
  std::atomic<uintptr_t> code_begin_ = 0;
  std::atomic<uint64_t> code_bytes_ = 0;
};

}  // namespace uncanny::aicore
