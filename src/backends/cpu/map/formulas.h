// What the driver of Map knows of each formula.
#pragma once

#include <array>

#include "backends/cpu/planes.h"
#include "backends/formulas/traits.h"

namespace uncanny::cpu {

// Such an operand has dense rows. Each of the others may instead have a step of 0, and then may be of the compute type.
constexpr bool always_varies(const FormulaTraits& traits, size_t operand) {
  return operand == 0 && (traits.tensors == 1 || traits.selects);
}

// The output, with dense rows, and then the operands. All are of the loop's own dtype, except that masks are BOOL.
using MapPlanes = std::array<Plane, 1 + prim::Map::kMostOperands>;
using MapLoop = void (*)(const MapPlanes& planes, int64_t rows, int64_t columns, bool streams);

struct Definition {
  // Null if there is none.
  MapLoop loop_for(Dtype dtype) const {
    switch (dtype) {
      case Dtype::f32:
        return f32;
      case Dtype::f64:
        return f64;
      case Dtype::i32:
        return i32;
      case Dtype::i64:
        return i64;
      case Dtype::f16:
        return f16;
      case Dtype::bf16:
        return bf16;
      case Dtype::boolean:
      case Dtype::i8:
      case Dtype::u8:
        return bytes;
      default:
        return nullptr;
    }
  }

  FormulaTraits traits;
  MapLoop f32 = nullptr, f64 = nullptr, i32 = nullptr, i64 = nullptr, f16 = nullptr, bf16 = nullptr, bytes = nullptr;
};

using FormulaTable = std::array<Definition, static_cast<size_t>(prim::Formula::count)>;

void define_arithmetic(FormulaTable& table);
void define_choices(FormulaTable& table);
void define_functions(FormulaTable& table);
void define_special(FormulaTable& table);
void define_wholes(FormulaTable& table);
void define_activations(FormulaTable& table);
void define_gradients(FormulaTable& table);
void define_losses(FormulaTable& table);
void define_updates(FormulaTable& table);

}  // namespace uncanny::cpu
