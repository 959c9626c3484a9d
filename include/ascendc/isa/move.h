// The instruction that copies between memories.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

struct Move {
  struct Side {
    Memory memory;
    uint64_t address;
    int64_t extent;
    uint64_t pitch;        // bytes from the start of one burst to the next
    bool is_tscm = false;  // in L1, but for a vector core to fill
  };

  // On chip, a burst fills whole blocks: left padding, data, and the same padding up to `right_bytes` and on to the
  // block's end. With no padding on either side, the rest of the block repeats the burst's first element.
  struct Padding {
    uint8_t element_bytes;
    uint32_t left_bytes;
    uint32_t right_bytes;
    uint64_t value;
  };

  Side dst;
  Side src;
  uint32_t bursts;
  uint32_t burst_bytes;
  Padding padding;
  Atomic atomic = Atomic::none;  // for a move to global memory
  Type atomic_type = {};
};

struct Burst {
  uint32_t bytes;
  uint32_t element_bytes;
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_core_move(const uncanny::isa::Move* move);

// Short cuts for a single burst between global memory and UB, with its operands in registers. A store follows
// the core's atomic registers.
UNCANNY_INSTRUCTION void uncanny_core_load(uncanny::isa::Local dst, uncanny::isa::Global src, uncanny::isa::Burst burst,
                                           uncanny::isa::CoreState* core);
UNCANNY_INSTRUCTION void uncanny_core_store(uncanny::isa::Global dst, uncanny::isa::Local src, uint32_t bytes,
                                            uncanny::isa::CoreState* core);
}
