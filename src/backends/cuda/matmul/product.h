// A batch of matrix products, and the methods that compute it.
#pragma once

#include "backends/cuda/kernel.h"
#include "backends/cuda/matmul/matrix.h"
#include "primitives/matmul.h"

namespace uncanny::cuda::matmul {

inline constexpr int64_t kStrip = prim::Matmul::kStrip;

// out = alpha * a * b + beta * addend. All have the same leading dimensions, and the addend may be absent or `out`.
struct Product {
  int64_t m() const { return out.shape[-2]; }
  int64_t k() const { return a.shape[-1]; }
  int64_t n() const { return out.shape[-1]; }
  Dims batch() const { return out.shape.first(out.rank() - 2); }
  bool has_strips() const { return strip_step != kStrip; }
  Endings endings() const { return {Matrices(addend), Matrices(out), alpha, beta}; }

  Tensor a, b, addend, out;
  float alpha = 1, beta = 1;
  // The rows or the columns of b, whichever have a stride of 1, are made of strips that start this far apart.
  int64_t strip_step = kStrip;
};

// Chooses among the methods below. It also takes DOUBLE, if the output is contiguous or a slice of such a tensor.
void multiply(Step& step, Product product);

// With cuBLASLt, for operands as they lie. False if it cannot take them.
bool try_library(Step& step, const Product& product);
bool suits_library(const Tensor& factor);

// Reads b once for every few rows, and multiplies in float. It takes a b whose columns are aligned lines of whole
// packs.
void multiply_few_rows(Step& step, const Product& product);

// Ends a product whose sums are in parts: `sums` is a contiguous FLOAT [..., parts, m, n], with any number of parts.
void finish(Step& step, const Product& product, const Tensor& sums);

// Whether each row is contiguous and starts on a multiple of 16 bytes.
bool has_aligned_rows(const Tensor& tensor);
inline bool has_aligned_columns(const Tensor& tensor) { return has_aligned_rows(tensor.transposed(-1, -2)); }
Tensor temporary_with_aligned_rows(Step& step, const Dims& shape, Dtype dtype);
// The tensor itself if it will do, or else a copy.
Tensor with_aligned_rows(Step& step, const Tensor& tensor, Dtype dtype);

}  // namespace uncanny::cuda::matmul
