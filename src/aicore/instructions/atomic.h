#pragma once

#include <cstdint>

#include "ascendc/isa/core.h"

namespace uncanny::aicore {

// Adds to global memory, or takes the larger or smaller, so that no other core's update is lost. `src` is on chip.
void update_atomically(isa::Atomic mode, isa::Type type, uint8_t* dst, const uint8_t* src, uint64_t bytes);

}  // namespace uncanny::aicore
