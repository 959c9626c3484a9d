#pragma once

#include "op_common/common_infershape_fns.h"
#include "op_common/op_error_code.h"
