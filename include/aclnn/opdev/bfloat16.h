#pragma once

#include "aclnn/opdev/numbers.h"

namespace op {
using bfloat16 = uncanny::opdev::NarrowFloat<ge::DT_BF16>;
}
