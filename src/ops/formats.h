// The private formats, which cut a tensor into the padded blocks that the cube unit reads.
#pragma once

#include "ops/operator.h"

namespace uncanny::ops {

bool is_private(Format format);

// `block` is the storage's innermost length, or 0 for the usual one of the dtype.
Dims storage_shape(const Tensor& plain, Dtype dtype, Format format, int64_t block = 0);

// `stored` is contiguous, and has a private format and its storage's shape. The padding is written as zeros.
void pack(Plan& plan, const Tensor& plain, const Tensor& stored);
void unpack(Plan& plan, const Tensor& stored, const Tensor& plain);

// A view with the dimensions in the order of another plain format. ND agrees with every order.
Tensor in_order_of(const Tensor& tensor, Format format);

}  // namespace uncanny::ops
