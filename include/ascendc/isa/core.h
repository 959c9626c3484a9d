// The state of the core that runs the caller, and its scalar unit's access to memory.
#pragma once

#include "ascendc/isa/types.h"

namespace uncanny::isa {

inline constexpr uint32_t kEventIds = 8;

enum class Atomic : uint8_t { none, add, max, min };

struct MaskRegister {
  bool custom;   // false: every lane is on, whatever `bits` holds
  bool counted;  // bits[0] is a number of elements, not a set of lanes
  uint64_t bits[2];
};

// Whether Mmad rounds floats to HF32, and which way it takes a tie.
enum class Hf32 : uint8_t { off, to_even, to_zero };

struct FeatureMap {
  uint16_t height, width;
  uint8_t left, right, top, bottom;  // padding
};

struct CubeRegisters {
  FeatureMap maps[2];  // for loads to L0A and to L0B
  uint32_t padding;
  uint32_t l1_boundary;
  uint16_t repeat_stride;
  uint8_t repeats;
  bool repeats_across;
  bool hf32;
  bool hf32_ties_to_zero;
  uint16_t matrices, src_matrix_stride, dst_matrix_stride;  // for a Fixpipe that writes whole rows
  uint32_t column_scales;                                   // an address in the fixpipe buffer
  uint64_t scale;
};

// Zero when a block starts.
struct Registers {
  MaskRegister mask;
  Atomic atomic;
  Type atomic_type;
  uint64_t pad_value;
  uint64_t dequant_scale;
  void* tpipe;
  void* workspace;
  CubeRegisters cube;
  uint8_t events_taken[kPipes][kPipes];      // a bit for each id
  uint8_t flags[kPipes][kPipes][kEventIds];  // sets not yet waited for
};

// The results in which Inf becomes the largest finite value and NaN becomes 0.
enum class Saturation : uint8_t { none, short_floats, all };

struct CoreState {
  uint8_t* ub;
  // The size of UB while instructions may simply run in program order. It is 0 while they are observed or a pipe is
  // stalled, so that the bounds check of a short cut also sends them the long way. A cube core, which
  // has no use for UB, has 1.
  uint32_t direct_ub_bytes;
  uint32_t detour;         // 1 unless that is all of UB. Mixed into an offset, it fails the test of alignment.
  uint32_t fusion_target;  // for the loops of isa/fusion.h; 0 whenever there is a detour
  uint32_t capacity[kOnChipMemories];
  uint32_t block_index;  // among the cores of this kind
  uint32_t block_count;
  uint32_t sub_block_index;
  uint32_t sub_block_count;
  bool is_cube;
  bool is_mixed;        // both kinds of core take part in the launch
  bool has_both_units;  // as on the 310P. Such a core counts as a vector core, and also runs cube instructions.
  Saturation saturation;
  Registers registers;
  uint32_t row_addresses[8][8];  // the registers VA0 to VA7
  uint64_t approved_fusions[256];
};

// Results that the vector unit leaves for the scalar unit.
enum class Result : uint8_t { compare_low, compare_high, sum, extreme, kept_count, merged_counts };

// The device counts the last two as exceptions.
enum class Fault : uint8_t { exception, trap, deadlock, timeout, bounds, alignment };

// How scalar code uses an element. With `either` it is given a reference.
enum class Touch : uint8_t { read, write, read_past_cache, write_past_cache, either };
constexpr bool writes(Touch touch) { return touch == Touch::write || touch == Touch::write_past_cache; }

// What the device takes no notice of, and an observer may.
enum class Remark : uint8_t {
  part_block,    // the next copy was asked for so many bytes, and drops the last of them
  part_repeat,   // a comparison is given so many bytes
  unknown_size,  // GetSize has none to give
  atomic_on,
  shows_pointers,  // the kernel was compiled with --check
};

}  // namespace uncanny::isa

extern "C" {

// A kernel never changes core, so calls may be merged and hoisted.
UNCANNY_EXPORT __attribute__((const)) uncanny::isa::CoreState* uncanny_core_state();

// Check a scalar access and return where it goes.
UNCANNY_INSTRUCTION void* uncanny_core_address(uint32_t memory, uint64_t offset, uint64_t bytes, bool writes);
UNCANNY_INSTRUCTION void* uncanny_core_element(uncanny::isa::Memory memory, uncanny::isa::Local at, uint32_t bytes,
                                               uncanny::isa::Touch touch);
UNCANNY_INSTRUCTION void* uncanny_core_global_address(uncanny::isa::Global at, uint32_t bytes,
                                                      uncanny::isa::Touch touch);
UNCANNY_INSTRUCTION void* uncanny_core_plain_address(void* address, uint64_t bytes, bool writes);

// Host code may call it too, to no effect.
UNCANNY_INSTRUCTION __attribute__((cold)) void uncanny_core_remark(uncanny::isa::Remark remark, uint64_t value);

// This core's copy of a __BLOCK_LOCAL__ variable, which starts each block with the variable's own value.
UNCANNY_INSTRUCTION void* uncanny_core_own_copy(const void* variable, uint64_t bytes);

UNCANNY_INSTRUCTION uint64_t uncanny_core_result(uncanny::isa::Result result);
UNCANNY_INSTRUCTION void uncanny_core_set_workspace(void* workspace);
UNCANNY_INSTRUCTION void uncanny_core_set_saturation(uncanny::isa::Saturation saturation);
UNCANNY_INSTRUCTION int64_t uncanny_core_system_cycle();

// Ends the launch. Each {} in the cause stands for the next of the numbers.
[[noreturn]] UNCANNY_INSTRUCTION __attribute__((cold)) void uncanny_core_fault(uncanny::isa::Fault fault,
                                                                               const char* cause, int64_t first = 0,
                                                                               int64_t second = 0, int64_t third = 0);
}

namespace uncanny::isa {

UNCANNY_INLINE CoreState& core() { return *uncanny_core_state(); }
UNCANNY_INLINE Registers& registers() { return core().registers; }
UNCANNY_INLINE bool runs_directly(const CoreState& state) { return __builtin_expect(state.direct_ub_bytes != 0, 1); }

UNCANNY_INLINE void* scalar_address(Memory memory, Local at, uint32_t bytes, Touch touch) {
  const CoreState& state = core();
  const uint64_t end = uint64_t{at.offset} + bytes;
  if (__builtin_expect(memory == Memory::ub && end <= state.direct_ub_bytes, 1)) return state.ub + at.offset;
  return uncanny_core_element(memory, at, bytes, touch);
}

UNCANNY_INLINE void remark(Remark what, uint64_t value = 0) {
  if (!runs_directly(core())) uncanny_core_remark(what, value);
}

UNCANNY_INLINE void set_atomic(Atomic mode) {
  registers().atomic = mode;
  if (mode != Atomic::none) remark(Remark::atomic_on);
}

// Faults unless a field of an instruction is in its range. The cause names the field and has a {} for the value.
UNCANNY_INLINE void require_field(int64_t value, int64_t low, int64_t high, const char* cause) {
  if (value < low || value > high) uncanny_core_fault(Fault::exception, cause, value);
}

}  // namespace uncanny::isa
