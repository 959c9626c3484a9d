#pragma once

#include "ascendc/isa/formula.h"
#include "simd/kernels.h"

namespace uncanny::simd {

// Null if the function does not take the type. The body's scalar is that of isa::Formula.
MapBody formula_body(isa::Function function, isa::Type type);

}  // namespace uncanny::simd
