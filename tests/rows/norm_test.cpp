#include <gmock/gmock.h>

#include <cmath>

#include "rows/grid.h"
#include "tiling/tiling_api.h"

namespace model {
namespace {

using namespace AscendC;
using testing::HasSubstr;

constexpr double kEpsilon = 0x1p-10;
constexpr uint32_t kSpace = 64 << 10;
constexpr Tolerance kResult{3e-6, 4e-6};
constexpr Tolerance kMean{1e-6, 1e-6};
constexpr Tolerance kVariance{4e-6, 1e-12};

// Rows whose means may dwarf their spread, or that are constant, or that start with an outlier or NaN.
Formula samples(Trial& trial, const Dtype& type) {
  const double far = type.bits == 32 ? 1e5 : 200;
  const uint32_t seed = trial.between(0, 11);
  return [=, &trial](uint32_t row, uint32_t column) -> double {
    const uint32_t kind = (seed + row) % 12;
    if (kind == 0) return 3.3;
    if (kind <= 2 && column == 0) return kind == 1 ? 200 : NAN;
    return uniform(trial, -1, 1) + (kind == 3 ? far : kind == 4 ? -far : kind == 5 ? 1.1 : 0);
  };
}

struct Answer {
  explicit Answer(const Table& table, bool centres = true) {
    for (const Line& x : table) {
      mean.push_back(centres ? sum_of(x.size(), [&](uint32_t i) { return x[i]; }) / x.size() : 0);
      variance.push_back(sum_of(x.size(), [&](uint32_t i) { return std::pow(x[i] - mean.back(), 2); }) / x.size());
    }
  }
  double rstd(uint32_t row) const { return 1 / std::sqrt(variance[row] + kEpsilon); }
  double normalized(uint32_t row, double x) const { return (x - mean[row]) * rstd(row); }

  Line mean, variance;
};

struct Operands {
  Operands(Trial& trial, const Shape& shape, const Dtype& type, const Dtype& weight_type, const Dtype& statistic_type,
           uint32_t weights, uint32_t statistics)
      : shape(shape),
        src(trial, type, shape),
        dst(trial.one_in(2) ? src : Grid(trial, type, shape)),
        gamma(trial, weight_type, {weights, 1}),
        beta(trial, weight_type, {weights, 1}),
        mean(trial, statistic_type, {statistics, 1}),
        variance(trial, statistic_type, {statistics, 1}),
        scratch(scratch_in(trial)),
        shares(trial.one_in(2)),
        x(src.fill(samples(trial, type))),
        g(gamma.fill_rows(-2, 2)),
        b(beta.fill_rows(-1, 1)) {}
  Operands(Trial& trial, const Shape& shape, const Dtype& type, const Dtype& weight_type, const Dtype& statistic_type)
      : Operands(trial, shape, type, weight_type, statistic_type, shape.length, shape.rows) {}
  Operands(Trial& trial, const Dtype& type) : Operands(trial, Shape::any(trial, type), type, type, type) {}

  ge::Shape padded() const { return ge::Shape({1, shape.rows, shape.padded_length}); }
  ge::Shape original() const { return ge::Shape({1, shape.rows, shape.length}); }

  // Runs the call with or without a sharedTmpBuffer.
  template <typename Call>
  void run(Trial& trial, const Call& call) const {
    trial.run([&] { shares ? call(scratch) : call(); });
  }
  void expect_rows(const Answer& answer, const Table& rows, bool has_gamma = true, bool has_beta = true) const {
    const auto formula = [&](uint32_t row, uint32_t i) {
      return answer.normalized(row, rows[row][i]) * (has_gamma ? g[i] : 1) + (has_beta ? b[i] : 0);
    };
    dst.expect("dst", formula, kResult);
  }
  void expect_moments(const Answer& answer) const {
    mean.expect("mean", answer.mean, kMean);
    variance.expect("variance", answer.variance, kVariance);
  }

  Shape shape;
  Grid src, dst, gamma, beta, mean, variance;
  LocalTensor<uint8_t> scratch;
  bool shares;
  Table x;
  Line g, b;
};

template <typename T>
void check_layer(Trial& trial) {
  const Operands o(trial, dtype<T>);
  LayerNormTiling tiling;
  GetLayerNormNDTilingInfo(ge::Shape({o.shape.rows, 1, o.shape.padded_length, o.shape.length}), kSpace, sizeof(T),
                           false, tiling);
  o.run(trial, [&](auto... scratch) {
    LayerNorm<T, false>(o.dst.as<T>(), o.mean.as<T>(), o.variance.as<T>(), o.src.as<T>(), o.gamma.as<T>(),
                        o.beta.as<T>(), scratch..., kEpsilon, tiling);
  });
  const Answer answer(o.x);
  o.expect_rows(answer, o.x);
  o.expect_moments(answer);
}

TEST(LayerNorm, GivesTheMeanAndTheVariance) {
  for_all_trials("float", check_layer<float>);
  for_all_trials("half", check_layer<half>);
}

constexpr LayerNormConfig kNoGammaWithVariance{false, true, false, false};
constexpr LayerNormConfig kNoBetaOrStatistics{true, false, true};

template <typename U, typename T, const LayerNormConfig& config>
void check_rstd(Trial& trial) {
  const Operands o(trial, Shape::any(trial, dtype<T>), dtype<T>, dtype<U>, dtype<float>);
  LayerNormSeparateTiling tiling;
  GetLayerNormNDTilingInfo(ge::Shape({o.shape.rows, o.shape.length}), kSpace, sizeof(T), false, true, tiling);
  o.run(trial, [&](auto... scratch) {
    LayerNorm<U, T, false, config>(o.dst.as<T>(), o.mean.as<float>(), o.variance.as<float>(), o.src.as<T>(),
                                   o.gamma.as<U>(), o.beta.as<U>(), kEpsilon, scratch...,
                                   LayerNormPara{o.shape.rows, o.shape.length, o.shape.padded_length}, tiling);
  });
  Answer answer(o.x);
  o.expect_rows(answer, o.x, !config.isNoGamma, !config.isNoBeta);
  for (uint32_t row = 0; row < o.shape.rows && config.isOutputRstd; ++row) answer.variance[row] = answer.rstd(row);
  if (!config.isOnlyOutput) o.expect_moments(answer);
}

TEST(LayerNorm, GivesRstdInFloat) {
  for_all_trials("half with float weights", check_rstd<float, half, LNCFG_NORM>);
  for_all_trials("no gamma", check_rstd<half, half, kNoGammaWithVariance>);
  for_all_trials("no beta", check_rstd<float, float, kNoBetaOrStatistics>);
}

TEST(LayerNorm, TakesAMeanWhoseSquareOverflows) {
  Trial trial(1);
  Operands o(trial, {1, 64}, dtype<float>, dtype<float>, dtype<float>);
  o.x = o.src.fill(1e19, 1.001e19);
  trial.run([&] {
    LayerNorm(o.dst.as<float>(), o.mean.as<float>(), o.variance.as<float>(), o.src.as<float>(), o.gamma.as<float>(),
              o.beta.as<float>(), 0.0F, LayerNormTiling{1, 1, 64, 64});
  });
  o.expect_rows(Answer(o.x), o.x);
  o.expect_moments(Answer(o.x));
  EXPECT_EQ(trial.failure(), "");
}

template <typename U, typename T, const NormalizeConfig& config>
void check_normalize(Trial& trial) {
  const Operands o(trial, Shape::any(trial, dtype<T>), dtype<T>, dtype<U>, dtype<float>);
  const Grid rstd(trial, dtype<float>, {o.shape.rows, 1});
  Answer answer(o.x);
  answer.mean = o.mean.fill_rows(-1, 1);
  answer.variance = o.variance.fill_rows(0.1, 3);
  o.run(trial, [&](auto... scratch) {
    Normalize<U, T, false, config>(o.dst.as<T>(), rstd.as<float>(), o.mean.as<float>(), o.variance.as<float>(),
                                   o.src.as<T>(), o.gamma.as<U>(), o.beta.as<U>(), scratch..., kEpsilon,
                                   {o.shape.rows, o.shape.length, o.shape.padded_length});
  });
  o.expect_rows(answer, o.x, !config.isNoGamma, !config.isNoBeta);
  rstd.expect("rstd", [&](uint32_t row, uint32_t) { return answer.rstd(row); }, {2e-7});
}

TEST(Normalize, UsesTheGivenMoments) {
  for_all_trials("half with float weights", check_normalize<float, half, NLCFG_NORM>);
  for_all_trials("no weights", check_normalize<float, float, NLCFG_NOOPT>);
  for_all_trials("no beta", check_normalize<half, half, NLCFG_NOBETA>);
  for_all_trials("no gamma", check_normalize<float, half, NLCFG_NOGAMMA>);
}

template <typename T>
void check_rms(Trial& trial) {
  const Operands o(trial, dtype<T>);
  RmsNormTiling tiling;
  GetRmsNormTilingInfo(o.padded(), o.original(), kSpace, sizeof(T), tiling);
  o.run(trial, [&](auto... scratch) {
    RmsNorm<T>(o.dst.as<T>(), o.src.as<T>(), o.gamma.as<T>(), scratch..., kEpsilon, tiling);
  });
  o.expect_rows(Answer(o.x, false), o.x, true, false);
}

TEST(RmsNorm, MatchesDoubles) {
  for_all_trials("float", check_rms<float>);
  for_all_trials("half", check_rms<half>);
}

template <typename T>
void check_deep(Trial& trial) {
  const Operands o(trial, dtype<T>);
  const Grid gx(trial, dtype<T>, o.shape);
  Table sums = gx.fill(-1, 1);
  for (uint32_t row = 0; row < o.shape.rows; ++row) {
    for (uint32_t i = 0; i < o.shape.length; ++i) sums[row][i] = dtype<float>.result(sums[row][i] + 0.5 * o.x[row][i]);
  }
  DeepNormTiling tiling;
  GetDeepNormTilingInfo(o.padded(), o.original(), kSpace, sizeof(T), false, false, tiling);
  o.run(trial, [&](auto... scratch) {
    DeepNorm<T>(o.dst.as<T>(), o.mean.as<T>(), o.variance.as<T>(), o.src.as<T>(), gx.as<T>(), o.beta.as<T>(),
                o.gamma.as<T>(), scratch..., 0.5, kEpsilon, tiling);
  });
  o.expect_rows(Answer(sums), sums);
  o.expect_moments(Answer(sums));
}

TEST(DeepNorm, NormalizesTheScaledSum) {
  for_all_trials("float", check_deep<float>);
  for_all_trials("half", check_deep<half>);
}

template <typename T>
void check_batch(Trial& trial) {
  const uint32_t batch = trial.between(1, 40), s = trial.between(1, 3), h = trial.between(1, 3) * kBlock / sizeof(T);
  Operands o(trial, {batch, s * h, batch + 3, s * h}, dtype<T>, dtype<T>, dtype<T>, batch, s * h);
  o.x = o.src.fill([formula = samples(trial, dtype<T>)](uint32_t row, uint32_t i) { return formula(i, row); });
  BatchNormTiling tiling;
  GetBatchNormNDTilingInfo(ge::Shape({batch + 3, s, h}), ge::Shape({batch, s, h}), kSpace, sizeof(T), false, tiling);
  o.run(trial, [&](auto... scratch) {
    BatchNorm<T>(o.dst.as<T>(), o.mean.as<T>(), o.variance.as<T>(), o.src.as<T>(), o.gamma.as<T>(), o.beta.as<T>(),
                 scratch..., kEpsilon, tiling);
  });
  Table columns(s * h);
  for (uint32_t i = 0; i < s * h; ++i) {
    for (const Line& row : o.x) columns[i].push_back(row[i]);
  }
  const Answer answer(columns);
  o.dst.expect(
      "dst", [&](uint32_t row, uint32_t i) { return answer.normalized(i, o.x[row][i]) * o.g[row] + o.b[row]; },
      kResult);
  o.expect_moments(answer);
}

TEST(BatchNorm, NormalizesEachColumn) {
  for_all_trials("float", check_batch<float>);
  for_all_trials("half", check_batch<half>);
}

template <typename T>
void check_groups(Trial& trial) {
  const uint32_t n = trial.between(1, 5), groups = trial.between(1, 4), d = trial.between(1, 3), c = groups * d;
  const uint32_t h = trial.between(1, 9), w = trial.between(1, 11), unit = kBlock / sizeof(T);
  Operands o(trial, {n * c, h * w, n * c, divide_up(h * w, unit) * unit}, dtype<T>, dtype<T>, dtype<T>, c, n * groups);
  o.x = o.src.fill([d, formula = samples(trial, dtype<T>)](uint32_t row, uint32_t i) { return formula(row / d, i); });
  GroupNormTiling tiling;
  GetGroupNormNDTilingInfo(ge::Shape({n, c, h, w}), kSpace, sizeof(T), false, groups, tiling);
  o.run(trial, [&](auto... scratch) {
    GroupNorm<T>(o.dst.as<T>(), o.mean.as<T>(), o.variance.as<T>(), o.src.as<T>(), o.gamma.as<T>(), o.beta.as<T>(),
                 scratch..., kEpsilon, tiling);
  });
  Table joined(n * groups);
  for (uint32_t row = 0; row < n * c; ++row)
    joined[row / d].insert(joined[row / d].end(), o.x[row].begin(), o.x[row].end());
  const Answer answer(joined);
  const auto formula = [&](uint32_t row, uint32_t i) {
    return answer.normalized(row / d, o.x[row][i]) * o.g[row % c] + o.b[row % c];
  };
  o.dst.expect("dst", formula, kResult);
  o.expect_moments(answer);
}

TEST(GroupNorm, NormalizesGroupsOfChannels) {
  for_all_trials("float", check_groups<float>);
  for_all_trials("half", check_groups<half>);
}

// No call of these chips takes bfloat16, but the routines do.
TEST(RowInstructions, TakeBfloat16) {
  for_all_trials("a norm and then a softmax", [](Trial& trial) {
    namespace isa = uncanny::isa;
    const Dtype& type = dtype<bfloat16_t>;
    const Operands o(trial, type);
    const Grid logits(trial, type, o.shape);
    const Table z = logits.fill(-5, 5);
    const auto at = [](const Grid& grid) { return grid.as<bfloat16_t>().operand(); };
    const isa::Tile tile{isa::Type::bf16, false, o.shape.rows, o.shape.length, o.shape.rows, o.shape.padded_length};
    const isa::Norm norm{"a norm",
                         isa::Norm::Form::layer,
                         tile,
                         {},
                         at(o.dst),
                         at(o.src),
                         kEpsilon,
                         {at(o.gamma), tile.type},
                         {at(o.beta), tile.type},
                         {at(o.mean), tile.type},
                         {at(o.variance), tile.type}};
    const isa::Softmax softmax{"a softmax", isa::Softmax::Form::probabilities, tile, {}, at(logits), at(logits)};
    trial.run([&] {
      uncanny_aiv_norm(&norm);
      uncanny_aiv_softmax(&softmax);
    });
    o.expect_rows(Answer(o.x), o.x);
    o.expect_moments(Answer(o.x));
    Line sums;
    for (const Line& line : z) sums.push_back(sum_of(line.size(), [&](uint32_t i) { return std::exp(line[i]); }));
    logits.expect("the softmax", [&](uint32_t row, uint32_t i) { return std::exp(z[row][i]) / sums[row]; }, {3e-6});
  });
}

TEST(Norms, NameWhatIsWrong) {
  const auto x = local<float>(0);
  const auto layer = [&](LayerNormTiling tiling) {
    return fault_of([&] { LayerNorm(x, x, x, x, x, x, 0.0F, tiling); });
  };
  EXPECT_THAT(layer({}), HasSubstr("LayerNorm cannot work on 0 rows of 0 elements"));
  EXPECT_THAT(layer({1 << 16, 1 << 16, 8, 8}), HasSubstr("cannot work on 4294967295 rows"));
  EXPECT_THAT(layer({1, 1, 8, 0}), HasSubstr("an original length of 0"));
  EXPECT_THAT(fault_of([&] { GroupNorm(x, x, x, x, x, x, 0.0F, GroupNormTiling{1, 6, 8, 2, 4, 8}); }),
              HasSubstr("GroupNorm cannot cut 6 channels into groups of 4"));
  EXPECT_THAT(fault_of([&] { RmsNorm(x, x, local<float>(Trial::kUbBytes - 32), 0.0F, RmsNormTiling{1, 1, 16, 16}); }),
              HasSubstr("RmsNorm reads gamma over 64 bytes"));
}

}  // namespace
}  // namespace model
