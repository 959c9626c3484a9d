// Sorting and merging records.
#pragma once

#include <numeric>

#include "aicore/forms/form.h"
#include "ascendc/isa/proposal.h"

namespace uncanny::aicore {

inline constexpr uint32_t kRecordBits = isa::kSortRecordBytes * 8;

struct SortForm {
  static void validate(auto& core, const isa::Sort& sort) { require_repeats(core, sort.repeats); }

  static Statement<3> describe(const isa::Sort& sort) {
    const Selection lanes = Selection::rows(sort.repeats, isa::Sort::kScores);
    return {"Sort32",
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, sort.dst, kRecordBits, lanes),
             Operand::packed("the scores", Use::read, sort.scores, isa::bits_of(sort.type), lanes),
             Operand::packed("the indices", Use::read, sort.indices, 32, lanes)}};
  }
};

struct MergeForm {
  static constexpr uint32_t kLists = 4;
  static constexpr uint32_t kLongestList = 4095;

  static void validate(auto& core, const isa::Merge& merge) {
    require_repeats(core, merge.repeats);
    for (uint32_t list = 0; list < merge.lists; ++list) {
      core.require(merge.lengths[list] <= kLongestList, "MrgSort's list {} has {} elements; the limit is {}", list + 1,
                   merge.lengths[list], kLongestList);
    }
  }

  static Statement<1 + kLists> describe(const isa::Merge& merge) {
    const uint64_t total = std::accumulate(merge.lengths, merge.lengths + merge.lists, uint64_t{0});
    const uint32_t bits = merge.of_proposals ? isa::kProposalElements * isa::bits_of(merge.type) : kRecordBits;
    const auto list = [&](const char* name, uint32_t index) {
      const Selection lanes = Selection::rows(index < merge.lists ? merge.repeats : 0, merge.lengths[index]);
      return Operand::rows(name, Use::read, merge.src[index], bits, lanes, total * bits / 8, bits / 8);
    };
    return {merge.of_proposals ? "MrgSort4" : "MrgSort",
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, merge.dst, bits, Selection::rows(merge.repeats, total)),
             list("src1", 0), list("src2", 1), list("src3", 2), list("src4", 3)}};
  }
};

}  // namespace uncanny::aicore
