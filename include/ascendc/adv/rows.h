// The high-level API that works row by row: softmax and the norms.
#pragma once

#include "ascendc/adv/rows/flash.h"
#include "ascendc/adv/rows/norms.h"
#include "ascendc/adv/rows/softmax.h"
#include "ascendc/adv/rows/welford.h"
