// x times weights, plus a bias: for one layer or for each expert's rows, in whichever arithmetic the dtypes choose.
//
// A table has a number for each column. It may have one for all of them, and may have lines for the groups of rows and,
// within those, for equal runs of K.
#pragma once

#include "ops/matmul/weights.h"

namespace uncanny::ops {

// Where each group's rows end, as INT64. A list of weights takes several steps, each with some of the groups.
struct RowEnds {
  Tensor ends = {};
  int64_t first_group = 0;
};

// A groupListType of 0 gives the ends, 1 the counts, and 2 pairs of a group and its count, in ascending order.
Tensor ends_of_groups(Plan& plan, const Tensor& group_list, int64_t group_list_type);
// The same for ends or counts that the host has, which must stay within the rows.
Tensor ends_of_groups(Plan& plan, const char* name, Ints list, bool has_ends, int64_t rows);

// Clients leave an operand out by passing a null pointer, no tensors, or one that is absent or empty.
inline Tensor if_given(const Tensor& tensor) { return tensor && !tensor.is_empty() ? tensor : Tensor{}; }
inline Tensor if_given(Tensors list, size_t index) { return index < list.size() ? if_given(list[index]) : Tensor{}; }

// [groups, lines, n]. INT64 and UINT64 give the scales that they pack. With 0 lines it may have any number.
Tensor table_of(Plan& plan, const Tensor& table, const Weights& weights, int64_t lines = 1);

struct Linear {
  // x is [..., k] and y [..., n]. A product of integers may give FLOAT, FLOAT16, BFLOAT16, INT8 or the sums as INT32.
  void apply(Plan& plan, const Tensor& x, const Tensor& y, const RowEnds& groups = {}) const;

  Weights weights;
  Tensor bias = {};  // INT32 is added before the scales, and any other after them

  // For x of INT8, or of INT4 or the INT32 that holds it: ((x * (weights - zero_points)) * scales + compensation)
  // * row_scales, and then, for INT8, + output_offsets.
  //
  // The device multiplies INT8 by INT4 as two halves, and the low half is lowered by 8 to fit. So that product takes
  // x - 8, and the caller's compensation is to restore the rest.
  Tensor scales = {}, row_scales = {}, zero_points = {}, compensation = {}, output_offsets = {};

  // For x of floats and weights of integers, which are (weights + weight_offsets) * weight_scales.
  Tensor weight_scales = {}, weight_offsets = {};

  int64_t run = 0;  // the rows of the weights that share a scale; 0 leaves it to the scales' lines
};

// round(values * scales) + round(offsets), saturated. Packed scales bring their offsets, unless those are given.
void requantize(Plan& plan, const Tensor& values, const Optional& scales, const Optional& offsets, const Tensor& y);

// What the operators apply after a product.
enum class Activation : uint8_t { none, relu, tanh_gelu, gelu, fast_gelu, silu };
void activate(Plan& plan, Activation activation, const Tensor& x, const Tensor& y);

}  // namespace uncanny::ops
