// The two ends of a tile's stay in L0C: its bias, and its way out.
#pragma once

#include "aicore/matmul/view.h"

namespace uncanny::aicore::matmul {

// The tile is always at the start of L0C.
Side sums_of(const Job::Tile& tile, uint32_t padded_columns);
isa::Type sum_type(const Job& job);

// The L1 that bias and scales pass through.
uint64_t column_table_bytes(const Job& job);

// Puts the tile's bias where Mmad can start from it, and says where that is.
isa::Mmad::Start load_bias(const Job& job, const Side& bias, const Side& l1_table);

// Writes the job's tile at the view's origin.
void drain(const Job& job, adv::MatmulCallbacks::CopyOut callback, const View& target, uint8_t atomic,
           const Side& l1_table);

}  // namespace uncanny::aicore::matmul
