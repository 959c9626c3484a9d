// Flags and barriers within a core, and the buffers that queues hand over with them.
#include "aicore/core.h"
#include "aicore/forms/sync.h"

namespace uncanny::aicore {
namespace {

using State = isa::Buffer::State;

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

void await_drained(Core& core, isa::Flag flag) {
  for (Core::Draining& entry : core.draining) {
    if (entry.flag.id != flag.id || entry.flag.from != flag.from || entry.flag.to != flag.to) continue;
    entry = core.draining.back();
    core.draining.pop_back();
    return await(core, flag.from, flag.to, static_cast<int8_t>(flag.id));
  }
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
  for (size_t i = core.draining.size(); i-- > 0;) {
    const auto [buffer, flag] = core.draining[i];
    if (pool == nullptr || (buffer >= pool && buffer < pool + count)) await_drained(core, flag);
  }
  barrier(core, isa::Pipe::all);
  core.tell(&CoreObserver::releases_buffers, pool == nullptr);
}

isa::Buffer* uncanny_core_buffer_step(isa::BufferStep step, isa::Buffer* buffer, isa::Pipe from, isa::Pipe to) {
  Core& core = current_core(UNCANNY_SITE);
  if (step == isa::BufferStep::allocate) buffer = first_idle(core, buffer);
  core.tell(&CoreObserver::steps_buffer, step, *buffer);
  switch (step) {
    case isa::BufferStep::enqueue:
      if (buffer->filled_event == isa::kNoEvent) buffer->filled_event = signal(core, from, to);
      break;
    case isa::BufferStep::dequeue:
      await(core, from, to, std::exchange(buffer->filled_event, isa::kNoEvent));
      break;
    case isa::BufferStep::free:
      buffer->state = State::draining;
      if (buffer->drained_event != isa::kNoEvent) break;
      buffer->drained_event = signal(core, from, to);
      if (from != to) core.draining.push_back({buffer, {from, to, buffer->drained_event}});
      break;
    case isa::BufferStep::allocate:
    case isa::BufferStep::settle:
      await_drained(core, {from, to, std::exchange(buffer->drained_event, isa::kNoEvent)});
      break;
    case isa::BufferStep::overflow:
      break;
  }
  return buffer;
}
