#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "runtime/fixture.h"

namespace {

aclError init_with(const std::string& text) {
  const std::string path = testing::TempDir() + "acl-" + std::to_string(getpid()) + ".json";
  std::ofstream(path) << text;
  const aclError status = aclInit(path.c_str());
  std::filesystem::remove(path);
  return status;
}

// Settings are read once per process.
void in_new_process(const char* variable, const char* value, const std::function<void()>& body,
                    const char* printed = "") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    setenv(variable, value, 1);
    body();
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), printed);
}

}  // namespace

TEST(Init, PairsWithFinalize) {
  ASSERT_OK(aclInit(nullptr));
  EXPECT_EQ(aclInit(""), ACL_ERROR_REPEAT_INITIALIZE);
  ASSERT_OK(aclFinalize());
  EXPECT_EQ(aclFinalize(), ACL_ERROR_REPEAT_FINALIZE);
}

TEST(Init, ChecksItsConfiguration) {
  EXPECT_FAILS(aclInit("/no/such/acl.json"), ACL_ERROR_INVALID_FILE, "/no/such/acl.json");
  EXPECT_EQ(aclInit("/"), ACL_ERROR_INVALID_FILE);
  EXPECT_FAILS(init_with("{\"dump\":"), ACL_ERROR_PARSE_FILE, "line 1");
  EXPECT_EQ(init_with("[]"), ACL_ERROR_PARSE_FILE);
  for (const char* text : {"", "{}\n"}) {
    ASSERT_OK(init_with(text));
    ASSERT_OK(aclFinalize());
  }
}

TEST(Init, CanNameADefaultDevice) {
  ASSERT_OK(init_with(R"({"defaultDevice": {"default_device": "2"}})"));
  std::thread([] {
    int32_t device = -1;
    EXPECT_OK(aclrtGetDevice(&device));
    EXPECT_EQ(device, 2);
  }).join();
  ASSERT_OK(aclFinalize());
}

TEST(Errors, AreKeptPerThreadUntilRead) {
  EXPECT_EQ(aclrtGetDeviceCount(nullptr), ACL_ERROR_INVALID_PARAM);
  std::thread([] { EXPECT_EQ(aclGetRecentErrMsg(), nullptr); }).join();
  EXPECT_STREQ(aclGetRecentErrMsg(), "aclrtGetDeviceCount: count is null");
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
  EXPECT_EQ(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_INVALID_PARAM);
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_INVALID_PARAM);
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), ACL_SUCCESS);
}

TEST(Settings, SocVersionChoosesTheChip) {
  in_new_process("SOC_VERSION", "ascend910b1", [] {
    int64_t cores = 0;
    EXPECT_STREQ(aclrtGetSocName(), "Ascend910B1");
    EXPECT_OK(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_VECTOR_CORE_NUM, &cores));
    EXPECT_EQ(cores, 48);
    EXPECT_OK(aclGetDeviceCapability(0, ACL_DEVICE_INFO_AI_CORE_NUM, &cores));
    EXPECT_EQ(cores, 24);
    EXPECT_EQ(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_WARP_SIZE, &cores), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  });
}

TEST(Settings, AnUnknownChipIsRefusedAloud) {
  const auto body = [] {
    EXPECT_FAILS(aclrtSetDevice(0), ACL_ERROR_INVALID_PARAM, "Ascend910B3");
    EXPECT_EQ(aclrtGetSocName(), nullptr);
  };
  in_new_process("SOC_VERSION", "Ascend310", body, "\"Ascend310\" is not supported");
}

TEST(Settings, VisibleDevicesEndAtTheFirstBadEntry) {
  in_new_process("ASCEND_RT_VISIBLE_DEVICES", "1,4,9,5", [] {
    uint32_t count = 0;
    EXPECT_OK(aclrtGetDeviceCount(&count));
    EXPECT_EQ(count, 2U);
    EXPECT_EQ(aclrtSetDevice(2), ACL_ERROR_RT_INVALID_DEVICEID);
  });
}

TEST(Settings, TheLogLevelFiltersTheAppLog) {
  const auto body = [] {
    ACL_APP_LOG(ACL_INFO, "hidden");
    ACL_APP_LOG(ACL_WARNING, "shown %d", 7);
  };
  in_new_process("ASCEND_GLOBAL_LOG_LEVEL", "2", body, "^\\[WARNING\\] [^\n]*: shown 7\n$");
}
