// Another way into the log of base/dlog_pub.h.
#pragma once

#include <stdint.h>

#include "base/log_types.h"

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((visibility("default"))) int32_t AlogCheckDebugLevel(uint32_t moduleId, int32_t level);
__attribute__((visibility("default"))) void AlogRecord(uint32_t moduleId, uint32_t logType, int32_t level,
                                                       const char* format, ...);

#ifdef __cplusplus
}
#endif
