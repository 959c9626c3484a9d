// Reaches the operators of `project` by aclnn, by aclop and by the registry.
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"
#include "acl/acl_op_compiler.h"
#include "aclnn_cumsum.h"
#include "base/registry/opp_package_utils.h"

static void must(int status) {
  if (status == 0) return;
  std::puts(aclGetRecentErrMsg());
  std::exit(1);
}

static void show(const char* route, const void* device) {
  float host[4];
  must(aclrtSynchronizeStream(nullptr) || aclrtMemcpy(host, 16, device, 16, ACL_MEMCPY_DEVICE_TO_HOST));
  std::printf("%s %g %g %g %g\n", route, host[0], host[1], host[2], host[3]);
}

int main() {
  const float values[] = {1, 2, 3, 4};
  const int64_t count = 4, stride = 1, length = 3;
  void *x = nullptr, *workspace = nullptr;
  must(aclInit(nullptr) || aclrtSetDevice(0) || aclrtMalloc(&x, 16, ACL_MEM_MALLOC_HUGE_FIRST));
  must(aclrtMemcpy(x, 16, values, 16, ACL_MEMCPY_HOST_TO_DEVICE));

  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  aclTensor* tensor = aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &count, 1, x);
  must(aclnnCumsumGetWorkspaceSize(tensor, aclCreateIntArray(&length, 1), &bytes, &executor));
  must(aclrtMalloc(&workspace, bytes, ACL_MEM_MALLOC_HUGE_FIRST) || aclnnCumsum(workspace, bytes, executor, nullptr));
  show("aclnn", x);

  const aclTensorDesc* description = aclCreateTensorDesc(ACL_FLOAT, 1, &count, ACL_FORMAT_ND);
  const aclDataBuffer* input = aclCreateDataBuffer(x, 16);
  aclDataBuffer* output = aclCreateDataBuffer(workspace, 16);
  aclopAttr* attributes = aclopCreateAttr();
  must(aclopSetAttrFloat(attributes, "factor", 2));
  must(aclopCompileAndExecute("Scale", 1, &description, &input, 1, &description, &output, attributes, ACL_ENGINE_SYS,
                              ACL_COMPILE_SYS, nullptr, nullptr));
  show("aclop", workspace);

  gert::OppPackageUtils::LoadAllOppPackage();
  const auto registry = gert::DefaultOpImplSpaceRegistryV2::GetInstance().GetSpaceRegistry();
  std::printf("registry has tiling %d, has Missing %d\n", registry->GetOpImpl("Cumsum")->tiling != nullptr,
              registry->GetOpImpl("Missing") != nullptr);
}
