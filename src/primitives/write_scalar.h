#pragma once

#include "primitives/dtype.h"

namespace uncanny {

// Stores the value on the host as one element. Throws for a type that is no real number.
void write_scalar(const Scalar& value, Dtype dtype, void* element);

}  // namespace uncanny
