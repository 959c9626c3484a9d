#pragma once

#include <cstdint>
#include <span>

#include "primitives/dtype.h"

namespace uncanny::cpu::attention {

// Writes the sum of some rows of floats, each times its factor.
void write_mixture(std::span<const void* const> rows, Dtype rows_dtype, const float* factors, int64_t width,
                   Dtype dtype, uint8_t* to);

}  // namespace uncanny::cpu::attention
