#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

namespace uncanny {

// The values are CANN's status codes.
enum class Status : int32_t {
  ok = 0,
  invalid_parameter = 100000,
  already_initialized = 100002,
  invalid_file = 100003,
  unparsable_file = 100006,
  already_finalized = 100037,
  op_not_found = 100024,
  rt_invalid_parameter = 107000,
  rt_invalid_device = 107001,
  rt_no_context = 107002,
  rt_wrong_context = 107003,
  rt_no_timestamp = 107006,
  rt_stream_subscribed = 107011,
  rt_thread_not_subscribed = 107012,
  rt_stream_not_subscribed = 107015,
  rt_invalid_handle = 107017,
  rt_capture_dependency = 107024,
  rt_capture_unjoined = 107025,
  rt_capture_stream_captured = 107027,
  rt_capture_event_captured = 107028,
  rt_capture_not_captured = 107029,
  rt_capture_forbidden_by_mode = 107030,
  rt_capture_implicit = 107031,
  rt_capture_conflict = 107032,
  rt_capture_unmatched = 107036,
  model_invalid_parameter = 145000,
  model_invalid_path = 145002,
  model_invalid_id = 145003,
  model_invalid_size = 145006,
  model_invalid_gear = 145013,
  model_without_aipp = 145015,
  unsupported_jpeg = 148052,
  op_null_parameter = 161001,
  op_invalid_parameter = 161002,
  out_of_host_memory = 200000,
  unsupported = 200006,
  rt_unsupported = 207000,
  rt_out_of_memory = 207001,
  internal = 500000,
  rt_stream_full = 507002,
  rt_report_timeout = 507012,
  cube_timeout = 507014,
  cube_exception = 507015,
  cube_trap = 507016,
  vector_timeout = 507034,
  vector_exception = 507035,
  vector_trap = 507036,
  rt_stream_timeout = 507046,
  rt_event_timeout = 507047,
  collective_timeout = 507048,
  collective_exception = 507049,
  rt_capture_spoiled = 507903,
  op_internal = 561000,
  op_unsupported = op_internal,  // CANN has no code for what only Uncanny lacks
};

// Thrown inside the library; the C faces turn it into a status code and a message.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

// The exception that is being handled, whatever its type, as an Error.
inline Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Status::out_of_host_memory, "the host is out of memory"};
  } catch (const std::exception& error) {
    return {Status::internal, error.what()};
  } catch (...) {
    return {Status::internal, "an exception of unknown type was thrown"};
  }
}

// For faults that a program would otherwise miss, because it drops status codes.
inline void print_error(const Error& error) {
  std::fprintf(stderr, "uncanny: error %d: %s\n", static_cast<int>(error.status()), error.what());
}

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
