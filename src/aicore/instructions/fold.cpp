#include <cstring>

#include "aicore/instructions/matrices.h"
#include "aicore/instructions/saturate.h"

namespace uncanny::aicore {
namespace {

struct FoldMatrixKind {
  static void validate(Core& core, const isa::FoldMatrix& fold) {
    require_sizes(core, fold.caller, fold.rows, std::max(fold.columns, fold.src.pitch));
    core.require(fold.columns <= fold.src.pitch, "{} has n = {}, which is more than inner = {}", fold.caller.name,
                 fold.columns, fold.src.pitch);
  }

  static Statement<3> describe(const isa::FoldMatrix& fold) {
    const uint32_t bits = isa::bits_of(fold.type);
    const Selection results = fold.along_rows ? Selection::rows(fold.rows, 1) : Selection::rows(1, fold.columns);
    // Like WholeReduceSum, which writes a result for each row wherever an element may lie.
    const uint32_t alignment = fold.along_rows ? bits / 8 : isa::kBlockBytes;
    return {fold.caller.name,
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, fold.dst, bits, results, alignment),
             matrix_operand("src", Use::read, fold.src, bits, fold.rows, fold.columns), scratch_operand(fold.caller)}};
  }

  static void execute(Core& core, const isa::FoldMatrix& fold, const Statement<3>& statement) {
    const Operand& dst = statement.operands[0];
    if (dst.is_empty()) return;
    simd::fold_matrix(
        {fold.type, fold.along_rows, core.locate(dst), matrix_at(core, fold.src), fold.rows, fold.columns},
        fold.summary);
    saturate_results(core, fold.type, core.locate(dst), dst.selection.total());
  }
};

struct RunningSumKind {
  static void validate(Core& core, const isa::RunningSum& sum) {
    require_sizes(core, sum.caller, sum.rows, sum.columns);
    core.require(uint64_t{sum.columns} * isa::bits_of(sum.type) / 8 % isa::kBlockBytes == 0,
                 "{} has rows of {} elements, which is not a multiple of 32 bytes", sum.caller.name, sum.columns);
  }

  static Statement<3> describe(const isa::RunningSum& sum) {
    const Selection lanes = Selection::rows(sum.rows, sum.columns);
    return {sum.caller.name,
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, sum.dst, isa::bits_of(sum.type), lanes),
             Operand::packed("src", Use::read, sum.src, isa::bits_of(sum.type), lanes), scratch_operand(sum.caller)}};
  }

  static void execute(Core& core, const isa::RunningSum& sum, const Statement<3>& statement) {
    const auto& [dst, src, scratch] = statement.operands;
    if (dst.is_empty()) return;
    simd::running_sum(
        {sum.type, sum.along_rows, core.locate(dst), {core.locate(src), sum.columns}, sum.rows, sum.columns});
    saturate_results(core, sum.type, dst);
  }
};

struct XorSumKind {
  static void validate(Core& /*core*/, const isa::XorSum& /*sum*/) {}

  static Statement<4> describe(const isa::XorSum& sum) {
    return {sum.caller.name,
            isa::Pipe::v,
            {vector_operand("dst", Use::write, sum.dst, 16, 1), vector_operand("src0", Use::read, sum.a, 16, sum.count),
             vector_operand("src1", Use::read, sum.b, 16, sum.count), scratch_operand(sum.caller)}};
  }

  static void execute(Core& core, const isa::XorSum& sum, const Statement<4>& statement) {
    const auto& [dst, a, b, scratch] = statement.operands;
    const int64_t total = simd::xor_sum(core.locate(a), core.locate(b), sum.count);
    const auto result = static_cast<int16_t>(std::clamp<int64_t>(total, INT16_MIN, INT16_MAX));
    std::memcpy(core.locate(dst), &result, sizeof result);
  }
};

struct ProgressionKind {
  static void validate(Core& core, const isa::Progression& progression) {
    require_sizes(core, progression.caller, progression.count);
  }

  static Statement<1> describe(const isa::Progression& progression) {
    return {progression.caller.name,
            isa::Pipe::v,
            {vector_operand("dst", Use::write, progression.dst, isa::bits_of(progression.type), progression.count)}};
  }

  static void execute(Core& core, const isa::Progression& progression, const Statement<1>& statement) {
    simd::write_progression(progression.type, core.locate(statement.operands[0]), progression.first, progression.step,
                            progression.count);
    saturate_results(core, progression.type, statement.operands[0]);
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_fold_matrix(const isa::FoldMatrix* fold) {
  issue_on_matrices<FoldMatrixKind>(current_core(UNCANNY_SITE), *fold);
}

void uncanny_aiv_running_sum(const isa::RunningSum* sum) {
  issue_on_matrices<RunningSumKind>(current_core(UNCANNY_SITE), *sum);
}

void uncanny_aiv_xor_sum(const isa::XorSum* sum) { issue_on_matrices<XorSumKind>(current_core(UNCANNY_SITE), *sum); }

void uncanny_aiv_progression(const isa::Progression* progression) {
  issue_on_matrices<ProgressionKind>(current_core(UNCANNY_SITE), *progression);
}
