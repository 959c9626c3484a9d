// Happens-before among the pipes of one core.
#pragma once

#include <array>
#include <limits>
#include <utility>

#include "ascendc/isa/types.h"

namespace uncanny::check {

using isa::Pipe;

// Counts a core's instructions, and never starts again. It is a double since every CPU has a vector maximum of those.
using Time = double;

constexpr size_t index_of(auto value) { return static_cast<size_t>(value); }

// For each pipe, the time up to which its instructions are known to have ended.
struct alignas(64) Clock {
  Time operator[](Pipe pipe) const { return times[index_of(pipe)]; }

  [[gnu::always_inline]] void join(const Clock& other) {
    using Lanes = Time __attribute__((vector_size(8 * sizeof(Time)), may_alias));
    auto& mine = reinterpret_cast<Lanes&>(times);
    const auto& theirs = reinterpret_cast<const Lanes&>(other.times);
    mine = theirs > mine ? theirs : mine;
  }

  std::array<Time, 8> times;
};

// A pipe begins its instructions in order, but may not have ended one when it begins the next.
class PipeClocks {
 public:
  // All that came before has ended.
  void begin_block(bool vector_is_ordered) {
    ++now_;
    for (Clock& clock : known_) clock.times.fill(now_);
    own_lane(Pipe::s) = kAlways;
    if (vector_is_ordered) own_lane(Pipe::v) = kAlways;
    start_ = now_++;
  }

  Time start() const { return start_; }
  Time now() const { return now_; }
  Time next() const { return now_ + 1; }
  Time tick() { return ++now_; }

  // What the pipe's next instruction can rely on.
  const Clock& known_to(Pipe pipe) const { return known_[index_of(pipe)]; }

  // What a flag that the pipe sets now will tell. The pipe goes on only when it is set.
  void release(Pipe pipe, Clock& told) {
    told = known_to(pipe);
    told.times[index_of(pipe)] = now_;
    own_lane(pipe) = std::max(own_lane(pipe), now_++);
  }

  void acquire(Pipe pipe, const Clock& told) { pipe != Pipe::s ? known_[index_of(pipe)].join(told) : tell_all(told); }

  void barrier(Pipe pipe) {
    if (pipe != Pipe::all) {
      own_lane(pipe) = std::max(own_lane(pipe), now_++);
      return;
    }
    Clock all;
    all.times.fill(now_++);
    acquire(Pipe::s, all);
  }

  // As if a flag stood just before the instruction that is under way.
  void order(Pipe from, Pipe to) {
    Clock told = known_to(from);
    told.times[index_of(from)] = from == to ? now_ - 1 : now_++;
    acquire(to, told);
  }

 private:
  static constexpr Time kAlways = std::numeric_limits<Time>::infinity();

  // Every later instruction is issued by the scalar unit.
  [[gnu::noinline]] void tell_all(const Clock& told) {
    for (Clock& clock : known_) clock.join(told);
  }

  Time& own_lane(Pipe pipe) { return known_[index_of(pipe)].times[index_of(pipe)]; }

  std::array<Clock, isa::kPipes> known_ = {};
  Time now_ = 0;
  Time start_ = 0;
};

}  // namespace uncanny::check
