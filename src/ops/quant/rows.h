// Quantisation of rows, and the steps that can share its pass over memory. A row is the last dimension, and tensors
// may have any strides. These functions check shapes and dtypes, under each tensor's own name.
//
// A table gives numbers for a row's columns, in FLOAT, FLOAT16, BFLOAT16, INT32 or INT8. It is [n] or [1, n], or has
// one element. It may also be [groups, n], or [groups, 1] for one number for each group. With no groups, each row is
// one.
#pragma once

#include "ops/checks.h"
#include "primitives/row_chain.h"

namespace uncanny::ops {

using Swiglu = prim::RowChain::Swiglu;

// Which line of each table a row takes. Rows after the last group are not read, and all their outputs are 0.
struct RowGroups {
  using Kind = prim::RowChain::Grouping;

  Tensor index = {};  // INT32 or INT64
  Kind kind = Kind::ends;
};

// (x + shifts) * column_scales * row_scales + bias. row_scales has an element for each row; the rest are tables.
struct Dequantization {
  // Of an integer product's sums. A bias of INT32 is added before the scales, and any other after them.
  static Dequantization of_product(const Optional& column_scales, const Optional& row_scales, const Optional& bias) {
    if (bias.dtype == Dtype::i32) return {.shifts = bias, .column_scales = column_scales, .row_scales = row_scales};
    return {.column_scales = column_scales, .row_scales = row_scales, .bias = bias};
  }

  Tensor shifts = {}, column_scales = {}, row_scales = {}, bias = {};
};

// `values` is INT8, INT4, or INT32 that holds eight INT4 each. `scales` and `zero_points` are FLOAT, with an element
// for each row, in any shape. With no `scales` the quantisation is static, and with `zero_points` it is asymmetric.
struct Quantized {
  Tensor values = {}, scales = {}, zero_points = {};
};

// All that prim::RowChain does, whose comment gives the stages. Any tensor but x may be absent.
struct RowChain {
  Tensor x;
  RowGroups groups = {};
  Dequantization dequantization = {};
  Tensor residual = {}, sum = {};
  Tensor gamma = {}, beta = {}, rstd = {};
  Tensor result = {};
  Tensor factors = {}, offsets = {};
  Quantized quantized = {};
  prim::RowChain options = {};  // its grouping and group_count come from `groups`
};

void add_chain(Plan& plan, const RowChain& chain);

// round(x * smoothing / scale), where a row's scale is its largest magnitude over 127, or over 7 for INT4.
inline void quantize_rows(Plan& plan, const Tensor& x, const Quantized& out, const Optional& smoothing = {},
                          const RowGroups& groups = {}) {
  add_chain(plan, {.x = x, .groups = groups, .factors = smoothing, .quantized = out});
}

// The same for the SwiGLU of x once it is dequantised, which has half the columns.
inline void quantize_swiglu(Plan& plan, const Tensor& x, const Dequantization& dequantization, const Swiglu& swiglu,
                            const Quantized& out, const Optional& smoothing = {}, const RowGroups& groups = {}) {
  add_chain(plan, {.x = x,
                   .groups = groups,
                   .dequantization = dequantization,
                   .factors = smoothing,
                   .quantized = out,
                   .options = {.activation = prim::RowChain::Activation::swiglu, .swiglu = swiglu}});
}

}  // namespace uncanny::ops
