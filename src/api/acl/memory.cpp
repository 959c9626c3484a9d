#include "runtime/memory.h"

#include <unistd.h>

#include <span>

#include "acl/acl.h"
#include "api/status.h"
#include "base/chip.h"
#include "runtime/context.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

constexpr size_t kPadding = 32;

void allocate(void** pointer, size_t bytes, aclrtMemMallocPolicy policy, size_t padding, int device) {
  // Page size and bandwidth make no difference to what a program computes.
  const uint32_t pages = policy & ~(ACL_MEM_TYPE_LOW_BAND_WIDTH | ACL_MEM_TYPE_HIGH_BAND_WIDTH);
  not_null(pointer, "devPtr");
  require(pages <= ACL_MEM_MALLOC_HUGE1G_ONLY_P2P, Status::rt_unsupported, "policy {:#x} is not implemented",
          fmt::underlying(policy));
  *pointer = runtime::allocate_device(device, bytes, padding);
  runtime::tell(&runtime::Observer::allocated, *pointer);
}

void allocate_host(void** pointer, size_t bytes) {
  not_null(pointer, "hostPtr");
  *pointer = runtime::allocate_host(bytes);
  runtime::tell(&runtime::Observer::allocated, *pointer);
}

void free_device(void* pointer) {
  runtime::tell(&runtime::Observer::frees, "aclrtFree", pointer);
  runtime::free_device(not_null(pointer, "devPtr"));
}

void free_host(void* pointer) {
  runtime::tell(&runtime::Observer::frees, "aclrtFreeHost", pointer);
  runtime::free_host(not_null(pointer, "hostPtr"));
}

// The module id only labels an allocation in the driver's logs.
std::optional<int> configured_device(const aclrtMallocConfig* config) {
  std::optional<int> device;
  if (config == nullptr || config->numAttrs == 0) return device;
  for (const auto& [attr, value] : std::span(not_null(config->attrs, "cfg->attrs"), config->numAttrs)) {
    if (attr == ACL_RT_MEM_ATTR_DEVICE_ID) {
      runtime::check_device(value.deviceId);
      device = value.deviceId;
    } else if (attr == ACL_RT_MEM_ATTR_VA_FLAG) {
      require(value.vaFlag == 0, Status::rt_unsupported, "ACL_RT_MEM_ATTR_VA_FLAG is not implemented");
    }
  }
  return device;
}

// Host and device see one coherent memory, so flushing and invalidating have only their arguments to check.
void check_cached(const void* pointer, size_t bytes) {
  const auto allocation = runtime::check_range(not_null(pointer, "devPtr"), bytes, "range");
  require(allocation && allocation->device != runtime::kHost, Status::rt_invalid_parameter, "{} is not device memory",
          pointer);
}

}  // namespace

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return guarded([&] { allocate(devPtr, size, policy, kPadding, runtime::current_device()); });
}

aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return guarded([&] { allocate(devPtr, size, policy, 0, runtime::current_device()); });
}

aclError aclrtMallocCached(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return guarded([&] { allocate(devPtr, size, policy, kPadding, runtime::current_device()); });
}

aclError aclrtMallocWithCfg(void** devPtr, size_t size, aclrtMemMallocPolicy policy, aclrtMallocConfig* cfg) {
  return guarded([&] {
    const std::optional<int> device = configured_device(cfg);
    allocate(devPtr, size, policy, kPadding, device ? *device : runtime::current_device());
  });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return guarded([&] { allocate_host(hostPtr, size); });
}

aclError aclrtMallocHostWithCfg(void** ptr, uint64_t size, aclrtMallocConfig* cfg) {
  return guarded([&] {
    configured_device(cfg);
    allocate_host(ptr, size);
  });
}

aclError aclrtFree(void* devPtr) {
  return guarded([&] { free_device(devPtr); });
}

aclError aclrtFreeHost(void* hostPtr) {
  return guarded([&] { free_host(hostPtr); });
}

aclError aclrtFreeWithDevSync(void* devPtr) {
  return guarded([&] {
    runtime::synchronize_device(runtime::current_device());
    free_device(devPtr);
  });
}

aclError aclrtFreeHostWithDevSync(void* hostPtr) {
  return guarded([&] {
    runtime::synchronize_device(runtime::current_device());
    free_host(hostPtr);
  });
}

aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* free, size_t* total) {
  return guarded([&] {
    require(attr <= ACL_HBM_MEM_P2P_HUGE1G, Status::invalid_parameter, "there is no memory {}", fmt::underlying(attr));
    const size_t room = runtime::device_bytes_free(runtime::current_device());
    *not_null(total, "total") = current_chip().memory_bytes;
    *not_null(free, "free") = room;
  });
}

aclError aclrtPointerGetAttributes(const void* ptr, aclrtPtrAttributes* attributes) {
  return guarded([&] {
    const auto allocation = runtime::check_range(not_null(ptr, "ptr"), 1, "pointer");
    *not_null(attributes, "attributes") = {};
    attributes->pageSize = getpagesize();
    if (!allocation) {
      attributes->location.type = ACL_MEM_LOCATION_TYPE_UNREGISTERED;
    } else if (allocation->device == runtime::kHost) {
      attributes->location.type = ACL_MEM_LOCATION_TYPE_HOST;
    } else {
      attributes->location = {static_cast<uint32_t>(allocation->device), ACL_MEM_LOCATION_TYPE_DEVICE};
    }
  });
}

aclError aclrtMemFlush(void* devPtr, size_t size) {
  return guarded([&] { check_cached(devPtr, size); });
}

aclError aclrtMemInvalidate(void* devPtr, size_t size) {
  return guarded([&] { check_cached(devPtr, size); });
}

aclError aclrtCmoAsync(void* src, size_t size, aclrtCmoType cmoType, aclrtStream stream) {
  return guarded([&] {
    require(cmoType <= ACL_RT_CMO_TYPE_FLUSH, Status::rt_invalid_parameter, "there is no cache operation {}",
            fmt::underlying(cmoType));
    runtime::own_stream(stream);
    check_cached(src, size);
  });
}
