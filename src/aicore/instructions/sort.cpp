#include "aicore/forms/sort.h"
#include "aicore/instructions/issue.h"
#include "ascendc/isa/proposal.h"

namespace uncanny::aicore {
namespace {

struct SortKind : SortForm {
  static void execute(Core& core, const isa::Sort& sort, const Statement<3>& statement) {
    const auto& [dst, scores, indices] = statement.operands;
    simd::kernels.sort32[row_of(sort.type)](core.locate(dst), core.locate(scores), core.locate(indices), sort.repeats);
  }
};

struct MoveFieldKind {
  static constexpr uint32_t kLastField = 5;

  static void validate(Core& core, const isa::MoveField& move) {
    require_repeats(core, move.repeats);
    core.require(move.field <= kLastField, "modeNumber is {}; it must be 0 to {}", static_cast<int32_t>(move.field),
                 kLastField);
  }

  static Statement<2> describe(const isa::MoveField& move) {
    const uint32_t bytes = move.element_bytes;
    const Selection lanes = Selection::rows(move.repeats * isa::kRepeatProposals, 1);
    const Operand elements =
        Operand::packed("the elements", move.inserts ? Use::read : Use::write, move.elements, bytes * 8, lanes);
    Operand fields = Operand::rows("the proposals", move.inserts ? Use::write : Use::read, move.proposals, bytes * 8,
                                   lanes, isa::kProposalElements * bytes);
    if (fields.address % fields.alignment == 0) {
      fields.alignment = bytes;
      fields.address += move.field * bytes;
      fields.extent -= move.field * bytes;
    }
    if (move.inserts) return {"ProposalConcat", isa::Pipe::v, {fields, elements}};
    return {"ProposalExtract", isa::Pipe::v, {elements, fields}};
  }

  static void execute(Core& core, const isa::MoveField& move, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    uint32_t offsets[isa::kRepeatProposals];
    for (uint32_t i = 0; i < isa::kRepeatProposals; ++i) offsets[i] = i * isa::kProposalElements * move.element_bytes;
    const auto body = (move.inserts ? simd::kernels.scatter : simd::kernels.gather)[size_index(move.element_bytes)];
    for (uint64_t first = 0; first < dst.selection.repeats; first += isa::kRepeatProposals) {
      body(core.locate(dst) + first * dst.repeat_stride, core.locate(src) + first * src.repeat_stride, offsets,
           isa::kRepeatProposals);
    }
  }
};

struct SortProposalsKind {
  static void validate(Core& core, const isa::SortProposals& sort) { require_repeats(core, sort.repeats); }

  static Statement<2> describe(const isa::SortProposals& sort) {
    const uint32_t bits = isa::kProposalElements * isa::bits_of(sort.type);
    const Selection lanes = Selection::rows(sort.repeats, isa::kRepeatProposals);
    return {"RpSort16",
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, sort.dst, bits, lanes),
             Operand::packed("src", Use::read, sort.src, bits, lanes)}};
  }

  static void execute(Core& core, const isa::SortProposals& sort, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    simd::kernels.sort_proposals[row_of(sort.type)](core.locate(dst), core.locate(src), sort.repeats);
  }
};

struct MergeKind : MergeForm {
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
      simd::kernels.merge[merge.of_proposals ? 1 : 0][row_of(merge.type)](core.locate(dst) + repeat * dst.repeat_stride,
                                                                          lists, lengths, merge.stops_when_exhausted);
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

void uncanny_aiv_move_field(const isa::MoveField* move) { issue<MoveFieldKind>(current_core(UNCANNY_SITE), *move); }

void uncanny_aiv_sort_proposals(const isa::SortProposals* sort) {
  issue<SortProposalsKind>(current_core(UNCANNY_SITE), *sort);
}

void uncanny_aiv_merge(const isa::Merge* merge) { issue<MergeKind>(current_core(UNCANNY_SITE), *merge); }
