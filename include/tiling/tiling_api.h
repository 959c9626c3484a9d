// What host code needs to tile a kernel.
#pragma once

#include "tiling/data_tiling.h"
#include "tiling/hccl/hccl_tiling.h"
#include "tiling/math_tiling.h"
#include "tiling/matmul_tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/rows_tiling.h"
