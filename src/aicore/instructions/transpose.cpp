#include "aicore/forms/transpose.h"
#include "aicore/instructions/issue.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

struct TransposeKind : TransposeForm {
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

void transpose_blocks(Core& core, const isa::TransposeBlocks& transpose) {
  const RowList dst = RowList::dst_of(transpose);
  const RowList src = RowList::src_of(transpose);
  Byte* dst_rows[kRows];
  const Byte* src_rows[kRows];
  for (size_t row = 0; row < kRows; ++row) {
    dst_rows[row] = core.ub + dst.shift + dst.places[row].offset;
    src_rows[row] = core.ub + src.shift + src.places[row].offset;
  }
  simd::kernels.transpose_rows[size_index(transpose.element_bytes)](dst_rows, dst.repeat_stride, src_rows,
                                                                    src.repeat_stride, transpose.repeats);
}

struct TransposeBlocksKind : TransposeBlocksForm {
  static void execute(Core& core, const isa::TransposeBlocks& transpose, const Statement<2 * kRows>& /*statement*/) {
    transpose_blocks(core, transpose);
  }
};

// How far apart a list's rows lie, if it is made of `interleaved` lists of one tensor that each step evenly.
std::optional<uint32_t> pitch_of(const isa::Local* places, size_t interleaved) {
  const uint32_t pitch = places[interleaved].offset - places[0].offset;
  for (size_t row = interleaved; row < kRows; ++row) {
    const isa::Local &place = places[row], &before = places[row - interleaved];
    const bool is_one_tensor =
        place.extent == before.extent - static_cast<int64_t>(pitch) || place.extent == isa::kUnknownLocalExtent;
    if (place.offset <= before.offset || place.offset - before.offset != pitch || pitch % isa::kBlockBytes != 0 ||
        !is_one_tensor)
      return std::nullopt;
  }
  return pitch;
}

// The usual lists, stated with few operands. Each row of a 32-bit destination takes two entries.
struct EvenTransposeKind {
  static size_t dst_lists(const isa::TransposeBlocks& transpose) { return transpose.element_bytes == 4 ? 2 : 1; }
  static bool suits(const isa::TransposeBlocks& transpose) {
    return transpose.element_bytes != 1 && transpose.repeats != 0 && pitch_of(transpose.src, 1) &&
           pitch_of(transpose.dst, dst_lists(transpose));
  }

  static Statement<3> describe(const isa::TransposeBlocks& transpose) {
    const auto operand = [&](const char* name, Use use, const RowList& rows, size_t first, size_t lists) {
      if (first == lists) return Operand{};
      const Selection lanes =
          Selection::rows(transpose.repeats, kRows / lists * isa::kBlockBytes / transpose.element_bytes);
      Operand result =
          Operand::rows(name, use, rows.places[first], transpose.element_bytes * 8, lanes, rows.repeat_stride);
      result.block_stride = rows.places[lists].offset - rows.places[0].offset;
      result.address += rows.shift;
      result.extent -= static_cast<int64_t>(rows.shift);
      return result;
    };
    const RowList dst = RowList::dst_of(transpose);
    return {"TransDataTo5HD",
            isa::Pipe::v,
            {operand("a dst row", Use::write, dst, 0, dst_lists(transpose)),
             operand("a dst row", Use::write, dst, 1, dst_lists(transpose)),
             operand("a src row", Use::read, RowList::src_of(transpose), 0, 1)}};
  }

  static void execute(Core& core, const isa::TransposeBlocks& transpose, const Statement<3>& /*statement*/) {
    transpose_blocks(core, transpose);
  }
};

// Stating thirty-two operands takes longer than the work, so the usual case is judged by the farthest row.
bool is_plainly_in_bounds(const Core& core, const RowList& rows, uint32_t repeats) {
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
  if (is_plainly_in_bounds(core, RowList::dst_of(*transpose), transpose->repeats) &&
      is_plainly_in_bounds(core, RowList::src_of(*transpose), transpose->repeats)) {
    transpose_blocks(core, *transpose);
  } else if (core.observer != nullptr && EvenTransposeKind::suits(*transpose)) {
    issue_the_long_way<EvenTransposeKind>(core, *transpose);
  } else {
    issue_the_long_way<TransposeBlocksKind>(core, *transpose);
  }
}
