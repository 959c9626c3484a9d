// Matrix products. Sums are kept in float, and rounded once. A factor has a stride of 1 in one of its last two
// dimensions, or only one column; the other operands have any strides.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// out = alpha * a * b + beta * addend. The inputs are a [..., m, k], b [..., k, n] and an optional addend [..., m, n],
// all with the leading dimensions of the output [..., m, n]. Each is FLOAT, FLOAT16 or BFLOAT16.
struct Matmul {
  static constexpr const char* kName = "matmul";
  static constexpr bool kWorksInPlace = false;

  // In FRACTAL_NZ, b's rows or columns are cut into strips: it is [..., n / kStrip, k, kStrip] or
  // [..., k / kStrip, n, kStrip], rounded up.
  static constexpr int64_t kStrip = 16;
  enum class Layout : uint8_t { strided, row_strips, column_strips };

  Layout layout = Layout::strided;
  float alpha = 1, beta = 1;
};

// Adds alpha * a * b to a contiguous output. All three are DOUBLE, with the shapes of Matmul's.
struct DoubleMatmul {
  static constexpr const char* kName = "double_matmul";
  static constexpr bool kWorksInPlace = false;

  double alpha = 1;
};

// out = a * ((b + offsets) * scales) + addend. The inputs are a [m, k] of FLOAT16 or BFLOAT16, b [k, n] of INT8 or
// INT4, an optional addend [m, n], scales [k / group, n] (rounded up) of a's type, and optional offsets like them.
// The output has that type too. The lines of INT4 start on whole bytes. Before they are summed, a's elements may be
// rounded to 15 bits below the largest of their 32.
struct QuantizedMatmul {
  static constexpr const char* kName = "quantized_matmul";
  static constexpr bool kWorksInPlace = false;

  // For more rows than this, each expanded weight may be rounded once to a's type.
  static constexpr int64_t kMostExactRows = 128;

  int64_t group;  // a multiple of 32
};

// A product for each group of rows: the inputs are a [m, k], b [groups, k, n], an optional addend [groups, m, n] and
// `ends`, and the output is [m, n]. `ends` holds where each group ends, as INT64; rows after the last become zero.
// With `splits_k`, groups divide k instead: b is [k, n] and the output [groups, m, n].
//
// Otherwise b may be in strips, or quantised. Then QuantizedMatmul's scales and offsets follow, for each group.
struct GroupedMatmul {
  static constexpr const char* kName = "grouped_matmul";
  static constexpr bool kWorksInPlace = false;

  bool splits_k = false;
  int64_t first_group = 0;  // of `ends`, which may describe more groups than this step has
  Matmul::Layout layout = Matmul::Layout::strided;
  int64_t run = 0;  // QuantizedMatmul's group
};

// A product of integers for each group of rows, with exact sums. K is cut into runs, and
//
//   out = (the sum over runs of ((a - a_offset) * (b - zero_points) + shifts) * scales + compensation) * row_scales +
//   bias
//
// a is INT8 [m, k], with contiguous rows. b is INT8 or INT4 [groups, k, n], whose lines start on whole bytes, or in
// strips of kStripBytes. `ends` is GroupedMatmul's, and may be absent for one group. row_scales is contiguous FLOAT.
// The rest are optional too, and [groups, runs or 1, n]: shifts are INT32 with contiguous rows, the others floats.
// An output of INT32 has contiguous rows, and takes only the shifts.
struct IntegerMatmul {
  static constexpr const char* kName = "integer_matmul";
  static constexpr bool kWorksInPlace = false;

  enum Input : uint8_t { a, b, ends, shifts, zero_points, scales, compensation, row_scales, bias };
  static constexpr int64_t kStripBytes = 32, kRunUnit = 32;

  int64_t first_group = 0;
  Matmul::Layout layout = Matmul::Layout::strided;
  int64_t run = 0;  // a multiple of kRunUnit, or 0 for all of K
  int8_t a_offset = 0;
};

}  // namespace uncanny::prim
