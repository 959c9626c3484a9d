// The math library and activations.
#include "simd/formula.h"

#include "aicore/forms/formula.h"
#include "aicore/instructions/issue.h"
#include "aicore/instructions/saturate.h"
#include "aicore/names.h"
#include "ascendc/isa/fusion.h"

namespace uncanny::aicore {
namespace {

struct FormulaKind : FormulaForm {
  static void validate(Core& core, const isa::Formula& formula) {
    if (simd::formula_body(formula.function, formula.type) == nullptr) [[unlikely]] {
      core.fault(isa::Fault::exception, "this chip has no {} of {}", name(formula), name_of(formula.type));
    }
  }

  [[gnu::always_inline]] static void execute(Core& core, const isa::Formula& formula, const Statement<4>& statement) {
    const simd::MapBody body = simd::formula_body(formula.function, formula.type);
    const size_t shift = size_index(isa::bits_of(formula.type) / 8);
    const auto step = [&](uint64_t done, uint64_t bytes) {
      simd::Byte* ub = core.ub + done;
      body(ub + formula.dst.offset, ub + formula.a.offset, ub + formula.b.offset, formula.scalar, bytes >> shift);
    };
    core.prefetcher.interleave(uint64_t{formula.count} << shift, isa::cost_of(isa::Op::exp), step);
    saturate_results(core, formula.type, statement.operands[0]);
  }
};

}  // namespace
}  // namespace uncanny::aicore

using namespace uncanny;
using namespace uncanny::aicore;

void uncanny_aiv_formula(const isa::Formula* formula) {
  Core& core = current_core(UNCANNY_SITE);
  core.registers.mask.custom = false;
  core.registers.mask.counted = false;
  issue<FormulaKind>(core, *formula);
}
