// The functions of acl_unsupported.h.
#include "acl/acl.h"
#include "api/status.h"

namespace {

aclError refuse(const char* function = __builtin_FUNCTION()) {
  return uncanny::api::guarded([] { uncanny::fail(uncanny::Status::unsupported, "not supported"); }, function);
}

}  // namespace

aclError aclSetTensorShapeRange(aclTensorDesc*, size_t, int64_t (*)[ACL_TENSOR_SHAPE_RANGE_NUM]) { return refuse(); }
