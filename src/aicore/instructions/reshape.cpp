#include <cstring>

#include "aicore/instructions/matrices.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

constexpr uint64_t kFractal = 16;
constexpr uint64_t in_whole_fractals(uint64_t count) { return (count + kFractal - 1) / kFractal * kFractal; }

struct CopyMatrixKind {
  static void validate(Core& core, const isa::CopyMatrix& copy) {
    require_sizes(core, copy.caller, copy.rows, std::max(copy.columns, copy.src.pitch));
  }

  static Statement<3> describe(const isa::CopyMatrix& copy) {
    const uint32_t bits = copy.element_bytes * 8;
    const Selection written = Selection::rows(copy.rows, uint64_t{copy.left} + copy.columns + copy.right);
    Operand src = matrix_operand("src", Use::read, copy.src, bits, copy.src.pitch == 0 ? copy.rows != 0 : copy.rows,
                                 copy.spreads ? copy.columns != 0 : copy.columns);
    if (copy.first_column != 0 && src.address % src.alignment == 0) {
      src.alignment = copy.element_bytes;
      src.address += src.bytes_of(copy.first_column);
      src.extent -= static_cast<int64_t>(src.bytes_of(copy.first_column));
    }
    return {copy.caller.name,
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, copy.dst, bits, written), src, scratch_operand(copy.caller)}};
  }

  static void execute(Core& core, const isa::CopyMatrix& copy, const Statement<3>& statement) {
    const auto& [dst, src, scratch] = statement.operands;
    simd::copy_matrix({copy.element_bytes,
                       {core.locate(dst), dst.selection.width},
                       {core.locate(src), copy.src.pitch},
                       copy.rows,
                       copy.columns,
                       copy.spreads,
                       copy.left,
                       copy.right,
                       copy.filler});
  }
};

// Where one side of a RegroupHeads keeps its elements. ND is NZ with strips of sixteen columns that lie side by side.
struct HeadLayout {
  uint64_t head_stride = 0, head_columns = 0, row_stride, strip_stride, batch_stride;

  HeadLayout(const isa::RegroupHeads& shape, const isa::RegroupHeads::Side& side) {
    using enum isa::RegroupHeads::Order;
    const auto padded = [&](uint64_t count) { return side.is_fractal ? in_whole_fractals(count) : count; };
    const uint64_t height = padded(side.order == rows_apart ? shape.heads : shape.rows);
    const uint64_t width = padded(uint64_t{shape.columns} * (side.order == heads_joined ? shape.heads : 1));
    row_stride = side.is_fractal ? kFractal : width;
    strip_stride = side.is_fractal ? height * kFractal : kFractal;
    batch_stride = height * width;
    if (side.order == heads_joined) {
      head_columns = shape.columns;
    } else if (side.order == heads_apart) {
      head_stride = std::exchange(batch_stride, batch_stride * shape.heads);
    } else {
      head_stride = std::exchange(row_stride, batch_stride);
      batch_stride *= shape.rows;
    }
  }

  uint64_t index(uint64_t batch, uint64_t head, uint64_t column) const {
    column += head * head_columns;
    return batch * batch_stride + head * head_stride + column / kFractal * strip_stride + column % kFractal;
  }
  uint64_t rest_of_strip(uint64_t head, uint64_t column) const {
    return kFractal - (head * head_columns + column) % kFractal;
  }
};

struct RegroupHeadsKind {
  static void validate(Core& core, const isa::RegroupHeads& regroup) {
    require_sizes(core, regroup.caller, regroup.batches, regroup.heads, regroup.rows, regroup.columns);
  }

  static Statement<3> describe(const isa::RegroupHeads& regroup) {
    const auto operand = [&](const char* name, Use use, const isa::RegroupHeads::Side& side) {
      return vector_operand(name, use, side.at, regroup.element_bytes * 8,
                            regroup.batches * HeadLayout(regroup, side).batch_stride);
    };
    return {regroup.caller.name,
            isa::Pipe::v,
            {operand("dst", Use::write, regroup.dst), operand("src", Use::read, regroup.src),
             scratch_operand(regroup.caller)}};
  }

  static void execute(Core& core, const isa::RegroupHeads& regroup, const Statement<3>& statement) {
    const auto& [dst, src, scratch] = statement.operands;
    if (dst.is_empty()) return;
    const HeadLayout to(regroup, regroup.dst);
    const HeadLayout from(regroup, regroup.src);
    const uint64_t bytes = regroup.element_bytes;
    const bool has_padding = to.batch_stride != uint64_t{regroup.heads} * regroup.rows * regroup.columns;
    if (has_padding) std::memset(core.locate(dst), 0, dst.span());
    for (uint64_t batch = 0; batch < regroup.batches; ++batch) {
      for (uint64_t head = 0; head < regroup.heads; ++head) {
        for (uint64_t column = 0, width = 0; column < regroup.columns; column += width) {
          width =
              std::min({regroup.columns - column, to.rest_of_strip(head, column), from.rest_of_strip(head, column)});
          simd::copy_matrix({bytes,
                             {core.locate(dst) + to.index(batch, head, column) * bytes, to.row_stride},
                             {core.locate(src) + from.index(batch, head, column) * bytes, from.row_stride},
                             regroup.rows,
                             width});
        }
      }
    }
  }
};

// The strides of a BlockChannels, in bytes.
struct ChannelLayout {
  uint64_t pixels, plane;                    // of NCDHW
  uint64_t batch, depth, group, pixel, all;  // of the blocked form

  explicit ChannelLayout(const isa::BlockChannels& move)
      : pixels(uint64_t{move.height} * move.width),
        plane(isa::whole_blocks(pixels * 2)),
        pixel(isa::kBlockBytes * (move.is_fractal ? in_whole_fractals(move.batches) : 1)) {
    group = pixels * pixel;
    depth = in_whole_fractals(move.channels) / kFractal * group;
    batch = move.is_fractal ? isa::kBlockBytes : move.depth * depth;
    all = move.depth * depth * (move.is_fractal ? 1 : move.batches);
  }
};

struct BlockChannelsKind {
  static void validate(Core& core, const isa::BlockChannels& move) {
    require_sizes(core, move.caller, move.batches, move.channels, move.depth, move.height, move.width);
  }

  static Statement<3> describe(const isa::BlockChannels& move) {
    const ChannelLayout layout(move);
    const uint64_t planar = layout.plane * move.batches * move.channels * move.depth;
    return {move.caller.name,
            isa::Pipe::v,
            {vector_operand("dst", Use::write, move.dst, 16, (move.to_blocks ? layout.all : planar) / 2),
             vector_operand("src", Use::read, move.src, 16, (move.to_blocks ? planar : layout.all) / 2),
             scratch_operand(move.caller)}};
  }

  // Sixteen channels by sixteen pixels at a time. Rows past either edge read zeros, or are written to nowhere.
  static void move_group(const isa::BlockChannels& move, const ChannelLayout& layout, Byte* planes, Byte* blocks,
                         uint64_t channels) {
    Byte spare[isa::kBlockBytes] = {};
    Byte nowhere[isa::kBlockBytes];
    for (uint64_t pixel = 0; pixel < layout.pixels; pixel += kFractal) {
      Byte* planar[kFractal];
      Byte* blocked[kFractal];
      for (uint64_t i = 0; i < kFractal; ++i) {
        planar[i] = i < channels     ? planes + i * move.depth * layout.plane + pixel * 2
                    : move.to_blocks ? spare
                                     : nowhere;
        blocked[i] = pixel + i < layout.pixels ? blocks + (pixel + i) * layout.pixel : move.to_blocks ? nowhere : spare;
      }
      simd::kernels.transpose_rows[size_index(2)](move.to_blocks ? blocked : planar, 0,
                                                  move.to_blocks ? planar : blocked, 0, 1);
    }
  }

  static void execute(Core& core, const isa::BlockChannels& move, const Statement<3>& statement) {
    const auto& [dst, src, scratch] = statement.operands;
    if (dst.is_empty()) return;
    const ChannelLayout layout(move);
    Byte* planes = core.locate(move.to_blocks ? src : dst);
    Byte* blocks = core.locate(move.to_blocks ? dst : src);
    if (move.to_blocks && move.is_fractal && move.batches % kFractal != 0) std::memset(blocks, 0, layout.all);
    for (uint64_t batch = 0; batch < move.batches; ++batch) {
      for (uint64_t channel = 0; channel < move.channels; channel += kFractal) {
        for (uint64_t depth = 0; depth < move.depth; ++depth) {
          move_group(move, layout, planes + ((batch * move.channels + channel) * move.depth + depth) * layout.plane,
                     blocks + batch * layout.batch + depth * layout.depth + channel / kFractal * layout.group,
                     move.channels - channel);
        }
      }
    }
  }
};

struct KeepByMaskKind {
  static void validate(Core& core, const isa::KeepByMask& keep) {
    require_sizes(core, keep.caller, keep.rows, std::max(keep.columns, keep.mask.pitch));
    core.require(keep.mask.pitch >= keep.columns, "{} has rows of {} elements, and rows of only {} in its mask",
                 keep.caller.name, keep.columns, keep.mask.pitch);
  }

  static Statement<4> describe(const isa::KeepByMask& keep) {
    const Selection lanes = Selection::rows(keep.rows, keep.columns);
    return {keep.caller.name,
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, keep.dst, keep.element_bytes * 8, lanes),
             Operand::packed("src", Use::read, keep.src, keep.element_bytes * 8, lanes),
             matrix_operand("the mask", Use::read, keep.mask, keep.mask_bits, keep.rows, keep.columns),
             scratch_operand(keep.caller)}};
  }

  static void execute(Core& core, const isa::KeepByMask& keep, const Statement<4>& statement) {
    const auto& [dst, src, mask, scratch] = statement.operands;
    if (dst.is_empty()) return;
    const size_t rows = keep.mask.pitch == keep.columns ? 1 : keep.rows;
    simd::keep_by_mask({keep.element_bytes, keep.mask_bits, keep.keeps_where_zero, core.locate(dst), core.locate(src),
                        matrix_at(core, keep.mask), rows, dst.selection.total() / rows, keep.filler});
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_copy_matrix(const isa::CopyMatrix* copy) {
  issue_on_matrices<CopyMatrixKind>(current_core(UNCANNY_SITE), *copy);
}

void uncanny_aiv_regroup_heads(const isa::RegroupHeads* regroup) {
  issue_on_matrices<RegroupHeadsKind>(current_core(UNCANNY_SITE), *regroup);
}

void uncanny_aiv_block_channels(const isa::BlockChannels* move) {
  issue_on_matrices<BlockChannelsKind>(current_core(UNCANNY_SITE), *move);
}

void uncanny_aiv_keep_by_mask(const isa::KeepByMask* keep) {
  issue_on_matrices<KeepByMaskKind>(current_core(UNCANNY_SITE), *keep);
}
