#include <gmock/gmock.h>

#include "tiling/tiling_api.h"

using namespace AscendC;
using testing::HasSubstr;

namespace {

// Calls `get(first, second)`, which sets them both.
template <typename Get>
std::pair<uint32_t, uint32_t> pair_from(const Get& get) {
  std::pair<uint32_t, uint32_t> pair{77, 77};
  get(pair.first, pair.second);
  return pair;
}

#define PAIR_FROM(call) pair_from([&](uint32_t& x, uint32_t& y) { call; })

}  // namespace

TEST(MathSizes, RangeFromARepeatToTheSource) {
  const ge::Shape shape({3, 100});
  const ge::Shape scalar({1});
  const std::pair<uint32_t, uint32_t> sizes{768, 256};
  const std::pair<uint32_t, uint32_t> factor{1, 0};
  const auto& platform = *platform_ascendc::PlatformAscendCManager::GetInstance();
#define EXPECT_USUAL(name)                                                      \
  EXPECT_EQ(PAIR_FROM(Get##name##MaxMinTmpSize(shape, 2, false, x, y)), sizes); \
  EXPECT_EQ(PAIR_FROM(Get##name##TmpBufferFactorSize(2, x, y)), factor);
  UNCANNY_FOR_MATH_NAMES(EXPECT_USUAL)
  EXPECT_USUAL(Exp)
  EXPECT_EQ(PAIR_FROM(GetRoundMaxMinTmpSize(platform, shape, 2, false, x, y)), sizes);
  EXPECT_EQ(PAIR_FROM(GetRoundTmpBufferFactorSize(platform, 2, x, y)), factor);
  EXPECT_EQ(PAIR_FROM(GetPowerMaxMinTmpSize(shape, scalar, false, 2, false, x, y)), sizes);
  EXPECT_EQ(PAIR_FROM(GetPowerMaxMinTmpSize(scalar, shape, true, 4, false, x, y)).first, 1280);
  EXPECT_EQ(PAIR_FROM(GetPowerTmpBufferFactorSize(true, false, false, 4, x, y)), factor);
  EXPECT_EQ(PAIR_FROM(GetGeluMaxMinTmpSize(shape, 2, x, y)), sizes);
  EXPECT_EQ(std::pair(GetGeluMaxTmpSize(shape, 2), GetGeluMinTmpSize(shape, 2)), sizes);
  EXPECT_EQ(PAIR_FROM(GetSwiGLUMaxMinTmpSize(shape, 2, x, y, false)), sizes);
  EXPECT_EQ(PAIR_FROM(GetSwiGLUTmpBufferFactorSize(2, x, y)), factor);
  EXPECT_EQ(PAIR_FROM(GetSiluTmpSize(shape, 2, false, x, y)), sizes);
  EXPECT_EQ(PAIR_FROM(GetSwishTmpSize(shape, 2, false, x, y)), sizes);
}

TEST(MathSizes, StayInOrderForEmptyAndVastShapes) {
  EXPECT_EQ(GetGeluMaxTmpSize(ge::Shape({0}), 4), 256);
  EXPECT_EQ(GetGeluMaxTmpSize(ge::Shape({INT64_MAX}), 4), UINT32_MAX - 255);
}

TEST(MathSizes, ReportBadInput) {
  uint32_t most = 1;
  uint32_t least = 1;
  testing::internal::CaptureStderr();
  EXPECT_TRUE(GetExpMaxMinTmpSize(ge::Shape({8}), 4, false, most, least));
  EXPECT_FALSE(GetExpMaxMinTmpSize(ge::Shape({8}), 0, false, most, least));
  EXPECT_FALSE(GetExpMaxMinTmpSize(ge::Shape({-1, 8}), 2, false, most, least));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("GetExpMaxMinTmpSize: typeSize is 0"), HasSubstr("unknown dimension")));
  EXPECT_EQ(most + least, 0);
}
