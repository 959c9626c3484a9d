#pragma once

#include "ascendc/adv/cube_group.h"
#include "ascendc/adv/matmul.h"
#include "kernel_operator.h"
