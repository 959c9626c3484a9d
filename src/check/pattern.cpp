#include "check/pattern.h"

namespace uncanny::check {
namespace {

std::optional<Range> overlap(const Rows& rows, Range range) {
  if (!rows.hull().meets(range)) return std::nullopt;
  const uint64_t first_end = rows.begin + rows.bytes;
  const uint64_t row = range.begin < first_end ? 0 : (range.begin - first_end) / rows.pitch + 1;
  const Range shared = range.within({rows.begin + row * rows.pitch, first_end + row * rows.pitch});
  return shared.is_empty() ? std::nullopt : std::optional(shared);
}

}  // namespace

std::optional<Range> overlap(const Rows& a, const Rows& b) {
  if (!a.hull().meets(b.hull())) return std::nullopt;
  if (a.count > b.count) return overlap(b, a);
  // Tiles of one matrix: all that matters is how many rows apart two pieces are.
  if (a.pitch == b.pitch) {
    const uint64_t last = a.begin + (a.count - 1) * a.pitch;
    if (!overlap({b.begin, b.bytes, a.count + b.count - 1, b.pitch}, Range{last, last + a.bytes})) return std::nullopt;
  }
  for (uint64_t row = 0, at = a.begin; row < a.count; ++row, at += a.pitch) {
    if (const std::optional<Range> shared = overlap(b, Range{at, at + a.bytes})) return shared;
  }
  return std::nullopt;
}

}  // namespace uncanny::check
