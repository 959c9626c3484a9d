// The log. It goes to stderr, and all modules share one level, which starts as ASCEND_GLOBAL_LOG_LEVEL or DLOG_ERROR.
#pragma once

#include <stdarg.h>

#include "base/log_types.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

int dlog_getlevel(int moduleId, int* enableEvent);
// -1 for a level that there is not.
int dlog_setlevel(int moduleId, int level, int enableEvent);
// 1 if an entry of that level would be shown.
int CheckLogLevel(int moduleId, int level);

void DlogRecord(int moduleId, int level, const char* format, ...);
void DlogVaList(int moduleId, int level, const char* format, va_list arguments);
void DlogFlush(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define Dlog(moduleId, level, format, ...)                                             \
  do {                                                                                 \
    if (CheckLogLevel(moduleId, level) == 1) {                                         \
      DlogRecord(moduleId, level, "%s:%d " format, __FILE__, __LINE__, ##__VA_ARGS__); \
    }                                                                                  \
  } while (0)
#define DlogSub(moduleId, part, level, format, ...) Dlog(moduleId, level, "%s: " format, part, ##__VA_ARGS__)

#define dlog_debug(moduleId, ...) Dlog(moduleId, DLOG_DEBUG, __VA_ARGS__)
#define dlog_info(moduleId, ...) Dlog(moduleId, DLOG_INFO, __VA_ARGS__)
#define dlog_warn(moduleId, ...) Dlog(moduleId, DLOG_WARN, __VA_ARGS__)
#define dlog_error(moduleId, ...) Dlog(moduleId, DLOG_ERROR, __VA_ARGS__)
#define dlog_event(moduleId, ...) Dlog(moduleId, DLOG_EVENT, __VA_ARGS__)
