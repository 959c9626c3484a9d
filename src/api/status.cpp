#include "api/status.h"

#include <string>
#include <utility>

#include "acl/acl.h"
#include "runtime/observer.h"
#include "runtime/per_thread.h"

namespace uncanny::api {
namespace {

struct LastError {
  int status = 0;
  std::string unread_message;
  std::string read_message;  // keeps the text that the caller was given alive
};

LastError& last_error() { return runtime::per_thread<LastError>(); }

}  // namespace

int record_current_error(const char* function) noexcept {
  try {
    const Error error = current_error();
    runtime::tell(&runtime::Observer::refuses, function, error);
    last_error().unread_message = fmt::format("{}: {}", function, error.what());
    return last_error().status = static_cast<int>(error.status());
  } catch (const std::bad_alloc&) {
    return static_cast<int>(Status::out_of_host_memory);
  }
}

}  // namespace uncanny::api

using uncanny::api::last_error;

const char* aclGetRecentErrMsg() {
  auto& error = last_error();
  if (error.unread_message.empty()) return nullptr;
  error.read_message = std::exchange(error.unread_message, {});
  return error.read_message.c_str();
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel level) {
  return level == ACL_RT_THREAD_LEVEL ? last_error().status : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtGetLastError(aclrtLastErrLevel level) {
  return level == ACL_RT_THREAD_LEVEL ? std::exchange(last_error().status, 0) : ACL_ERROR_INVALID_PARAM;
}
