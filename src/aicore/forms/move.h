// Copies between memories.
#pragma once

#include "aicore/forms/form.h"
#include "ascendc/isa/cube.h"
#include "ascendc/isa/move.h"

namespace uncanny::aicore {

constexpr uint32_t alignment_in(isa::Memory memory) {
  using isa::Memory;
  if (memory == Memory::l0a || memory == Memory::l0b) return isa::kFractalBytes;
  if (memory == Memory::l0c || memory == Memory::bias_table) return 64;
  return memory == Memory::fixpipe_buffer ? 128 : isa::kBlockBytes;
}

// Rows of consecutive bytes.
constexpr Operand rows_at(const char* name, Use use, const isa::Move::Side& side, uint64_t rows, uint64_t bytes) {
  return {name,
          use,
          side.memory,
          side.address,
          side.extent,
          8,
          Selection::rows(rows, bytes),
          side.pitch,
          isa::kBlockBytes,
          alignment_in(side.memory),
          isa::kBlockBytes,
          side.is_tscm};
}

constexpr isa::Pipe pipe_between(isa::Memory from, isa::Memory to) {
  using isa::Memory;
  using isa::Pipe;
  if (from == Memory::global) return Pipe::mte2;
  if (to == Memory::global || to == Memory::l1) return Pipe::mte3;
  if (from == Memory::l1) return to == Memory::fixpipe_buffer ? Pipe::fix : Pipe::mte1;
  return Pipe::v;
}

inline isa::Move::Side side_of(isa::Local at) { return {isa::Memory::ub, at.offset, at.extent, 0}; }
inline isa::Move::Side side_of(isa::Global at) {
  return {isa::Memory::global, reinterpret_cast<uintptr_t>(at.address), at.extent, 0};
}

[[noreturn]] void refuse_path(auto& core, const char* instruction, isa::Memory from, isa::Memory to) {
  core.fault(isa::Fault::exception, "on this chip {} has no path from {} to {}", instruction, name_of(from),
             name_of(to));
}

// The element's bytes over and over.
constexpr uint64_t pattern_of(uint64_t element, uint32_t element_bytes) {
  constexpr uint64_t kRepeaters[] = {0x0101010101010101, 0x0001000100010001, 0x0000000100000001, 1};
  const size_t size = size_index(element_bytes | 8);
  return (element & ~uint64_t{0} >> (64 - (8 << size))) * kRepeaters[size];
}

bool has_path(const auto& core, isa::Memory from, isa::Memory to) {
  if (from == isa::Memory::global) return to == isa::Memory::ub || to == isa::Memory::l1;
  if (from == isa::Memory::ub)
    return to == isa::Memory::global || to <= isa::Memory::l1 || (to == isa::Memory::l0c && core.has_both_units);
  if (from != isa::Memory::l1) return false;
  return core.has_both_units ? to == isa::Memory::ub : to >= isa::Memory::bias_table;
}

struct MoveForm {
  static constexpr uint32_t kMostBursts = 4095;
  static constexpr uint32_t kLongestBurst = (1 << 21) - 1;

  [[gnu::always_inline]] static void validate(auto& core, const isa::Move& move) {
    core.require(move.bursts <= kMostBursts, "a copy's blockCount is {}; the limit is {}", move.bursts, kMostBursts);
    core.require(move.burst_bytes <= kLongestBurst, "a copy's length is {} bytes; the limit is {}", move.burst_bytes,
                 kLongestBurst);
    const uint32_t padding = std::max(move.padding.left_bytes, move.padding.right_bytes);
    core.require(padding <= isa::kBlockBytes, "DataCopyPad pads one side with {} bytes; the limit is {}", padding,
                 isa::kBlockBytes);
    if (rarely(!has_path(core, move.src.memory, move.dst.memory))) {
      refuse_path(core, "a copy", move.src.memory, move.dst.memory);
    }
    core.require(move.src.memory != isa::Memory::ub || move.dst.memory != isa::Memory::l1 || move.dst.is_tscm ||
                     core.has_both_units,
                 "on this chip a copy from UB reaches L1 only at the position TSCM");
  }

  [[gnu::always_inline]] static Statement<2> describe(const isa::Move& move) {
    const bool stores = move.dst.memory == isa::Memory::global;
    const uint64_t padded =
        isa::whole_blocks(uint64_t{move.padding.left_bytes} + move.burst_bytes + move.padding.right_bytes);
    Operand dst = rows_at("dst", stores && move.atomic != isa::Atomic::none ? Use::update : Use::write, move.dst,
                          move.bursts, stores || move.burst_bytes == 0 ? move.burst_bytes : padded);
    if (!stores && move.padding.left_bytes + move.padding.right_bytes == 0)
      dst.filler_bytes = padded - move.burst_bytes;
    return {"a copy",
            pipe_between(move.src.memory, move.dst.memory),
            {dst, rows_at("src", Use::read, move.src, move.bursts, move.burst_bytes)}};
  }
};

}  // namespace uncanny::aicore
