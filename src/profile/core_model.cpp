#include "profile/core_model.h"

#include <cstring>

namespace uncanny::profile {
namespace {

// The first slot is the one that people zoom into.
constexpr uint32_t kSinglesOfFirstSlot = 8192, kSinglesOfOthers = 128;

constexpr uint64_t kScalarLineBytes = 64, kScalarLines = 512;

}  // namespace

// The queues are left uninitialised: clearing them would cost more than a small launch.
CoreModel::CoreModel(Shared& shared, uint32_t index, uint32_t slot, uint32_t member)
    : shared_(shared), index_(index), slot_(slot), who_{0, member} {
  if (shared.steps_in_run == 0) return;
  for (PipeState& pipe : pipes_) {
    pipe.until_span = 1;
    pipe.single_spans_left = slot == 0 ? kSinglesOfFirstSlot : kSinglesOfOthers;
  }
}

void CoreModel::begin_block(uint32_t block, const Track& track, Cycles start) {
  who_.block = block;
  next_ = track.tape->words() + track.begin;
  end_ = track.tape->words() + track.end;
  steps_ = track.tape->steps.data();
  stalled_ += start - std::exchange(now_, start);
}

Cycles CoreModel::all_done() const {
  Cycles time = now_;
  for (const PipeState& pipe : pipes_) time = std::max({time, pipe.done, pipe.gate});
  return time;
}

[[gnu::always_inline]] inline Cycles CoreModel::after_interlocks(Step& step, Cycles start) {
  for (uint32_t bits = step.interlocks; bits != 0; bits &= bits - 1) {
    const PipeState& other = pipes_[std::countr_zero(bits)];
    for (uint64_t age = 1; age <= std::min<uint64_t>(other.issued, kQueueDepth); ++age) {
      const Queued& earlier = other.queue[(other.issued - age) % kQueueDepth];
      if (earlier.done <= start) break;
      if (!step.depends_on(*earlier.step)) continue;
      start = earlier.done;
      step.follows = earlier.step;
      break;
    }
  }
  return start;
}

[[gnu::always_inline]] inline void CoreModel::occupy(PipeState& pipe, Step& step, Cycles start, Cycles end) {
  // A pipe works until its results have landed, though the next instruction may have begun by then.
  const Cycles idle_until = std::max(start, pipe.done);
  pipe.free = end;
  pipe.done = std::max(end + step.latency, pipe.done);
  pipe.busy += pipe.done - idle_until;
  pipe.queue[pipe.issued++ % kQueueDepth] = {&step, start, pipe.done};
  ++step.tally.count;
  step.tally.busy += pipe.done - idle_until;
  if (--pipe.until_span == 0) add_span(pipe, step, start, end);
}

void CoreModel::add_span(PipeState& pipe, const Step& step, Cycles start, Cycles end) {
  if (pipe.single_spans_left == 0) {
    add_run(pipe, end);
  } else {
    const Cycles busy = pipe.busy - std::exchange(pipe.busy_in_spans, pipe.busy);
    shared_.spans.push_back({&step, index_, static_cast<Pipe>(&pipe - pipes_.data()), start, end, busy});
    pipe.span_end = end;
    --pipe.single_spans_left;
  }
  pipe.until_span = pipe.single_spans_left != 0 ? 1 : shared_.steps_in_run;
}

void CoreModel::add_run(PipeState& pipe, Cycles end) {
  const Cycles busy = pipe.busy - std::exchange(pipe.busy_in_spans, pipe.busy);
  if (busy == 0 || shared_.steps_in_run == 0) return;
  const Cycles start = std::exchange(pipe.span_end, end);
  shared_.spans.push_back(
      {nullptr, index_, static_cast<Pipe>(&pipe - pipes_.data()), start, end, std::min(busy, end - start)});
}

bool CoreModel::hits_scalar_cache(uint64_t address) {
  if (cached_lines_.empty()) cached_lines_.resize(kScalarLines);
  const uint64_t line = address / kScalarLineBytes;
  return std::exchange(cached_lines_[line % kScalarLines], line) == line;
}

bool CoreModel::run_on_scalar_unit(Step& step, uint64_t address) {
  const Costs& costs = shared_.costs;
  PipeState& scalar = state_of(Pipe::s);
  if (step.kind == Step::Kind::scalar_global || step.kind == Step::Kind::scalar_local) {
    const Cycles start = after_interlocks(step, now_);
    const bool misses = step.has_address() && !hits_scalar_cache(address);
    step.tally.waited += start - now_;
    stalled_ += start - now_;
    now_ = start + (misses ? costs.scalar_miss : step.cycles);
    occupy(scalar, step, start, now_);
    return true;
  }
  Cycles resumes = now_ + costs.flag_issue;
  if (step.kind == Step::Kind::cross_set) {
    const PipeState& pipe = state_of(step.pipe);
    shared_.signals.set(who_, step, std::max({resumes, pipe.done, pipe.gate}) + costs.cross_flag_latency);
  } else if (step.kind == Step::Kind::barrier) {
    resumes = std::max(resumes, all_done());
  } else if (const std::optional<Cycles> arrival = shared_.signals.take(who_, step)) {
    resumes = std::max(resumes, *arrival);
  } else {
    return false;
  }
  const Cycles waited = resumes - now_ - costs.flag_issue;
  ++step.tally.count;
  step.tally.waited += waited;
  stalled_ += waited;
  // A wait is drawn, but is not work.
  if (waited != 0 && scalar.single_spans_left > 1) {
    shared_.spans.push_back({&step, index_, Pipe::s, resumes - waited, resumes, 0});
    scalar.span_end = resumes;
    --scalar.single_spans_left;
  }
  now_ = resumes;
  return true;
}

Cycles CoreModel::advance(Cycles horizon) {
  const Cycles flag_issue = shared_.costs.flag_issue, instruction_issue = shared_.costs.instruction_issue;
  // Copies that can stay in registers.
  const uint32_t* next = next_;
  Cycles now = now_, wakes = kNever;
  const auto stall_until = [&](Cycles time) {
    if (time > now) stalled_ += time - std::exchange(now, time);
  };
  while (next != end_) {
    const auto tag = static_cast<Tag>(*next & ((1U << kTagBits) - 1));
    const uint32_t rest = *next >> kTagBits;
    if (tag != Tag::step) {
      now += flag_issue;
      ++next;
      if (tag == Tag::set) {
        const PipeState& pipe = state_of(setter_of(rest));
        flags_[rest] = std::max({now, pipe.done, pipe.gate});
      } else if (tag == Tag::barrier) {
        pipes_[rest].gate = std::max(pipes_[rest].gate, pipes_[rest].done);
      } else if (waiter_of(rest) == Pipe::s) {
        stall_until(flags_[rest]);
      } else {
        Cycles& gate = state_of(waiter_of(rest)).gate;
        gate = std::max(gate, flags_[rest]);
      }
      continue;
    }

    Step& step = steps_[rest];
    uint64_t address = 0;
    if (step.has_address()) std::memcpy(&address, next + 1, sizeof address);
    const bool is_copy = step.kind <= Step::Kind::store;
    if (!is_copy && step.kind != Step::Kind::on_chip) {
      now_ = now;
      if (!run_on_scalar_unit(step, address)) break;
      now = now_;
      next += step.has_address() ? 3 : 1;
      continue;
    }

    PipeState& pipe = state_of(step.pipe);
    if (pipe.issued >= kQueueDepth) stall_until(pipe.queue[pipe.issued % kQueueDepth].start);
    const Cycles ready = std::max(now + instruction_issue, pipe.free);
    const Cycles start = after_interlocks(step, std::max(ready, pipe.gate));
    if (is_copy && start >= horizon) {
      wakes = start;
      break;
    }
    now += instruction_issue;
    next += is_copy ? 3 : 1;
    step.tally.waited += start - ready;
    occupy(pipe, step, start, is_copy ? shared_.memory.copy(step, address, start, contended_) : start + step.cycles);
  }
  __builtin_prefetch(next + 32);  // no hardware follows as many streams as there are cores
  next_ = next;
  now_ = now;
  return wakes;
}

CoreUse CoreModel::finish() {
  CoreUse use{slot_, who_.member, all_done(), contended_, {}};
  for (size_t i = 0; i < isa::kPipes; ++i) {
    add_run(pipes_[i], pipes_[i].free);
    use.busy[i] = pipes_[i].busy;
  }
  use.busy[static_cast<size_t>(Pipe::s)] = now_ - stalled_;
  return use;
}

}  // namespace uncanny::profile
