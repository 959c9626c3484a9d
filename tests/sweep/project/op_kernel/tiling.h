#pragma once

#include <stdint.h>

// The bugs that Plus has on request.
enum Bug : int64_t { kNone, kTail, kNoFlag, kOverrun, kHang, kInput, kCores, kCrash, kRefusal, kInference, kAllowed };

struct Tiling {
  int64_t count, columns, inputs;
  Bug bug;
  float factor;
};
