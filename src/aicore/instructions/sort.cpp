#include <numeric>

#include "aicore/instructions/issue.h"

namespace uncanny::aicore {
namespace {

constexpr uint32_t kRecordBits = isa::kSortRecordBytes * 8;

struct SortKind {
  static void validate(Core& core, const isa::Sort& sort) { require_repeats(core, sort.repeats); }

  static Statement<3> describe(const isa::Sort& sort) {
    const Selection lanes = Selection::rows(sort.repeats, isa::Sort::kScores);
    return {"Sort32",
            isa::Pipe::v,
            Flow::rearranged,
            {Operand::packed("dst", Use::write, sort.dst, kRecordBits, lanes),
             Operand::packed("the scores", Use::read, sort.scores, isa::bits_of(sort.type), lanes),
             Operand::packed("the indices", Use::read, sort.indices, 32, lanes)}};
  }

  static void execute(Core& core, const isa::Sort& sort, const Statement<3>& statement) {
    const auto& [dst, scores, indices] = statement.operands;
    simd::kernels.sort32[row_of(sort.type)](core.locate(dst), core.locate(scores), core.locate(indices), sort.repeats);
  }
};

struct MergeKind {
  static constexpr uint32_t kLists = 4;
  static constexpr uint32_t kLongestList = 4095;

  static void validate(Core& core, const isa::Merge& merge) {
    require_repeats(core, merge.repeats);
    for (uint32_t list = 0; list < merge.lists; ++list) {
      core.require(merge.lengths[list] <= kLongestList, "MrgSort's list {} has {} elements; the limit is {}", list + 1,
                   merge.lengths[list], kLongestList);
    }
  }

  static Statement<1 + kLists> describe(const isa::Merge& merge) {
    const uint64_t total = std::accumulate(merge.lengths, merge.lengths + merge.lists, uint64_t{0});
    const auto list = [&](const char* name, uint32_t index) {
      const Selection lanes = Selection::rows(index < merge.lists ? merge.repeats : 0, merge.lengths[index]);
      return Operand::rows(name, Use::read, merge.src[index], kRecordBits, lanes, total * isa::kSortRecordBytes,
                           isa::kSortRecordBytes);
    };
    return {"MrgSort",
            isa::Pipe::v,
            Flow::rearranged,
            {Operand::packed("dst", Use::write, merge.dst, kRecordBits, Selection::rows(merge.repeats, total)),
             list("src1", 0), list("src2", 1), list("src3", 2), list("src4", 3)}};
  }

  static void execute(Core& core, const isa::Merge& merge, const Statement<1 + kLists>& statement) {
    const Operand& dst = statement.operands[0];
    for (uint64_t repeat = 0; repeat < dst.selection.repeats; ++repeat) {
      const simd::Byte* lists[kLists];
      uint32_t lengths[kLists];
      for (uint32_t i = 0; i < kLists; ++i) {
        const Operand& list = statement.operands[1 + i];
        lists[i] = list.is_empty() ? core.ub : core.locate(list) + repeat * list.repeat_stride;
        lengths[i] = list.is_empty() ? 0 : merge.lengths[i];
      }
      simd::kernels.merge[row_of(merge.type)](core.locate(dst) + repeat * dst.repeat_stride, lists, lengths,
                                              merge.stops_when_exhausted);
      core.result(isa::Result::merged_counts) =
          lengths[0] | uint64_t{lengths[1]} << 16 | uint64_t{lengths[2]} << 32 | uint64_t{lengths[3]} << 48;
    }
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_sort(const isa::Sort* sort) { issue<SortKind>(current_core(UNCANNY_SITE), *sort); }

void uncanny_aiv_merge(const isa::Merge* merge) { issue<MergeKind>(current_core(UNCANNY_SITE), *merge); }
