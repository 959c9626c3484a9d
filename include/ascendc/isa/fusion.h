// What the compiler's pass and the library agree on, so that a run of count-form Map instructions can become one loop
// in the kernel. The pass builds that loop from pieces of the library's own vector code.
#pragma once

#include "ascendc/isa/vector.h"

namespace uncanny::isa {

// The SIMD targets that have pieces. CoreState::fusion_target counts them from 1.
struct FusionTarget {
  const char* name;  // as Highway spells it
  uint32_t lanes;    // of float. A `whole` piece does four times as many elements, and a `part` piece at most so many.
};

#ifdef __x86_64__
inline constexpr FusionTarget kFusionTargets[] = {{"AVX3", 16}, {"AVX2", 8}};
#else
inline constexpr FusionTarget kFusionTargets[] = {{"NEON_WITHOUT_AES", 4}};
#endif

// Those whose lanes are whole bytes, fit a float's, and do not depend on their position.
constexpr bool can_fuse(Opcode code) {
  return code.op() != Op::iota && code.lane_shift <= 2 && code.dst() != Type::i4 && code.src() != Type::i4;
}

// The time that an operation takes for each byte, where a copy takes 1.
constexpr uint32_t cost_of(Op op) { return (op >= Op::exp && op <= Op::reciprocal) || op == Op::div ? 4 : 1; }

struct FusedOperand {
  uint32_t offset;
  uint16_t element_bytes;
  uint16_t is_written;
};

// A loop's count and offsets make a 64-bit key, whose high bits index CoreState::approved_fusions.
inline constexpr int kFusionKeyShift = 56;
static_assert(sizeof(CoreState::approved_fusions) == sizeof(uint64_t) << (64 - kFusionKeyShift));

}  // namespace uncanny::isa

// Whether the loop may run. If so, it is remembered by its key, since testing takes longer than a short loop does.
extern "C" UNCANNY_EXPORT bool uncanny_core_approve_fusion(uncanny::isa::CoreState* core, uint64_t key, uint32_t count,
                                                           const uncanny::isa::FusedOperand* operands,
                                                           uint32_t operand_count);

// A long fused loop calls this now and then, with the bytes times the cost of what it does next.
extern "C" UNCANNY_EXPORT void uncanny_core_prefetch(uncanny::isa::CoreState* core, uint32_t work);
