// Built for the 310P, whose results saturate.
#include <gtest/gtest.h>

#include <cmath>

#include "rows/grid.h"

namespace model {
namespace {

using namespace AscendC;

constexpr double kLargestHalf = 65504;

TEST(Saturation, CapsASoftmaxInEitherLayout) {
  Trial trial(1);
  const Shape plain{2, 20, 2, 32}, nz{2, 20, 3, 32, true};
  const Grid first(trial, dtype<half>, plain), second(trial, dtype<half>, nz);
  const Grid sum(trial, dtype<half>, {2, 16}), max(trial, dtype<half>, {2, 16});
  for (const Grid& grid : {first, second}) grid.fill([](uint32_t, uint32_t i) { return i; });
  sum.fill(1, 1);
  max.fill(0, 0);
  trial.run([&] {
    const auto x = first.as<half>(), y = second.as<half>();
    SimpleSoftMax(x, sum.as<half>(), max.as<half>(), x, SoftMaxTiling{}, plain.info());
    SimpleSoftMax<half, false, false, true>(y, sum.as<half>(), max.as<half>(), y, SoftMaxTiling{}, nz.info());
  });
  for (const Grid& grid : {first, second}) {
    grid.expect("dst", [](uint32_t, uint32_t i) { return std::fmin(std::exp(i), kLargestHalf); }, {3e-6});
  }
  EXPECT_EQ(trial.failure(), "");
}

TEST(Saturation, CapsAVarianceAndClearsNaN) {
  Trial trial(1);
  const Grid x(trial, dtype<half>, {2, 16}), ones(trial, dtype<half>, {1, 16});
  const Grid mean(trial, dtype<half>, {2, 1}), variance(trial, dtype<half>, {2, 1});
  x.fill([](uint32_t row, uint32_t i) { return row == 1 ? NAN : i % 2 == 0 ? 1000.0 : -1000.0; });
  ones.fill(1, 1);
  trial.run([&] {
    LayerNorm(x.as<half>(), mean.as<half>(), variance.as<half>(), x.as<half>(), ones.as<half>(), ones.as<half>(),
              half(0), LayerNormTiling{1, 2, 16, 16});
  });
  x.expect("dst", [](uint32_t row, uint32_t i) { return row == 0 && i % 2 == 0 ? 2 : 0; }, {0, 1e-6});
  mean.expect("mean", Line{0, 0}, {});
  variance.expect("variance", Line{kLargestHalf, 0}, {});
  EXPECT_EQ(trial.failure(), "");
}

}  // namespace
}  // namespace model
