// The tiling structures of the high-level API, as kernels see them.
#pragma once

#include "kernel_tiling/data.h"
#include "kernel_tiling/hccl.h"
#include "kernel_tiling/matmul.h"
#include "kernel_tiling/rows.h"

// Host code that includes tiling/tiling_api.h alone finds the names in optiling instead.
using namespace AscendC::tiling;  // NOLINT(google-build-using-namespace)
