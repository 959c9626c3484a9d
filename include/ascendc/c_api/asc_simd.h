// The SIMD C API: snake_case calls over pointers and arrays in the on-chip memories. Beyond the published convention,
// its names and parameters are Uncanny's own; docs/pointers.md says which.
#pragma once

#include "ascendc/asc/copies.h"
#include "ascendc/asc/counted.h"
#include "ascendc/asc/lanewise.h"
#include "ascendc/asc/system.h"
#include "ascendc/kernel_operator.h"
