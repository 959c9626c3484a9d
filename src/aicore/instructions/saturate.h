// On the 310P, and on other chips if the kernel asks, an Inf that arithmetic gives becomes the largest finite value
// and a NaN becomes 0. Each kind that computes calls one of these on what it has written.
#pragma once

#include "aicore/core.h"
#include "aicore/statement.h"
#include "simd/saturate.h"

namespace uncanny::aicore {

[[gnu::always_inline]] inline bool saturates(const Core& core, isa::Type type) {
  return rarely(core.saturation != isa::Saturation::none) &&
         (core.saturation == isa::Saturation::all || type != isa::Type::f32);
}

[[gnu::always_inline]] inline void saturate_results(const Core& core, isa::Type type, void* results, size_t count) {
  if (saturates(core, type)) simd::saturate_elements(type, static_cast<simd::Byte*>(results), count);
}

// For the lanes of an operand that take part.
[[gnu::always_inline]] inline void saturate_results(const Core& core, isa::Type type, const Operand& results) {
  if (!saturates(core, type)) return;
  results.for_each_run([&](uint64_t /*repeat*/, uint64_t /*first*/, uint64_t lanes, uint64_t address) {
    simd::saturate_elements(type, core.locate(results) + (address - results.address),
                            lanes * results.lane_bits / isa::bits_of(type));
  });
}

}  // namespace uncanny::aicore
