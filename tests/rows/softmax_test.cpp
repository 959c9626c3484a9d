#include <gmock/gmock.h>

#include <cmath>

#include "rows/grid.h"

namespace model {
namespace {

using namespace AscendC;
using testing::HasSubstr;

// Differences of up to 24 are rounded to float twice.
constexpr Tolerance kClose{3e-6};

struct Answer {
  explicit Answer(const Table& scores) : x(scores) {
    for (const Line& line : x) {
      max.push_back(largest(line));
      sum.push_back(sum_of(line.size(), [&](uint32_t i) { return std::exp(line[i] - max.back()); }));
    }
  }
  double operator()(uint32_t row, uint32_t column) const { return std::exp(x[row][column] - max[row]) / sum[row]; }

  Table x;
  Line max, sum;
};

// A source, and a destination that may be the same.
struct Operands {
  Operands(Trial& trial, const Dtype& type, const Dtype& statistic_type, bool nz)
      : shape(Shape::any(trial, type, nz)),
        src(trial, type, shape),
        dst(trial.one_in(2) ? src : Grid(trial, type, shape)),
        sum(trial, statistic_type, shape.statistic(statistic_type, true)),
        max(trial, statistic_type, shape.statistic(statistic_type, true)),
        scratch(scratch_in(trial)),
        shares(trial.one_in(2)) {}

  Shape shape;
  Grid src, dst, sum, max;
  LocalTensor<uint8_t> scratch;
  bool shares;
};

template <typename T, typename S, bool nz>
void check_softmax(Trial& trial) {
  const Operands o(trial, dtype<T>, dtype<S>, nz);
  const Answer answer(o.src.fill(scores(trial, true)));
  trial.run([&] {
    if (o.shares) {
      SoftMax<T, false, false, nz>(o.dst.as<T>(), o.sum.as<S>(), o.max.as<S>(), o.src.as<T>(), o.scratch, {},
                                   o.shape.info());
    } else {
      SoftMax<T, true, false, nz>(o.dst.as<T>(), o.sum.as<S>(), o.max.as<S>(), o.src.as<T>(), {}, o.shape.info());
    }
  });
  o.dst.expect("dst", answer, kClose);
  o.max.expect("max", answer.max, {});
  o.sum.expect("sum", answer.sum, kClose);
}

TEST(SoftMax, MatchesDoubles) {
  for_all_trials("float", check_softmax<float, float, false>);
  for_all_trials("half", check_softmax<half, half, false>);
  for_all_trials("float in NZ", check_softmax<float, float, true>);
  for_all_trials("half with float statistics in NZ", check_softmax<half, float, true>);
}

TEST(SoftMax, TakesItsShapeFromTheArgumentTheTensorOrTheTiling) {
  for_all_trials("shapes", [](Trial& trial) {
    const uint32_t source = trial.between(0, 2);
    Shape shape = Shape::any(trial, dtype<float>, false, 8).without_padded_rows();
    if (source == 2) shape.padded_length = shape.length;
    const Grid src(trial, dtype<float>, shape), dst(trial, dtype<float>, shape);
    const Answer answer(src.fill(scores(trial, false)));
    const auto scratch = scratch_in(trial);
    trial.run([&] {
      LocalTensor<float> x = src.as<float>();
      SoftMaxTiling tiling;
      tiling.srcM = source == 2 ? shape.rows : 1;
      tiling.srcK = source == 2 ? shape.length : 8;
      if (source == 0) return SoftMax(dst.as<float>(), x, scratch, tiling, shape.info());
      const uint32_t padded[] = {shape.rows, 1, shape.padded_length}, original[] = {1, shape.rows, shape.length};
      if (source == 1) x.SetShapeInfo(ShapeInfo(3, padded, 3, original, DataFormat::ND));
      SoftMax(dst.as<float>(), x, tiling);
    });
    dst.expect("dst", answer, kClose);
  });
}

TEST(SoftMax, TakesConstantSizes) {
  static constexpr SoftmaxConfig kConfig{false, 3, 21};
  Trial trial(1);
  const Grid src(trial, dtype<float>, {3, 21, 4, 24});
  const Answer answer(src.fill(-4, 4));
  trial.run(
      [&] { SoftMax<float, true, false, kConfig>(src.as<float>(), src.as<float>(), SoftMaxTiling{}, {4, 24, 4, 24}); });
  src.expect("dst", answer, kClose);
  EXPECT_EQ(trial.failure(), "");
}

template <typename T, typename S, bool nz>
void check_simple(Trial& trial) {
  const Operands o(trial, dtype<T>, dtype<S>, nz);
  Answer answer(o.src.fill(-6, 6));
  answer.max = o.max.fill_rows(-1, 8);
  answer.sum = o.sum.fill_rows(1, 50);
  trial.run([&] {
    if (o.shares) {
      SimpleSoftMax<T, false, false, nz>(o.dst.as<T>(), o.sum.as<S>(), o.max.as<S>(), o.src.as<T>(), o.scratch, {},
                                         o.shape.info());
    } else {
      SimpleSoftMax<T, false, false, nz>(o.dst.as<T>(), o.sum.as<S>(), o.max.as<S>(), o.src.as<T>(), {},
                                         o.shape.info());
    }
  });
  o.dst.expect("dst", answer, kClose);
}

TEST(SimpleSoftMax, UsesTheGivenStatistics) {
  for_all_trials("float in NZ", check_simple<float, float, true>);
  for_all_trials("half", check_simple<half, half, false>);
  for_all_trials("half with float statistics", check_simple<half, float, false>);
}

template <typename T, bool nz>
void check_logarithms(Trial& trial) {
  const Operands o(trial, dtype<T>, dtype<T>, nz);
  const Answer answer(o.src.fill(scores(trial, true)));
  trial.run([&] {
    LogSoftMax<T, false, nz>(o.dst.as<T>(), o.sum.as<T>(), o.max.as<T>(), o.src.as<T>(), o.scratch, {}, o.shape.info());
  });
  o.dst.expect("dst", [&](uint32_t row, uint32_t column) { return std::log10(answer(row, column)); }, {1e-6, 1e-6});
  o.max.expect("max", answer.max, {});
  o.sum.expect("sum", answer.sum, kClose);
}

TEST(LogSoftMax, GivesLogarithmsToBaseTen) {
  for_all_trials("float", check_logarithms<float, false>);
  for_all_trials("half in NZ", check_logarithms<half, true>);
}

template <typename T, bool nz>
void check_gradient(Trial& trial) {
  const Operands o(trial, dtype<T>, dtype<T>, nz);
  const Grid gradient(trial, dtype<T>, o.shape);
  const Table y = o.src.fill(0, 2.0 / o.shape.length), dy = gradient.fill(-2, 3);
  Line sums;
  for (uint32_t row = 0; row < o.shape.rows; ++row) {
    sums.push_back(sum_of(o.shape.length, [&](uint32_t i) { return y[row][i] * dy[row][i]; }));
  }
  trial.run([&] {
    const auto g = gradient.as<T>(), x = o.src.as<T>();
    if (o.shares) {
      SoftmaxGradFront<T, false, nz>(o.sum.as<T>(), g, x, o.scratch, {}, o.shape.info());
      SoftmaxGrad<T, false, nz>(o.max.as<T>(), g, x, {}, true, o.shape.info());
    } else {
      SoftmaxGradFront<T, false, nz>(o.sum.as<T>(), g, x, {}, o.shape.info());
      SoftmaxGrad<T, false, nz>(o.max.as<T>(), g, x, o.scratch, {}, true, o.shape.info());
    }
    SoftmaxGrad<T, false, nz>(o.dst.as<T>(), g, x, {}, false, o.shape.info());
  });
  o.sum.expect("the front", sums, {0, 1e-6});
  o.max.expect("the front, by SoftmaxGrad", sums, {0, 1e-6});
  o.dst.expect("dst", [&](uint32_t row, uint32_t i) { return (dy[row][i] - sums[row]) * y[row][i]; },
               {1e-6, 2e-6 / o.shape.length});
}

TEST(SoftmaxGrad, MatchesDoubles) {
  for_all_trials("float", check_gradient<float, false>);
  for_all_trials("half in NZ", check_gradient<half, true>);
}

template <typename T, typename S, bool nz, uint8_t step_mode>
void check_adjustment(Trial& trial) {
  const Shape shape = Shape::any(trial, dtype<T>, nz);
  const Grid result(trial, dtype<T>, shape), max(trial, dtype<S>, shape.statistic(dtype<S>, step_mode == 0));
  const Table before = result.fill(0, 1);
  const uint64_t masked = trial.one_in(3) ? 0 : trial.bits() & ((uint64_t{1} << shape.rows) - 1);
  max.fill([&](uint32_t row, uint32_t) { return (masked >> row & 1) != 0 ? -INFINITY : -3; });
  bool found = false;
  trial.run([&] {
    found = AdjustSoftMaxRes<T, S, nz, step_mode>(result.as<T>(), max.as<S>(), dtype<S>.encode(-INFINITY), T(5),
                                                  shape.info());
  });
  trial.expect_equal("found", found, masked != 0);
  result.expect("dst", [&](uint32_t row, uint32_t i) { return (masked >> row & 1) != 0 ? 5 : before[row][i]; }, {});
}

TEST(AdjustSoftMaxRes, FillsTheRowsWithThatMaximum) {
  for_all_trials("float in NZ", check_adjustment<float, float, true, 0>);
  for_all_trials("half", check_adjustment<half, half, false, 0>);
  for_all_trials("half with single maxima", check_adjustment<half, float, false, 1>);
}

TEST(SoftMax, LeavesTheMaskReset) {
  uncanny::isa::MaskRegister mask{};
  EXPECT_EQ(fault_of([&] {
              SetMaskCount();
              SetVectorMask<float, MaskMode::COUNTER>(5);
              SoftMax(local<float>(0), local<float>(0), SoftMaxTiling{}, {1, 8, 1, 8});
              mask = uncanny::isa::registers().mask;
            }),
            "");
  EXPECT_FALSE(mask.custom || mask.counted);
}

TEST(SoftMax, NamesWhatIsWrong) {
  const auto with = [](SoftMaxShapeInfo shape, uint32_t address = 0) {
    return fault_of([&] { SoftMax(local<float>(address), local<float>(0), {}, shape); });
  };
  EXPECT_THAT(with({}), HasSubstr("SoftMax cannot work on 0 rows of 0 elements"));
  EXPECT_THAT(with({~0U, 1U << 31, 1, 1}), HasSubstr("cannot work on 4294967295 rows"));
  EXPECT_THAT(with({2, 12, 2, 12}), HasSubstr("have 12 elements; it must be a multiple of 8"));
  EXPECT_THAT(with({2, 8, 2, 9}), HasSubstr("2 by 9, exceeds its padded shape, 2 by 8"));
  EXPECT_THAT(with({100, 512, 100, 512}), HasSubstr("SoftMax writes dst over 204800 bytes"));
  EXPECT_THAT(with({1, 8, 1, 8}, 4), HasSubstr("not aligned"));
  EXPECT_EQ(with({0, 8, 0, 8}), "");
}

}  // namespace
}  // namespace model
