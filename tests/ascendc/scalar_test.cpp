#include <gtest/gtest.h>

#include <cmath>

#include "ascendc/trial.h"

using namespace model;
using AscendC::RoundMode;

namespace {

bool bit(uint64_t value, int position) { return (value >> position & 1) != 0; }

// How many bits from `position` downwards are `wanted`.
int64_t run_down(uint64_t value, int position, bool wanted) {
  int64_t length = 0;
  while (length <= position && bit(value, position - length) == wanted) ++length;
  return length;
}

int64_t lowest(uint64_t value, bool wanted) {
  for (int position = 0; position < 64; ++position) {
    if (bit(value, position) == wanted) return position;
  }
  return -1;
}

template <typename To>
void expect_converts(To (*convert)(float), Rounding rounding) {
  for (const Bits pattern : boundary_values(dtype<float>)) {
    const Bits actual = to_bits(convert(from_bits<float>(pattern)));
    const Bits expected = dtype<To>.encode(dtype<float>.decode(pattern), rounding);
    if (std::isnan(dtype<To>.decode(actual)) && std::isnan(dtype<To>.decode(expected))) continue;
    ASSERT_EQ(actual, expected) << "from " << from_bits<float>(pattern) << " to " << dtype<To>.name;
  }
}

}  // namespace

TEST(Scalar, CountsBits) {
  for (const uint64_t value : boundary_values(dtype<int64_t>)) {
    int64_t ones = 0;
    for (int position = 0; position < 64; ++position) ones += bit(value, position) ? 1 : 0;
    ASSERT_EQ(AscendC::ScalarGetCountOfValue<1>(value), ones);
    ASSERT_EQ(AscendC::GetBitCount<0>(value), 64 - ones);
    ASSERT_EQ(AscendC::ScalarGetSFFValue<1>(value), lowest(value, true));
    ASSERT_EQ(AscendC::GetSFFValue<0>(value), lowest(value, false));
    ASSERT_EQ(AscendC::CountLeadingZero(value), run_down(value, 63, false));
    ASSERT_EQ(AscendC::CountBitsCntSameAsSignBit(static_cast<int64_t>(value)),
              ones % 64 == 0 ? -1 : run_down(value, 62, bit(value, 63)));
  }
  EXPECT_EQ(AscendC::CountBitsCntSameAsSignBit(0x0f00000000000000), 3);
}

TEST(Scalar, CastsFloats) {
  expect_converts<half>(AscendC::ScalarCast<float, half, RoundMode::CAST_ODD>, Rounding::odd);
  expect_converts<int32_t>(AscendC::ScalarCast<float, int32_t, RoundMode::CAST_RINT>, Rounding::even);
  expect_converts<int32_t>(AscendC::ScalarCast<float, int32_t, RoundMode::CAST_FLOOR>, Rounding::floor);
  expect_converts<int32_t>(AscendC::ScalarCast<float, int32_t, RoundMode::CAST_CEIL>, Rounding::ceil);
  expect_converts<int32_t>([](float x) { return AscendC::Cast<float, int32_t, RoundMode::CAST_ROUND>(x); },
                           Rounding::away);
  expect_converts<bfloat16_t>([](float x) { return AscendC::Cast(x); }, Rounding::even);
}

TEST(Scalar, WidensEveryBfloat16) {
  for (const Bits pattern : boundary_values(dtype<bfloat16_t>)) {
    const float wide = AscendC::Cast(from_bits<bfloat16_t>(pattern));
    if (std::isnan(dtype<bfloat16_t>.decode(pattern))) {
      ASSERT_TRUE(std::isnan(wide));
    } else {
      ASSERT_EQ(to_bits(wide), pattern << 16);
    }
  }
}

TEST(Scalar, RoundsQuotientsUp) {
  for (uint32_t divisor = 1; divisor < 70; ++divisor) {
    for (uint32_t value = 0; value < 300; ++value) {
      const auto quotient = static_cast<uint32_t>(std::ceil(static_cast<double>(value) / divisor));
      ASSERT_EQ(AscendC::DivCeil(value, divisor), quotient);
      ASSERT_EQ(AscendC::Ceil(value, divisor), quotient);
      ASSERT_EQ(AscendC::AlignUp(value, divisor), quotient * divisor);
      ASSERT_EQ(AscendC::CeilDivision(value, divisor), static_cast<int32_t>(quotient));
    }
  }
  EXPECT_EQ(AscendC::CeilDivision(5, 0), 0);
}

TEST(Scalar, GetBitSizeCountsTheBitsOfAType) {
  EXPECT_EQ(AscendC::AscendCUtils::GetBitSize(sizeof(uint16_t)), std::numeric_limits<uint16_t>::digits);
}

TEST(Scalar, MinAndMaxTakeMixedTypes) {
  EXPECT_EQ(min(int64_t{1} << 40, 3), 3);
  EXPECT_EQ(max(int64_t{1} << 40, 3), int64_t{1} << 40);
  EXPECT_EQ(AscendC::Std::min(-2, 0.5F), -2.0F);
  EXPECT_EQ(AscendC::Std::max(static_cast<half>(1.5F), 1.25F), 1.5F);
}
