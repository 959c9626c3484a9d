// What an instruction says about itself. Bounds checks, execution and observers all work from this one statement.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "ascendc/isa/vector.h"
#include "simd/kernels.h"

namespace uncanny::aicore {

// Which lanes of which repeats take part.
struct Selection {
  uint64_t repeats = 0;
  uint64_t width = 0;       // the lanes that a repeat has
  uint64_t lanes = 0;       // one past the last that takes part, in every repeat but the last
  uint64_t last_lanes = 0;  // and in the last
  bool sparse = false;      // some of those are masked off
  simd::LaneMask mask = {};

  // Repeats in which every lane takes part. They may be of any width.
  static constexpr Selection rows(uint64_t repeats, uint64_t width) {
    return {width == 0 ? 0 : repeats, width, width, width};
  }

  static constexpr simd::LaneMask leading(uint64_t count) {
    const auto word = [](uint64_t bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; };
    return {word(count), count > 64 ? word(count - 64) : 0};
  }

  // `width` is a power of two, at most 128.
  static constexpr Selection of(const isa::Lanes& given, uint32_t width) {
    if (given.counted) {
      const uint64_t count = static_cast<uint32_t>(given.mask[0]);
      if (count == 0) return {};
      const uint64_t full = (count - 1) >> std::countr_zero(width);
      return {full + 1, width, width, count - full * width};
    }
    const simd::LaneMask all = leading(width);
    const simd::LaneMask mask{given.mask[0] & all.low, given.mask[1] & all.high};
    const uint64_t end = mask.high != 0 ? 64 + std::bit_width(mask.high) : std::bit_width(mask.low);
    const simd::LaneMask dense = leading(end);
    return {end == 0 ? 0 : given.repeats, width, end, end, mask.low != dense.low || mask.high != dense.high, mask};
  }

  constexpr uint64_t lanes_in(uint64_t repeat) const { return repeat + 1 == repeats ? last_lanes : lanes; }
  constexpr simd::LaneMask mask_in(uint64_t repeat) const { return sparse ? mask : leading(lanes_in(repeat)); }
  constexpr bool has(uint64_t lane) const { return !sparse || ((lane < 64 ? mask.low : mask.high) >> lane % 64 & 1); }

  // Whether the lanes are numbers 0 to `total() - 1` with none left out.
  constexpr bool is_prefix() const { return !sparse && (repeats <= 1 || lanes == width); }
  constexpr uint64_t total() const { return repeats == 0 ? 0 : (repeats - 1) * width + last_lanes; }

  // One lane for each `group` of these, taking part if any of its group does.
  constexpr Selection grouped(uint32_t group) const {
    const int shift = std::countr_zero(group);
    Selection result{repeats, width >> shift, (lanes + group - 1) >> shift, (last_lanes + group - 1) >> shift};
    if (sparse) {
      for (uint64_t lane = 0; lane < lanes; ++lane) result.mask.low |= uint64_t{has(lane)} << (lane >> shift);
      result.sparse = result.mask.low != leading(result.lanes).low;
    }
    return result;
  }
};

enum class Use : uint8_t {
  read,
  steer,   // read, to choose the bytes of another operand
  lookup,  // only its start is stated: the data choose what is read
  write,
  update,   // read and written; atomic in global memory
  scratch,  // left holding nothing that the kernel may rely on
  placed,   // only its start is stated: the data choose what is written
};

constexpr bool writes(Use use) { return use >= Use::write; }
constexpr bool is_chosen(Use use) { return use == Use::lookup || use == Use::placed; }
constexpr uint32_t bit_of(isa::Pipe pipe) { return 1U << static_cast<uint32_t>(pipe); }

// Where an operand's lanes lie. They are consecutive within a block; strides are in bytes.
struct Operand {
  const char* name = "";
  Use use = Use::read;
  isa::Memory memory = isa::Memory::ub;
  uint64_t address = 0;
  int64_t extent = 0;
  uint32_t lane_bits = 8;
  Selection selection = {};
  uint64_t repeat_stride = 0;
  uint64_t block_stride = isa::kBlockBytes;
  uint32_t alignment = isa::kBlockBytes;
  uint32_t block_bytes = isa::kBlockBytes;
  bool is_tscm = false;
  uint8_t filler_bytes = 0;  // that end each repeat, and hold nothing of the kernel's choosing

  static constexpr Operand strided(const char* name, Use use, const isa::Strided& place, uint32_t lane_bits,
                                   const Selection& selection) {
    return {name,
            use,
            isa::Memory::ub,
            place.at.offset,
            place.at.extent,
            lane_bits,
            selection,
            uint64_t{place.repeat_stride} * isa::kBlockBytes,
            uint64_t{place.block_stride} * isa::kBlockBytes};
  }

  // Each repeat's lanes are consecutive, `repeat_stride` bytes after the last one's.
  static constexpr Operand rows(const char* name, Use use, isa::Local place, uint32_t lane_bits,
                                const Selection& selection, uint64_t repeat_stride,
                                uint32_t alignment = isa::kBlockBytes) {
    return {name,      use,       isa::Memory::ub, place.offset,     place.extent,
            lane_bits, selection, repeat_stride,   isa::kBlockBytes, alignment};
  }

  // Each repeat follows the last with no gap.
  static constexpr Operand packed(const char* name, Use use, isa::Local place, uint32_t lane_bits,
                                  const Selection& selection, uint32_t alignment = isa::kBlockBytes) {
    return rows(name, use, place, lane_bits, selection, selection.width * lane_bits / 8, alignment);
  }

  constexpr bool is_empty() const { return selection.repeats == 0; }
  constexpr uint64_t bytes_of(uint64_t lanes) const { return (lanes * lane_bits + 7) / 8; }
  constexpr uint64_t blocks_of(uint64_t lanes) const {
    return (bytes_of(lanes) + block_bytes - 1) >> std::countr_zero(block_bytes);
  }

  // Whether one repeat's lanes are consecutive in memory, and whether all are.
  constexpr bool has_dense_repeats() const { return block_stride == block_bytes || blocks_of(selection.lanes) <= 1; }
  constexpr bool is_dense() const {
    return has_dense_repeats() && (selection.repeats <= 1 || repeat_stride == bytes_of(selection.width));
  }

  // From `address` to one past the last byte touched.
  constexpr uint64_t span() const {
    if (is_empty()) return 0;
    const auto repeat_span = [&](uint64_t lanes) {
      const uint64_t earlier_blocks = blocks_of(lanes) - 1;
      const uint64_t to_last = earlier_blocks * block_stride + bytes_of(lanes) - earlier_blocks * block_bytes;
      return std::max(to_last, std::min<uint64_t>(bytes_of(lanes), block_bytes));
    };
    const uint64_t last_start = (selection.repeats - 1) * repeat_stride;
    const uint64_t last = last_start + repeat_span(selection.last_lanes);
    if (selection.repeats == 1 || selection.lanes == selection.last_lanes) return last;
    return std::max(last, last_start - repeat_stride + repeat_span(selection.lanes));
  }

  // Calls `visit(repeat, first_lane, lanes, address)` for each run of lanes that are consecutive in memory.
  template <typename Visit>
  void for_each_run(const Visit& visit) const {
    const uint64_t block_lanes = has_dense_repeats() ? selection.lanes : block_bytes * 8 / lane_bits;
    for (uint64_t repeat = 0; repeat < selection.repeats; ++repeat) {
      const uint64_t lanes = selection.lanes_in(repeat);
      for (uint64_t block = 0, start = 0; start < lanes; ++block, start += block_lanes) {
        const uint64_t end = std::min(lanes, start + block_lanes);
        for (uint64_t first = start, next = 0; first < end; first = next + 1) {
          next = selection.sparse ? first : end;
          while (next < end && selection.has(next)) ++next;
          const uint64_t at = address + repeat * repeat_stride + block * block_stride + (first - start) * lane_bits / 8;
          if (next > first) visit(repeat, first, next - first, at);
        }
      }
    }
  }
};

// Operands that the form does not have are empty.
template <size_t kOperands>
struct Statement {
  const char* name;
  isa::Pipe pipe;
  std::array<Operand, kOperands> operands;
  uint32_t interlocks = 0;  // a bit for each pipe whose work on its operands the hardware itself waits for
};

struct StatementView {
  template <size_t kOperands>
  StatementView(const Statement<kOperands>& statement)  // NOLINT(google-explicit-constructor): a view
      : name(statement.name), pipe(statement.pipe), interlocks(statement.interlocks), operands(statement.operands) {}

  const char* name;
  isa::Pipe pipe;
  uint32_t interlocks;
  std::span<const Operand> operands;
};

}  // namespace uncanny::aicore
