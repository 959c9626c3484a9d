#include "runtime/virtual_memory.h"

#include "acl/acl.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/observer.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

int device_of(const aclrtPhysicalMemProp* prop) {
  not_null(prop, "prop");
  require(prop->handleType == ACL_MEM_HANDLE_TYPE_NONE && prop->allocationType == ACL_MEM_ALLOCATION_TYPE_PINNED &&
              prop->memAttr <= ACL_HBM_MEM_P2P_HUGE1G,
          Status::invalid_parameter, "prop has an unknown handleType, allocationType or memAttr");
  require(prop->location.type == ACL_MEM_LOCATION_TYPE_DEVICE, Status::rt_unsupported,
          "physical memory that is not a device's is not implemented");
  runtime::check_device(prop->location.id);
  return static_cast<int>(prop->location.id);
}

void check_no_flags(uint64_t flags) {
  require(flags == 0, Status::invalid_parameter, "flags is {}; it is reserved and must be 0", flags);
}

}  // namespace

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp* prop, aclrtMemGranularityOptions option,
                                          size_t* granularity) {
  return guarded([&] {
    device_of(prop);
    require(option <= ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, Status::invalid_parameter, "there is no option {}",
            fmt::underlying(option));
    *not_null(granularity, "granularity") = runtime::kGranularity;
  });
}

aclError aclrtReserveMemAddress(void** virPtr, size_t size, size_t alignment, void* expectPtr, uint64_t flags) {
  return guarded([&] {
    not_null(virPtr, "virPtr");
    require(flags <= 1, Status::invalid_parameter, "flags is {}, not 0 or 1", flags);
    require(expectPtr == nullptr, Status::rt_unsupported, "expectPtr is not implemented");
    require(alignment == 0 || runtime::kGranularity % alignment == 0, Status::rt_unsupported,
            "an alignment of {} is not implemented", alignment);
    *virPtr = runtime::reserve_addresses(size);
  });
}

aclError aclrtReleaseMemAddress(void* virPtr) {
  return guarded([&] { runtime::release_addresses(not_null(virPtr, "virPtr")); });
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle* handle, size_t size, const aclrtPhysicalMemProp* prop, uint64_t flags) {
  return guarded([&] {
    not_null(handle, "handle");
    check_no_flags(flags);
    *handle = runtime::tell_created("physical memory", runtime::allocate_physical(device_of(prop), size));
  });
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle) {
  return guarded([&] {
    runtime::free_physical(not_null(handle, "handle"));
    runtime::tell(&runtime::Observer::destroys, handle);
  });
}

aclError aclrtMapMem(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags) {
  return guarded([&] {
    check_no_flags(flags);
    require(offset == 0, Status::rt_unsupported, "an offset into the memory is not implemented");
    runtime::map_physical(not_null(virPtr, "virPtr"), size, not_null(handle, "handle"));
  });
}

aclError aclrtUnmapMem(void* virPtr) {
  return guarded([&] { runtime::unmap_physical(not_null(virPtr, "virPtr")); });
}
