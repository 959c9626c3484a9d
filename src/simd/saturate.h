#pragma once

#include "simd/kernels.h"

namespace uncanny::simd {

// Makes each Inf the largest finite value of its sign, and each NaN 0. Exact. Integers stay as they are.
void saturate_elements(isa::Type type, Byte* elements, size_t count);

}  // namespace uncanny::simd
