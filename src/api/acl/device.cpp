#include <unistd.h>

#include "acl/acl.h"
#include "api/acl/task_queue.h"
#include "api/acl/timeout.h"
#include "api/status.h"
#include "base/chip.h"
#include "runtime/context.h"
#include "runtime/peers.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

const Chip& chip_of(int64_t device) {
  runtime::check_device(device);
  return current_chip();
}

uint64_t attribute(const Chip& chip, aclrtDevAttr attr) {
  switch (attr) {
    case ACL_DEV_ATTR_AICORE_CORE_NUM:
    case ACL_DEV_ATTR_CUBE_CORE_NUM:
      return chip.cube_cores;
    case ACL_DEV_ATTR_VECTOR_CORE_NUM:
      return chip.vector_cores;
    case ACL_DEV_ATTR_LOCAL_MEM_PER_VECTOR_CORE:
      return chip.ub_bytes;
    case ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE:
      return chip.memory_bytes;
    case ACL_DEV_ATTR_L2_CACHE_SIZE:
      return chip.l2_bytes;
    case ACL_DEV_ATTR_IS_VIRTUAL:  // asks whether the device is a slice of a card
      return 0;
    default:
      fail(Status::rt_unsupported, "device attribute {} is not implemented", fmt::underlying(attr));
  }
}

uint64_t capability(const Chip& chip, aclDeviceInfo info) {
  switch (info) {
    case ACL_DEVICE_INFO_AI_CORE_NUM:
      return chip.cube_cores;
    case ACL_DEVICE_INFO_VECTOR_CORE_NUM:
      return chip.vector_cores;
    case ACL_DEVICE_INFO_L2_SIZE:
      return chip.l2_bytes;
    default:
      fail(Status::invalid_parameter, "there is no device capability {}", fmt::underlying(info));
  }
}

uint32_t cores(const Chip& chip, aclrtDevResLimitType type) {
  if (type == ACL_RT_DEV_RES_CUBE_CORE) return chip.cube_cores;
  if (type == ACL_RT_DEV_RES_VECTOR_CORE) return chip.vector_cores;
  fail(Status::invalid_parameter, "there is no resource {}", fmt::underlying(type));
}

}  // namespace

const char* aclrtGetSocName() {
  const char* name = nullptr;
  guarded([&] { name = current_chip().name; });
  return name;
}

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return guarded([&] { *not_null(runMode, "runMode") = ACL_HOST; });
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guarded([&] { *not_null(count, "count") = runtime::device_count(); });
}

aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, int64_t* value) {
  return guarded([&] { *not_null(value, "value") = static_cast<int64_t>(attribute(chip_of(deviceId), attr)); });
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value) {
  return guarded([&] { *not_null(value, "value") = static_cast<int64_t>(capability(chip_of(deviceId), deviceInfo)); });
}

aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t* value) {
  return guarded([&] { *not_null(value, "value") = cores(chip_of(deviceId), type); });
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  return guarded([&] { *not_null(value, "value") = cores(chip_of(runtime::current_device()), type); });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return guarded([&] {
    runtime::set_device(deviceId);
    api::quieten_task_queue();
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return guarded([&] { runtime::reset_device(deviceId, runtime::Users::one); });
}

aclError aclrtResetDeviceForce(int32_t deviceId) {
  return guarded([&] { runtime::reset_device(deviceId, runtime::Users::all); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return guarded([&] { *not_null(deviceId, "deviceId") = runtime::current_device(); });
}

aclError aclrtGetPrimaryCtxState(int32_t deviceId, uint32_t* flags, int32_t* active) {
  return guarded([&] {
    *not_null(active, "active") = runtime::has_default_context(deviceId) ? 1 : 0;
    if (flags != nullptr) *flags = 0;
  });
}

aclError aclrtDeviceGetBareTgid(int32_t* pid) {
  return guarded([&] { *not_null(pid, "pid") = getpid(); });
}

aclError aclrtSynchronizeDevice() {
  return guarded([&] { runtime::synchronize_device(runtime::current_device()); });
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout) {
  return guarded([&] { runtime::synchronize_device(runtime::current_device(), api::deadline_after(timeout)); });
}

aclError aclrtDeviceCanAccessPeer(int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId) {
  return guarded([&] {
    runtime::check_device(deviceId);
    runtime::check_device(peerDeviceId);
    *not_null(canAccessPeer, "canAccessPeer") = deviceId != peerDeviceId ? 1 : 0;
  });
}

// llama.cpp repeats this call, and may name the current device.
aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags) {
  return guarded([&] {
    require(flags == 0, Status::invalid_parameter, "flags is {}; it is reserved and must be 0", flags);
    runtime::check_device(peerDeviceId);
    runtime::set_peer_access(runtime::current_device(), peerDeviceId, true);
  });
}

aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId) {
  return guarded([&] {
    runtime::check_device(peerDeviceId);
    runtime::set_peer_access(runtime::current_device(), peerDeviceId, false);
  });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return guarded([&] {
    not_null(context, "context");
    *context = runtime::create_context(deviceId);
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return guarded([&] { runtime::destroy_context(context); });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return guarded([&] { runtime::set_current_context(context); });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return guarded([&] { *not_null(context, "context") = runtime::current_context(); });
}

aclError aclrtCtxGetCurrentDefaultStream(aclrtStream* stream) {
  return guarded([&] { *not_null(stream, "stream") = runtime::find_stream(nullptr)->handle(); });
}
