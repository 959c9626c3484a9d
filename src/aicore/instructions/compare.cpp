// Comparing and selecting.
#include "aicore/instructions/lanewise.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

Byte* compare_register(Core& core) { return reinterpret_cast<Byte*>(&core.result(isa::Result::compare_low)); }

struct CompareKind {
  static void validate(Core& core, const isa::Compare& compare) {
    require_repeats(core, compare.lanes);
    core.require(compare.relation <= isa::Relation::ne, "Compare has no such CMPMODE");
    core.require(compare.type != isa::Type::i32 || compare.relation == isa::Relation::eq,
                 "on this chip Compare takes int32 only with CMPMODE::EQ");
  }

  static Statement<3> describe(const isa::Compare& compare) {
    const uint32_t bits = isa::bits_of(compare.type);
    Selection lanes = Selection::of(compare.lanes, width_of(bits / 8));
    if (compare.to_register && lanes.repeats > 1) lanes = Selection::rows(1, lanes.width);
    return {"Compare",
            isa::Pipe::v,
            Flow::lanewise,
            {Operand::packed("dst", Use::write, compare.dst, 1, compare.to_register ? Selection{} : lanes),
             Operand::strided("src0", Use::read, compare.a, bits, lanes),
             Operand::strided("src1", Use::read, compare.b, bits, compare.with_scalar ? Selection{} : lanes)}};
  }

  static void execute(Core& core, const isa::Compare& compare, const Statement<3>& statement) {
    const auto& [dst, a, b] = statement.operands;
    const size_t row = compare.type == isa::Type::i32 ? 2 : row_of(compare.type);
    const auto body = [&](Byte* bits, const Byte* x, const Byte* y, uint64_t /*first*/, uint64_t count) {
      simd::kernels.compare[row][static_cast<size_t>(compare.relation)](bits, x, compare.with_scalar ? nullptr : y,
                                                                        compare.scalar, count);
    };
    if (!compare.to_register) {
      run_lanewise(core, dst, a, b, false, body);
    } else if (!a.is_empty()) {
      Stage stages[2];
      uint64_t bits[2] = {};
      body(reinterpret_cast<Byte*>(bits), repeat_of(core, a, 0, stages[0]), repeat_of(core, b, 0, stages[1]), 0,
           a.selection.last_lanes);
      const simd::LaneMask mask = a.selection.mask_in(0);
      core.result(isa::Result::compare_low) ^= (core.result(isa::Result::compare_low) ^ bits[0]) & mask.low;
      core.result(isa::Result::compare_high) ^= (core.result(isa::Result::compare_high) ^ bits[1]) & mask.high;
    }
  }
};

struct MoveCompareRegisterKind {
  static constexpr uint32_t kBytes = 16;

  static void validate(Core& /*core*/, const isa::MoveCompareRegister& /*move*/) {}

  static Statement<1> describe(const isa::MoveCompareRegister& move) {
    return {move.stores ? "GetCmpMask" : "SetCmpMask",
            isa::Pipe::v,
            Flow::none,
            {Operand::packed("the bits", move.stores ? Use::write : Use::read, move.place, 8,
                             Selection::rows(1, kBytes), kBytes)}};
  }

  static void execute(Core& core, const isa::MoveCompareRegister& move, const Statement<1>& statement) {
    Byte* place = core.locate(statement.operands[0]);
    std::memcpy(move.stores ? place : compare_register(core), move.stores ? compare_register(core) : place, kBytes);
  }
};

struct SelectKind {
  using Bits = isa::Select::Bits;

  static void validate(Core& core, const isa::Select& select) { require_repeats(core, select.lanes); }

  static Statement<4> describe(const isa::Select& select) {
    const uint32_t bits = isa::bits_of(select.type);
    const Selection lanes = Selection::of(select.lanes, width_of(bits / 8));
    return {"Select",
            isa::Pipe::v,
            Flow::lanewise,
            {Operand::strided("dst", Use::write, select.dst, bits, lanes),
             Operand::strided("src0", Use::read, select.a, bits, lanes),
             Operand::strided("src1", Use::read, select.b, bits, select.with_scalar ? Selection{} : lanes),
             Operand::rows("selMask", Use::read, select.bits, 1,
                           select.source == Bits::compare_register ? Selection{} : lanes,
                           select.source == Bits::consumed ? lanes.width / 8 : 0)}};
  }

  static void execute(Core& core, const isa::Select& select, const Statement<4>& statement) {
    const auto& [dst, a, b, chooser] = statement.operands;
    const Byte* bits = select.source == Bits::compare_register ? compare_register(core) : core.locate(chooser);
    const bool consumes = select.source == Bits::consumed;
    run_lanewise(
        core, dst, a, b, !consumes, [&](Byte* out, const Byte* x, const Byte* y, uint64_t first, uint64_t count) {
          simd::kernels.select[size_index(dst.lane_bits / 8)](out, x, select.with_scalar ? nullptr : y, select.scalar,
                                                              count, consumes ? bits + first / 8 : bits);
        });
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_compare(const isa::Compare* compare) { issue<CompareKind>(current_core(UNCANNY_SITE), *compare); }

void uncanny_aiv_move_compare_register(const isa::MoveCompareRegister* move) {
  issue<MoveCompareRegisterKind>(current_core(UNCANNY_SITE), *move);
}

void uncanny_aiv_select(const isa::Select* select) { issue<SelectKind>(current_core(UNCANNY_SITE), *select); }
