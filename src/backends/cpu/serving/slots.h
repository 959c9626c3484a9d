#pragma once

#include "backends/cpu/kernel.h"
#include "backends/slots.h"

namespace uncanny::cpu {

// Finds where a token goes in a cache: null if it is left out.
class CachePlaces {
 public:
  CachePlaces(const prim::Placement& placement, const Tensor& index, const Tensor& cache)
      : slots_(placement, index, cache), cache_(cache), name_(index.name) {}

  uint8_t* of(int64_t sequence, int64_t token) const {
    const prim::Slots::Slot slot = slots_.of(sequence, token);
    if (slot.is_inside) return cache_(slot.block, slot.place);
    if (slot.entry >= 0) {
      fault("{}{}", name_, fmt::format(prim::kOutsideCache, slot.entry, slots_.blocks, slots_.block_size));
    }
    return nullptr;
  }

  int64_t piece_step() const { return cache_.step(2); }

 private:
  prim::Slots slots_;
  prim::RowFinder cache_;
  const char* name_;
};

}  // namespace uncanny::cpu
