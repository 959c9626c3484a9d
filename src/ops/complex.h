// Complex arithmetic, as steps on the real and the imaginary parts.
#pragma once

#include "ops/map.h"

namespace uncanny::ops {

// Views of the real and the imaginary parts of a complex tensor.
std::array<Tensor, 2> parts_of(const Tensor& tensor);

// What `map` does when a term, `complex`, is complex.
void map_complex(Plan& plan, Formula formula, std::span<const Term> terms, const Tensor& complex, const Tensor& out);

}  // namespace uncanny::ops
