#include <gtest/gtest.h>

#include <string_view>

#include "acl/acl.h"
#include "ascendc/trial.h"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleTest(&argc, argv);
  if (aclInit(nullptr) != ACL_SUCCESS || aclrtSetDevice(0) != ACL_SUCCESS) return 1;
  if (model::run_kernel(1, [] {}) != ACL_SUCCESS) {
    const char* message = aclGetRecentErrMsg();
    const bool lacks_target = message != nullptr && std::string_view(message).find("this CPU has") != std::string::npos;
    return lacks_target ? kSkipped : 1;
  }
  return RUN_ALL_TESTS();
}
