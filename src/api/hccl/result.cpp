#include "api/hccl/result.h"

namespace uncanny::api {

HcclResult hccl_result_of(Status status) {
  if (status == Status::collective_timeout) return HCCL_E_TIMEOUT;
  if (status == Status::collective_exception) return HCCL_E_REMOTE;
  switch (status) {
    case Status::ok:
      return HCCL_SUCCESS;
    case Status::op_null_parameter:
      return HCCL_E_PTR;
    case Status::invalid_parameter:
    case Status::rt_invalid_parameter:
    case Status::rt_invalid_device:
    case Status::rt_invalid_handle:
      return HCCL_E_PARA;
    case Status::invalid_file:
      return HCCL_E_OPEN_FILE_FAILURE;
    case Status::out_of_host_memory:
      return HCCL_E_MEMORY;
    case Status::unsupported:
    case Status::rt_unsupported:
      return HCCL_E_NOT_SUPPORT;
    case Status::internal:
      return HCCL_E_INTERNAL;
    default:
      return HCCL_E_RUNTIME;
  }
}

}  // namespace uncanny::api

const char* HcclGetErrorString(HcclResult code) {
  constexpr const char* kTexts[] = {"success",
                                    "bad parameter",
                                    "null pointer",
                                    "out of memory",
                                    "internal error",
                                    "not supported",
                                    "not found",
                                    "unavailable",
                                    "a system call failed",
                                    "timed out",
                                    "cannot open a file",
                                    "cannot connect over TCP",
                                    "cannot connect over RoCE",
                                    "a TCP transfer failed",
                                    "a RoCE transfer failed",
                                    "the runtime failed",
                                    "the driver failed",
                                    "profiling failed",
                                    "CCE failed",
                                    "the network failed",
                                    "try again",
                                    "another rank failed"};
  return static_cast<size_t>(code) < std::size(kTexts) ? kTexts[code] : "unknown error";
}
