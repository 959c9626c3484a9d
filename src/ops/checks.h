// The checks and rules that operators share. Each check passes an absent tensor.
#pragma once

#include "ops/operator.h"

namespace uncanny::ops {

bool is_310p();

// Also refuses BFLOAT16 on the 310P.
void require_dtype(const Tensor& tensor, Dtypes allowed);
void require_dtype(const char* name, Dtype dtype, Dtypes allowed);
void require_same_dtype(const Tensor& tensor, const Tensor& model);
void require_shape(const Tensor& tensor, const Dims& shape);
void require_rank(const Tensor& tensor, int least, int most);

// A result may go to an output of its own category or a higher one: bool, integer, real, complex.
bool can_cast(Dtype from, Dtype to);
void require_castable(Dtype result, const Tensor& out);

// From -rank to rank - 1, where a tensor of no dimensions counts as having one. Returns it counted from the front.
int axis_of(int64_t axis, const Tensor& tensor, const char* name = "dim");

Dims broadcast_shape(const Tensor& a, const Tensor& b);
void require_broadcasts_to(const Tensor& tensor, const Dims& shape);

// As PyTorch promotes. A scalar counts only if its category is the higher.
Dtype promoted(Dtype a, Dtype b);
Dtype promoted(Dtype tensor, const Scalar& scalar);

}  // namespace uncanny::ops
