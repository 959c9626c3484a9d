// Bounds-checked forms of the C library's memory and string functions. Link with -lc_sec.
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int errno_t;

// Beside these, a function gives EINVAL for a null destination and ERANGE for a destMax of 0 or above the limit.
// After an AND_RESET code the destination has been cleared.
#define EOK 0
#define EINVAL_AND_RESET 150
#define ERANGE_AND_RESET 162
#define EOVERLAP_AND_RESET 182

#define SECUREC_MEM_MAX_LEN 0x7fffffffUL
#define SECUREC_STRING_MAX_LEN 0x7fffffffUL

#define SECUREC_API __attribute__((visibility("default")))

SECUREC_API errno_t memcpy_s(void* dest, size_t destMax, const void* src, size_t count);
SECUREC_API errno_t memmove_s(void* dest, size_t destMax, const void* src, size_t count);
SECUREC_API errno_t memset_s(void* dest, size_t destMax, int c, size_t count);

SECUREC_API errno_t strcpy_s(char* dest, size_t destMax, const char* src);
SECUREC_API errno_t strncpy_s(char* dest, size_t destMax, const char* src, size_t count);
SECUREC_API errno_t strcat_s(char* dest, size_t destMax, const char* src);
SECUREC_API errno_t strncat_s(char* dest, size_t destMax, const char* src, size_t count);
SECUREC_API char* strtok_s(char* text, const char* delimiters, char** context);

// These give the text's length. If it does not fit they give -1 and leave an empty string.
SECUREC_API int sprintf_s(char* dest, size_t destMax, const char* format, ...);
SECUREC_API int vsprintf_s(char* dest, size_t destMax, const char* format, va_list arguments);

// These keep at most count characters, and give -1 if they dropped any.
SECUREC_API int snprintf_s(char* dest, size_t destMax, size_t count, const char* format, ...);
SECUREC_API int vsnprintf_s(char* dest, size_t destMax, size_t count, const char* format, va_list arguments);

// These keep what fits, and give its length.
SECUREC_API int snprintf_truncated_s(char* dest, size_t destMax, const char* format, ...);
SECUREC_API int vsnprintf_truncated_s(char* dest, size_t destMax, const char* format, va_list arguments);

#ifdef __cplusplus
}
#endif
