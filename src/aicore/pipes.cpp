#include "aicore/pipes.h"

#include <algorithm>
#include <cstdlib>

#include "aicore/core.h"
#include "aicore/forms/sync.h"
#include "base/error.h"

namespace uncanny::aicore {
namespace {

using isa::Pipe;

// Far more than the device's queues take before they stall the scalar unit.
constexpr uint32_t kMostHeld = 4096;

bool take(Core& core, isa::Flag flag) {
  uint8_t& sets = isa::pending_sets(core, flag);
  if (sets == 0) return false;
  --sets;
  core.tell(&CoreObserver::awaited_flag, flag);
  return true;
}

bool may_conflict(const Operand& held, const Operand& scalar) {
  if (held.is_empty() || held.memory != scalar.memory || !(writes(held.use) || writes(scalar.use))) return false;
  return is_chosen(held.use) ||
         (held.address < scalar.address + scalar.span() && scalar.address < held.address + held.span());
}

Pipe read_delayed_pipe() {
  const char* name = std::getenv("UNCANNY_DELAY_PIPE");
  if (name == nullptr || *name == '\0') return Pipe::all;
  for (const Pipe pipe : {Pipe::v, Pipe::m, Pipe::mte1, Pipe::mte2, Pipe::mte3, Pipe::fix}) {
    if (std::string_view(name) == name_of(pipe)) return pipe;
  }
  fail(Status::rt_invalid_parameter, "UNCANNY_DELAY_PIPE is '{}'; it must be V, M, MTE1, MTE2, MTE3 or FIX", name);
}

}  // namespace

Pipe delayed_pipe() {
  static const Pipe pipe = read_delayed_pipe();
  return pipe;
}

void Pipes::set(Core& core, isa::Flag flag) {
  run(core, flag.from, [&core, flag] {
    core.tell(&CoreObserver::sets_flag, flag);
    uint8_t& sets = isa::pending_sets(core, flag);
    if (sets != UINT8_MAX) ++sets;
  });
  if (held_ != 0) release(core);
}

void Pipes::wait(Core& core, isa::Flag flag) {
  if (!is_stalled(flag.to) && take(core, flag)) return;
  if (flag.to != Pipe::s) return hold(core, flag.to, Held{{}, flag, {}, {}, {}});
  if (advance_until(core, [&] { return take(core, flag); })) return;
  require_flowing(core, flag.from);
  never_set(core, flag);
}

void Pipes::require_flowing(Core& core, Pipe pipe) {
  if (advance_until(core, [&] { return pipe == Pipe::all ? held_ == 0 : queue_of(pipe).empty(); })) return;
  Pipe stalled = pipe == Pipe::all ? Pipe::s : pipe;
  while (queue_of(stalled).empty()) stalled = static_cast<Pipe>(static_cast<size_t>(stalled) + 1);
  // The first cause is a wait whose setter is not itself stalled. If they wait in a ring, any of them will do.
  for (uint32_t step = 0; step < isa::kPipes && !queue_of(queue_of(stalled).front().awaited->from).empty(); ++step) {
    stalled = queue_of(stalled).front().awaited->from;
  }
  core.site = queue_of(stalled).front().site;
  never_set(core, *queue_of(stalled).front().awaited);
}

void Pipes::catch_up(Core& core) {
  if (!is_stepping_) advance_until(core, [&] { return held_ == 0; });
}

void Pipes::order_scalar(Core& core, const Operand& operand) {
  if (delayed_ == Pipe::all) return;
  const auto conflicts = [&](const Held& held) {
    return std::ranges::any_of(held.operands, [&](const Operand& other) { return may_conflict(other, operand); });
  };
  for (const Pipe pipe : {Pipe::v, Pipe::mte2, Pipe::mte3}) {
    if (std::ranges::any_of(queue_of(pipe), conflicts)) require_flowing(core, pipe);
  }
}

void Pipes::clear() {
  if (held_ != 0) *this = {};
}

void Pipes::hold(Core& core, Pipe pipe, std::function<void()> work, std::span<const Operand> operands) {
  hold(core, pipe, Held{std::move(work), {}, {operands.begin(), operands.end()}, {}, {}});
}

void Pipes::hold(Core& core, Pipe pipe, Held held) {
  held.site = core.site;
  held.caller = core.caller;
  queues_[static_cast<size_t>(pipe)].push_back(std::move(held));
  ++held_;
  core.choose_path();
  if (!advance_until(core, [&] { return held_ <= kMostHeld; })) require_flowing(core);
}

// False if the pipe has nothing to do, or must wait.
bool Pipes::step(Core& core, Pipe pipe) {
  std::list<Held>& queue = queues_[static_cast<size_t>(pipe)];
  if (queue.empty()) return false;
  const Held& next = queue.front();
  const Site site = std::exchange(core.site, next.site);
  const Site caller = std::exchange(core.caller, next.caller);
  is_stepping_ = true;
  if (!next.awaited) next.work();
  const bool is_done = !next.awaited || take(core, *next.awaited);
  is_stepping_ = false;
  core.site = site;
  core.caller = caller;
  if (!is_done) return false;
  queue.pop_front();
  --held_;
  return true;
}

void Pipes::release(Core& core) {
  for (uint32_t before = 0; before != held_;) {
    before = held_;
    for (size_t pipe = 0; pipe < isa::kPipes; ++pipe) {
      while (static_cast<Pipe>(pipe) != delayed_ && step(core, static_cast<Pipe>(pipe))) {
      }
    }
  }
  core.choose_path();
}

template <typename Condition>
bool Pipes::advance_until(Core& core, const Condition& holds) {
  while (!holds()) {
    if (delayed_ == Pipe::all || !step(core, delayed_)) return false;
    release(core);
  }
  return true;
}

}  // namespace uncanny::aicore
