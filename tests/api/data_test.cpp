#include <cmath>

#include "runtime/fixture.h"

namespace {

// From the definition of binary16. The exponent of infinity is read as one more binade.
float magnitude_of(uint16_t bits) {
  const int exponent = bits >> 10;
  const int fraction = bits & 0x3ff;
  return std::ldexp(static_cast<float>(exponent == 0 ? fraction : 1024 + fraction), std::max(exponent, 1) - 25);
}

}  // namespace

TEST(Float16, EveryValueConvertsExactlyAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const float value = magnitude_of(bits);
    const float tie = (value + magnitude_of(bits + 1)) / 2;
    ASSERT_EQ(aclFloat16ToFloat(bits), value);
    ASSERT_EQ(aclFloat16ToFloat(bits | 0x8000), -value);
    ASSERT_EQ(aclFloatToFloat16(-value), bits | 0x8000);
    ASSERT_EQ(aclFloatToFloat16(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(aclFloatToFloat16(tie), bits + bits % 2);
    ASSERT_EQ(aclFloatToFloat16(std::nextafter(tie, INFINITY)), bits + 1);
  }
  EXPECT_EQ(aclFloat16ToFloat(0x7c00), INFINITY);
  EXPECT_TRUE(std::isnan(aclFloat16ToFloat(aclFloatToFloat16(NAN))));
}

TEST(DataTypes, HaveTheirSizes) {
  EXPECT_EQ(aclDataTypeSize(ACL_BOOL), 1U);
  EXPECT_EQ(aclDataTypeSize(ACL_BF16), 2U);
  EXPECT_EQ(aclDataTypeSize(ACL_COMPLEX64), 8U);
  EXPECT_EQ(aclDataTypeSize(ACL_STRING), 0U);
}

TEST(DataBuffers, DescribeMemoryUntilDestroyed) {
  int values[2] = {};
  aclDataBuffer* buffer = aclCreateDataBuffer(values, 8);
  EXPECT_EQ(aclGetDataBufferAddr(buffer), values);
  ASSERT_OK(aclUpdateDataBuffer(buffer, values + 1, 4));
  EXPECT_EQ(aclGetDataBufferAddr(buffer), values + 1);
  EXPECT_EQ(aclGetDataBufferSizeV2(buffer), 4U);
  ASSERT_OK(aclDestroyDataBuffer(buffer));
  EXPECT_EQ(aclGetDataBufferAddr(buffer), nullptr);
  EXPECT_FAILS(aclDestroyDataBuffer(buffer), ACL_ERROR_RT_INVALID_HANDLE, "no data buffer");
}
