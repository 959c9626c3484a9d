// Products whose weights have leading dimensions, as groups of equally many rows.
#pragma once

#include "ops/matmul/linear.h"

namespace uncanny::ops {

// The leading dimensions of x and of the weights broadcast. So do those of the tables and of the rows' scales, which
// end in two dimensions and in one. `linear.weights` is made here.
void apply_to_batches(Plan& plan, Linear linear, const Tensor& x, const Tensor& weights, const Tensor& y);

}  // namespace uncanny::ops
