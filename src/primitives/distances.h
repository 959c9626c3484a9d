// Distances in the p-norm, for a p from 0 to infinity. All operands are FLOAT, and have the same leading dimensions.
#pragma once

namespace uncanny::prim {

// The inputs are points a [..., m, width], and points b as [..., width, n] with contiguous rows. The output is
// [..., m, n], contiguous.
struct Distances {
  static constexpr const char* kName = "distances";
  static constexpr bool kWorksInPlace = false;

  float p;
  // Then m is n, there are no leading dimensions, and the output is the triangle above the diagonal, row after row.
  bool gives_triangle = false;
};

// The gradient with respect to b. The inputs are a and b as above, and then the distances and their gradients, both
// [..., m, n] with contiguous rows. The output is [..., width, n], contiguous.
struct DistanceGradient {
  static constexpr const char* kName = "distance_gradient";
  static constexpr bool kWorksInPlace = false;

  float p;
};

}  // namespace uncanny::prim
