// The right factor of a layer, or of each expert's, in any of the forms that clients store it in.
#pragma once

#include "ops/matmul/factors.h"
#include "primitives/matmul.h"

namespace uncanny::ops {

struct Weights {
  using Layout = prim::Matmul::Layout;

  // Of matrices [..., k, n], plain or in FRACTAL_NZ, by which `x` is to be multiplied. INT32 holds eight INT4, along
  // the contiguous dimension.
  static Weights of(Plan& plan, const Tensor& matrices, const Tensor& x);
  // The same, but five dimensions are the fractals' own: [groups, n / width, k / 16, 16, width].
  static Weights of_experts(Plan& plan, const Tensor& weights, const Tensor& x);

  int64_t groups() const { return stored.shape[0]; }
  Dtype dtype() const { return stored.dtype; }
  bool is_quantized() const { return !kFloats.has(dtype()); }
  Weights unpacked(Plan& plan) const;

  Tensor stored;  // [groups, k, n], or [groups, strips, lines, width]
  int64_t k, n;
  Layout layout = Layout::strided;
};

}  // namespace uncanny::ops
