// Instructions that order pipes and cores.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

struct Flag {
  Pipe from;
  Pipe to;
  int32_t id;
};

enum class CrossCoreMode : uint8_t { same_kind, vector_pair, cube_and_vectors };

inline constexpr int8_t kNoEvent = -1;

// A piece of on-chip memory that a queue lends out. Handing it from one pipe to another is a flag.
struct Buffer {
  // `draining` is free, but lending it takes the library: a flag must be awaited, or an observer told.
  enum class State : uint8_t { free, draining, in_use };

  Local place;
  Buffer* next;  // the queue's buffers form a ring
  int32_t user_tag;
  Memory memory;
  State state;
  int8_t filled_event;   // set by enqueue, awaited by dequeue
  int8_t drained_event;  // set by free, awaited by the next allocate
};

// `settle` awaits the drained event without allocating. `overflow` is an enqueue that finds no room.
enum class BufferStep : uint8_t { allocate, enqueue, dequeue, free, settle, overflow };

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_core_set_flag(uncanny::isa::Flag flag);
UNCANNY_INSTRUCTION void uncanny_core_wait_flag(uncanny::isa::Flag flag);
UNCANNY_INSTRUCTION void uncanny_core_barrier(uncanny::isa::Pipe pipe);

// Lays `count` buffers of `bytes` each, rounded up to blocks, in a ring from `*offset`, which it advances. Faults if
// they would pass `limit`.
UNCANNY_INSTRUCTION void uncanny_core_create_buffers(uncanny::isa::Buffer* buffers, uint32_t count, uint32_t bytes,
                                                     uncanny::isa::Memory memory, uint32_t* offset, uint32_t limit);

// Waits for all pipes, and forgets a pool's buffers, or all, and the flags that freeing them left set.
UNCANNY_INSTRUCTION void uncanny_core_release_buffers(const uncanny::isa::Buffer* pool = nullptr, uint32_t count = 0);

// Tells observers of the step, and sets or awaits its flag. To allocate, it goes round the ring to a buffer that is not
// in use. Returns the buffer.
UNCANNY_INSTRUCTION __attribute__((cold, returns_nonnull)) uncanny::isa::Buffer* uncanny_core_buffer_step(
    uncanny::isa::BufferStep step, uncanny::isa::Buffer* buffer, uncanny::isa::Pipe from, uncanny::isa::Pipe to);

UNCANNY_INSTRUCTION void uncanny_core_set_cross_flag(uncanny::isa::CrossCoreMode mode, uncanny::isa::Pipe pipe,
                                                     uint32_t id);
UNCANNY_INSTRUCTION void uncanny_core_wait_cross_flag(uint32_t id);

// Writes back and drops the scalar cache line at the address, or the whole cache if it is null.
UNCANNY_INSTRUCTION void uncanny_core_flush_cache(const void* address);

// Lets other cores run: this one waits for them to change global memory.
UNCANNY_INSTRUCTION void uncanny_core_poll();
}

namespace uncanny::isa {

UNCANNY_INLINE uint8_t& pending_sets(CoreState& state, Flag flag) {
  return state.registers.flags[static_cast<uint8_t>(flag.from)][static_cast<uint8_t>(flag.to)][flag.id];
}

UNCANNY_INLINE uint8_t& events_taken(CoreState& state, Pipe from, Pipe to) {
  return state.registers.events_taken[static_cast<uint8_t>(from)][static_cast<uint8_t>(to)];
}

// The lowest event id of the pair that is not taken.
UNCANNY_INLINE int8_t free_event(Pipe from, Pipe to) {
  const int id = __builtin_ctz(~uint32_t{events_taken(core(), from, to)});
  if (id == kEventIds) uncanny_core_fault(Fault::deadlock, "all 8 event ids of a pair of pipes are taken");
  return static_cast<int8_t>(id);
}

// Lays out a ring of buffers that is known to fit.
UNCANNY_INLINE void lay_buffers(Buffer* buffers, uint32_t count, uint32_t size, Memory memory, uint32_t start,
                                Buffer::State state) {
  for (uint32_t i = 0; i < count; ++i) {
    Buffer* next = i + 1 < count ? &buffers[i + 1] : buffers;
    buffers[i] = {{start + i * size, static_cast<int32_t>(size)}, next, 0, memory, state, kNoEvent, kNoEvent};
  }
}

// Every block begins with several of these, so the usual case makes no call.
UNCANNY_INLINE void create_buffers(Buffer* buffers, uint32_t count, uint32_t bytes, Memory memory, uint32_t& offset,
                                   uint32_t limit) {
  const uint64_t size = whole_blocks(bytes);
  if (__builtin_expect(count > 2 || offset + count * size > limit || !runs_directly(core()), 0)) {
    return uncanny_core_create_buffers(buffers, count, bytes, memory, &offset, limit);
  }
  const uint32_t start = offset;
  offset = static_cast<uint32_t>(start + count * size);
  lay_buffers(buffers, count, static_cast<uint32_t>(size), memory, start, Buffer::State::free);
}

// While pipes run in program order, a flag is only counted, and a barrier has nothing to do.

UNCANNY_INLINE void set_flag(Flag flag) {
  CoreState& state = core();
  if (runs_directly(state) && static_cast<uint32_t>(flag.id) < kEventIds && pending_sets(state, flag) == 0) {
    pending_sets(state, flag) = 1;
  } else {
    uncanny_core_set_flag(flag);
  }
}

UNCANNY_INLINE void wait_flag(Flag flag) {
  CoreState& state = core();
  if (runs_directly(state) && static_cast<uint32_t>(flag.id) < kEventIds && pending_sets(state, flag) == 1) {
    pending_sets(state, flag) = 0;
  } else {
    uncanny_core_wait_flag(flag);
  }
}

UNCANNY_INLINE void barrier(Pipe pipe) {
  if (!runs_directly(core()) || pipe == Pipe::s) uncanny_core_barrier(pipe);
}

// Makes one pipe wait for all that another has been given so far.
UNCANNY_INLINE void hand_over(Pipe from, Pipe to) {
  if (runs_directly(core())) return;
  const Flag flag{from, to, free_event(from, to)};
  uncanny_core_set_flag(flag);
  uncanny_core_wait_flag(flag);
}

}  // namespace uncanny::isa
