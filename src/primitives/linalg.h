// Factorisations. The one input is a [..., m, n], and each output has its leading dimensions and two more. All have
// one real dtype and any strides. Short floats are computed in float.
#pragma once

namespace uncanny::prim {

// A singular matrix gives infinities or NaN.
struct Inverse {
  static constexpr const char* kName = "inverse";
  static constexpr bool kWorksInPlace = true;
};

// The outputs, both [..., 1, 1], are the determinant's sign and the logarithm of its magnitude.
struct Determinant {
  static constexpr const char* kName = "determinant";
  static constexpr bool kWorksInPlace = false;
};

// Gives the upper triangular u for which a = u^T u, and uses only a's upper triangle. From the first row at which a is
// not positive definite, u's triangle is NaN.
struct Cholesky {
  static constexpr const char* kName = "cholesky";
  static constexpr bool kWorksInPlace = true;
};

// The outputs are q [..., m, k], which may be absent, and r [..., k, n], where k is m or min(m, n). The signs are those
// that LAPACK's reflections give.
struct Qr {
  static constexpr const char* kName = "qr";
  static constexpr bool kWorksInPlace = false;
};

// For m >= n. The outputs are the singular values [..., n, 1] from the largest down, and, both or neither,
// u [..., m, m or n] and v [..., n, n]. A matrix that is not finite gives NaN.
struct Svd {
  static constexpr const char* kName = "svd";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
