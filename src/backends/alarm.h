#pragma once

#include "base/error.h"
#include "primitives/alarm.h"

namespace uncanny::prim {

inline void sound(const Alarm& alarm, int32_t level, float value) {
  require(level != Alarm::error || !alarm.error_is_fault, Status::vector_exception,
          "the feature value {} is a level 1 fault", value);
  if (level == Alarm::normal && !alarm.shows_normal) return;
  constexpr const char* kVerdicts[] = {"normal", "a level 1 fault", "a level 2 warning"};
  fmt::print(stderr, "uncanny: silent check: the feature value {} is {}\n", value, kVerdicts[level]);
}

}  // namespace uncanny::prim
