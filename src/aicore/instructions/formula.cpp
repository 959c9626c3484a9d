// The math library and activations.
#include "simd/formula.h"

#include "aicore/instructions/issue.h"
#include "aicore/instructions/saturate.h"
#include "aicore/names.h"
#include "ascendc/isa/fusion.h"

namespace uncanny::aicore {
namespace {

constexpr std::array kFunctionNames = {
    "Sin",          "Cos",   "Tan",   "Asin",  "Acos",   "Atan",    "Sinh", "Cosh",   "Tanh",  "Asinh",
    "Acosh",        "Atanh", "Erf",   "Erfc",  "Lgamma", "Digamma", "Exp",  "Log2",   "Log10", "Floor",
    "Ceil",         "Round", "Trunc", "Frac",  "Sign",   "Sigmoid", "Silu", "Swish",  "Gelu",  "FasterGelu",
    "FasterGeluV2", "Power", "Power", "Power", "Fmod",   "Xor",     "Axpy", "SwiGLU", "GeGLU", "ReGlu"};
static_assert(kFunctionNames.size() == static_cast<size_t>(isa::Function::count));

struct FormulaKind {
  static const char* name(const isa::Formula& formula) { return kFunctionNames[static_cast<size_t>(formula.function)]; }

  static void validate(Core& core, const isa::Formula& formula) {
    if (simd::formula_body(formula.function, formula.type) == nullptr) [[unlikely]] {
      core.fault(isa::Fault::exception, "this chip has no {} of {}", name(formula), name_of(formula.type));
    }
  }

  [[gnu::always_inline]] static Statement<4> describe(const isa::Formula& formula) {
    const uint32_t bits = isa::bits_of(formula.type);
    const Selection lanes = Selection::of(isa::Lanes::first(formula.count), width_of(bits / 8));
    // What the host's Get*MaxMinTmpSize gives as the most.
    const int64_t scratch_bytes =
        std::clamp<int64_t>(formula.scratch.extent, 0, static_cast<int64_t>(lanes.repeats) * isa::kRepeatBytes);
    return {name(formula),
            isa::Pipe::v,
            Flow::lanewise,
            {Operand::packed("dst", Use::write, formula.dst, bits, lanes),
             Operand::packed("src0", Use::read, formula.a, bits, lanes),
             Operand::packed("src1", Use::read, formula.b, bits,
                             isa::sources_of(formula.function) == 2 ? lanes : Selection{}),
             Operand::packed("sharedTmpBuffer", Use::scratch, formula.scratch, 8, Selection::rows(1, scratch_bytes))}};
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
