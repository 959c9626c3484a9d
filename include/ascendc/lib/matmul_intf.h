#pragma once

#include "ascendc/adv/matmul.h"
#include "kernel_operator.h"
