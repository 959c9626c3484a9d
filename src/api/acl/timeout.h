#pragma once

#include <chrono>
#include <cstdint>

#include "runtime/stream.h"

namespace uncanny::api {

inline runtime::Deadline deadline_after(int32_t milliseconds) {
  require(milliseconds >= -1, Status::rt_invalid_parameter, "the timeout is {} ms; -1 means none", milliseconds);
  if (milliseconds == -1) return std::nullopt;
  return runtime::Clock::now() + std::chrono::milliseconds(milliseconds);
}

}  // namespace uncanny::api
