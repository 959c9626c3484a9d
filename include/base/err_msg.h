#pragma once

#pragma GCC visibility push(default)

namespace uncanny {
namespace host {

// Adds a line to what aclGetRecentErrMsg gives this thread next. `source` is an error's code or an operator's name.
void report_error(const char* source, const char* format, ...);

// Writes to the log, and reports the entry too if it is an error.
void log(int level, const char* file, int line, const char* source, const char* format, ...);

}  // namespace host
}  // namespace uncanny

#pragma GCC visibility pop

#define REPORT_INNER_ERR_MSG(code, ...) ::uncanny::host::report_error(code, __VA_ARGS__)

// Evaluates nothing for an entry that would be dropped. It needs base/dlog_pub.h.
#define UNCANNY_HOST_LOG(level, source, ...)                                \
  do {                                                                      \
    if ((level) == DLOG_ERROR || CheckLogLevel(OP, level) == 1) {           \
      ::uncanny::host::log(level, __FILE__, __LINE__, source, __VA_ARGS__); \
    }                                                                       \
  } while (0)
