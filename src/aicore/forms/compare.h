// Comparing and selecting.
#pragma once

#include "aicore/forms/form.h"

namespace uncanny::aicore {

struct CompareForm {
  static void validate(auto& core, const isa::Compare& compare) {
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
            {Operand::packed("dst", Use::write, compare.dst, 1, compare.to_register ? Selection{} : lanes),
             Operand::strided("src0", Use::read, compare.a, bits, lanes),
             Operand::strided("src1", Use::read, compare.b, bits, compare.with_scalar ? Selection{} : lanes)}};
  }
};

struct MoveCompareRegisterForm {
  static constexpr uint32_t kBytes = 16;

  static void validate(auto& /*core*/, const isa::MoveCompareRegister& /*move*/) {}

  static Statement<1> describe(const isa::MoveCompareRegister& move) {
    return {move.stores ? "GetCmpMask" : "SetCmpMask",
            isa::Pipe::v,
            {Operand::packed("the bits", move.stores ? Use::write : Use::read, move.place, 8,
                             Selection::rows(1, kBytes), kBytes)}};
  }
};

struct SelectForm {
  using Bits = isa::Select::Bits;

  static void validate(auto& core, const isa::Select& select) { require_repeats(core, select.lanes); }

  static Statement<4> describe(const isa::Select& select) {
    const uint32_t bits = isa::bits_of(select.type);
    const Selection lanes = Selection::of(select.lanes, width_of(bits / 8));
    return {"Select",
            isa::Pipe::v,
            {Operand::strided("dst", Use::write, select.dst, bits, lanes),
             Operand::strided("src0", Use::read, select.a, bits, lanes),
             Operand::strided("src1", Use::read, select.b, bits, select.with_scalar ? Selection{} : lanes),
             Operand::rows("selMask", Use::read, select.bits, 1,
                           select.source == Bits::compare_register ? Selection{} : lanes,
                           select.source == Bits::consumed ? lanes.width / 8 : 0)}};
  }
};

}  // namespace uncanny::aicore
