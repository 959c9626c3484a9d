#pragma once

#include "ascendc/adv/matmul/config.h"
