#include "aicore/instructions/matrices.h"
#include "aicore/instructions/saturate.h"

namespace uncanny::aicore {
namespace {

struct RescaleKind {
  static void validate(Core& core, const isa::Rescale& rescale) {
    require_sizes(core, rescale.caller, rescale.rows, std::max(rescale.columns, rescale.src.pitch));
    core.require(rescale.src_type != isa::Type::i4 || rescale.rows <= 1 || rescale.src.pitch % 2 == 0,
                 "{} has rows or groups of {} int4 elements, which is not whole bytes", rescale.caller.name,
                 rescale.src.pitch);
  }

  static Statement<5> describe(const isa::Rescale& rescale) {
    const uint64_t rows = rescale.columns == 0 ? 0 : rescale.rows;
    const uint64_t group = rescale.group_rows;
    const uint64_t parameters = group == 0 ? rows : (rows + group - 1) / group * rescale.columns;
    const auto operand = [&](const char* name, const isa::Rescale::Parameter& parameter) {
      return vector_operand(name, Use::read, parameter.at, isa::bits_of(parameter.type),
                            parameter.type == isa::Type::other ? 0 : parameters);
    };
    return {rescale.caller.name,
            isa::Pipe::v,
            {matrix_operand("dst", Use::write, rescale.dst, isa::bits_of(rescale.dst_type), rows, rescale.columns),
             matrix_operand("src", Use::read, rescale.src, isa::bits_of(rescale.src_type), rows, rescale.columns),
             operand("the scales", rescale.scale), operand("the offsets", rescale.offset),
             scratch_operand(rescale.caller)}};
  }

  static void execute(Core& core, const isa::Rescale& rescale, const Statement<5>& statement) {
    if (statement.operands[0].is_empty()) return;
    const auto located = [&](const isa::Rescale::Parameter& parameter) {
      return simd::Rescaling::Parameter{parameter.type, core.ub + parameter.at.offset, parameter.constant};
    };
    simd::rescale({rescale.dst_type, rescale.src_type, matrix_at(core, rescale.dst), matrix_at(core, rescale.src),
                   located(rescale.scale), located(rescale.offset), rescale.rows, rescale.columns, rescale.group_rows});
    saturate_results(core, rescale.dst_type, statement.operands[0]);
  }
};

}  // namespace
}  // namespace uncanny::aicore

void uncanny_aiv_rescale(const uncanny::isa::Rescale* rescale) {
  using namespace uncanny::aicore;
  issue_on_matrices<RescaleKind>(current_core(UNCANNY_SITE), *rescale);
}
