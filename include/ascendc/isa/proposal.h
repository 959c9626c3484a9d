// The 310P's instructions for region proposals. A proposal is eight half or float elements: x1, y1, x2, y2, a score, a
// label and two spare.
#pragma once

#include "ascendc/isa/vector.h"

namespace uncanny::isa {

inline constexpr uint32_t kProposalElements = 8;
inline constexpr uint32_t kProposalScore = 4;
inline constexpr uint32_t kRepeatProposals = 16;

// Moves one field of each proposal from or to consecutive elements.
struct MoveField {
  uint32_t element_bytes;
  uint32_t field;
  bool inserts;
  Local proposals, elements;
  uint32_t repeats;
};

// Each repeat sorts its proposals in descending order of score. Merge takes such lists.
struct SortProposals {
  Type type;
  Local dst, src;
  uint32_t repeats;
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_aiv_move_field(const uncanny::isa::MoveField* move);
UNCANNY_INSTRUCTION void uncanny_aiv_sort_proposals(const uncanny::isa::SortProposals* sort);
}
