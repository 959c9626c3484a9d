// Sets of bytes that lie at regular steps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "aicore/statement.h"

namespace uncanny::check {

struct Range {
  static constexpr Range none() { return {UINT64_MAX, 0}; }

  bool is_empty() const { return begin >= end; }
  uint64_t size() const { return end - begin; }
  bool meets(Range other) const { return begin < other.end && other.begin < end; }
  Range within(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  void include(Range other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }

  uint64_t begin, end;
};

// `count` pieces of `bytes` each, which lie apart and `pitch` from start to start.
struct Rows {
  bool operator==(const Rows&) const = default;

  static Rows of(Range range) { return {range.begin, range.size(), 1, 0}; }
  static Rows of(uint64_t begin, uint64_t bytes, uint64_t count, uint64_t pitch) {
    if (count > 1 && pitch > bytes) return {begin, bytes, count, pitch};
    return {begin, (count - 1) * pitch + bytes, 1, 0};
  }

  Range hull() const { return {begin, begin + (count - 1) * pitch + bytes}; }
  Rows moved(int64_t by) const { return {begin + by, bytes, count, pitch}; }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (uint64_t row = 0, at = begin; row < count; ++row, at += pitch) visit(Range{at, at + bytes});
  }

  uint64_t begin, bytes, count, pitch;
};

// Some of the bytes that the two share, if any.
std::optional<Range> overlap(const Rows& a, const Rows& b);

// The same rows `times` over, each time `stride` further on.
struct Pattern {
  Range hull() const {
    Range all = rows.hull();
    all.include(rows.moved(static_cast<int64_t>(times - 1) * stride).hull());
    return all;
  }

  // Joins pieces where they touch, so the order is not that of the repeats.
  template <typename Visit>
  void for_each_rows(const Visit& visit) const {
    const uint64_t step = stride < 0 ? -stride : stride;
    const uint64_t begin = hull().begin;
    if (rows.count == 1) return visit(Rows::of(begin, rows.bytes, times, step));
    if (step <= rows.bytes) return visit(Rows::of(begin, (times - 1) * step + rows.bytes, rows.count, rows.pitch));
    if (step == rows.count * rows.pitch) return visit(Rows{begin, rows.bytes, rows.count * times, rows.pitch});
    for (uint64_t time = 0; time < times; ++time) visit(rows.moved(static_cast<int64_t>(time) * stride));
  }

  Rows rows;
  uint64_t times = 1;
  int64_t stride = 0;
};

template <typename Visit>
[[gnu::noinline]] void for_each_scattered_rows(const aicore::Operand& operand, const Visit& visit) {
  const aicore::Selection& lanes = operand.selection;
  const auto repeated = [&](const Rows& rows, uint64_t repeats) {
    Pattern{rows, repeats, static_cast<int64_t>(operand.repeat_stride)}.for_each_rows(visit);
  };
  if (lanes.sparse) {
    aicore::Operand first = operand;
    first.selection.repeats = 1;
    return first.for_each_run([&](uint64_t /*repeat*/, uint64_t lane, uint64_t count, uint64_t address) {
      const uint64_t bytes = operand.bytes_of(lane + count) - lane * operand.lane_bits / 8;
      repeated({address, bytes, 1, 0}, lanes.repeats);
    });
  }
  const auto alike = [&](uint64_t begin, uint64_t repeats, uint64_t bytes) {
    const uint64_t blocks = operand.has_dense_repeats() ? 0 : bytes / operand.block_bytes;
    const uint64_t rest = bytes - blocks * operand.block_bytes;
    if (blocks != 0) repeated(Rows::of(begin, operand.block_bytes, blocks, operand.block_stride), repeats);
    if (rest != 0) repeated({begin + blocks * operand.block_stride, rest, 1, 0}, repeats);
  };
  const uint64_t full = lanes.last_lanes == lanes.lanes ? lanes.repeats : lanes.repeats - 1;
  if (full != 0) alike(operand.address, full, operand.bytes_of(lanes.lanes));
  if (full != lanes.repeats) {
    alike(operand.address + full * operand.repeat_stride, 1, operand.bytes_of(lanes.last_lanes));
  }
}

// Covers exactly the bytes of an operand that is not empty, with few Rows.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_rows(const aicore::Operand& operand, const Visit& visit) {
  if (operand.selection.is_prefix() && operand.is_dense()) {
    return visit(Rows{operand.address, operand.bytes_of(operand.selection.total()), 1, 0});
  }
  for_each_scattered_rows(operand, visit);
}

}  // namespace uncanny::check
