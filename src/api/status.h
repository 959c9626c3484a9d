// Where exceptions end and status codes begin.
#pragma once

#include "base/error.h"
#include "runtime/stopwatch.h"

namespace uncanny::api {

// Keeps the exception that is being handled for aclGetRecentErrMsg, and returns its status code.
int record_current_error(const char* function) noexcept;

// The body of a C entry point: `return guarded([&] { ... });`
template <typename Body>
int guarded(Body&& body, const char* function = __builtin_FUNCTION()) noexcept {
  const runtime::Stopwatch stopwatch(runtime::Activity::call, function);
  try {
    body();
    return 0;
  } catch (...) {
    return record_current_error(function);
  }
}

// `*not_null(count, "count") = 8;`
template <typename T>
T* not_null(T* pointer, const char* name) {
  require(pointer != nullptr, Status::invalid_parameter, "{} is null", name);
  return pointer;
}

}  // namespace uncanny::api
