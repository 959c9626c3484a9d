#pragma once

#include "tiling/data_tiling.h"
