#include "aicore/worker.h"

#include <algorithm>
#include <thread>

#include "aicore/instructions/cross_flags.h"
#include "base/float_mode.h"
#include "runtime/mirror.h"
#include "runtime/per_thread.h"

namespace uncanny::aicore {
namespace {

using namespace std::chrono_literals;

// A paused core is bound to its thread. So a thread with paused cores leaves other threads' blocks alone until they
// have had the time to wake.
constexpr auto kWakingTime = 300us;

constexpr uint32_t kTurnsBeforeSleeping = 4096;
// Work in registers and through raw pointers is unseen, so a loop that also reads one value again and again looks like
// polling. It must get far between two sleeps.
constexpr int32_t kReadsBetweenSleeps = 1 << 16;

}  // namespace

Worker& Worker::of_this_thread() { return runtime::per_thread<Worker>(); }

uint32_t Worker::work_on(Run& run, uint32_t thread) {
  const DefaultFloatMode float_mode;
  run_ = &run;
  thread_ = thread;
  claimed_ = {};
  begun_ = 0;
  paused_blocks_ = 0;
  ended_ = 0;
  reported_round_ = 0;
  has_tried_stealing_ = false;
  for (const CorePointer& core : spare_) core->begin_launch();
  watch_.begin(run);
  try {
    schedule();
  } catch (...) {
    run.fail(current_error());
  }
  for (; !live_.empty(); live_.pop_back()) {
    live_.back()->end_observation(/*finished=*/false);
    if (!live_.back()->output.empty()) run.take_output(*live_.back());
    spare_.push_back(std::move(live_.back()));
  }
  watch_.end();
  return begun_;
}

// Released cores come before new blocks, and new blocks before pollers: that keeps few cores' data in the cache.
void Worker::schedule() {
  bool has_progressed = false;
  while (!run_->has_failed()) {
    const uint32_t round = live_.empty() ? 0 : run_->stall_round();
    bool progresses = resume_released_core();
    if (!progresses) {
      if (const std::optional<uint32_t> block = next_block(!live_.empty())) {
        start_block(*block);
        progresses = true;
      } else if (live_.empty()) {
        return;
      } else {
        progresses = resume_pollers();
      }
    }
    count_blocks();
    if (watch_.is_overdue() && !live_.empty()) {
      live_.front()->record_fault(isa::Fault::timeout, Watch::overdue_text());
    } else if (progresses) {
      has_progressed = true;
      idle_turns_ = 0;
    } else if (std::exchange(has_progressed, false)) {
      run_->note_progress();
    } else {
      idle(round);
    }
  }
}

bool Worker::others_had_time_to_wake() const { return Clock::now() - run_->start() > kWakingTime; }

// A block that waits for none may run at any time, so only a thread with paused cores keeps to the chip's order.
std::optional<uint32_t> Worker::next_block(bool has_paused_cores) {
  if (claimed_.begin == claimed_.end) {
    const bool steals = !has_paused_cores || others_had_time_to_wake();
    claimed_ = run_->claim(thread_, steals);
    has_tried_stealing_ = steals;
  }
  if (claimed_.begin == claimed_.end) return std::nullopt;
  if (has_paused_cores && (paused_blocks_ == run_->resident_limit() || !run_->would_have_started(claimed_.begin))) {
    return std::nullopt;
  }
  ++begun_;
  return claimed_.begin++;
}

void Worker::start_block(uint32_t block) {
  const BlockShape shape = run_->shape();
  const auto flags = shape.is_mixed() ? std::make_shared<BlockFlags>() : nullptr;
  for (uint32_t member = 1 - shape.cube_cores; member <= shape.vector_cores && !run_->has_failed(); ++member) {
    if (spare_.empty()) spare_.push_back(std::make_unique<Core>());
    live_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    Core& core = *live_.back();
    core.global.refresh(run_->kernel().cpu_debug);
    core.assign(*run_, block, member);
    core.block_flags = flags;
    core.fiber.reset<run_cores>(this);
    enter(live_.size() - 1);
  }
}

// With nothing else to schedule, a core goes straight on to the next block and saves two switches.
void Worker::run_cores(Worker& worker) {
  Core& core = *running_core;
  Run& run = core.run();
  const auto entry = (core.is_cube ? run.kernel().cube : run.kernel().vector)->entry;
  for (;;) {
    if (run.observer() != nullptr) core.begin_observation();
    entry(run.arguments());
    if (core.pipes.any_stalled()) core.pipes.require_flowing(core);
    core.end_observation(/*finished=*/true);
    if (!core.output.empty()) run.take_output(core);
    const bool goes_on = worker.live_.size() == 1 && !core.is_mixed && !run.has_failed();
    const std::optional<uint32_t> block = goes_on ? worker.next_block(false) : std::nullopt;
    if (!block) break;
    core.assign(run, *block, core.member());
  }
  core.pause(Core::Status::finished);
  __builtin_unreachable();
}

void Worker::enter(size_t index) {
  Core& core = *live_[index];
  core.status = Core::Status::running;
  running_core = &core;
  core.fiber.enter();
  running_core = nullptr;
  core.publish_stores();
  if (core.status == Core::Status::crashed) report_crash(core);
  if (core.status == Core::Status::finished) {
    spare_.push_back(std::move(live_[index]));
    live_.erase(live_.begin() + static_cast<ptrdiff_t>(index));
  }
}

// A block's cores are neighbours in the list.
void Worker::count_blocks() {
  paused_blocks_ = 0;
  for (size_t i = 0; i < live_.size(); ++i) {
    paused_blocks_ += i == 0 || live_[i]->block() != live_[i - 1]->block() ? 1 : 0;
  }
  const uint32_t ended = begun_ - paused_blocks_;
  if (run_->blocks() > run_->resident_limit() && ended != ended_)
    run_->count_ended(ended - std::exchange(ended_, ended));
}

bool Worker::resume_released_core() {
  for (size_t i = live_.size(); i-- > 0;) {
    if (live_[i]->status == Core::Status::waiting && has_cross_flag(*live_[i], live_[i]->awaited_cross_flag)) {
      enter(i);
      return true;
    }
  }
  return false;
}

bool Worker::resume_pollers() {
  bool progresses = false;
  for (size_t i = live_.size(); i-- > 0 && !run_->has_failed();) {
    Core& core = *live_[i];
    if (core.status != Core::Status::polling) continue;
    if (idle_turns_ >= kTurnsBeforeSleeping) core.allow_reads(kReadsBetweenSleeps / std::ssize(live_));
    enter(i);
    progresses |= core.status != Core::Status::polling || !core.polled_in_vain();
  }
  return progresses;
}

void Worker::idle(uint32_t round) {
  if (++idle_turns_ < 256) {
    relax_cpu();
    return;
  }
  // Blocks that it has left to other threads are not stalled, however long ago it looked at them.
  if (claimed_.begin != claimed_.end ? others_had_time_to_wake() : has_tried_stealing_) {
    const bool polls = std::ranges::any_of(
        live_, [](auto& core) { return core->status == Core::Status::polling && core->awaited_of_cores.empty(); });
    if (polls) runtime::refresh_mirror();
    report_deadlock(run_->report_idle(round, reported_round_, polls));
  }
  if (idle_turns_ < kTurnsBeforeSleeping) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(50us);
  }
}

void Worker::report_deadlock(Run::Stall stall) {
  if (stall == Run::Stall::unknown) return;
  const auto poller = std::ranges::find(live_, Core::Status::polling, &Core::status);
  Core& core = poller != live_.end() ? **poller : *live_.front();
  std::string cause = poller != live_.end() ? core.awaited_of_cores : describe_cross_wait(core);
  if (cause.empty()) cause = "it polls global memory, which no core changes any more";
  if (const uint32_t limit = run_->resident_limit(); run_->blocks() > limit) {
    cause += fmt::format("; the launch has {} blocks, but the chip runs only {} at a time", run_->blocks(), limit);
  }
  core.record_fault(isa::Fault::deadlock, cause);
}

}  // namespace uncanny::aicore
