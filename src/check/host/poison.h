// New device memory is filled with a word that data seldom hold, so a kernel that loads it has loaded nothing.
#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "check/pattern.h"

namespace uncanny::check {

// Tiny as a float, as a half and as a bfloat16, so that programs which count on zeros go on much as before.
inline constexpr uint32_t kPoison = 0x0bad0c0d;

void poison(Range allocation);
void forget_allocation(uint64_t begin);

// Spares later launches from searching it.
void note_used(Range range);

// The memory that may still hold poison, at one moment.
class Unwritten {
 public:
  using Ranges = std::shared_ptr<const std::vector<Range>>;

  explicit Unwritten(Ranges ranges = nullptr) : ranges_(std::move(ranges)) {}
  bool meets(Range range) const;

 private:
  Ranges ranges_;
};

Unwritten unwritten_now();

inline bool is_poisoned(uint64_t address) { return *reinterpret_cast<const uint32_t*>(address / 4 * 4) == kPoison; }

// Calls `visit(offset, bytes)` for each stretch of poison in a copy of what lies at `source`.
template <typename Visit>
void for_each_poisoned(const uint8_t* copy, uint64_t bytes, uint64_t source, const Visit& visit) {
  const uint32_t wanted = std::rotr(kPoison, static_cast<int>(source % 4 * 8));
  const auto holds = [&](uint64_t word) { return std::memcmp(copy + word * 4, &wanted, 4) == 0; };
  const uint64_t words = bytes / 4;
  uint32_t found = 0;
  for (uint64_t word = 0; word < words; ++word) found |= holds(word) ? 1 : 0;
  for (uint64_t word = 0; found != 0 && word < words; ++word) {
    const uint64_t first = word;
    while (word < words && holds(word)) ++word;
    if (word != first) visit(first * 4, (word - first) * 4);
  }
}

}  // namespace uncanny::check
