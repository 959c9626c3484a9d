#include "api/status.h"

#include <array>
#include <cstdarg>
#include <string>
#include <utility>

#include "acl/acl.h"
#include "base/err_msg.h"
#include "base/log_types.h"
#include "runtime/observer.h"
#include "runtime/per_thread.h"

namespace uncanny::api {
namespace {

struct LastError {
  void add_line(const std::string& line) {
    constexpr size_t kMostBytes = 8 * MSG_LENGTH;  // a program may never read them
    while (unread_message.size() > kMostBytes) {
      unread_message.erase(0, std::min(unread_message.find('\n'), unread_message.size() - 1) + 1);
    }
    unread_message += (unread_message.empty() ? "" : "\n") + line;
  }

  int status = 0;
  bool has_reports = false;  // the program's own lines explain the error that follows them, so that keeps them
  std::string unread_message;
  std::string read_message;  // keeps the text that the caller was given alive
};

LastError& last_error() { return runtime::per_thread<LastError>(); }

}  // namespace

int record_current_error(const char* function) noexcept {
  try {
    const Error error = current_error();
    runtime::tell(&runtime::Observer::refuses, function, error);
    if (!last_error().has_reports) last_error().unread_message.clear();
    last_error().add_line(fmt::format("{}: {}", function, error.what()));
    return last_error().status = static_cast<int>(error.status());
  } catch (const std::bad_alloc&) {
    return static_cast<int>(Status::out_of_host_memory);
  }
}

}  // namespace uncanny::api

using uncanny::api::last_error;

void uncanny::host::report_error(const char* source, const char* format, ...) {
  if (source == nullptr || format == nullptr) return;
  std::array<char, MSG_LENGTH> message{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message.data(), message.size(), format, arguments);
  va_end(arguments);
  api::guarded([&] {
    last_error().add_line(fmt::format("{}: {}", source, message.data()));
    last_error().has_reports = true;
  });
}

const char* aclGetRecentErrMsg() {
  auto& error = last_error();
  if (error.unread_message.empty()) return nullptr;
  error.has_reports = false;
  error.read_message = std::exchange(error.unread_message, {});
  return error.read_message.c_str();
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel level) {
  return level == ACL_RT_THREAD_LEVEL ? last_error().status : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtGetLastError(aclrtLastErrLevel level) {
  return level == ACL_RT_THREAD_LEVEL ? std::exchange(last_error().status, 0) : ACL_ERROR_INVALID_PARAM;
}
