// The table of a back end's kernels. Each back end has its own copy.
#pragma once

#include "primitives/backend.h"

namespace uncanny::prim {

bool add_kernel(const char* name, Kernel kernel);

}  // namespace uncanny::prim
