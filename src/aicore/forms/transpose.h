// Transposes.
#pragma once

#include "aicore/forms/form.h"

namespace uncanny::aicore {

// One side of a TransposeBlocks.
struct RowList {
  const isa::Local* places;
  uint64_t repeat_stride;
  uint64_t shift;  // from each listed address to the first byte used

  // With a single repeat the device adds the stride once.
  RowList(const isa::TransposeBlocks& transpose, const isa::Local* places, uint32_t stride, bool high_half)
      : places(places),
        repeat_stride(uint64_t{stride} * isa::kBlockBytes),
        shift((transpose.repeats == 1 ? repeat_stride : 0) +
              (transpose.element_bytes == 1 && high_half ? isa::kBlockBytes / 2 : 0)) {}

  static RowList dst_of(const isa::TransposeBlocks& t) { return {t, t.dst, t.dst_repeat_stride, t.dst_high_half}; }
  static RowList src_of(const isa::TransposeBlocks& t) { return {t, t.src, t.src_repeat_stride, t.src_high_half}; }
};

struct TransposeForm {
  static void validate(auto& /*core*/, const isa::Transpose& /*transpose*/) {}

  static Statement<2> describe(const isa::Transpose& transpose) {
    const Selection lanes = Selection::rows(transpose.matrices, uint64_t{transpose.rows} * transpose.columns);
    const uint32_t bits = transpose.element_bytes * 8;
    return {"Transpose",
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, transpose.dst, bits, lanes),
             Operand::packed("src", Use::read, transpose.src, bits, lanes)}};
  }
};

struct TransposeBlocksForm {
  static constexpr size_t kRows = isa::TransposeBlocks::kRows;

  static Statement<2 * kRows> describe(const isa::TransposeBlocks& transpose) {
    const uint32_t row_bytes = transpose.element_bytes == 1 ? isa::kBlockBytes / 2 : isa::kBlockBytes;
    const Selection lanes = Selection::rows(transpose.repeats, row_bytes / transpose.element_bytes);
    const auto operand = [&](const char* name, Use use, const RowList& rows, size_t row) {
      Operand result =
          Operand::rows(name, use, rows.places[row], transpose.element_bytes * 8, lanes, rows.repeat_stride);
      if (result.address % result.alignment == 0) result.alignment = row_bytes;
      result.address += rows.shift;
      result.extent -= static_cast<int64_t>(rows.shift);
      return result;
    };
    Statement<2 * kRows> statement{"TransDataTo5HD", isa::Pipe::v, {}};
    for (size_t row = 0; row < kRows; ++row) {
      statement.operands[row] = operand("a dst row", Use::write, RowList::dst_of(transpose), row);
      statement.operands[kRows + row] = operand("a src row", Use::read, RowList::src_of(transpose), row);
    }
    return statement;
  }
};

}  // namespace uncanny::aicore
