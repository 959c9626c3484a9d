// What a sum should become on its way out of L0C.
#pragma once

#include <algorithm>
#include <optional>

#include "cube/fixture.h"

namespace cube {

// A scale with bits that the device ignores, and an offset.
inline uint64_t random_word(Random& random) {
  const float scale = static_cast<float>(random.between(1, 9999)) * (random.one_in(4) ? -1e-6F : 1e-6F);
  return to_bits(scale) | uint64_t{random.between(0, 511)} << 37 | uint64_t{1} << 46;
}

inline Bits drained(const Dtype& to, Real sum, bool relu, std::optional<uint64_t> word) {
  if (relu && sum <= 0) sum = 0;
  if (!word) return to.encode(sum);
  const Real scaled = dtype<float>.result(sum * dtype<float>.decode(*word & 0xffffe000));
  if (to.bits != 8) return to.encode(scaled);
  const int offset = static_cast<int>((*word >> 37 & 511) ^ 256) - 256;
  return to.encode(std::clamp<Real>(round_to_integer(scaled, Rounding::even), -256, 255) + offset);
}

}  // namespace cube
