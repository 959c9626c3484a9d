#pragma once

#include "primitives/dtype.h"

namespace uncanny {

// From one element in host memory.
Scalar read_scalar(const void* value, Dtype dtype);

}  // namespace uncanny
