#pragma once

#include "aclnn/opdev/numbers.h"

namespace op {
using fp16_t = uncanny::opdev::NarrowFloat<ge::DT_FLOAT16>;
}
