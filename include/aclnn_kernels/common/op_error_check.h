// Checks of an operator's arguments. One that fails logs why, and then does its last argument, such as `return false`.
#pragma once

#include "aclnn/opdev/data_type_utils.h"
#include "aclnn/opdev/op_log.h"
#include "aclnn/opdev/shape_utils.h"

inline bool IsNullptr(const void* pointer, const char* name) {
  if (pointer == nullptr) ::uncanny::host::log(DLOG_ERROR, __FILE__, __LINE__, "IsNullptr", "%s is null", name);
  return pointer == nullptr;
}

#define UNCANNY_CHECK(condition, leaving, ...) \
  OP_CHECK(condition, UNCANNY_HOST_LOG(DLOG_ERROR, __func__, __VA_ARGS__), leaving)
#define UNCANNY_TEXT(value) ::op::ToString(value).GetString()
#define UNCANNY_RANK(tensor) static_cast<int64_t>((tensor)->GetViewShape().GetDimNum())

#define OP_CHECK_NULL(pointer, leaving) UNCANNY_CHECK((pointer) != nullptr, leaving, "%s is null", #pointer)

#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, allowed, leaving)                                                           \
  UNCANNY_CHECK(::op::CheckType((tensor)->GetDataType(), allowed), leaving, "%s is %s; it must be one of %s", #tensor, \
                UNCANNY_TEXT((tensor)->GetDataType()), UNCANNY_TEXT(allowed))
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, dtype, leaving)                                         \
  UNCANNY_CHECK((tensor)->GetDataType() == (dtype), leaving, "%s is %s; it must be %s", #tensor, \
                UNCANNY_TEXT((tensor)->GetDataType()), UNCANNY_TEXT(dtype))
#define OP_CHECK_DTYPE_NOT_SAME(tensor, other, leaving) \
  OP_CHECK_DTYPE_NOT_MATCH(tensor, (other)->GetDataType(), leaving)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(from, to, leaving)                                                 \
  UNCANNY_CHECK(::op::CanCast(from, to), leaving, "a result of %s cannot be cast to %s", UNCANNY_TEXT(from), \
                UNCANNY_TEXT(to))

#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, leaving)                                  \
  UNCANNY_CHECK((tensor)->GetViewShape() == (shape), leaving, "%s has the shape %s; it must be %s", #tensor, \
                UNCANNY_TEXT((tensor)->GetViewShape()), UNCANNY_TEXT(shape))
#define OP_CHECK_SHAPE_NOT_EQUAL(tensor, other, leaving) \
  OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, (other)->GetViewShape(), leaving)

#define UNCANNY_CHECK_BROADCAST(function, tensor, shape, leaving, ...)            \
  UNCANNY_CHECK(::op::function((tensor)->GetViewShape(), __VA_ARGS__), leaving,   \
                "%s has the shape %s, which does not broadcast with %s", #tensor, \
                UNCANNY_TEXT((tensor)->GetViewShape()), UNCANNY_TEXT(shape))
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, leaving) \
  UNCANNY_CHECK_BROADCAST(CheckBroadcastShape, tensor, shape, leaving, shape)
#define OP_CHECK_BROADCAST(tensor, other, leaving) \
  OP_CHECK_BROADCAST_WITH_SHAPE(tensor, (other)->GetViewShape(), leaving)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(tensor, other, result, leaving)                                        \
  UNCANNY_CHECK_BROADCAST(BroadcastInferShape, tensor, (other)->GetViewShape(), leaving, (other)->GetViewShape(), \
                          result)

#define UNCANNY_CHECK_RANK(tensor, relation, words, rank, leaving)                                 \
  UNCANNY_CHECK(UNCANNY_RANK(tensor) relation static_cast<int64_t>(rank), leaving,                 \
                "%s has %ld dimensions; it must have " words "%ld", #tensor, UNCANNY_RANK(tensor), \
                static_cast<int64_t>(rank))
#define OP_CHECK_WRONG_DIMENSION(tensor, rank, leaving) UNCANNY_CHECK_RANK(tensor, ==, "", rank, leaving)
#define OP_CHECK_MAX_DIM(tensor, rank, leaving) UNCANNY_CHECK_RANK(tensor, <=, "at most ", rank, leaving)
#define OP_CHECK_MIN_DIM(tensor, rank, leaving) UNCANNY_CHECK_RANK(tensor, >=, "at least ", rank, leaving)

#define OP_CHECK_COMM_INPUT(workspaceSize, executor)              \
  do {                                                            \
    OP_CHECK_NULL(workspaceSize, return ACLNN_ERR_PARAM_NULLPTR); \
    OP_CHECK_NULL(executor, return ACLNN_ERR_PARAM_NULLPTR);      \
  } while (0)

// These two act if the condition is true.
#define OP_CHECK_INFERSHAPE(failed, leaving, ...) UNCANNY_CHECK(!(failed), leaving, __VA_ARGS__)
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE(failed, leaving, ...) UNCANNY_CHECK(!(failed), leaving, __VA_ARGS__)
