#pragma once

#include <cstdint>

namespace uncanny::prim {

// Says on stderr what a check for silent corruption has found. The inputs are its level and the value that it
// checked, one FLOAT each. The level also goes to the output, one INT32.
struct Alarm {
  static constexpr const char* kName = "alarm";
  static constexpr bool kWorksInPlace = true;

  enum Level : uint8_t { normal, error, warning };

  bool error_is_fault;
  bool shows_normal;
};

}  // namespace uncanny::prim
