#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace uncanny {

// The values are CANN's status codes.
enum class Status : int32_t {
  ok = 0,
  invalid_parameter = 100000,
  rt_invalid_parameter = 107000,
  rt_out_of_memory = 207001,
  cube_timeout = 507014,
  cube_exception = 507015,
  cube_trap = 507016,
  vector_timeout = 507034,
  vector_exception = 507035,
  vector_trap = 507036,
};

// Thrown inside the library; the C faces turn it into a status code and a message.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Status status, fmt::format_string<Args...> text, Args&&... args) {
  throw Error(status, fmt::format(text, std::forward<Args>(args)...));
}

template <typename... Args>
void require(bool condition, Status status, fmt::format_string<Args...> text, Args&&... args) {
  if (!condition) [[unlikely]] {
    fail(status, text, std::forward<Args>(args)...);
  }
}

}  // namespace uncanny
