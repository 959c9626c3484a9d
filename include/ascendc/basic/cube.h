// The cube unit's part of the Basic API.
#pragma once

#include "ascendc/basic/fixpipe.h"
#include "ascendc/basic/load.h"
#include "ascendc/basic/load_patches.h"
#include "ascendc/basic/mmad.h"
