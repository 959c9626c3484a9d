// Logging for tiling and inference. The first argument of each macro is an operator's name or its context.
#pragma once

#include <string>

#include "base/dlog_pub.h"
#include "base/err_msg.h"
#include "exe_graph/runtime/extended_kernel_context.h"
#include "graph/utils/type_utils.h"

namespace uncanny {
namespace host {

inline const char* text_of(const char* text) { return text != nullptr ? text : "?"; }
inline const char* text_of(const std::string& text) { return text.c_str(); }
inline const char* text_of(const gert::ExtendedKernelContext* context) {
  return context != nullptr ? context->GetNodeName() : "?";
}

}  // namespace host
}  // namespace uncanny

namespace Ops {
namespace Base {

inline std::string ToString(ge::DataType dtype) { return ge::TypeUtils::DataTypeToSerialString(dtype); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) {
  std::string text;
  for (size_t i = 0; i < shape.GetDimNum(); ++i) text += (i != 0 ? "," : "") + std::to_string(shape[i]);
  return "[" + text + "]";
}

}  // namespace Base
}  // namespace Ops

// aclnn/opdev/op_log.h gives these other parameters. The header that comes last decides.
#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#undef OP_LOGE
#define OP_LOGD(entity, ...) UNCANNY_HOST_LOG(DLOG_DEBUG, ::uncanny::host::text_of(entity), __VA_ARGS__)
#define OP_LOGI(entity, ...) UNCANNY_HOST_LOG(DLOG_INFO, ::uncanny::host::text_of(entity), __VA_ARGS__)
#define OP_LOGW(entity, ...) UNCANNY_HOST_LOG(DLOG_WARN, ::uncanny::host::text_of(entity), __VA_ARGS__)
#define OP_LOGE(entity, ...) UNCANNY_HOST_LOG(DLOG_ERROR, ::uncanny::host::text_of(entity), __VA_ARGS__)

#define OP_CHECK_IF(condition, logging, leaving) \
  do {                                           \
    if (condition) {                             \
      logging;                                   \
      leaving;                                   \
    }                                            \
  } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
  OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

// The rest take (entity, parameter, what it is, what it should be or why that is wrong), all as text.
#define UNCANNY_LOG_WRONG(code, what, link, entity, name, given, wanted)                       \
  OP_LOGE(entity, code ": the " what " of %s is %s" link "%s", ::uncanny::host::text_of(name), \
          ::uncanny::host::text_of(given), ::uncanny::host::text_of(wanted))
#define UNCANNY_LOG_WANTED(code, what, ...) UNCANNY_LOG_WRONG(code, what, "; it should be ", __VA_ARGS__)
#define UNCANNY_LOG_REASON(code, what, ...) UNCANNY_LOG_WRONG(code, what, ": ", __VA_ARGS__)
#define UNCANNY_LOG_INPUT(code, what, entity, index, ...) \
  UNCANNY_LOG_WANTED(code, what, entity, "input " + std::to_string(index), __VA_ARGS__)

#define OP_LOGE_WITH_INVALID_INPUT(entity, name) \
  OP_LOGE(entity, "EZ0004: %s is missing", ::uncanny::host::text_of(name))
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) UNCANNY_LOG_INPUT("EZ0001", "shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) UNCANNY_LOG_WANTED("EZ0002", "value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) UNCANNY_LOG_WANTED("EZ0003", "size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) UNCANNY_LOG_INPUT("EZ0005", "size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) UNCANNY_LOG_WANTED("EZ0006", "format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) UNCANNY_LOG_WANTED("EZ0007", "data type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) UNCANNY_LOG_WANTED("EZ0008", "shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) UNCANNY_LOG_REASON("EZ0009", "shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) UNCANNY_LOG_REASON("EZ0010", "shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) UNCANNY_LOG_WANTED("EZ0011", "rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) UNCANNY_LOG_REASON("EZ0012", "rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) UNCANNY_LOG_REASON("EZ0013", "rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) UNCANNY_LOG_WANTED("EZ0014", "size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) UNCANNY_LOG_REASON("EZ0015", "size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) UNCANNY_LOG_REASON("EZ0016", "size", __VA_ARGS__)

// These continue the pattern, under the code of any internal error.
#define OP_LOGE_FOR_INVALID_FORMAT(...) UNCANNY_LOG_WANTED("EZ9999", "format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) UNCANNY_LOG_REASON("EZ9999", "format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) UNCANNY_LOG_WANTED("EZ9999", "data type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) UNCANNY_LOG_REASON("EZ9999", "data type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) UNCANNY_LOG_REASON("EZ9999", "data type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) UNCANNY_LOG_WANTED("EZ9999", "value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) UNCANNY_LOG_REASON("EZ9999", "value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) UNCANNY_LOG_REASON("EZ9999", "value", __VA_ARGS__)
