// The compiler's intrinsics, over pointers into the memories.
#pragma once

#include "ascendc/cce/arithmetic.h"
#include "ascendc/cce/conversions.h"
#include "ascendc/cce/copies.h"
#include "ascendc/cce/cube.h"
#include "ascendc/cce/rearrange.h"
#include "ascendc/cce/reductions.h"
#include "ascendc/cce/registers.h"
#include "ascendc/cce/selection.h"
#include "ascendc/cce/sync.h"
