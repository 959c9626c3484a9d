// The functions of acl_unsupported.h.
#include "acl/acl.h"
#include "api/status.h"

namespace {

aclError refuse(const char* function = __builtin_FUNCTION()) {
  return uncanny::api::guarded([] { uncanny::fail(uncanny::Status::unsupported, "not supported"); }, function);
}

}  // namespace

aclError aclrtIpcMemGetExportKey(void*, size_t, char*, size_t, uint64_t) { return refuse(); }
aclError aclrtIpcMemSetImportPid(const char*, int32_t*, size_t) { return refuse(); }
aclError aclrtIpcMemImportByKey(void**, const char*, uint64_t) { return refuse(); }
aclError aclrtIpcMemClose(const char*) { return refuse(); }
aclError aclSetTensorShapeRange(aclTensorDesc*, size_t, int64_t (*)[ACL_TENSOR_SHAPE_RANGE_NUM]) { return refuse(); }
