// What the instructions that move data share.
#pragma once

#include <cstdint>

#include "aicore/core.h"
#include "aicore/forms/move.h"

namespace uncanny::aicore {

// Lets other cores run if this one may be waiting for them, and moves the site's trail on.
inline void begin_load(Core& core, Trail& trail, uint64_t address) {
  if (core.should_poll(address <= trail.last)) core.poll();
  trail.advance(address);
  std::atomic_thread_fence(std::memory_order_acquire);
}

void issue_move(Core& core, const isa::Move& move);

// Fills the rest of a burst's last block with its first element.
void pad_with_first_element(uint8_t* dst, const uint8_t* src, uint64_t bytes, uint32_t element_bytes);

// Counts a store, and returns whether to stream it past the caches.
bool begin_store(Core& core, const Trail& trail, uint64_t burst_bytes, uint64_t bursts);

}  // namespace uncanny::aicore
