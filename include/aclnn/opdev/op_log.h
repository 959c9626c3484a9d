// Logging for hand-written aclnn functions. An error goes to aclGetRecentErrMsg too.
#pragma once

#include "aclnn/opdev/op_errno.h"
#include "base/dlog_pub.h"
#include "base/err_msg.h"

// op_common/log/log.h gives these other parameters. The header that comes last decides.
#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#undef OP_LOGE
#define OP_LOGD(...) UNCANNY_HOST_LOG(DLOG_DEBUG, __func__, __VA_ARGS__)
#define OP_LOGI(...) UNCANNY_HOST_LOG(DLOG_INFO, __func__, __VA_ARGS__)
#define OP_LOGW(...) UNCANNY_HOST_LOG(DLOG_WARN, __func__, __VA_ARGS__)
#define OP_LOGE(status, ...)                             \
  do {                                                   \
    static_cast<void>(status);                           \
    UNCANNY_HOST_LOG(DLOG_ERROR, __func__, __VA_ARGS__); \
  } while (0)

// Each acts if the condition is false.
#define OP_CHECK(condition, logging, leaving) \
  do {                                        \
    if (!(condition)) {                       \
      logging;                                \
      leaving;                                \
    }                                         \
  } while (0)
#define OP_CHECK_NO_RETURN(condition, logging) OP_CHECK(condition, logging, )
#define CHECK_COND(condition, status, ...) OP_CHECK(condition, OP_LOGE(status, __VA_ARGS__), return status)
#define CHECK_RET(condition, result) \
  OP_CHECK(condition, UNCANNY_HOST_LOG(DLOG_ERROR, __func__, "%s is false", #condition), return result)
#define CHECK_RET_CODE(call, ...)                                             \
  do {                                                                        \
    const aclnnStatus uncanny_status = (call);                                \
    CHECK_COND(uncanny_status == ACLNN_SUCCESS, uncanny_status, __VA_ARGS__); \
  } while (0)
