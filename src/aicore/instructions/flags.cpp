// Flags and barriers within a core, and the buffers that queues hand over with them.
#include "aicore/core.h"
#include "aicore/forms/sync.h"

namespace uncanny::aicore {
namespace {

using State = isa::Buffer::State;
using Step = isa::BufferStep;

// Stands for the barrier that hands a buffer on within one pipe.
constexpr int8_t kBarrierEvent = isa::kEventIds;

Core& core_for_flag(Site site, isa::Flag flag) {
  Core& core = current_core(site);
  validate_flag(core, flag);
  return core;
}

void barrier(Core& core, isa::Pipe pipe) {
  const auto tell = [&core, pipe] { core.tell(&CoreObserver::barrier, pipe); };
  if (pipe != isa::Pipe::all) {
    core.pipes.run(core, pipe, tell);
    return;
  }
  core.pipes.require_flowing(core);
  tell();
}

int8_t signal(Core& core, isa::Pipe from, isa::Pipe to) {
  if (from == to) {
    barrier(core, from);
    return kBarrierEvent;
  }
  uint8_t& taken = isa::events_taken(core, from, to);
  const int id = std::countr_one(taken);
  if (id == isa::kEventIds) {
    core.fault(isa::Fault::deadlock, "a queue needs an event id for {}_{}, and all {} are taken", name_of(from),
               name_of(to), isa::kEventIds);
  }
  taken |= 1U << id;
  core.pipes.set(core, {from, to, id});
  return static_cast<int8_t>(id);
}

// An id that is no longer taken was released with its TPipe.
void await(Core& core, isa::Pipe from, isa::Pipe to, int8_t id) {
  uint8_t& taken = isa::events_taken(core, from, to);
  if (id == isa::kNoEvent || (taken >> id & 1) == 0) return;
  taken &= ~(1U << id);
  core.pipes.wait(core, {from, to, id});
}

uint8_t& draining(Core& core, isa::Pipe from, isa::Pipe to) {
  return core.draining[static_cast<size_t>(from)][static_cast<size_t>(to)];
}

const isa::Buffer*& drained_buffer(Core& core, isa::Flag flag) {
  return core.drained[static_cast<size_t>(flag.from)][static_cast<size_t>(flag.to)][flag.id];
}

void note_draining(Core& core, const isa::Buffer& buffer, isa::Pipe from, isa::Pipe to) {
  draining(core, from, to) |= 1U << buffer.drained_event;
  drained_buffer(core, {from, to, buffer.drained_event}) = &buffer;
}

void await_drained(Core& core, isa::Pipe from, isa::Pipe to, int8_t id) {
  if (id == isa::kNoEvent) return;
  draining(core, from, to) &= ~(1U << id);
  await(core, from, to, id);
}

[[gnu::noinline]] isa::Buffer* step_the_long_way(Core& core, Step step, isa::Buffer* buffer, isa::Pipe from,
                                                 isa::Pipe to) {
  core.tell(&CoreObserver::steps_buffer, step, *buffer);
  switch (step) {
    case Step::enqueue:
      if (buffer->filled_event == isa::kNoEvent) buffer->filled_event = signal(core, from, to);
      break;
    case Step::dequeue:
      await(core, from, to, std::exchange(buffer->filled_event, isa::kNoEvent));
      break;
    case Step::free:
      buffer->state = State::draining;
      if (buffer->drained_event != isa::kNoEvent) break;
      buffer->drained_event = signal(core, from, to);
      if (from != to) note_draining(core, *buffer, from, to);
      break;
    case Step::allocate:
    case Step::settle:
      await_drained(core, from, to, std::exchange(buffer->drained_event, isa::kNoEvent));
      break;
    case Step::overflow:
      break;
  }
  return buffer;
}

// For a step that only sets a flag that is clear, or takes one that is set.
template <Step step>
[[gnu::hot, gnu::noinline]] isa::Buffer* take_step(Core& core, isa::Buffer* buffer, isa::Pipe from, isa::Pipe to) {
  constexpr bool kSets = step == Step::enqueue || step == Step::free;
  constexpr bool kDrains = step == Step::free || step == Step::allocate;
  if (step == Step::allocate) buffer = first_idle(core, buffer);
  int8_t& event = kDrains ? buffer->drained_event : buffer->filled_event;
  uint8_t& taken = isa::events_taken(core, from, to);
  const isa::Flag flag{from, to, kSets ? std::countr_one(taken) : event};
  const bool is_plain = core.quick_observer != nullptr && from != to &&
                        static_cast<uint32_t>(flag.id) < isa::kEventIds &&
                        (kSets ? event == isa::kNoEvent : (taken >> flag.id & 1) != 0) &&
                        isa::pending_sets(core, flag) == (kSets ? 0 : 1);
  if (rarely(!is_plain || !core.quick_observer->passes_step(core.site, step, *buffer, flag))) {
    return step_the_long_way(core, step, buffer, from, to);
  }
  taken ^= 1U << flag.id;
  isa::pending_sets(core, flag) = kSets ? 1 : 0;
  event = kSets ? flag.id : isa::kNoEvent;
  if (step == Step::allocate) draining(core, from, to) &= ~(1U << flag.id);
  if (step == Step::free) {
    buffer->state = State::draining;
    note_draining(core, *buffer, from, to);
  }
  return buffer;
}

[[gnu::noinline]] void announce(const Core& core, std::span<const isa::Buffer> buffers) {
  for (const isa::Buffer& buffer : buffers) core.tell(&CoreObserver::creates_buffer, buffer);
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_core_set_flag(isa::Flag flag) {
  Core& core = core_for_flag(UNCANNY_SITE, flag);
  core.pipes.set(core, flag);
}

void uncanny_core_wait_flag(isa::Flag flag) {
  Core& core = core_for_flag(UNCANNY_SITE, flag);
  core.pipes.wait(core, flag);
}

void uncanny_core_barrier(isa::Pipe pipe) {
  Core& core = current_core(UNCANNY_SITE);
  validate_barrier(core, pipe);
  barrier(core, pipe);
}

void uncanny_core_create_buffers(isa::Buffer* buffers, uint32_t count, uint32_t bytes, isa::Memory memory,
                                 uint32_t* offset, uint32_t limit) {
  Core& core = current_core(UNCANNY_SITE);
  const uint64_t size = isa::whole_blocks(bytes);
  const uint32_t start = *offset;
  if (rarely(start + count * size > limit))
    refuse_buffers(core, count, size, memory, start, limit, core.capacity[static_cast<size_t>(memory)]);
  const bool direct = isa::runs_directly(core);
  isa::lay_buffers(buffers, count, size, memory, start, direct ? State::free : State::draining);
  *offset = start + count * size;
  if (!direct) announce(core, {buffers, count});
}

void uncanny_core_release_buffers(const isa::Buffer* pool, uint32_t count) {
  Core& core = current_core(UNCANNY_SITE);
  for (uint32_t pair = 0; pair < isa::kPipes * isa::kPipes; ++pair) {
    if (reinterpret_cast<const uint8_t*>(core.draining)[pair] == 0) continue;
    const auto from = static_cast<isa::Pipe>(pair / isa::kPipes);
    const auto to = static_cast<isa::Pipe>(pair % isa::kPipes);
    for (uint32_t ids = draining(core, from, to); ids != 0; ids &= ids - 1) {
      const auto id = static_cast<int8_t>(std::countr_zero(ids));
      const isa::Buffer* buffer = drained_buffer(core, {from, to, id});
      if (pool == nullptr || (buffer >= pool && buffer < pool + count)) await_drained(core, from, to, id);
    }
  }
  barrier(core, isa::Pipe::all);
  core.tell(&CoreObserver::releases_buffers, pool == nullptr);
}

isa::Buffer* uncanny_core_buffer_step(isa::BufferStep step, isa::Buffer* buffer, isa::Pipe from, isa::Pipe to) {
  Core& core = current_core(UNCANNY_SITE);
  switch (step) {
    case Step::allocate:
      return take_step<Step::allocate>(core, buffer, from, to);
    case Step::enqueue:
      return take_step<Step::enqueue>(core, buffer, from, to);
    case Step::dequeue:
      return take_step<Step::dequeue>(core, buffer, from, to);
    case Step::free:
      return take_step<Step::free>(core, buffer, from, to);
    default:
      return step_the_long_way(core, step, buffer, from, to);
  }
}
