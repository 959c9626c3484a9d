// The moves that feed the cube unit.
#include "aicore/instructions/cube.h"

namespace uncanny::aicore {
namespace {

using isa::kBlockBytes;
using isa::kFractalBytes;
using isa::Memory;

bool is_l0(Memory memory) { return memory == Memory::l0a || memory == Memory::l0b; }

struct MoveStripsKind {
  static void validate(Core& core, const isa::MoveStrips& move) {
    require_range(core, "an ND to NZ copy's nValue", move.rows, 0, 16384);
    const bool from_ub_or_global = move.src.memory == Memory::ub || move.src.memory == Memory::global;
    if (!from_ub_or_global || move.dst.memory > Memory::l1) {
      refuse_path(core, "an ND to NZ copy", move.src.memory, move.dst.memory);
    }
  }

  static Statement<2> describe(const isa::MoveStrips& move) {
    const Operand dst = rows_at("dst", Use::write, move.dst, move.rows, isa::whole_blocks(move.row_bytes));
    return {"an ND to NZ copy",
            pipe_between(move.src.memory, move.dst.memory),
            {in_pieces(dst, kBlockBytes, move.strip_pitch),
             rows_at("src", Use::read, move.src, move.rows, move.row_bytes)}};
  }

  static void execute(Core& core, const isa::MoveStrips& move, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    if (src.is_empty()) return;
    if (src.memory == Memory::global) begin_load(core, core.global.trail_at(core.site, src.address), src.address);
    simd::copy_to_strips({core.locate(dst), move.dst.pitch, move.strip_pitch, core.locate(src), move.src.pitch,
                          move.rows, move.row_bytes});
  }
};

struct LoadFractalsKind {
  static void validate(Core& core, const isa::LoadFractals& load) {
    require_repeats(core, load.repeats);
    const bool from_l1 = load.src.memory == Memory::l1 && is_l0(load.dst.memory);
    const bool from_global =
        load.src.memory == Memory::global && (load.dst.memory == Memory::l1 || is_l0(load.dst.memory));
    if (!from_l1 && (!from_global || load.transposed_bits != 0)) {
      refuse_path(core, load.transposed_bits != 0 ? "a transposing LoadData" : "LoadData", load.src.memory,
                  load.dst.memory);
    }
  }

  static Statement<2> describe(const isa::LoadFractals& load) {
    const uint32_t bytes = load.fractals() * kFractalBytes;
    return {
        "LoadData",
        load.src.memory == Memory::global ? isa::Pipe::mte2 : isa::Pipe::mte1,
        {in_pieces(rows_at("dst", Use::write, load.dst, load.repeats, bytes), kFractalBytes, load.dst_fractal_pitch),
         rows_at("src", Use::read, load.src, load.repeats, bytes)}};
  }

  static void execute(Core& core, const isa::LoadFractals& load, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    if (src.is_empty()) return;
    if (src.memory == Memory::global) begin_load(core, core.global.trail_at(core.site, src.address), src.address);
    simd::copy_fractals({core.locate(dst), load.dst.pitch, load.dst_fractal_pitch, core.locate(src), load.src.pitch,
                         load.repeats, load.transposed_bits, dst.memory == Memory::l0b});
  }
};

struct FillKind {
  static void validate(Core& core, const isa::FillBursts& fill) {
    require_range(core, "InitConstValue's repeatTimes", fill.bursts, 0, 32767);
    core.require(fill.dst.memory == Memory::l1 || is_l0(fill.dst.memory), "InitConstValue cannot fill {}",
                 name_of(fill.dst.memory));
  }

  static Statement<1> describe(const isa::FillBursts& fill) {
    return {"InitConstValue",
            fill.dst.memory == Memory::l1 ? isa::Pipe::mte2 : isa::Pipe::mte1,
            {rows_at("dst", Use::write, fill.dst, fill.bursts, fill.burst_bytes)}};
  }

  static void execute(Core& core, const isa::FillBursts& fill, const Statement<1>& statement) {
    const Operand& dst = statement.operands[0];
    for (uint64_t burst = 0; burst < dst.selection.repeats; ++burst) {
      simd::fill_pattern(core.locate(dst) + burst * fill.dst.pitch, fill.pattern, fill.burst_bytes / kBlockBytes);
    }
  }
};

struct WidenBiasKind {
  static void validate(Core& core, const isa::WidenBias& widen) {
    if (widen.src.memory != Memory::l1 || widen.dst.memory != Memory::bias_table) {
      refuse_path(core, "a copy that converts", widen.src.memory, widen.dst.memory);
    }
  }

  static Statement<2> describe(const isa::WidenBias& widen) {
    Operand dst = rows_at("dst", Use::write, widen.dst, widen.bursts, widen.count);
    Operand src = rows_at("src", Use::read, widen.src, widen.bursts, widen.count);
    dst.lane_bits = 32;
    src.lane_bits = 16;
    return {"a copy", isa::Pipe::mte1, {dst, src}};
  }

  static void execute(Core& core, const isa::WidenBias& widen, const Statement<2>& statement) {
    const auto& [dst, src] = statement.operands;
    constexpr isa::Opcode code = isa::Opcode::of(isa::Op::cast_rint, isa::Type::f32, isa::Type::f16);
    for (uint64_t burst = 0; burst < dst.selection.repeats; ++burst) {
      const simd::Byte* halves = core.locate(src) + burst * widen.src.pitch;
      simd::kernels.map[code.index](core.locate(dst) + burst * widen.dst.pitch, halves, halves, 0, widen.count);
    }
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_core_move_strips(const isa::MoveStrips* move) {
  issue_on_cube<MoveStripsKind>(current_core(UNCANNY_SITE), *move);
}

void uncanny_aic_load_fractals(const isa::LoadFractals* load) {
  issue_on_cube<LoadFractalsKind>(current_core(UNCANNY_SITE), *load);
}

void uncanny_aic_fill(const isa::FillBursts* fill) { issue_on_cube<FillKind>(current_core(UNCANNY_SITE), *fill); }

void uncanny_core_widen_bias(const isa::WidenBias* widen) {
  issue_on_cube<WidenBiasKind>(current_core(UNCANNY_SITE), *widen);
}
