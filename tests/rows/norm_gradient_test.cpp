#include <gmock/gmock.h>

#include <cmath>

#include "rows/grid.h"
#include "tiling/tiling_api.h"

namespace model {
namespace {

using namespace AscendC;

constexpr double kEpsilon = 0x1p-10;
constexpr uint32_t kSpace = 64 << 10;

Shape any_shape(Trial& trial, const Dtype& type) {
  Shape shape = Shape::any(trial, type);
  while (shape.length > 2000) shape = Shape::any(trial, type);
  return shape;
}

// The chain rule, term by term, with moments that need not be the row's own.
template <typename T>
void check_gradient(Trial& trial) {
  const Shape shape = any_shape(trial, dtype<T>);
  const uint32_t h = shape.length;
  const Grid src(trial, dtype<T>, shape), gradient(trial, dtype<T>, shape);
  const Grid dx = trial.one_in(2) ? gradient : Grid(trial, dtype<T>, shape);
  const Grid normalized = trial.one_in(2) ? src : Grid(trial, dtype<T>, shape);
  const Grid gamma(trial, dtype<T>, {h, 1}), mean(trial, dtype<T>, {shape.rows, 1}),
      variance(trial, dtype<T>, {shape.rows, 1});
  const Table x = src.fill(9, 12), dy = gradient.fill(-1, 2);
  const Line g = gamma.fill_rows(-1, 2), m = mean.fill_rows(10, 11), v = variance.fill_rows(0.5, 2);
  const auto scratch = scratch_in(trial);
  LayerNormGradTiling tiling;
  GetLayerNormGradNDTilingInfo(ge::Shape({1, shape.rows, shape.padded_length, h}), kSpace, sizeof(T), false, tiling);
  const bool shares = trial.one_in(2);
  trial.run([&] {
    const auto call = [&](auto... space) {
      LayerNormGrad<T>(dx.as<T>(), normalized.as<T>(), gradient.as<T>(), src.as<T>(), variance.as<T>(), mean.as<T>(),
                       gamma.as<T>(), space..., kEpsilon, tiling);
    };
    shares ? call(scratch) : call();
  });
  Line rstd, by_variance, by_mean;
  for (uint32_t r = 0; r < shape.rows; ++r) {
    rstd.push_back(1 / std::sqrt(v[r] + kEpsilon));
    by_variance.push_back(-0.5 * std::pow(rstd[r], 3) *
                          sum_of(h, [&](uint32_t i) { return dy[r][i] * g[i] * (x[r][i] - m[r]); }));
    by_mean.push_back(
        sum_of(h, [&](uint32_t i) { return -dy[r][i] * g[i] * rstd[r] - by_variance[r] * 2 * (x[r][i] - m[r]) / h; }));
  }
  const auto formula = [&](uint32_t r, uint32_t i) {
    return dy[r][i] * g[i] * rstd[r] + (by_variance[r] * 2 * (x[r][i] - m[r]) + by_mean[r]) / h;
  };
  dx.expect("dx", formula, {1e-6, 1e-5});
  normalized.expect("resForGamma", [&](uint32_t r, uint32_t i) { return (x[r][i] - m[r]) * rstd[r]; }, {4e-7});
}

TEST(LayerNormGrad, FollowsTheChainRule) {
  for_all_trials("float", check_gradient<float>);
  for_all_trials("half", check_gradient<half>);
}

TEST(LayerNormGrad, RefusesOtherLayouts) {
  const auto x = local<float>(0);
  EXPECT_THAT(fault_of([&] { LayerNormGrad(x, x, x, x, x, x, x, 0.0F, LayerNormGradTiling{}, {DataFormat::NZ}); }),
              testing::HasSubstr("it must be ND"));
}

template <typename T>
void check_weight_gradients(Trial& trial) {
  const Shape shape = any_shape(trial, dtype<T>);
  const Grid normalized(trial, dtype<T>, shape), gradient(trial, dtype<T>, shape);
  const Grid gamma(trial, dtype<T>, shape.one_row()), beta(trial, dtype<T>, shape.one_row());
  const Table n = normalized.fill(-2, 2), dy = gradient.fill(-1, 1);
  const auto scratch = scratch_in(trial);
  LayerNormGradBetaTiling tiling;
  GetLayerNormGradBetaNDTilingInfo(ge::Shape({shape.rows, 1, shape.padded_length, shape.length}), kSpace, sizeof(T),
                                   false, tiling);
  const bool shares = trial.one_in(2);
  trial.run([&] {
    const auto call = [&](auto... space) {
      LayerNormGradBeta(gamma.as<T>(), beta.as<T>(), normalized.as<T>(), gradient.as<T>(), space..., tiling);
    };
    shares ? call(scratch) : call();
  });
  const auto down = [&](bool weighted) {
    return [&, weighted](uint32_t, uint32_t i) {
      return sum_of(shape.rows, [&](uint32_t r) { return dy[r][i] * (weighted ? n[r][i] : 1); });
    };
  };
  gamma.expect("gamma", down(true), {0, 1e-5});
  beta.expect("beta", down(false), {0, 1e-5});
}

TEST(LayerNormGradBeta, SumsEachColumn) {
  for_all_trials("float", check_weight_gradients<float>);
  for_all_trials("half", check_weight_gradients<half>);
}

}  // namespace
}  // namespace model
