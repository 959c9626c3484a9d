// The high-level API that reduces, sorts, reshapes and quantises.
#pragma once

#include "ascendc/adv/data/broadcast.h"
#include "ascendc/adv/data/formats.h"
#include "ascendc/adv/data/pad.h"
#include "ascendc/adv/data/quantize.h"
#include "ascendc/adv/data/reduce.h"
#include "ascendc/adv/data/select.h"
#include "ascendc/adv/data/sort.h"
#include "ascendc/adv/data/transpose.h"
