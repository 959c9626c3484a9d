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

bool may_conflict(const Operand& held, const Operand& later) {
  if (held.is_empty() || later.is_empty() || held.memory != later.memory || !(writes(held.use) || writes(later.use)))
    return false;
  return is_chosen(held.use) ||
         (held.address < later.address + later.span() && later.address < held.address + held.span());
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

size_t Pipes::count_held(Pipe pipe, std::optional<isa::Flag> Held::* role, isa::Flag flag) const {
  return std::ranges::count_if(queue_of(pipe), [&](const Held& held) {
    return held.*role && (held.*role)->from == flag.from && (held.*role)->to == flag.to && (held.*role)->id == flag.id;
  });
}

void Pipes::set(Core& core, isa::Flag flag) {
  const auto raise = [this, &core, flag] {
    uint8_t& sets = isa::pending_sets(core, flag);
    const bool is_doubled = sets != 0 && core.observer != nullptr && count_held(flag.to, &Held::awaited, flag) < sets;
    core.tell(&CoreObserver::sets_flag, flag, is_doubled);
    if (sets != UINT8_MAX) ++sets;
  };
  is_stalled(flag.from) ? hold(core, flag.from, Held{.work = raise, .set = flag}) : raise();
  if (held_ != 0) release(core);
}

void Pipes::interlock(Core& core, const StatementView& statement) {
  const auto conflicts = [&](const Held& held) {
    return std::ranges::any_of(held.operands, [&](const Operand& earlier) {
      return std::ranges::any_of(statement.operands, [&](const Operand& own) { return may_conflict(earlier, own); });
    });
  };
  for (const Pipe other : {Pipe::m, Pipe::fix}) {
    if (other == statement.pipe || (statement.interlocks & bit_of(other)) == 0) continue;
    std::list<Held>& queue = queues_[static_cast<size_t>(other)];
    const auto last = std::find_if(queue.rbegin(), queue.rend(), conflicts);
    if (last == queue.rend()) continue;
    const auto is_reached = std::make_shared<bool>(false);
    queue.insert(last.base(), {.work = [is_reached] { *is_reached = true; }});
    ++held_;
    hold(core, statement.pipe, Held{.awaited = isa::Flag{other, statement.pipe, -1}, .is_reached = is_reached});
  }
}

void Pipes::wait(Core& core, isa::Flag flag) {
  if (!is_stalled(flag.to) && take(core, flag)) return;
  if (flag.to != Pipe::s) return hold(core, flag.to, Held{.awaited = flag});
  if (advance_until(core, [&] { return take(core, flag); })) return;
  require_flowing(core, flag.from);
  never_set(core, flag);
}

void Pipes::require_flowing(Core& core, Pipe pipe) {
  if (advance_until(core, [&] { return pipe == Pipe::all ? held_ == 0 : queue_of(pipe).empty(); })) return;
  const Held& cause = first_cause(pipe);
  core.site = cause.site;
  never_set(core, *cause.awaited);
}

// A wait whose set is only held up is a victim. If all are, they wait in a ring, and any of them will do.
const Pipes::Held& Pipes::first_cause(Pipe pipe) const {
  Pipe stalled = pipe == Pipe::all ? Pipe::s : pipe;
  while (queue_of(stalled).empty()) stalled = static_cast<Pipe>(static_cast<size_t>(stalled) + 1);
  for (uint32_t step = 0; step < isa::kPipes; ++step) {
    const Held& wait = queue_of(stalled).front();
    if (!wait.is_reached && count_held(wait.awaited->from, &Held::set, *wait.awaited) == 0) break;
    stalled = wait.awaited->from;
  }
  return queue_of(stalled).front();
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
  hold(core, pipe, Held{.work = std::move(work), .operands = {operands.begin(), operands.end()}});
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
  const bool is_done = !next.awaited || (next.is_reached ? *next.is_reached : take(core, *next.awaited));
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
