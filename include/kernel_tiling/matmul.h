#pragma once

#include "kernel_tiling/structure.h"
