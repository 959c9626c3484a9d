// What the quantising operators' options mean, and how they spread a scale over a tensor.
#pragma once

#include "ops/quant/rows.h"

namespace uncanny::ops {

using Rounding = prim::RowChain::Rounding;

inline constexpr Dtypes kQuantizedDtypes = {Dtype::i8, Dtype::i4, Dtype::i32};

// Clients pass an aclDataType where the manual has an int64_t, so only the low half counts.
Dtype dtype_of_code(const char* name, int64_t code, Dtypes allowed);

// Checks `dstType` against the output, which may hold INT4 in INT32.
void require_destination(int64_t dst_type, const Tensor& y);

// Of rint, round, floor, ceil and trunc. Operators that lack `rint` mean it by `round`.
Rounding rounding_of(Text round_mode, Rounding of_round = Rounding::away_from_zero);

bool is_dynamic(Text quant_mode);

// dstTypeMax serves only the Ascend 950's types.
void require_no_type_maximum(double dst_type_max);

// The integers of a quantised input or output, in a view that has the shape of the real numbers.
Tensor quantized_input(Plan& plan, const Tensor& x);
Tensor quantized_output(Plan& plan, const Tensor& y, const Dims& shape);

// One number for all elements, or one for each index of an axis, ready to broadcast. An absent tensor stays absent.
Tensor along_axis(Plan& plan, const Tensor& values, const Tensor& x, int64_t axis);

// For a chain that has no groups and treats each element alone, and whose one output has the shape of x. Its tables
// come from along_axis. It chooses rows of a good length.
void add_elementwise_chain(Plan& plan, RowChain chain);

}  // namespace uncanny::ops
