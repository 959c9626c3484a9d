// Comparing and selecting.
#include "aicore/forms/compare.h"
#include "aicore/instructions/lanewise.h"

namespace uncanny::aicore {
namespace {

using simd::Byte;

Byte* compare_register(Core& core) { return reinterpret_cast<Byte*>(&core.result(isa::Result::compare_low)); }

struct CompareKind : CompareForm {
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

struct MoveCompareRegisterKind : MoveCompareRegisterForm {
  static void execute(Core& core, const isa::MoveCompareRegister& move, const Statement<1>& statement) {
    Byte* place = core.locate(statement.operands[0]);
    std::memcpy(move.stores ? place : compare_register(core), move.stores ? compare_register(core) : place, kBytes);
  }
};

struct SelectKind : SelectForm {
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
