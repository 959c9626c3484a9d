// What fused loops ask of the library.
#include "ascendc/isa/fusion.h"

#include <algorithm>
#include <span>

#include "aicore/core.h"

using namespace uncanny;
using namespace uncanny::aicore;

// Going a few vectors at a time gives the instructions' own result if whatever is written lies apart from the rest.
bool uncanny_core_approve_fusion(isa::CoreState* core, uint64_t key, uint32_t count, const isa::FusedOperand* given,
                                 uint32_t operand_count) {
  uint64_t& home = core->approved_fusions[key >> isa::kFusionKeyShift];
  uint64_t& neighbour = core->approved_fusions[key >> isa::kFusionKeyShift ^ 1];
  if (neighbour == key) return true;
  const std::span operands(given, operand_count);
  // The last step rewrites the rest of its vectors. That harms an operand which starts there only if the same step
  // writes its start too.
  constexpr uint32_t kMostLanes = 16;
  if (count < 4 * kMostLanes) count = (count + kMostLanes - 1) & -kMostLanes;
  const auto end_of = [&](const isa::FusedOperand& operand) {
    return operand.offset + uint64_t{count} * operand.element_bytes;
  };
  for (const isa::FusedOperand& operand : operands) {
    const auto overlaps = [&](const isa::FusedOperand& other) {
      return &other != &operand && other.offset < end_of(operand) && operand.offset < end_of(other);
    };
    if (operand.offset % isa::kBlockBytes != 0 || end_of(operand) > core->direct_ub_bytes) return false;
    if (operand.is_written && std::ranges::any_of(operands, overlaps)) return false;
  }
  if (home != 0) neighbour = home;
  home = key;
  return true;
}

void uncanny_core_prefetch(isa::CoreState* core, uint32_t work) { static_cast<Core*>(core)->prefetcher.advance(work); }
