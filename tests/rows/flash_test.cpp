#include <gmock/gmock.h>

#include <cmath>

#include "rows/grid.h"

namespace model {
namespace {

using namespace AscendC;
using testing::HasSubstr;

constexpr Tolerance kClose{4e-6};
constexpr SoftmaxConfig kSingle{true, 0, 0, SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC};

// One part of some rows, and the statistics of the parts before it, which the new ones may overwrite.
struct Step {
  Step(Trial& trial, const Dtype& type, const Dtype& statistic_type, bool updates, bool nz, bool spread)
      : shape(Shape::any(trial, type, nz)),
        single(shape.statistic(statistic_type, spread)),
        src(trial, type, shape),
        dst(trial.one_in(2) ? src : Grid(trial, type, shape)),
        in_sum(trial, statistic_type, single),
        in_max(trial, statistic_type, single),
        sum(trial.one_in(2) ? in_sum : Grid(trial, statistic_type, single)),
        max(trial.one_in(2) ? in_max : Grid(trial, statistic_type, single)),
        own_max(trial, statistic_type, single),
        rescale(trial, type, shape.statistic(type, spread)),
        scratch(scratch_in(trial)),
        updates(updates),
        x(src.fill(scores(trial, true))) {
    // An earlier part may have been masked whole.
    const double near = std::isfinite(x.back()[0]) && !trial.one_in(8) ? x.back()[0] : -INFINITY;
    const Line prior_max = std::isinf(near) ? Line(shape.rows, near) : in_max.fill_rows(near - 3, near + 8);
    in_max.fill([&](uint32_t row, uint32_t) { return prior_max[row]; });
    const Line prior_sum = in_sum.fill_rows(1, 90);
    for (uint32_t row = 0; row < shape.rows; ++row) {
      own_maxima.push_back(largest(x[row]));
      maxima.push_back(updates ? largest({own_maxima[row], prior_max[row]}) : own_maxima[row]);
      factors.push_back(std::exp(prior_max[row] - maxima[row]));
      carried.push_back(updates ? factors[row] * prior_sum[row] : 0);
      sums.push_back(carried[row] +
                     sum_of(shape.length, [&](uint32_t i) { return std::exp(x[row][i] - maxima[row]); }));
    }
  }

  void expect(bool divides) const {
    dst.expect(
        "dst", [&](uint32_t row, uint32_t i) { return std::exp(x[row][i] - maxima[row]) / (divides ? sums[row] : 1); },
        kClose);
    max.expect("max", maxima, {});
    sum.expect("sum", sums, kClose);
    if (!updates) return;
    rescale.expect(
        "expMax", [&](uint32_t row, uint32_t) { return divides ? carried[row] / sums[row] : factors[row]; }, kClose);
  }

  Shape shape, single;
  Grid src, dst, in_sum, in_max, sum, max, own_max, rescale;
  LocalTensor<uint8_t> scratch;
  bool updates;
  Table x;
  Line own_maxima, maxima, factors, carried, sums;
};

template <typename T, typename S, bool updates, bool nz, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void check_v2(Trial& trial) {
  const Step s(trial, dtype<T>, dtype<S>, updates, nz, config.mode == SoftmaxMode::SOFTMAX_NORMAL);
  const uint32_t form = trial.between(0, 3);
  trial.run([&] {
    const auto call = [&](auto... tensors) {
      const SoftMaxTiling tiling = SoftMaxFlashV2TilingFunc(s.shape.info(), sizeof(T), sizeof(S), 4096, updates);
      SoftmaxFlashV2<T, updates, true, false, nz, config>(s.dst.as<T>(), tensors..., tiling, s.shape.info());
    };
    const auto sum = s.sum.as<S>(), max = s.max.as<S>(), in_sum = s.in_sum.as<S>(), in_max = s.in_max.as<S>();
    const auto src = s.src.as<T>(), rescale = s.rescale.as<T>();
    if (form == 0) call(sum, max, src, rescale, in_sum, in_max);
    if (form == 1) call(sum, max, src, rescale, in_sum, in_max, s.scratch);
    if (form == 2) call(s.own_max.as<S>(), sum, max, src, rescale, in_sum, in_max);
    if (form == 3) call(s.own_max.as<S>(), sum, max, src, rescale, in_sum, in_max, s.scratch);
  });
  s.expect(false);
  if (form >= 2) s.own_max.expect("outReduceMax", s.own_maxima, {});
}

TEST(SoftmaxFlashV2, MatchesDoubles) {
  for_all_trials("the first part", check_v2<float, float, false, false>);
  for_all_trials("float", check_v2<float, float, true, false>);
  for_all_trials("half with float statistics in NZ", check_v2<half, float, true, true>);
  for_all_trials("half with single statistics", check_v2<half, half, true, false, kSingle>);
}

TEST(SoftmaxFlashV2, IsTiledAtCompileTime) {
  constexpr SoftMaxTiling tiling = SoftMaxFlashV2TilingFunc({20, 512, 20, 500}, 2, 4, 9 * 2048, true);
  EXPECT_THAT((std::vector{tiling.srcM, tiling.srcK, tiling.srcSize, tiling.outMaxK, tiling.splitM, tiling.splitK,
                           tiling.rangeM, tiling.tailM}),
              testing::ElementsAre(20, 512, 10240, 8, 8, 512, 2, 4));
}

template <typename T, typename S>
void check_v1(Trial& trial) {
  const Step s(trial, dtype<T>, dtype<S>, !trial.one_in(4), false, true);
  const bool shares = trial.one_in(2);
  trial.run([&] {
    const auto call = [&](auto... scratch) {
      SoftmaxFlash<T>(s.dst.as<T>(), s.sum.as<S>(), s.max.as<S>(), s.src.as<T>(), s.rescale.as<T>(), s.in_sum.as<S>(),
                      s.in_max.as<S>(), scratch..., SoftMaxTiling{}, s.updates, s.shape.info());
    };
    shares ? call(s.scratch) : call();
  });
  s.expect(true);
}

TEST(SoftmaxFlash, MatchesDoubles) {
  for_all_trials("float", check_v1<float, float>);
  for_all_trials("half with float statistics", check_v1<half, float>);
}

// Whatever was taken from the scores, two parts must join to make the softmax of the scores as they were.
TEST(SoftmaxFlashV3, UndoesTheShiftOfEachPiece) {
  for_all_trials("two parts", [](Trial& trial) {
    constexpr double kAlpha = 0.9375;
    const uint32_t rows = trial.between(1, 18), piece = trial.among({2, 6, 64}), length = 8 * piece;
    const Shape shape{rows, length};
    const Grid parts[] = {{trial, dtype<half>, shape}, {trial, dtype<half>, shape}};
    const Grid mean(trial, dtype<float>, {rows, 8}), sum(trial, dtype<float>, {rows, 8});
    const Grid max(trial, dtype<float>, {rows, 8}), rescale(trial, dtype<half>, {rows, 16});
    const double centre = trial.among({0.0, 20.0});
    Table original(rows);
    Line means(rows);
    for (const Grid& part : parts) {
      const Table x = part.fill(centre - 0.1, centre + 0.1);
      for (uint32_t row = 0; row < rows; ++row) {
        for (uint32_t first = 0; first < length; first += piece) {
          const double own = sum_of(piece, [&](uint32_t i) { return x[row][first + i]; }) / piece;
          for (uint32_t i = 0; i < piece; ++i) original[row].push_back(x[row][first + i] + own * kAlpha / (1 - kAlpha));
          means[row] += own / 16;
        }
      }
    }
    const auto scratch = scratch_in(trial);
    trial.run([&] {
      const auto m = mean.as<float>(), s = sum.as<float>(), top = max.as<float>();
      const auto first = parts[0].as<half>(), second = parts[1].as<half>(), factor = rescale.as<half>();
      SoftmaxFlashV3<half, float>(first, m, s, top, first, factor, m, s, top, {}, {rows, length, rows, length});
      SoftmaxFlashV3<half, float, true>(second, m, s, top, second, factor, m, s, top, scratch, {},
                                        {rows, length, rows, length, 2, 8, kAlpha});
    });
    Line maxima, sums, shifted_maxima;
    for (uint32_t row = 0; row < rows; ++row) {
      maxima.push_back(largest(original[row]));
      sums.push_back(sum_of(2 * length, [&](uint32_t i) { return std::exp(original[row][i] - maxima[row]); }));
      shifted_maxima.push_back(maxima[row] - means[row] * kAlpha / (1 - kAlpha));
    }
    const Table factors = rescale.read();
    const auto answer = [&](uint32_t row, uint32_t i) { return std::exp(original[row][i] - maxima[row]); };
    parts[0].expect("the first part", [&](uint32_t row, uint32_t i) { return answer(row, i) / factors[row][0]; },
                    {7e-4});
    parts[1].expect("the second part", [&](uint32_t row, uint32_t i) { return answer(row, length + i); }, {2e-4});
    mean.expect("mean", means, {1e-6, 1e-7});
    max.expect("max", shifted_maxima, {0, 2e-4});
    sum.expect("sum", sums, {2e-4});
  });
}

TEST(SoftmaxFlashV3, NamesWhatIsWrong) {
  const auto with = [](SoftMaxParams params) {
    return fault_of([&] {
      const auto x = local<half>(0);
      const auto s = local<float>(0);
      SoftmaxFlashV3<half, float, true>(x, s, s, s, x, x, s, s, s, {}, params);
    });
  };
  EXPECT_THAT(with({1, 512, 1, 512, 2, 4}), HasSubstr("splitMeanCnt of SoftmaxFlashV3 is 4"));
  EXPECT_THAT(with({1, 512, 1, 512, 0}), HasSubstr("loopCnt of SoftmaxFlashV3 is 0"));
  EXPECT_THAT(with({1, 512, 1, 510}), HasSubstr("cannot cut rows of 510 elements into 8 pieces"));
}

}  // namespace
}  // namespace model
