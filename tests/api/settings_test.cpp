#include <unistd.h>

#include "acl/acl_op_compiler.h"
#include "runtime/fixture.h"

using Options = OnDevice;

TEST_F(Options, EachContextHasOptionsOfItsOwn) {
  int64_t value = -1;
  ASSERT_OK(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 1));
  ASSERT_OK(aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value));
  EXPECT_EQ(value, 1);
  ASSERT_OK(aclrtGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value));
  EXPECT_EQ(value, 0);

  aclrtContext other = nullptr;
  ASSERT_OK(aclrtCreateContext(&other, 0));
  ASSERT_OK(aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value));
  EXPECT_EQ(value, 0);
  ASSERT_OK(aclrtDestroyContext(other));
  EXPECT_FAILS(aclrtSetSysParamOpt(static_cast<aclSysParamOpt>(3), 1), ACL_ERROR_INVALID_PARAM, "no option 3");
}

TEST_F(Options, CompilingIsOffAndOptionsAreKept) {
  char value[8];
  EXPECT_EQ(aclGetCompileoptSize(ACL_OP_JIT_COMPILE), sizeof value);
  ASSERT_OK(aclGetCompileopt(ACL_OP_JIT_COMPILE, value, sizeof value));
  EXPECT_STREQ(value, "disable");
  EXPECT_FAILS(aclGetCompileopt(ACL_OP_JIT_COMPILE, value, 7), ACL_ERROR_INVALID_PARAM, "needs 8");

  EXPECT_EQ(aclGetCompileoptSize(ACL_DEBUG_DIR), 0U);
  ASSERT_OK(aclSetCompileopt(ACL_ALLOW_HF32, "10"));
  ASSERT_OK(aclGetCompileopt(ACL_ALLOW_HF32, value, sizeof value));
  EXPECT_STREQ(value, "10");
}

TEST_F(Options, SaturationIsRefused) {
  EXPECT_OK(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN));
  EXPECT_FAILS(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "saturation");
  EXPECT_FAILS(aclrtSetStreamOverflowSwitch(nullptr, 1), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "saturation");
}

TEST_F(Options, TheProcessAndItsDevicesAreDescribed) {
  int32_t value = -1;
  ASSERT_OK(aclrtDeviceGetBareTgid(&value));
  EXPECT_EQ(value, getpid());
  ASSERT_OK(aclrtGetPrimaryCtxState(0, nullptr, &value));
  EXPECT_EQ(value, 1);
  ASSERT_OK(aclrtGetPrimaryCtxState(7, nullptr, &value));
  EXPECT_EQ(value, 0);
  EXPECT_FAILS(aclrtCmoAsync(&value, 4, ACL_RT_CMO_TYPE_PREFETCH, nullptr), ACL_ERROR_RT_PARAM_INVALID, "not device");
}

TEST(TensorDescription, GivesItsOrigin) {
  const int64_t shape[] = {2, 3};
  const int64_t stored[] = {1, 1, 16, 16};
  aclTensorDesc* desc = aclCreateTensorDesc(ACL_FLOAT16, 2, shape, ACL_FORMAT_ND);
  ASSERT_OK(aclSetTensorFormat(desc, ACL_FORMAT_FRACTAL_NZ));
  ASSERT_OK(aclSetTensorShape(desc, 4, stored));
  aclSetTensorDescName(desc, "x");
  int64_t length = 0;
  ASSERT_OK(aclGetTensorDescDimV2(desc, 1, &length));
  EXPECT_EQ(length, 3);
  EXPECT_EQ(aclGetTensorDescNumDims(desc), 2U);
  EXPECT_EQ(aclGetTensorDescSize(desc), 12U);
  EXPECT_EQ(aclGetTensorDescFormat(desc), ACL_FORMAT_ND);
  EXPECT_EQ(aclGetTensorDescType(desc), ACL_FLOAT16);
  EXPECT_STREQ(aclGetTensorDescName(desc), "x");
  EXPECT_FAILS(aclGetTensorDescDimV2(desc, 2, &length), ACL_ERROR_INVALID_PARAM, "no dimension 2");
  aclDestroyTensorDesc(desc);
  EXPECT_EQ(aclCreateTensorDesc(ACL_FLOAT, 2, nullptr, ACL_FORMAT_ND), nullptr);
}
