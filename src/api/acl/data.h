#pragma once

#include "acl/acl_base.h"

namespace uncanny::api {

struct DataBuffer {
  static constexpr const char* kKind = "data buffer";
  void* data;
  size_t bytes;
};

// Throws for a stale handle.
DataBuffer data_buffer(const aclDataBuffer* handle);

}  // namespace uncanny::api
