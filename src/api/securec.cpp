#include "securec.h"

#include <algorithm>
#include <cstdint>

namespace {

errno_t check_destination(const void* dest, size_t capacity) {
  if (capacity == 0 || capacity > SECUREC_MEM_MAX_LEN) return ERANGE;
  return dest == nullptr ? EINVAL : EOK;
}

errno_t cleared(void* dest, size_t bytes, errno_t code) {
  memset(dest, 0, bytes);
  return code;
}

bool overlap(const void* first, const void* second, size_t bytes) {
  const auto [low, high] = std::minmax({reinterpret_cast<uintptr_t>(first), reinterpret_cast<uintptr_t>(second)});
  return low != high && high - low < bytes;
}

// Puts at most `count` characters of `src` after the first `kept` of a checked destination.
errno_t put_string(char* dest, size_t capacity, size_t kept, const char* src, size_t count) {
  if (src == nullptr || kept == capacity) return cleared(dest, 1, EINVAL_AND_RESET);
  const size_t length = strnlen(src, std::min(count, capacity - kept));
  if (kept + length == capacity) return cleared(dest, 1, ERANGE_AND_RESET);
  if (overlap(dest + kept, src, length + 1)) return cleared(dest, 1, EOVERLAP_AND_RESET);
  memmove(dest + kept, src, length);
  dest[kept + length] = '\0';
  return EOK;
}

// The length of the whole text, or -1.
int print(char* dest, size_t capacity, size_t count, const char* format, va_list arguments) {
  if (check_destination(dest, capacity) != EOK) return -1;
  const int length = format != nullptr ? vsnprintf(dest, std::min(capacity - 1, count) + 1, format, arguments) : -1;
  if (length < 0) dest[0] = '\0';
  return length;
}

}  // namespace

errno_t memmove_s(void* dest, size_t destMax, const void* src, size_t count) {
  if (const errno_t code = check_destination(dest, destMax)) return code;
  if (src == nullptr) return cleared(dest, destMax, EINVAL_AND_RESET);
  if (count > destMax) return cleared(dest, destMax, ERANGE_AND_RESET);
  memmove(dest, src, count);
  return EOK;
}

errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count) {
  if (check_destination(dest, destMax) == EOK && src != nullptr && count <= destMax && overlap(dest, src, count)) {
    return cleared(dest, destMax, EOVERLAP_AND_RESET);
  }
  return memmove_s(dest, destMax, src, count);
}

errno_t memset_s(void* dest, size_t destMax, int c, size_t count) {
  if (const errno_t code = check_destination(dest, destMax)) return code;
  memset(dest, c, std::min(count, destMax));
  return count > destMax ? ERANGE_AND_RESET : EOK;
}

errno_t strncpy_s(char* dest, size_t destMax, const char* src, size_t count) {
  if (const errno_t code = check_destination(dest, destMax)) return code;
  return put_string(dest, destMax, 0, src, count);
}

errno_t strncat_s(char* dest, size_t destMax, const char* src, size_t count) {
  if (const errno_t code = check_destination(dest, destMax)) return code;
  return put_string(dest, destMax, strnlen(dest, destMax), src, count);
}

errno_t strcpy_s(char* dest, size_t destMax, const char* src) { return strncpy_s(dest, destMax, src, SIZE_MAX); }

errno_t strcat_s(char* dest, size_t destMax, const char* src) { return strncat_s(dest, destMax, src, SIZE_MAX); }

char* strtok_s(char* text, const char* delimiters, char** context) {
  if (delimiters == nullptr || context == nullptr || (text == nullptr && *context == nullptr)) return nullptr;
  return strtok_r(text, delimiters, context);
}

int vsnprintf_s(char* dest, size_t destMax, size_t count, const char* format, va_list arguments) {
  const int length = print(dest, destMax, count, format, arguments);
  if (length < 0 || static_cast<size_t>(length) <= std::min(count, destMax - 1)) return length;
  if (count >= destMax) dest[0] = '\0';
  return -1;
}

int vsprintf_s(char* dest, size_t destMax, const char* format, va_list arguments) {
  return vsnprintf_s(dest, destMax, SIZE_MAX, format, arguments);
}

int vsnprintf_truncated_s(char* dest, size_t destMax, const char* format, va_list arguments) {
  const int length = print(dest, destMax, SIZE_MAX, format, arguments);
  return length < 0 ? length : std::min(length, static_cast<int>(destMax - 1));
}

int sprintf_s(char* dest, size_t destMax, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsprintf_s(dest, destMax, format, arguments);
  va_end(arguments);
  return length;
}

int snprintf_s(char* dest, size_t destMax, size_t count, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf_s(dest, destMax, count, format, arguments);
  va_end(arguments);
  return length;
}

int snprintf_truncated_s(char* dest, size_t destMax, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf_truncated_s(dest, destMax, format, arguments);
  va_end(arguments);
  return length;
}
