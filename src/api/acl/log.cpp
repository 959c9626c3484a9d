// The log that programs and operators write to.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"
#include "base/alog_pub.h"
#include "base/dlog_pub.h"
#include "base/err_msg.h"

namespace {

using Message = std::array<char, MSG_LENGTH>;

struct Shown {
  Shown() {
    const char* text = std::getenv("ASCEND_GLOBAL_LOG_LEVEL");
    if (text != nullptr && *text != '\0') lowest = static_cast<int>(std::strtol(text, nullptr, 10));
    events = lowest <= DLOG_INFO;
  }

  std::atomic<int> lowest = DLOG_ERROR;
  std::atomic<bool> events;
};

Shown& shown() {
  static Shown shown;
  return shown;
}

bool shows(int level) {
  return level == DLOG_EVENT ? shown().events.load()
                             : level >= std::max(shown().lowest.load(), 0) && level <= DLOG_ERROR;
}

const char* name_of(int level) {
  static constexpr std::array kLevels = {"DEBUG", "INFO", "WARNING", "ERROR"};
  return level == DLOG_EVENT ? "EVENT" : kLevels[level];
}

const char* or_unknown(const char* text) { return text != nullptr ? text : "?"; }

Message formatted(const char* format, va_list arguments) {
  Message message{};
  std::vsnprintf(message.data(), message.size(), format, arguments);
  return message;
}

void write(int level, const char* file, unsigned line, const char* source, const Message& message) {
  std::fprintf(stderr, "[%s] %s:%u %s: %s\n", name_of(level), or_unknown(file), line, or_unknown(source),
               message.data());
}

}  // namespace

void aclAppLog(aclLogLevel logLevel, const char* func, const char* file, uint32_t line, const char* fmt, ...) {
  if (fmt == nullptr || !shows(logLevel)) return;
  va_list arguments;
  va_start(arguments, fmt);
  write(logLevel, file, line, func, formatted(fmt, arguments));
  va_end(arguments);
}

void uncanny::host::log(int level, const char* file, int line, const char* source, const char* format, ...) {
  if (format == nullptr) return;
  va_list arguments;
  va_start(arguments, format);
  const Message message = formatted(format, arguments);
  va_end(arguments);
  if (shows(level)) write(level, file, line, source, message);
  if (level == DLOG_ERROR) report_error(or_unknown(source), "%s", message.data());
}

int dlog_getlevel(int /*moduleId*/, int* enableEvent) {
  if (enableEvent != nullptr) *enableEvent = shown().events ? 1 : 0;
  return shown().lowest;
}

int dlog_setlevel(int /*moduleId*/, int level, int enableEvent) {
  if (level < DLOG_DEBUG || level > DLOG_NULL) return -1;
  shown().lowest = level;
  shown().events = enableEvent != 0;
  return 0;
}

int CheckLogLevel(int /*moduleId*/, int level) { return shows(level) ? 1 : 0; }
int32_t AlogCheckDebugLevel(uint32_t /*moduleId*/, int32_t level) { return shows(level) ? 1 : 0; }

void DlogVaList(int /*moduleId*/, int level, const char* format, va_list arguments) {
  if (format == nullptr || !shows(level)) return;
  std::fprintf(stderr, "[%s] %s\n", name_of(level), formatted(format, arguments).data());
}

void DlogRecord(int moduleId, int level, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  DlogVaList(moduleId, level, format, arguments);
  va_end(arguments);
}

void AlogRecord(uint32_t moduleId, uint32_t /*logType*/, int32_t level, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  DlogVaList(static_cast<int>(moduleId), level, format, arguments);
  va_end(arguments);
}

void DlogFlush() { std::fflush(stderr); }
