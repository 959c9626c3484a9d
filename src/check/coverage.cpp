#include "check/coverage.h"

#include <bit>
#include <numeric>

namespace uncanny::check {

void Grid::fit(const Pattern& pattern) {
  pattern.for_each_rows([&](const Rows& rows) {
    if (unit == 0) anchor = rows.begin;
    for (const uint64_t length :
         {rows.bytes, rows.pitch, std::max(rows.begin, anchor) - std::min(rows.begin, anchor)}) {
      if (unit == 0 || length % unit != 0) unit = std::gcd(unit, length);
    }
  });
  range.include(pattern.hull());
}

// A large block from calloc costs only the pages that are touched, which matters when the patterns lie far apart.
Coverage::Coverage(const Grid& grid)
    : grid_(grid),
      words_(static_cast<uint64_t*>(std::calloc(grid.range.size() / grid.unit / 64 + 1, sizeof(uint64_t))), std::free) {
  if (!words_) throw std::bad_alloc();
}

template <typename Visit>
void Coverage::for_each_word(const Pattern& pattern, const Visit& visit) const {
  pattern.for_each_rows([&](const Rows& rows) {
    const uint64_t length = rows.bytes / grid_.unit;
    const uint64_t pitch = rows.pitch / grid_.unit;
    uint64_t begin = (rows.begin - grid_.range.begin) / grid_.unit;
    for (uint64_t row = 0; row < rows.count; ++row, begin += pitch) {
      const uint64_t last = begin + length - 1;
      uint64_t mask = ~uint64_t{0} << begin % 64;
      for (uint64_t word = begin / 64; word < last / 64; ++word, mask = ~uint64_t{0}) visit(word, mask);
      visit(last / 64, mask & ~uint64_t{0} >> (63 - last % 64));
    }
  });
}

void Coverage::add(const Pattern& pattern) {
  for_each_word(pattern, [words = words_.get()](uint64_t word, uint64_t mask) { words[word] |= mask; });
}

std::optional<Range> Coverage::find(const Pattern& pattern) const {
  uint64_t first = UINT64_MAX;
  for_each_word(pattern, [&](uint64_t word, uint64_t mask) {
    if (const uint64_t shared = words_[word] & mask; shared != 0) [[unlikely]] {
      first = std::min(first, word * 64 + std::countr_zero(shared));
    }
  });
  if (first == UINT64_MAX) return std::nullopt;
  const uint64_t begin = grid_.range.begin + first * grid_.unit;
  return Range{begin, begin + grid_.unit};
}

}  // namespace uncanny::check
