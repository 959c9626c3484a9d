#pragma once

#include "aicore/matmul/view.h"

namespace uncanny::aicore::matmul {

// The 310P's anti-quantisation: brings part of a B of bytes to L1 as halves, through UB. `first_n` is the index of the
// part's first offset and scale.
void widen(const Job& job, const View& l1, const View& source, Shape shape, uint32_t first_n);

}  // namespace uncanny::aicore::matmul
