// The Ascend C language.
#pragma once

// The device's compiler has these scalar functions built in: abs, sqrt and their kin.
#include <math.h>
#include <stdlib.h>

#include "ascendc/adv/data.h"
#include "ascendc/adv/math.h"
#include "ascendc/adv/rows.h"
#include "ascendc/basic/arithmetic.h"
#include "ascendc/basic/ascend950.h"
#include "ascendc/basic/blocks.h"
#include "ascendc/basic/cast.h"
#include "ascendc/basic/compare.h"
#include "ascendc/basic/copy.h"
#include "ascendc/basic/copy_layouts.h"
#include "ascendc/basic/cube.h"
#include "ascendc/basic/debug.h"
#include "ascendc/basic/fill.h"
#include "ascendc/basic/gather.h"
#include "ascendc/basic/reduce.h"
#include "ascendc/basic/scalar.h"
#include "ascendc/basic/soft_sync.h"
#include "ascendc/basic/sort.h"
#include "ascendc/basic/sync.h"
#include "ascendc/basic/system.h"
#include "ascendc/basic/transpose.h"
#include "ascendc/cce/intrinsics.h"
#include "ascendc/frame/pipe.h"
#include "ascendc/frame/tensor_list.h"
#include "ascendc/frame/tensor_trait.h"
#include "ascendc/launch/dtypes.h"
#include "ascendc/launch/launch.h"
#include "ascendc/launch/tiling_data.h"
#include "kernel_tiling/kernel_tiling.h"

#if !UNCANNY_310P
#include "ascendc/adv/cube_group.h"
#include "ascendc/adv/hccl.h"
#endif
