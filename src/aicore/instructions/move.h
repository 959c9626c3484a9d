// What the instructions that move data share.
#pragma once

#include <cstdint>

#include "aicore/core.h"
#include "ascendc/isa/cube.h"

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

[[noreturn]] void refuse_path(Core& core, const char* instruction, isa::Memory from, isa::Memory to);

// Lets other cores run if this one may be waiting for them, and moves the site's trail on.
inline void begin_load(Core& core, Trail& trail, uint64_t address) {
  if (core.should_poll(address <= trail.last)) core.poll();
  trail.advance(address);
  std::atomic_thread_fence(std::memory_order_acquire);
}

void issue_move(Core& core, const isa::Move& move);

// Fills the rest of a burst's last block with its first element.
void pad_with_first_element(uint8_t* dst, const uint8_t* src, uint64_t bytes, uint32_t element_bytes);

// Counts a store, and returns whether to stream it past the caches.
bool begin_store(Core& core, const Trail& trail, uint64_t burst_bytes, uint64_t bursts);

}  // namespace uncanny::aicore
