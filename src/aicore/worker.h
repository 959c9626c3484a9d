#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "aicore/core.h"
#include "aicore/crash.h"
#include "aicore/run.h"
#include "aicore/watchdog.h"

namespace uncanny::aicore {

// Schedules cores on one thread. A core runs until it ends, waits or polls, and never changes thread.
class Worker {
 public:
  static Worker& of_this_thread();

  // Returns when the run has no more work for this thread, or has failed, with the number of blocks it began.
  uint32_t work_on(Run& run, uint32_t thread);

 private:
  using CorePointer = std::unique_ptr<Core>;

  [[noreturn]] static void run_cores(Worker& worker);

  void schedule();
  std::optional<uint32_t> next_block(bool has_paused_cores);
  bool others_had_time_to_wake() const;
  void start_block(uint32_t block);
  void enter(size_t index);
  void count_blocks();
  bool resume_released_core();
  bool resume_pollers();
  void idle(uint32_t round);
  void report_deadlock(Run::Stall stall);

  Run* run_ = nullptr;
  uint32_t thread_ = 0;
  Run::Blocks claimed_ = {};
  uint32_t begun_ = 0;
  std::vector<CorePointer> spare_;
  std::vector<CorePointer> live_;  // in the order of their start
  uint32_t paused_blocks_ = 0;
  uint32_t ended_ = 0;  // as the run was last told
  uint32_t idle_turns_ = 0;
  uint32_t reported_round_ = 0;
  bool has_tried_stealing_ = false;  // in its latest claim
  CrashStack crash_stack_;
  Watch watch_;
};

}  // namespace uncanny::aicore
