#include "hccl/hccl.h"

#include "api/status.h"

namespace {

HcclResult refuse(const char* function = __builtin_FUNCTION()) {
  uncanny::api::guarded([] { uncanny::fail(uncanny::Status::unsupported, "not supported"); }, function);
  return HCCL_E_NOT_SUPPORT;
}

}  // namespace

HcclResult HcclGetRootInfo(HcclRootInfo*) { return refuse(); }
HcclResult HcclCommInitRootInfo(uint32_t, const HcclRootInfo*, uint32_t, HcclComm*) { return refuse(); }
HcclResult HcclCommInitClusterInfo(const char*, uint32_t, HcclComm*) { return refuse(); }
HcclResult HcclCommInitAll(uint32_t, int32_t*, HcclComm*) { return refuse(); }
HcclResult HcclCommDestroy(HcclComm) { return refuse(); }
HcclResult HcclAllReduce(void*, void*, uint64_t, HcclDataType, HcclReduceOp, HcclComm, aclrtStream) { return refuse(); }
HcclResult HcclReduce(void*, void*, uint64_t, HcclDataType, HcclReduceOp, uint32_t, HcclComm, aclrtStream) {
  return refuse();
}
HcclResult HcclReduceScatter(void*, void*, uint64_t, HcclDataType, HcclReduceOp, HcclComm, aclrtStream) {
  return refuse();
}
HcclResult HcclAllGather(void*, void*, uint64_t, HcclDataType, HcclComm, aclrtStream) { return refuse(); }
HcclResult HcclBroadcast(void*, uint64_t, HcclDataType, uint32_t, HcclComm, aclrtStream) { return refuse(); }
HcclResult HcclAlltoAllV(const void*, const void*, const void*, HcclDataType, const void*, const void*, const void*,
                         HcclDataType, HcclComm, aclrtStream) {
  return refuse();
}
HcclResult HcclSend(void*, uint64_t, HcclDataType, uint32_t, HcclComm, aclrtStream) { return refuse(); }
HcclResult HcclRecv(void*, uint64_t, HcclDataType, uint32_t, HcclComm, aclrtStream) { return refuse(); }
