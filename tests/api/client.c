// A client in the common subset of C and C++.
#include <stdio.h>

#include "acl/acl.h"
#include "securec.h"

#ifdef __cplusplus
#include <iostream>
#include <stdexcept>
#include <string>

#include "tiling/tiling_api.h"

// The client's own C++ library must keep working beside the toolkit's.
static bool cpp_works() {
  try {
    throw std::runtime_error(std::to_string(platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv()));
  }
  catch(const std::exception& error) {
    std::cerr << error.what() << 1.5 << std::endl;
    return error.what() == std::string("40") && aclrtSetDevice(99) != ACL_SUCCESS && std::uncaught_exceptions() == 0;
  }
}
#endif

int main(void) {
  char text[4] = "";
  void* device = NULL;
  if (aclInit(NULL) || aclrtSetDevice(0) || aclrtMalloc(&device, 4, ACL_MEM_MALLOC_HUGE_FIRST)) return 1;
  if (aclrtMemsetAsync(device, 4, 'a', 3, NULL) || aclrtSynchronizeStreamWithTimeout(NULL, 100000)) return 2;
  if (memcpy_s(text, sizeof text, device, 3) != EOK) return 3;
#ifdef __cplusplus
  if (!cpp_works()) return 4;
#endif
  const aclError status = aclrtSetDevice(9);
  printf("%s %g %d %s\n", text, aclFloat16ToFloat(aclFloatToFloat16(0.5F)), status, aclGetRecentErrMsg());
  return 0;
}
