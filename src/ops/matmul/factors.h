// What the matrix products share.
#pragma once

#include "ops/checks.h"

namespace uncanny::ops {

// The tensor itself if its rows or its columns are contiguous, as the primitives want a factor's.
Tensor as_factor(Plan& plan, const Tensor& matrix);

void require_same_k(const Tensor& left, const Tensor& right);

// FRACTAL_NZ cuts a matrix into strips of 16 columns, or of 32 bytes if that is more, and pads each to whole blocks
// of 16 rows. Clients describe it by the shape and strides that the matrix had, or by their transpose.
struct Fractals {
  static constexpr int64_t kRows = 16;
  static int64_t strip_width(Dtype dtype) { return std::max<int64_t>(16, 256 / bits_of(dtype)); }

  explicit Fractals(const Tensor& matrix);

  bool is_transposed;
  Tensor strips;  // [..., strips, padded rows, width]
};

}  // namespace uncanny::ops
