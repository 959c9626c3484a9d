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
  } else {
    issue_the_long_way<TransposeBlocksKind>(core, *transpose);
  }
}
