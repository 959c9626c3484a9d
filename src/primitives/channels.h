// Primitives that fold each channel of a contiguous [sets, outer, channels, inner] tensor of f32, f16 or bf16 over its
// outer and inner dimensions. Operands with a number for each channel of each set are contiguous, with any of those
// dtypes and any shape.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// Inputs: x. Outputs, for each channel: the result; a second one, which is optional.
struct Summary {
  static constexpr const char* kName = "summary";
  static constexpr bool kWorksInPlace = false;

  enum class Kind : uint8_t {
    variance,        // and the mean
    deviation,       // and the mean
    maximum,         // and the minimum; NaN wins both
    log_sum_exp,     //
    sum_of_numbers,  // which leaves out NaN
  };

  Kind kind;
  int64_t correction = 0;  // what a variance takes from the count before it divides
};

// Where a batch norm's mean and spread come from.
enum class Statistics : uint8_t { of_batch, mean_and_variance, mean_and_rstd };

// y = (x - mean) rstd gamma + beta. With the batch's own statistics, the mean and the spread that are given are running
// averages, the second of the unbiased variance.
//
// Inputs: x; for each channel gamma, beta, mean and spread.
// Outputs: y, like x; for each channel the mean and the rstd that it used, and the new running averages.
// All but x are optional. An absent gamma or spread is 1, and the others are 0.
struct BatchNorm {
  static constexpr const char* kName = "batch_norm";
  static constexpr bool kWorksInPlace = true;

  Statistics statistics;
  float epsilon = 0, momentum = 0;
};

// Inputs: dy, like x; x; for each channel gamma, mean and spread, and the means of dy and of dy (x - mean).
// Outputs: dx, like x; for each channel dgamma, dbeta and the sum of dy (x - mean).
// The last two inputs, which go together, are for a batch that x is only a part of. All but dy and x are optional.
struct BatchNormGradient {
  static constexpr const char* kName = "batch_norm_gradient";
  static constexpr bool kWorksInPlace = true;

  Statistics statistics;  // those of the batch come as a mean and an rstd; the others are constants
  float epsilon = 0;
};

}  // namespace uncanny::prim
