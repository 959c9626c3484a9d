// The compiler's intrinsics, over pointers into the memories.
#pragma once

#include "ascendc/cce/sync.h"
