// Flags, barriers and buffers.
#pragma once

#include "aicore/forms/form.h"
#include "ascendc/isa/sync.h"

namespace uncanny::aicore {

void validate_flag(auto& core, isa::Flag flag) {
  core.require(static_cast<uint32_t>(flag.id) < isa::kEventIds, "event id {} is outside 0 to {}", flag.id,
               isa::kEventIds - 1);
}

void validate_barrier(auto& core, isa::Pipe pipe) {
  core.require(pipe != isa::Pipe::s, "a barrier on PIPE_S is a hardware error");
}

[[noreturn]] void never_set(auto& core, isa::Flag flag) {
  core.fault(isa::Fault::deadlock, "pipe {} waits for flag {}_{} with id {}, which is never set", name_of(flag.to),
             name_of(flag.from), name_of(flag.to), flag.id);
}

[[noreturn]] void refuse_buffers(auto& core, uint32_t count, uint64_t size, isa::Memory memory, uint32_t start,
                                 uint32_t limit, uint32_t capacity) {
  if (limit != capacity) {
    core.fault(isa::Fault::bounds, "{} x {} bytes do not fit in the pool, which has {} bytes left", count, size,
               limit - start);
  }
  core.fault(isa::Fault::bounds, "{} x {} bytes do not fit in {}, which has {} bytes left of {}", count, size,
             name_of(memory), limit - start, limit);
}

isa::Buffer* first_idle(auto& core, isa::Buffer* ring) {
  isa::Buffer* buffer = ring;
  while (buffer->state == isa::Buffer::State::in_use) {
    buffer = buffer->next;
    if (buffer == ring) {
      core.fault(isa::Fault::deadlock, "AllocTensor would wait for ever: every buffer of the queue is in use");
    }
  }
  return buffer;
}

}  // namespace uncanny::aicore
