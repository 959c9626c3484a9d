#pragma once

#include <stdint.h>

struct PlainTiling {
  int64_t count;
  uint32_t inputs;
};
