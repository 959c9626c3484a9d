// What the Move instruction shares with its short cuts.
#pragma once

#include <cstdint>

#include "aicore/core.h"
#include "ascendc/isa/move.h"

namespace uncanny::aicore {

void issue_move(Core& core, const isa::Move& move);

// Fills the rest of a burst's last block with its first element.
void pad_with_first_element(uint8_t* dst, const uint8_t* src, uint64_t bytes, uint32_t element_bytes);

// Counts a store, and returns whether to stream it past the caches.
bool begin_store(Core& core, const Trail& trail, uint64_t burst_bytes, uint64_t bursts);

}  // namespace uncanny::aicore
