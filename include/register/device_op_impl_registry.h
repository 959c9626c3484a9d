// Tiling that a card runs on its AI CPU. The model runs it on the host.
#pragma once

#include "register/op_def_registry.h"

#define DEVICE_IMPL_OP_OPTILING(type) IMPL_OP(type)
