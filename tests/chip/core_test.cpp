// The 310P's one kind of core, and its memories.
#include <gtest/gtest.h>

#include "ascendc/trial.h"

using namespace AscendC;
using model::local;
using model::run_kernel;

static_assert(g_coreType == MIX);
static_assert(GetPhyType(TPosition::CO2) == Hardware::UB && GetPhyType(TPosition::C1) == Hardware::UB);
static_assert(GetPhyType(TPosition::C2) == Hardware::L0C && GetPhyType(TPosition::SPM) == Hardware::L1);

template <TPosition position>
bool holds(uint32_t bytes) {
  return run_kernel(1, [&] {
           TBuf<position> buffer;
           TPipe().InitBuffer(buffer, bytes);
         }) == 0;
}

TEST(Core, HasMemoriesOfItsOwnSizes) {
  static_assert(TOTAL_UB_SIZE == 256 << 10 && TOTAL_L1_SIZE == 1 << 20 && TOTAL_L0C_SIZE == 256 << 10);
  EXPECT_TRUE(holds<TPosition::VECCALC>(TOTAL_UB_SIZE) && !holds<TPosition::VECCALC>(TOTAL_UB_SIZE + 32));
  EXPECT_TRUE(holds<TPosition::A1>(TOTAL_L1_SIZE) && !holds<TPosition::A1>(TOTAL_L1_SIZE + 32));
  EXPECT_TRUE(holds<TPosition::CO1>(TOTAL_L0C_SIZE) && !holds<TPosition::CO1>(TOTAL_L0C_SIZE + 32));
}

TEST(Core, SpillsToL1) {
  std::vector<float> seen;
  const auto kernel = [&] {
    TPipe pipe;
    pipe.InitSpmBuffer(256);
    CreateVecIndex(local<float>(0), 10.0F, 32);
    pipe.WriteSpmBuffer(local<float>(0), 32, 128);
    Duplicate(local<float>(0), 0.0F, 32);
    pipe.ReadSpmBuffer(local<float>(0), 8, 160);
    seen = {local<float>(0).GetValue(0), local<float>(0).GetValue(7), local<float>(0).GetValue(8)};
  };
  ASSERT_EQ(run_kernel(1, kernel), 0);
  EXPECT_EQ(seen, (std::vector{18.0F, 25.0F, 0.0F}));
}

TEST(Core, HasFewerCasts) {
  const auto casts = [](auto to, auto from, RoundMode mode) {
    return run_kernel(1, [&] { Cast(local<decltype(to)>(0), local<decltype(from)>(512), mode, 16); }) == 0;
  };
  EXPECT_TRUE(casts(half{}, float{}, RoundMode::CAST_ODD));
  EXPECT_FALSE(casts(half{}, float{}, RoundMode::CAST_FLOOR));
  EXPECT_TRUE(casts(int32_t{}, float{}, RoundMode::CAST_FLOOR));
  EXPECT_FALSE(casts(float{}, bfloat16_t{}, RoundMode::CAST_NONE));
  EXPECT_FALSE(casts(int64_t{}, int32_t{}, RoundMode::CAST_NONE));
}
