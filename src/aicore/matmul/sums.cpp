#include "aicore/matmul/sums.h"

#include "aicore/matmul/moves.h"
#include "ascendc/basic/cast.h"
#include "ascendc/basic/fixpipe.h"

namespace uncanny::aicore::matmul {
namespace {

using isa::Type;
using Scaling = isa::Fixpipe::Scaling;

constexpr uint32_t kSumBytes = 4;
constexpr uint32_t kSumRowBytes = kFractalRows * kSumBytes;
constexpr uint32_t kScaleBytes = 8;

uint32_t strip_bytes(const Job::Tile& tile) { return round_up(tile.rows, kFractalRows) * kSumRowBytes; }
uint64_t table_columns(const Job& job) { return round_up(job.tiling.baseN, 64); }

bool is_scaled(const Job& job) {
  const Type c = job.c.type;
  const bool needs_scale = isa::bits_of(c) == 8 || (sum_type(job) == Type::i32 && c != Type::i32);
  current_core().require(!needs_scale || job.has_scale || job.scales.is_set,
                         "Matmul needs SetQuantScalar or SetQuantVector to give this type of C");
  return needs_scale;
}

Side scales_of(const Job& job) { return advanced(job.scales.place, int64_t{job.tile.column} * kScaleBytes); }

QuantMode_t quant_mode(const Job& job) {
  const bool by_column = job.scales.is_set;
  if (!is_scaled(job)) return job.c.type == Type::f16 ? F322F16 : job.c.type == Type::bf16 ? F322BF16 : NoQuant;
  if (job.c.type == Type::f16) return by_column ? VDEQF16 : DEQF16;
  if (sum_type(job) == Type::i32) return by_column ? VREQ8 : REQ8;
  return by_column ? VQF322B8_PRE : QF322B8_PRE;
}

void broadcast_bias(const Job& job, const Side& bias) {
  const uint32_t columns = round_up(job.tile.columns, kFractalRows);
  const bool widens = job.bias.type == Type::f16;
  const Side row = borrow_ub(job, columns * (kSumBytes + (widens ? sizeof(half) : 0)));
  const Side narrow = advanced(row, widens ? columns * kSumBytes : 0);
  isa::hand_over(Pipe::v, Pipe::mte2);
  isa::hand_over(Pipe::mte3, Pipe::mte2);
  copy(narrow, bias, 1, job.tile.columns * isa::bits_of(job.bias.type) / 8);
  isa::hand_over(Pipe::mte2, Pipe::v);
  if (widens) {
    constexpr auto ub = AscendC::TPosition::VECCALC;
    AscendC::Cast(AscendC::LocalTensor<float>(ub, row.address, columns),
                  AscendC::LocalTensor<half>(ub, narrow.address, columns), AscendC::RoundMode::CAST_NONE, columns);
    isa::barrier(Pipe::v);
  }
  isa::hand_over(Pipe::m, Pipe::v);
  const Side sums = with_pitch(sums_of(job.tile, columns), kSumRowBytes);
  for (uint32_t strip = 0; strip < columns / kFractalRows; ++strip) {
    copy(advanced(sums, strip * strip_bytes(job.tile)), advanced(row, strip * kSumRowBytes),
         round_up(job.tile.rows, kFractalRows), kSumRowBytes);
  }
  isa::hand_over(Pipe::v, Pipe::m);
}

// Strip by strip, so that little UB will do. A strip of bytes is two of L0C.
void drain_through_ub(const Job& job, const View& target, isa::Atomic atomic) {
  const Job::Tile& tile = job.tile;
  const uint32_t width = std::max(kFractalRows, 8 * kBlockBytes / target.bits);
  const uint32_t row_bytes = target.bytes(width);
  const bool by_column = is_scaled(job) && job.scales.is_set;
  const uint32_t scale_bytes = by_column ? width * kScaleBytes : 0;
  const Side scales = borrow_ub(job, scale_bytes + tile.rows * row_bytes);
  const Side strip = with_pitch(advanced(scales, scale_bytes), row_bytes);
  const Pipe out = target.origin.memory == Memory::ub ? Pipe::v : Pipe::mte3;

  isa::Fixpipe part{};
  part.dst_type = job.c.type;
  part.src_type = sum_type(job);
  part.dst_strip_columns = kFractalRows;
  part.dst_strip_pitch = tile.rows * row_bytes;
  part.src_strip_pitch = strip_bytes(tile);
  part.rows = tile.rows;
  part.columns = kFractalRows;
  part.scaling = by_column ? Scaling::strip_words : is_scaled(job) ? Scaling::word : Scaling::none;
  isa::hand_over(Pipe::m, Pipe::v);
  for (uint32_t first = 0; first < tile.columns; first += width) {
    const uint32_t columns = std::min(width, tile.columns - first);
    isa::hand_over(Pipe::mte3, Pipe::v);
    isa::barrier(Pipe::v);
    if (by_column) {
      isa::hand_over(Pipe::v, Pipe::mte2);
      copy(scales, advanced(scales_of(job), first * kScaleBytes), 1, columns * kScaleBytes);
      isa::hand_over(Pipe::mte2, Pipe::v);
    }
    for (uint32_t column = 0; column < columns; column += kFractalRows) {
      part.dst = advanced(strip, target.bytes(column));
      part.src = local(advanced(sums_of(tile, tile.columns), (first + column) / kFractalRows * strip_bytes(tile)));
      part.scale = by_column ? scales.address + column * kScaleBytes : job.scale;
      uncanny_aic_fixpipe(&part);
    }
    out == Pipe::v ? isa::barrier(Pipe::v) : isa::hand_over(Pipe::v, out);
    const Side dst = target.at(0, first).origin;
    const uint64_t bytes = target.bytes(columns);
    copy(target.is_nz() ? with_pitch(dst, row_bytes) : dst, strip, tile.rows,
         out == Pipe::v ? isa::whole_blocks(bytes) : bytes, dst.memory == Memory::global ? atomic : isa::Atomic::none,
         job.c.type);
  }
  isa::barrier(Pipe::v);
  isa::hand_over(Pipe::v, Pipe::m);
}

void call_back(const Job& job, adv::MatmulCallbacks::CopyOut callback, const View& target, const Side& scales) {
  const Job::Tile& tile = job.tile;
  AscendC::DataCopyOutParams params;
  params.cBurstNum = isa::fractals_for(tile.columns);
  params.burstLen = tile.rows * kSumRowBytes / kBlockBytes;
  params.dstStride = target.is_nz()
                         ? (target.origin.pitch - tile.rows * target.bytes(target.strip_columns)) / kBlockBytes
                         : target.origin.pitch * 8 / target.bits;
  params.oriNSize = tile.columns;
  params.quantScalar = job.scale;
  params.cbufWorkspaceAddr = scales.address;
  callback(reinterpret_cast<const void*>(target.origin.address),
           {AscendC::TPosition::CO1, 0, static_cast<uint32_t>(sums_of(tile, tile.columns).extent)}, &params,
           job.callback_tiling, job.callback_data);
}

void drain_by_fixpipe(const Job& job, adv::MatmulCallbacks::CopyOut callback, const View& target,
                      const Side& l1_table) {
  const Job::Tile& tile = job.tile;
  current_core().require(target.origin.memory != Memory::ub,
                         "a cube core cannot write C to UB; use Matmul from a vector core");
  const bool by_column = is_scaled(job) && job.scales.is_set;
  const Side scales = advanced(l1_table, table_columns(job) * kSumBytes);
  if (by_column) {
    isa::hand_over(Pipe::fix, Pipe::mte2);
    copy(scales, scales_of(job), 1, tile.columns * kScaleBytes);
    isa::hand_over(Pipe::mte2, Pipe::fix);
  }
  isa::hand_over(Pipe::m, Pipe::fix);
  if (callback != nullptr) {
    call_back(job, callback, target, scales);
  } else {
    const uint64_t dst_stride =
        target.is_nz() ? target.origin.pitch / kBlockBytes : target.origin.pitch * 8 / target.bits;
    // NZ has no part strips.
    const uint32_t columns = target.is_nz() ? round_up(tile.columns, target.strip_columns) : tile.columns;
    AscendC::FixpipeParamsV220 params(columns, tile.rows, round_up(tile.rows, kFractalRows), dst_stride, false);
    params.quantPre = quant_mode(job);
    params.deqScalar = job.scale;
    params.isChannelSplit = target.strip_columns == 8;
    basic::fixpipe(target.origin, job.c.type, sums_of(tile, columns), sum_type(job), params, !target.is_nz(),
                   by_column ? &scales : nullptr);
  }
  isa::hand_over(Pipe::fix, Pipe::m);
}

}  // namespace

Side sums_of(const Job::Tile& tile, uint32_t padded_columns) {
  return on_chip(Memory::l0c, 0, uint64_t{isa::fractals_for(padded_columns)} * strip_bytes(tile));
}

Type sum_type(const Job& job) { return isa::bits_of(job.a.type) <= 8 ? Type::i32 : Type::f32; }

uint64_t column_table_bytes(const Job& job) {
  return current_core().has_both_units ? 0 : table_columns(job) * (kSumBytes + kScaleBytes);
}

isa::Mmad::Start load_bias(const Job& job, const Side& bias, const Side& l1_table) {
  if (current_core().has_both_units) {
    broadcast_bias(job, bias);
    return isa::Mmad::Start::l0c;
  }
  constexpr uint32_t kTableUnit = 64;
  const uint32_t bytes = job.tile.columns * isa::bits_of(job.bias.type) / 8;
  if (bias.memory != Memory::l1) {
    isa::hand_over(Pipe::mte1, Pipe::mte2);
    copy(l1_table, bias, 1, bytes);
    isa::hand_over(Pipe::mte2, Pipe::mte1);
  }
  basic::move_to_table(on_chip(Memory::bias_table, 0, isa::kUnknownLocalExtent),
                       bias.memory == Memory::l1 ? bias : l1_table, job.bias.type == Type::f16,
                       {1, static_cast<uint16_t>(divide_up(bytes, kTableUnit)), 0, 0});
  return isa::Mmad::Start::bias_table;
}

void drain(const Job& job, adv::MatmulCallbacks::CopyOut callback, const View& target, uint8_t atomic,
           const Side& l1_table) {
  isa::require_field(atomic, 0, 3, "Matmul's enAtomic is {}; it must be 0 to 3");
  // Without a mode of its own, a call follows the core's.
  isa::Registers& registers = isa::registers();
  const auto saved = std::pair(registers.atomic, registers.atomic_type);
  if (atomic != 0) {
    registers.atomic = static_cast<isa::Atomic>(atomic);
    registers.atomic_type = job.c.type;
  }
  current_core().has_both_units ? drain_through_ub(job, target, registers.atomic)
                                : drain_by_fixpipe(job, callback, target, l1_table);
  std::tie(registers.atomic, registers.atomic_type) = saved;
}

}  // namespace uncanny::aicore::matmul
