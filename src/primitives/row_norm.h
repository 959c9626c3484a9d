#pragma once

#include <cstdint>

namespace uncanny::prim {

// Normalises rows, each of which is all the dimensions from `axis` on. The data are f32, f16 or bf16.
//
// Inputs: x and residual, dense from the axis on; gamma and beta, contiguous, and both f32 or both of x's dtype.
// Outputs, contiguous: y; sum, which is x + residual and is what gets normalised; mean and rstd, of any of the dtypes.
// All but x and y are optional, and residual and sum go together.
struct RowNorm {
  static constexpr const char* kName = "row_norm";
  static constexpr bool kWorksInPlace = true;

  enum class Kind : uint8_t {
    layer,  // with a weight for each element of a row, and no residual
    group,  // the same, but x is [batch, groups, channels, positions], with a weight for each group's each channel
    rms,    // with no beta and no mean
  };

  Kind kind;
  int axis;
  float epsilon;
};

}  // namespace uncanny::prim
