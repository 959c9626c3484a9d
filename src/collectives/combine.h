#pragma once

#include "collectives/call.h"

namespace uncanny::collectives {

// Throws for what the device does not reduce.
void require_reducible(Dtype dtype, Reduction reduction);

// Element by element, in the order of the parts. Short floats are computed in float, and rounded once. The result may
// be one of the parts.
void combine(std::span<const std::byte* const> parts, Bytes result, Dtype dtype, Reduction reduction);

}  // namespace uncanny::collectives
