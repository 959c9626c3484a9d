#pragma once

#include <cstdint>
#include <limits>

namespace uncanny::prim {

// Takes each row of x [rows, n > 0] through these stages, in float and in one pass over memory. A stage, or a term of
// one, is left out if its operands are absent.
//
//   dequantise   v = (x + shifts) * column_scales * row_scales + bias
//   add          sum = v = v + residual
//   normalise    v = v * rstd * gamma + beta, where rstd = 1 / sqrt(mean(v²) + epsilon)
//   activate     result = v = activation(v); SwiGLU halves the row
//   smooth       v = v * factors + offsets, or v / factors + offsets
//   quantise     quantized = round(v / scales + zero_points), saturated. NaN gives 0
//
// x is FLOAT, FLOAT16, BFLOAT16, INT32, INT8 or INT4; `residual`, `sum` and `result` are of the first three, and
// `quantized` is INT8 or INT4. Their rows are contiguous, and start on whole bytes. row_scales and rstd are [rows].
//
// The other inputs but `groups` are tables of those floats, INT32 or INT8, [lines, length of v], whose strides are any
// and then 0 or 1. A row takes the line of its group, and with no `groups` each row is a group. For a row after the
// last group nothing is read, and every output is 0.
//
// scales and zero_points [rows, blocks] are outputs, found from each block of a row so that it fills the range of
// `quantized`. Without zero_points that is symmetric, and without scales v is only rounded. Like row_scales and rstd
// they are contiguous FLOAT.
struct RowChain {
  static constexpr const char* kName = "row_chain";
  static constexpr bool kWorksInPlace = false;

  // clang-format off
  enum Input : uint8_t { x, groups, shifts, column_scales, row_scales, bias, residual, gamma, beta, factors, offsets };
  enum Output : uint8_t { sum, rstd, result, quantized, scales, zero_points };
  // clang-format on

  // What `groups`, contiguous INT32 or INT64, holds: where each group ends, how many rows it has, or each row's group.
  enum class Grouping : uint8_t { ends, counts, of_each_row };
  enum class Activation : uint8_t { none, swiglu, gelu, tanh_gelu };
  enum class Rounding : uint8_t { to_even, away_from_zero, down, up, to_zero };

  // g sigmoid(alpha g) (u + bias), where the gate g is cut off above the limit, and u on both sides.
  struct Swiglu {
    enum class Gate : uint8_t { first_half, second_half, even_columns };

    Gate gate = Gate::first_half;
    float limit = std::numeric_limits<float>::infinity(), alpha = 1, bias = 0;
  };

  static constexpr int64_t kBlockUnit = 32;

  Grouping grouping = Grouping::ends;
  int64_t group_count = 0;
  float epsilon = 0;
  Activation activation = Activation::none;
  Swiglu swiglu = {};
  bool divides = false;
  Rounding rounding = Rounding::to_even;
  int64_t block = 0;                // a multiple of kBlockUnit, or 0 for the whole row
  float clip = 1, least_scale = 0;  // a symmetric scale is multiplied by the first, and is at least the second
};

}  // namespace uncanny::prim
