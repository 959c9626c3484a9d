// Runs code for consecutive elements over operands that have masks and strides.
#pragma once

#include <cstring>

#include "aicore/instructions/issue.h"

namespace uncanny::aicore {

// Room for one repeat of any operand.
struct alignas(64) Stage {
  simd::Byte bytes[2 * isa::kRepeatBytes + simd::kSlackBytes];
};

// One repeat's lanes, made consecutive in the stage if they are not so in UB.
[[gnu::always_inline]] inline const simd::Byte* repeat_of(const Core& core, const Operand& operand, uint64_t repeat,
                                                          Stage& stage) {
  const simd::Byte* start = core.ub + operand.address + repeat * operand.repeat_stride;
  if (operand.is_empty() || operand.has_dense_repeats()) return start;
  simd::kernels.gather_blocks(stage.bytes, start, operand.block_stride,
                              operand.blocks_of(operand.selection.lanes_in(repeat)));
  return stage.bytes;
}

// Writes the lanes of one repeat that take part.
[[gnu::always_inline]] inline void store_repeat(const Core& core, const Operand& dst, uint64_t repeat,
                                                const Stage& stage) {
  const Selection bytes = dst.lane_bits < 8 ? dst.selection.grouped(8 / dst.lane_bits) : dst.selection;
  simd::kernels.scatter_blocks[size_index((dst.lane_bits + 7) / 8)](
      core.ub + dst.address + repeat * dst.repeat_stride, dst.block_stride, stage.bytes,
      dst.blocks_of(dst.selection.lanes_in(repeat)), bytes.mask_in(repeat));
}

// Calls `body(dst, a, b, first_lane, count)`: once if everything is consecutive, else for each repeat in turn, since
// a repeat may read what an earlier one wrote. Sources may be empty.
template <typename Body>
[[gnu::always_inline]] inline void run_lanewise(const Core& core, const Operand& dst, const Operand& a,
                                                const Operand& b, bool splits, const Body& body) {
  const Selection& selection = dst.selection;
  if (!splits && selection.is_prefix() && dst.is_dense() && a.is_dense() && b.is_dense()) {
    body(core.ub + dst.address, core.ub + a.address, core.ub + b.address, 0, selection.total());
    return;
  }
  Stage stages[3];
  const bool in_place = !selection.sparse && dst.has_dense_repeats();
  for (uint64_t repeat = 0; repeat < selection.repeats; ++repeat) {
    simd::Byte* out = in_place ? core.ub + dst.address + repeat * dst.repeat_stride : stages[0].bytes;
    const uint64_t lanes = selection.lanes_in(repeat);
    if (!in_place && dst.use == Use::update) {
      simd::kernels.gather_blocks(out, core.ub + dst.address + repeat * dst.repeat_stride, dst.block_stride,
                                  dst.blocks_of(lanes));
    }
    body(out, repeat_of(core, a, repeat, stages[1]), repeat_of(core, b, repeat, stages[2]), repeat * selection.width,
         lanes);
    if (!in_place) store_repeat(core, dst, repeat, stages[0]);
  }
}

// Writes the lanes that take part from one repeat's worth of consecutive results, whatever the operand's layout.
inline void store_runs(const Core& core, Operand dst, uint64_t repeat, const simd::Byte* results) {
  dst.address += repeat * dst.repeat_stride;
  dst.selection.last_lanes = dst.selection.lanes_in(repeat);
  dst.selection.repeats = 1;
  dst.for_each_run([&](uint64_t /*repeat*/, uint64_t first, uint64_t lanes, uint64_t address) {
    std::memcpy(core.ub + address, results + dst.bytes_of(first), dst.bytes_of(lanes));
  });
}

inline void choose_by_offsets(const Core& core, const Operand& table, const Operand& offsets,
                              std::vector<Piece>& pieces) {
  offsets.for_each_run([&](uint64_t /*repeat*/, uint64_t /*lane*/, uint64_t count, uint64_t address) {
    for (const uint32_t offset : std::span(reinterpret_cast<const uint32_t*>(core.ub + address), count)) {
      pieces.push_back({table.address + offset, table.lane_bits / 8});
    }
  });
}

// Faults unless each offset is that of a whole element of `table` within UB. `first` is the number of the first.
[[gnu::always_inline]] inline const uint32_t* checked_offsets(Core& core, const char* instruction, const Operand& table,
                                                              const simd::Byte* offsets, uint64_t first,
                                                              uint64_t count) {
  const uint32_t bytes = table.lane_bits / 8;
  const uint32_t capacity = core.capacity[static_cast<size_t>(isa::Memory::ub)];
  const auto limit = static_cast<uint32_t>(capacity - table.address - bytes);
  const auto* list = reinterpret_cast<const uint32_t*>(offsets);
  if (const size_t bad = simd::kernels.first_bad_offset(list, count, limit, bytes); bad != count) {
    check_offset(core, instruction, first + bad, list[bad], table.address, bytes, capacity);
  }
  return list;
}

}  // namespace uncanny::aicore
