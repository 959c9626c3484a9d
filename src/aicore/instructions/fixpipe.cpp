// Drains L0C.
#include <cstring>

#include "aicore/instructions/atomic.h"
#include "aicore/instructions/cube.h"

namespace uncanny::aicore {
namespace {

using isa::Fixpipe;
using isa::kFractalRows;
using isa::Memory;
using simd::Byte;
using Scaling = Fixpipe::Scaling;

constexpr uint32_t kMostColumns = 4096;

// Fills the tables up to a whole strip.
void decode_scales(const Fixpipe& fixpipe, const Byte* table, float* scales, float* offsets) {
  for (uint32_t column = 0; column < isa::fractals_for(fixpipe.columns) * kFractalRows; ++column) {
    uint64_t word = fixpipe.scale;
    if (fixpipe.scaling == Scaling::strip_halves) {
      half scale = 0;
      std::memcpy(&scale, table + column % kFractalRows * sizeof scale, sizeof scale);
      word = isa::scalar_bits(static_cast<float>(scale));
    } else if (fixpipe.scaling != Scaling::word) {
      const uint32_t index = fixpipe.scaling == Scaling::strip_words ? column % kFractalRows : column;
      std::memcpy(&word, table + index * sizeof word, sizeof word);
    }
    scales[column] = isa::from_scalar_bits<float>(word & 0xffffe000);
    offsets[column] = static_cast<float>(static_cast<int64_t>(word << 18) >> 55);
  }
}

void drain_atomically(const Fixpipe& fixpipe, simd::Drain job, const Operand& dst, Byte* row) {
  const uint32_t element_bytes = dst.lane_bits / 8;
  const Byte* const first_row = job.src;
  job.dst = row;
  job.dst_strip_columns = 0;
  job.rows = 1;
  dst.for_each_run([&](uint64_t repeat, uint64_t first, uint64_t lanes, uint64_t address) {
    if (first == 0) {
      job.src = first_row + repeat * kFractalRows * isa::bits_of(job.src_type) / 8;
      simd::drain(job);
    }
    update_atomically(fixpipe.atomic, fixpipe.atomic_type, reinterpret_cast<Byte*>(address),
                      row + first * element_bytes, lanes * element_bytes);
  });
}

struct FixpipeKind {
  static void validate(Core& core, const Fixpipe& fixpipe) {
    const Memory to = fixpipe.dst.memory;
    if (core.has_both_units ? to != Memory::ub : to != Memory::global && to != Memory::l1) {
      refuse_path(core, "a copy", Memory::l0c, to);
    }
    require_range(core, "Fixpipe's nSize", fixpipe.columns, 0, to == Memory::ub ? kMostColumns : kMostColumns - 1);
    require_range(core, "Fixpipe's mSize", fixpipe.rows, 0, fixpipe.dst_strip_columns == 0 ? 8192 : 65535);
    core.require(fixpipe.unit_flag != 1 && fixpipe.unit_flag <= 3, "Fixpipe's unitFlag is {}; it must be 0, 2 or 3",
                 fixpipe.unit_flag);
    const bool needs_scale = fixpipe.dst_type != fixpipe.src_type &&
                             (fixpipe.src_type != isa::Type::f32 || isa::bits_of(fixpipe.dst_type) == 8);
    core.require(
        simd::can_drain(fixpipe.dst_type, fixpipe.src_type) && needs_scale == (fixpipe.scaling != Scaling::none),
        "a move out of L0C cannot turn {} into {} {} a scale", name_of(fixpipe.src_type), name_of(fixpipe.dst_type),
        fixpipe.scaling != Scaling::none ? "with" : "without");
    core.require(
        fixpipe.dst_strip_columns == 0 || fixpipe.columns % std::min(fixpipe.dst_strip_columns, kFractalRows) == 0,
        "Fixpipe's nSize is {}; for an NZ result it must be a multiple of {}", fixpipe.columns,
        std::min(fixpipe.dst_strip_columns, kFractalRows));
  }

  static Statement<3> describe(const Fixpipe& fixpipe) {
    const uint32_t dst_bits = isa::bits_of(fixpipe.dst_type);
    const uint32_t src_bits = isa::bits_of(fixpipe.src_type);
    const Use use = fixpipe.atomic != isa::Atomic::none ? Use::update : Use::write;
    Operand dst = rows_at("dst", use, fixpipe.dst, fixpipe.rows, fixpipe.columns);
    dst.lane_bits = dst_bits;
    if (fixpipe.dst_strip_columns != 0) {
      dst = in_pieces(dst, fixpipe.dst_strip_columns * dst_bits / 8, fixpipe.dst_strip_pitch);
      dst.alignment = std::min(dst.alignment, dst.block_bytes);
    }
    const uint32_t src_row_bytes = kFractalRows * src_bits / 8;
    Operand src =
        rows_at("src", Use::read, side_in(Memory::l0c, fixpipe.src, src_row_bytes), fixpipe.rows, fixpipe.columns);
    src.lane_bits = src_bits;
    Operand scales;
    const isa::Local table{static_cast<uint32_t>(fixpipe.scale), isa::kUnknownLocalExtent};
    if (fixpipe.scaling == Scaling::column_words) {
      scales = rows_at("the scales", Use::read, side_in(Memory::fixpipe_buffer, table), 1,
                       fixpipe.columns * sizeof(uint64_t));
    } else if (fixpipe.scaling > Scaling::column_words) {
      scales = rows_at("the scales", Use::read, side_in(Memory::ub, table), 1,
                       kFractalRows * (fixpipe.scaling == Scaling::strip_words ? sizeof(uint64_t) : sizeof(half)));
    }
    const bool to_ub = fixpipe.dst.memory == Memory::ub;
    return {to_ub ? "a copy" : "Fixpipe",
            to_ub ? isa::Pipe::v : isa::Pipe::fix,
            {dst, in_pieces(src, src_row_bytes, fixpipe.src_strip_pitch), scales},
            fixpipe.unit_flag != 0 ? bit_of(isa::Pipe::m) : 0};
  }

  static void execute(Core& core, const Fixpipe& fixpipe, const Statement<3>& statement) {
    const auto& [dst, src, table] = statement.operands;
    if (dst.is_empty()) return;
    auto* const scales = reinterpret_cast<float*>(cube_workspace());
    float* const offsets = scales + kMostColumns;
    const bool is_scaled = fixpipe.scaling != Scaling::none;
    if (is_scaled) decode_scales(fixpipe, core.locate(table), scales, offsets);
    const simd::Drain job{.dst_type = fixpipe.dst_type,
                          .src_type = fixpipe.src_type,
                          .dst = core.locate(dst),
                          .dst_pitch = fixpipe.dst.pitch,
                          .dst_strip_pitch = fixpipe.dst_strip_pitch,
                          .dst_strip_columns = fixpipe.dst_strip_columns,
                          .src = core.locate(src),
                          .src_strip_pitch = fixpipe.src_strip_pitch,
                          .rows = fixpipe.rows,
                          .columns = fixpipe.columns,
                          .scales = is_scaled ? scales : nullptr,
                          .offsets = offsets,
                          .relu = fixpipe.relu,
                          .saturates = core.saturation != isa::Saturation::none};
    if (dst.memory == Memory::global) {
      core.stored_bytes += uint64_t{fixpipe.rows} * dst.bytes_of(fixpipe.columns);
      core.publish_stores();
    }
    if (dst.use == Use::update) {
      drain_atomically(fixpipe, job, dst, reinterpret_cast<Byte*>(offsets + kMostColumns));
    } else {
      simd::drain(job);
    }
  }
};

}  // namespace
}  // namespace uncanny::aicore

void uncanny_aic_fixpipe(const uncanny::isa::Fixpipe* fixpipe) {
  using namespace uncanny::aicore;
  issue_on_cube<FixpipeKind>(current_core(UNCANNY_SITE), *fixpipe);
}
