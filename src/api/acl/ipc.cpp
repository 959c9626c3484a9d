#include "runtime/ipc.h"

#include <cstring>

#include "acl/acl.h"
#include "aicore/crash.h"
#include "api/status.h"
#include "runtime/context.h"
#include "runtime/peers.h"

using namespace uncanny;
using api::guarded;
using api::not_null;

namespace {

std::string key_at(const char* key) { return {key, strnlen(not_null(key, "key"), runtime::kKeyBytes)}; }

bool has_flag(uint64_t flags, uint64_t flag) {
  require((flags & ~flag) == 0, Status::rt_unsupported, "the flags {:#x} are not implemented", flags);
  return flags != 0;
}

}  // namespace

aclError aclrtIpcMemGetExportKey(void* devPtr, size_t size, char* key, size_t len, uint64_t flags) {
  return guarded([&] {
    not_null(key, "key");
    require(len >= runtime::kKeyBytes, Status::invalid_parameter, "len is {}; a key needs {}", len, runtime::kKeyBytes);
    const bool is_open = has_flag(flags, ACL_RT_IPC_MEM_EXPORT_FLAG_DISABLE_PID_VALIDATION);
    aicore::install_crash_handlers();
    using enum runtime::Importers;
    const std::string made = runtime::export_memory(not_null(devPtr, "devPtr"), size, is_open ? any : listed);
    std::strncpy(key, made.c_str(), runtime::kKeyBytes);
  });
}

aclError aclrtIpcMemSetImportPid(const char* key, int32_t* pid, size_t num) {
  return guarded([&] { runtime::allow_importers(key_at(key), {not_null(pid, "pid"), num}); });
}

aclError aclrtIpcMemImportByKey(void** devPtr, const char* key, uint64_t flags) {
  return guarded([&] {
    not_null(devPtr, "devPtr");
    const bool enables_access = has_flag(flags, ACL_RT_IPC_MEM_IMPORT_FLAG_ENABLE_PEER_ACCESS);
    const runtime::Imported imported = runtime::import_memory(key_at(key), runtime::current_device());
    if (enables_access) runtime::set_peer_access(runtime::current_device(), imported.device, true);
    *devPtr = imported.begin;
  });
}

aclError aclrtIpcMemClose(const char* key) {
  return guarded([&] { runtime::close_key(key_at(key)); });
}
