#include <gtest/gtest.h>

#include <cfloat>

#include "ascendc/trial.h"

using namespace model;

TEST(MathOn310P, Saturates) {
  std::vector<double> results;
  ASSERT_EQ(run_kernel(1,
                       [&] {
                         const auto of = [&](auto value, const auto& call) {
                           const auto x = local<decltype(value)>(0);
                           x.SetValue(0, value);
                           call(x);
                           results.push_back(x.GetValue(0));
                         };
                         of(half{12}, [](auto x) { Cosh(x, x, 1); });
                         of(-100.0F, [](auto x) { Sinh(x, x, 1); });
                         of(2.0F, [](auto x) { Asin(x, x, 1); });
                         of(half{0}, [](auto x) { Log(x, x, 1); });
                         of(3, [](auto x) { Power(x, x, 4, 1); });
                       }),
            0);
  EXPECT_EQ(results, (std::vector<double>{65504, -FLT_MAX, 0, -65504, 81}));
}
