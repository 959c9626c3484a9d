#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"

namespace {

long lowest_level_shown() {
  const char* text = std::getenv("ASCEND_GLOBAL_LOG_LEVEL");
  return text != nullptr && *text != '\0' ? std::strtol(text, nullptr, 10) : long{ACL_ERROR};
}

const char* or_unknown(const char* text) { return text != nullptr ? text : "?"; }

}  // namespace

void aclAppLog(aclLogLevel logLevel, const char* func, const char* file, uint32_t line, const char* fmt, ...) {
  static constexpr std::array kLevels = {"DEBUG", "INFO", "WARNING", "ERROR"};
  static const long lowest = lowest_level_shown();
  if (fmt == nullptr || logLevel < lowest || static_cast<size_t>(logLevel) >= kLevels.size()) return;

  std::array<char, 1024> message{};  // the manual's limit for one entry
  va_list arguments;
  va_start(arguments, fmt);
  std::vsnprintf(message.data(), message.size(), fmt, arguments);
  va_end(arguments);
  std::fprintf(stderr, "[%s] %s:%u %s: %s\n", kLevels[logLevel], or_unknown(file), line, or_unknown(func),
               message.data());
}
