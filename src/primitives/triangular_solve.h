#pragma once

namespace uncanny::prim {

// Solves a x = b, reading one triangle of a. The inputs are a [..., n, n] and b [..., n, k], and the output is x, of
// b's shape. All are fp32 or all fp64, with the same leading dimensions; b and x have contiguous rows.
struct TriangularSolve {
  static constexpr const char* kName = "triangular_solve";
  static constexpr bool kWorksInPlace = false;

  bool is_upper;
  bool has_unit_diagonal;  // which is then not read
};

}  // namespace uncanny::prim
