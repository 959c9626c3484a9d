#include <cfloat>

#include "data/matrices.h"

using namespace model;
using namespace AscendC;

TEST(On310P, ResultsSaturate) {
  std::vector<float> results;
  const auto kernel = [&] {
    const auto floats = local<float>(0);
    const auto halves = local<half>(1024);
    Duplicate(floats, FLT_MAX, 8);
    Sum(floats, floats, {1, 8, 8});
    results.push_back(floats.GetValue(0));
    Arange(halves, half{-60000}, half{-1000}, 16);
    results.push_back(halves.GetValue(15));
    CumSum(halves, halves[16], halves, {1, 16});
    results.push_back(halves.GetValue(31));
    Duplicate(local<int8_t>(0).ReinterpretCast<int16_t>(), int16_t{0x0202}, 16);
    AscendAntiQuant<int8_t, half, false>(halves, sized<int8_t>(0, 32), half{60000}, 1);
    results.push_back(halves.GetValue(31));
  };
  ASSERT_EQ(run_kernel(1, kernel), 0);
  EXPECT_EQ(results, (std::vector<float>{FLT_MAX, -65504, -65504, 65504}));
}
