// The high-level API that works lane by lane: math functions and activations.
#pragma once

#include "ascendc/adv/math/activations.h"
#include "ascendc/adv/math/functions.h"
#include "ascendc/std/traits.h"
#include "ascendc/std/tuple.h"
