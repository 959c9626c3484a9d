#include "aicore/instructions/issue.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

struct TransposeKind {
  static void validate(Core& /*core*/, const isa::Transpose& /*transpose*/) {}

  static Statement<2> describe(const isa::Transpose& transpose) {
    const Selection lanes = Selection::rows(transpose.matrices, uint64_t{transpose.rows} * transpose.columns);
    const uint32_t bits = transpose.element_bytes * 8;
    return {"Transpose",
            isa::Pipe::v,
            Flow::rearranged,
            {Operand::packed("dst", Use::write, transpose.dst, bits, lanes),
             Operand::packed("src", Use::read, transpose.src, bits, lanes)}};
  }

  static void execute(Core& core, const isa::Transpose& transpose, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    for (uint64_t matrix = 0; matrix < dst.selection.repeats; ++matrix) {
      simd::kernels.transpose[size_index(transpose.element_bytes)](core.locate(dst) + matrix * dst.repeat_stride,
                                                                   core.locate(src) + matrix * src.repeat_stride,
                                                                   transpose.rows, transpose.columns);
    }
  }
};

constexpr size_t kRows = isa::TransposeBlocks::kRows;

// One side of a TransposeBlocks.
struct Rows {
  const isa::Local* places;
  uint64_t repeat_stride;
  uint64_t shift;  // from each listed address to the first byte used

  // With a single repeat the device adds the stride once.
  Rows(const isa::TransposeBlocks& transpose, const isa::Local* places, uint32_t stride, bool high_half)
      : places(places),
        repeat_stride(uint64_t{stride} * isa::kBlockBytes),
        shift((transpose.repeats == 1 ? repeat_stride : 0) +
              (transpose.element_bytes == 1 && high_half ? isa::kBlockBytes / 2 : 0)) {}

  static Rows dst_of(const isa::TransposeBlocks& t) { return {t, t.dst, t.dst_repeat_stride, t.dst_high_half}; }
  static Rows src_of(const isa::TransposeBlocks& t) { return {t, t.src, t.src_repeat_stride, t.src_high_half}; }
};

void transpose_blocks(Core& core, const isa::TransposeBlocks& transpose) {
  const Rows dst = Rows::dst_of(transpose);
  const Rows src = Rows::src_of(transpose);
  Byte* dst_rows[kRows];
  const Byte* src_rows[kRows];
  for (size_t row = 0; row < kRows; ++row) {
    dst_rows[row] = core.ub + dst.shift + dst.places[row].offset;
    src_rows[row] = core.ub + src.shift + src.places[row].offset;
  }
  simd::kernels.transpose_rows[size_index(transpose.element_bytes)](dst_rows, dst.repeat_stride, src_rows,
                                                                    src.repeat_stride, transpose.repeats);
}

struct TransposeBlocksKind {
  static Statement<2 * kRows> describe(const isa::TransposeBlocks& transpose) {
    const uint32_t row_bytes = transpose.element_bytes == 1 ? isa::kBlockBytes / 2 : isa::kBlockBytes;
    const Selection lanes = Selection::rows(transpose.repeats, row_bytes / transpose.element_bytes);
    const auto operand = [&](const char* name, Use use, const Rows& rows, size_t row) {
      Operand result =
          Operand::rows(name, use, rows.places[row], transpose.element_bytes * 8, lanes, rows.repeat_stride);
      if (result.address % result.alignment == 0) result.alignment = row_bytes;
      result.address += rows.shift;
      result.extent -= static_cast<int64_t>(rows.shift);
      return result;
    };
    Statement<2 * kRows> statement{"TransDataTo5HD", isa::Pipe::v, Flow::rearranged, {}};
    for (size_t row = 0; row < kRows; ++row) {
      statement.operands[row] = operand("a dst row", Use::write, Rows::dst_of(transpose), row);
      statement.operands[kRows + row] = operand("a src row", Use::read, Rows::src_of(transpose), row);
    }
    return statement;
  }

  static void execute(Core& core, const isa::TransposeBlocks& transpose, const Statement<2 * kRows>& /*statement*/) {
    transpose_blocks(core, transpose);
  }
};

// Stating thirty-two operands takes longer than the work, so the usual case is judged by the farthest row.
bool is_plainly_in_bounds(const Core& core, const Rows& rows, uint32_t repeats) {
  uint32_t farthest = 0;
  uint32_t all_bits = 0;
  for (size_t row = 0; row < kRows; ++row) {
    farthest = std::max(farthest, rows.places[row].offset);
    all_bits |= rows.places[row].offset;
  }
  return all_bits % isa::kBlockBytes == 0 && repeats != 0 &&
         farthest + rows.shift + (repeats - 1) * rows.repeat_stride + isa::kBlockBytes <= core.direct_ub_bytes;
}

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_transpose(const isa::Transpose* transpose) {
  issue<TransposeKind>(current_core(UNCANNY_SITE), *transpose);
}

void uncanny_aiv_transpose_blocks(const isa::TransposeBlocks* transpose) {
  Core& core = current_core(UNCANNY_SITE);
  require_repeats(core, transpose->repeats);
  if (is_plainly_in_bounds(core, Rows::dst_of(*transpose), transpose->repeats) &&
      is_plainly_in_bounds(core, Rows::src_of(*transpose), transpose->repeats)) {
    transpose_blocks(core, *transpose);
  } else {
    issue_the_long_way<TransposeBlocksKind>(core, *transpose);
  }
}
