#pragma once

#include "api/status.h"
#include "hccl/hccl.h"

namespace uncanny::api {

HcclResult hccl_result_of(Status status);

// `guarded`, for HCCL's entry points.
template <typename Body>
HcclResult hccl_guarded(Body&& body, const char* function = __builtin_FUNCTION()) noexcept {
  return hccl_result_of(static_cast<Status>(guarded(std::forward<Body>(body), function)));
}

// `not_null`, with the status that gives HCCL_E_PTR.
template <typename T>
T* given(T* pointer, const char* name) {
  require(pointer != nullptr, Status::op_null_parameter, "{} is null", name);
  return pointer;
}

}  // namespace uncanny::api
