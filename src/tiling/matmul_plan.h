#pragma once

#include "tiling/matmul_tiling.h"

namespace uncanny::tiling {

// The bits of an element that Matmul takes or gives, or 0.
int32_t bits_of(matmul_tiling::DataType type);

// Throws if no tiling meets the problem's demands.
AscendC::tiling::TCubeTiling plan_matmul(const MatmulProblem& problem);

}  // namespace uncanny::tiling
