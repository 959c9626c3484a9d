#include "aicore/pipes.h"

#include "aicore/core.h"
#include "aicore/forms/sync.h"

namespace uncanny::aicore {
namespace {

// Far more than the device's queues take before they stall the scalar unit.
constexpr uint32_t kMostHeld = 4096;

bool take(Core& core, isa::Flag flag) {
  uint8_t& sets = isa::pending_sets(core, flag);
  if (sets == 0) return false;
  --sets;
  notify(&Observer::awaited_flag, core.actor(), flag);
  return true;
}

}  // namespace

void Pipes::set(Core& core, isa::Flag flag) {
  run(core, flag.from, [&core, flag] {
    notify(&Observer::sets_flag, core.actor(), flag);
    uint8_t& sets = isa::pending_sets(core, flag);
    if (sets != UINT8_MAX) ++sets;
  });
  if (any_stalled()) release(core);
}

void Pipes::wait(Core& core, isa::Flag flag) {
  if (!is_stalled(flag.to) && take(core, flag)) return;
  if (flag.to == isa::Pipe::s) {
    require_flowing(core, flag.from);
    never_set(core, flag);
  }
  hold(core, flag.to, {{}, flag, nullptr});
}

void Pipes::require_flowing(Core& core, isa::Pipe pipe) const {
  if (pipe == isa::Pipe::all ? !any_stalled() : !is_stalled(pipe)) return;
  size_t stalled = pipe == isa::Pipe::all ? 0 : static_cast<size_t>(pipe);
  while (queues_[stalled].empty()) ++stalled;
  // The first cause is a wait whose setter is not itself stalled. If they wait in a ring, any of them will do.
  for (uint32_t step = 0; step < isa::kPipes && is_stalled(queues_[stalled].front().awaited->from); ++step) {
    stalled = static_cast<size_t>(queues_[stalled].front().awaited->from);
  }
  core.site = queues_[stalled].front().site;
  never_set(core, *queues_[stalled].front().awaited);
}

void Pipes::clear() {
  if (any_stalled()) *this = {};
}

void Pipes::hold(Core& core, isa::Pipe pipe, Held held) {
  if (held_ == kMostHeld) require_flowing(core);
  held.site = core.site;
  queues_[static_cast<size_t>(pipe)].push_back(std::move(held));
  ++held_;
  core.choose_path();
}

void Pipes::release(Core& core) {
  const Site site = core.site;
  for (uint32_t before = 0; before != held_;) {
    before = held_;
    for (std::list<Held>& queue : queues_) {
      for (; !queue.empty(); queue.pop_front(), --held_) {
        const Held& next = queue.front();
        core.site = next.site;
        if (!next.awaited) {
          next.work();
        } else if (!take(core, *next.awaited)) {
          break;
        }
      }
    }
  }
  core.site = site;
  core.choose_path();
}

}  // namespace uncanny::aicore
