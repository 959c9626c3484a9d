// What the host program passes to a library's `launch_NAME`.
#pragma once

#include <cstdint>

struct Launch {
  uint32_t blocks;
  void* stream;
  uint8_t* inputs[3];
  uint8_t* out;
  uint8_t* workspace;
};
