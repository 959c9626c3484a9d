// The math library and activations.
#pragma once

#include "aicore/forms/form.h"
#include "ascendc/isa/formula.h"

namespace uncanny::aicore {

inline constexpr std::array kFunctionNames = {
    "Sin",          "Cos",   "Tan",   "Asin",  "Acos",   "Atan",    "Sinh", "Cosh",   "Tanh",  "Asinh",
    "Acosh",        "Atanh", "Erf",   "Erfc",  "Lgamma", "Digamma", "Exp",  "Log2",   "Log10", "Floor",
    "Ceil",         "Round", "Trunc", "Frac",  "Sign",   "Sigmoid", "Silu", "Swish",  "Gelu",  "FasterGelu",
    "FasterGeluV2", "Power", "Power", "Power", "Fmod",   "Xor",     "Axpy", "SwiGLU", "GeGLU", "ReGlu"};
static_assert(kFunctionNames.size() == static_cast<size_t>(isa::Function::count));

struct FormulaForm {
  static const char* name(const isa::Formula& formula) { return kFunctionNames[static_cast<size_t>(formula.function)]; }

  [[gnu::always_inline]] static Statement<4> describe(const isa::Formula& formula) {
    const uint32_t bits = isa::bits_of(formula.type);
    const Selection lanes = Selection::of(isa::Lanes::first(formula.count), width_of(bits / 8));
    // What the host's Get*MaxMinTmpSize gives as the most.
    const int64_t scratch_bytes =
        std::clamp<int64_t>(formula.scratch.extent, 0, static_cast<int64_t>(lanes.repeats) * isa::kRepeatBytes);
    return {name(formula),
            isa::Pipe::v,
            {Operand::packed("dst", Use::write, formula.dst, bits, lanes),
             Operand::packed("src0", Use::read, formula.a, bits, lanes),
             Operand::packed("src1", Use::read, formula.b, bits,
                             isa::sources_of(formula.function) == 2 ? lanes : Selection{}),
             Operand::packed("sharedTmpBuffer", Use::scratch, formula.scratch, 8, Selection::rows(1, scratch_bytes))}};
  }
};

}  // namespace uncanny::aicore
