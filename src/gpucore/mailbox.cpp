#include "gpucore/mailbox.h"

namespace uncanny::gpucore {
namespace {

UNCANNY_INLINE volatile uint32_t& begun() { return mailbox().begun; }

UNCANNY_INLINE uint32_t spin_for_slot(uint32_t turn) {
  uint32_t seen = begun();
  for (; turn - seen >= kSlots; seen = begun()) uncanny_gpu_relax();
  return seen;
}

UNCANNY_INLINE void meet_workers(uint32_t turn, uint32_t job) {
  spin_for_slot(turn);
  mailbox().slots[turn % kSlots].job = job;
  mailbox().slots[turn % kSlots].turn = turn;
  uncanny_gpu_arrive_and_wait(turn % kSlots, kSlotThreads);
}

UNCANNY_INLINE void work() {
  for (uint32_t turn = 0;; ++turn) {
    uncanny_gpu_arrive_and_wait(turn % kSlots, kSlotThreads);
    const Slot& slot = mailbox().slots[turn % kSlots];
    const uint32_t job = slot.job;
    if (worker() == kWorkers - 1) begun() = turn;
    if ((job & kAfterLoads) != 0) {
      uncanny_gpu_await_copies();
      sync_workers();
    }
    if ((job & ~kAfterLoads) == kLastJob) return;
    uncanny_gpu_run(job & ~kAfterLoads, slot.fields);
  }
}

}  // namespace

[[gnu::noinline]] uint32_t await_slot(uint32_t turn) { return spin_for_slot(turn); }

[[gnu::noinline]] uint32_t await_workers(uint32_t turn, bool loads) {
  if (loads) meet_workers(turn++, kIdleJob | kAfterLoads);
  meet_workers(turn, kIdleJob);
  return turn + 1;
}

[[gnu::noinline]] void stop() {
  uint32_t turn = begun();
  while (mailbox().slots[turn % kSlots].turn == turn) ++turn;
  meet_workers(turn, kLastJob | kAfterLoads);
  uncanny_gpu_exit();
}

}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_gpu_main(const Launch* launch, const void* arguments) {
  if (uncanny_gpu_thread() < kWorkers) return work();
  for (Slot& slot : mailbox().slots) slot.turn = ~0U;
  for (uint64_t& value : mailbox().results) value = 0;
  mailbox().launch = *launch;
  mailbox().deadline = uncanny_gpu_nanoseconds() + launch->nanoseconds;
  mailbox().last_window = {};
  mailbox().begun = 0;
  uncanny_gpu_program(arguments);
}

void uncanny_gpu_end() { meet_workers(uncanny_gpu_issuer.turn, kLastJob | kAfterLoads); }
