#include "aicore/forms/transpose.h"
#include "gpucore/sweep.h"

namespace uncanny::gpucore {
namespace {

constexpr uint32_t kRows = isa::TransposeBlocks::kRows;

struct Matrices {
  uint32_t dst, src, count, rows, columns;
  bool overlaps;
};

// The key is the size of an element. Matrices of 16 by 16 may be turned in place.
UNCANNY_INLINE void transpose_matrices(const Matrices& fields, uint32_t bytes) {
  const auto [dst, src, count, rows, columns, overlaps] = fields;
  const uint32_t size = rows * columns;
  for (uint32_t first = 0; first < count * size; first += kWorkers) {
    const uint32_t to = first + worker();
    const uint32_t within = to % size;
    const uint32_t from = to - within + within % rows * columns + within / rows;
    const uint32_t value = to < count * size ? load_element(src + from * bytes, bytes) : 0;
    if (overlaps) sync_workers();
    if (to < count * size) store_element(dst + to * bytes, bytes, value);
  }
}

struct Blocks {
  uint32_t dst[kRows], src[kRows];
  uint32_t dst_stride, src_stride, repeats;
  bool in_turn;
};

// A worker takes four rows of one column. Rows are often a multiple of 128 bytes apart, and so in the same banks of
// shared memory; workers with other rows therefore take other repeats.
UNCANNY_INLINE void transpose_blocks(const Blocks& fields, uint32_t bytes) {
  constexpr uint32_t kGroups = kRows / kQuadLanes;
  const uint32_t columns = bytes == 4 ? 8 : 16;
  const uint32_t group = worker() % kGroups;
  const uint32_t column = worker() / kGroups % columns;
  const uint32_t position = column * kRows + group * kQuadLanes;
  const uint32_t to = fields.dst[position / columns] + position % columns * bytes;
  const Words4 from = reinterpret_cast<const Words4*>(fields.src)[group] + column * bytes;
  const uint32_t repeats = fields.repeats;
  const uint32_t src_stride = fields.src_stride;
  const uint32_t dst_stride = fields.dst_stride;
  const bool in_turn = fields.in_turn;
  const uint32_t share = worker() / (kGroups * columns);
  const uint32_t at_once = in_turn ? 1 : kWorkers / (kGroups * columns);
#pragma nounroll
  for (uint32_t first = 0; first < repeats; first += at_once) {
    const uint32_t repeat = first + (in_turn ? share : share ^ group);
    const bool takes_part = share < at_once && repeat < repeats;
    Quad value;
#pragma unroll
    for (uint32_t lane = 0; lane < kQuadLanes; ++lane) {
      const uint32_t element = takes_part ? load_element(from[lane] + repeat * src_stride, bytes) : 0;
      value.words[lane * bytes / 4] |= element << lane * bytes % 4 * 8;
    }
    if (in_turn) sync_workers();
    if (takes_part) value.store(to + repeat * dst_stride, 8 * bytes);
    if (in_turn) sync_workers();
  }
}

// The part of UB that one side's rows lie in.
struct Hull {
  UNCANNY_INLINE Hull(const aicore::RowList& rows, uint32_t repeats, uint32_t row_bytes) {
    uint32_t farthest = 0;
    uint32_t all_bits = 0;
#pragma unroll
    for (uint32_t row = 0; row < kRows; ++row) {
      begin = std::min(begin, rows.places[row].offset);
      farthest = std::max(farthest, rows.places[row].offset);
      all_bits |= rows.places[row].offset;
    }
    end = farthest + rows.shift + (repeats - 1) * rows.repeat_stride + row_bytes;
    is_valid = all_bits % isa::kBlockBytes == 0 && end <= kUbBytes;
  }

  uint32_t begin = ~0U;
  uint64_t end;
  bool is_valid;
};

// Takes the first row that is wrong.
UNCANNY_INLINE void refuse_rows(const Core& core, const char* name, Use use, const aicore::RowList& rows,
                                uint32_t repeats, uint32_t row_bytes) {
  const uint64_t span = (repeats - 1) * rows.repeat_stride + row_bytes;
  uint32_t offset = 0;
#pragma unroll
  for (uint32_t row = kRows; row-- > 0;) {
    const uint32_t candidate = rows.places[row].offset;
    if (candidate % isa::kBlockBytes != 0 || candidate + rows.shift + span > kUbBytes) offset = candidate;
  }
  refuse_operand(core.site, "TransDataTo5HD", name, use, offset % isa::kBlockBytes != 0 ? isa::kBlockBytes : row_bytes,
                 offset + rows.shift, span);
}

}  // namespace
}  // namespace uncanny::gpucore

using namespace uncanny;
using namespace uncanny::gpucore;

void uncanny_aiv_transpose(const isa::Transpose* transpose) {
  const auto [dst, src] = checked_operands<aicore::TransposeForm>(Core(), *transpose);
  if (dst.is_empty()) return;
  const bool overlaps = dst.address < src.address + src.span() && src.address < dst.address + dst.span();
  post<transpose_matrices>(Matrices{transpose->dst.offset, transpose->src.offset, transpose->matrices, transpose->rows,
                                    transpose->columns, overlaps},
                           transpose->element_bytes);
}

void uncanny_aiv_transpose_blocks(const isa::TransposeBlocks* transpose) {
  const Core core;
  const uint32_t repeats = transpose->repeats;
  aicore::require_repeats(core, repeats);
  if (repeats == 0) return;
  const uint32_t row_bytes = transpose->element_bytes == 1 ? isa::kBlockBytes / 2 : isa::kBlockBytes;
  const auto dst = aicore::RowList::dst_of(*transpose);
  const auto src = aicore::RowList::src_of(*transpose);
  const Hull written(dst, repeats, row_bytes);
  const Hull read(src, repeats, row_bytes);
  if (rarely(!written.is_valid)) refuse_rows(core, "a dst row", Use::write, dst, repeats, row_bytes);
  if (rarely(!read.is_valid)) refuse_rows(core, "a src row", Use::read, src, repeats, row_bytes);
  Blocks fields{
      .dst = {},
      .src = {},
      .dst_stride = static_cast<uint32_t>(dst.repeat_stride),
      .src_stride = static_cast<uint32_t>(src.repeat_stride),
      .repeats = repeats,
      .in_turn = (written.begin < read.end && read.begin < written.end) || (repeats > 1 && dst.repeat_stride == 0)};
#pragma unroll
  for (uint32_t row = 0; row < kRows; ++row) {
    fields.dst[row] = dst.places[row].offset + dst.shift;
    fields.src[row] = src.places[row].offset + src.shift;
  }
  post<transpose_blocks>(fields, transpose->element_bytes);
}
