// What host code needs to tile a kernel.
#pragma once

#include "platform/platform_ascendc.h"
