// A batch of matrix products, and the methods that compute it.
#pragma once

#include "backends/cuda/kernel.h"
#include "backends/cuda/matmul/matrix.h"
#include "primitives/matmul.h"

namespace uncanny::cuda::matmul {

inline constexpr int64_t kStrip = prim::Matmul::kStrip;

struct Span {
  int64_t begin, end;
};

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

// For one pair of 16-bit factors. a has aligned rows, and b aligned rows or columns.
void multiply_in_tiles(Step& step, const Product& product);

// For a FLOAT a and a 16-bit b.
void multiply_split_floats(Step& step, const Product& product);

// Ends a product whose sums are in parts, which lie as [..., parts, m, n]. With a scale for each row, the later parts
// are corrections to the first, and an infinity takes none.
void finish(Step& step, const Product& product, const float* sums, int parts, const float* row_scales = nullptr);

// Cuts one product along k, for when its output has too few tiles to fill the GPU.
class Parts {
 public:
  Parts(Step& step, const Product& product, int64_t wanted, int64_t unit, int64_t shortest)
      : step_(step),
        product_(product),
        length_(divide_up(product.k(), unit * std::max<int64_t>(std::min(wanted, product.k() / shortest), 1)) * unit) {
    if (count() > 1) sums_ = step.temporary({count(), product.m(), product.n()}, Dtype::f32);
  }

  int64_t length() const { return length_; }
  int64_t count() const { return divide_up(product_.k(), length_); }
  // One for each part.
  Endings endings() const { return sums_ ? Endings{Matrices(Tensor{}), Matrices(sums_), 1, 1} : product_.endings(); }
  void add_up() const {
    if (sums_) finish(step_, product_, sums_.as<float>(), static_cast<int>(count()));
  }

 private:
  Step& step_;
  const Product& product_;
  int64_t length_;
  Tensor sums_;
};

// Whether each row is contiguous and starts on a multiple of 16 bytes.
bool has_aligned_rows(const Tensor& tensor);
inline bool has_aligned_columns(const Tensor& tensor) { return has_aligned_rows(tensor.transposed(-1, -2)); }
Tensor temporary_with_aligned_rows(Step& step, const Dims& shape, Dtype dtype);
// The tensor itself if it will do, or else a copy.
Tensor with_aligned_rows(Step& step, const Tensor& tensor, Dtype dtype);

}  // namespace uncanny::cuda::matmul
