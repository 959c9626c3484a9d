// Copies whose gaps may be longer than an instruction can say, and the UB that some of them pass through.
#pragma once

#include "aicore/matmul/view.h"

namespace uncanny::aicore::matmul {

// On chip, zeros fill each burst's last block.
void copy(const Side& dst, const Side& src, uint64_t bursts, uint64_t bytes, isa::Atomic atomic = isa::Atomic::none,
          isa::Type atomic_type = {});

// From ND to NZ.
void cut_into_strips(const View& dst, const View& src, Shape shape);

// All the UB that the 310P's Matmul may use for the moment. Faults if that is less than `least_bytes`.
Side borrow_ub(const Job& job, uint64_t least_bytes);

}  // namespace uncanny::aicore::matmul
