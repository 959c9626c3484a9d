#include <gmock/gmock.h>

#include <cmath>

#include "rows/grid.h"

namespace model {
namespace {

using namespace AscendC;
using testing::HasSubstr;

constexpr WelfordFinalizeConfig kCorrected{true};

// A row in parts, of which the last may be short. The moments go to and fro between two places, or stay in one.
template <typename T>
void check_welford(Trial& trial) {
  const uint32_t width = trial.between(1, 12) * 16, parts = trial.between(2, 6);
  const uint32_t last = trial.one_in(2) ? width : trial.between(1, width), total = (parts - 1) * width + last;
  const bool in_place = trial.one_in(2), with_counts = trial.one_in(2), shares = trial.one_in(2);
  const Grid src(trial, dtype<T>, {1, total}), counts(trial, dtype<int32_t>, {1, width});
  const Grid first(trial, dtype<float>, {2, width}), second = in_place ? first : Grid(trial, dtype<float>, {2, width});
  const Grid results(trial, dtype<float>, {2, 1, 2, 8}), corrected(trial, dtype<float>, {2, 1, 2, 8});
  const double centre = trial.among({0.0, 100.0});
  const Line x = src.fill(centre - 1, centre + 1)[0];
  first.fill(0, 0);
  counts.fill([&](uint32_t, uint32_t i) { return i < last ? parts : parts - 1; });
  const uint32_t scratch_floats = trial.among({16, 40, 256});
  const Grid space(trial, dtype<float>, {1, scratch_floats});

  trial.run([&] {
    auto scratch = space.as<uint8_t>();
    scratch.SetSize(scratch_floats * sizeof(float));
    auto from = first.as<float>(), to = second.as<float>();
    for (uint32_t part = 0; part < parts; ++part, std::swap(from, to)) {
      const WelfordUpdateParam para{1, width, part + 1 == parts ? last : width, 1.0F / (part + 1)};
      WelfordUpdate(to, to[width], from, from[width], src.as<T>()[part * width], scratch, para);
    }
    WelfordFinalizePara para{
        parts, width, parts, last, parts - 1, width - last, 1.0F / width, 1.0F / total, 1.0F / (total - 1)};
    const auto finish = [&](auto... more) {
      WelfordFinalize(results.as<float>(), results.as<float>()[8], from, from[width], more..., para);
      WelfordFinalize<false, kCorrected>(corrected.as<float>(), corrected.as<float>()[8], from, from[width], more...,
                                         para);
    };
    if (with_counts) return shares ? finish(counts.as<int32_t>(), scratch) : finish(counts.as<int32_t>());
    shares ? finish(scratch) : finish();
  });
  for (const Grid& used : {first, second, space}) used.read();
  const double mean = sum_of(total, [&](uint32_t i) { return x[i]; }) / total;
  const double squares = sum_of(total, [&](uint32_t i) { return std::pow(x[i] - mean, 2); });
  results.expect("the moments", Line{mean, squares / total}, {1e-6, 1e-6 + centre * 1e-7});
  corrected.expect("the corrected moments", Line{mean, squares / (total - 1)}, {1e-6, 1e-6 + centre * 1e-7});
}

TEST(Welford, GivesTheMomentsOfTheWholeRow) {
  for_all_trials("float", check_welford<float>);
  for_all_trials("half", check_welford<half>);
}

TEST(Welford, TakesSpareUbForItsTemporarySpace) {
  float mean = 0, squares = 0;
  EXPECT_EQ(fault_of([&] {
              TPipe pipe;
              TBuf<> buffer;
              pipe.InitBuffer(buffer, 96);
              const auto all = buffer.Get<float>();
              Duplicate(all, 2.0F, 16);
              Duplicate(all[16], 6.0F, 8);
              WelfordUpdate(all, all[8], all, all[8], all[16], {1, 8, 8, 0.5F});
              mean = all.GetValue(7);
              squares = all.GetValue(15);
            }),
            "");
  EXPECT_EQ(mean, 4);
  EXPECT_EQ(squares, 10);
}

TEST(Welford, NamesWhatIsWrong) {
  const auto x = local<float>(0);
  const auto update = [&](WelfordUpdateParam para, uint32_t bytes) {
    return fault_of([&] { WelfordUpdate(x, x, x, x, x, {TPosition::VECCALC, 1024, bytes}, para); });
  };
  EXPECT_THAT(update({2, 8, 8, 1}, 64), HasSubstr("rnLength of WelfordUpdate is 2"));
  EXPECT_THAT(update({1, 8, 9, 1}, 64), HasSubstr("abComputeLength of WelfordUpdate is 9"));
  EXPECT_THAT(update({1, 64, 64, 1}, 32), HasSubstr("only 32 bytes of temporary space"));
  const auto finalize = [&](WelfordFinalizePara para) { return fault_of([&] { WelfordFinalize(x, x, x, x, para); }); };
  EXPECT_THAT(finalize({2, 8, 2, 3, 1, 4, 0, 0}), HasSubstr("a head of 3 and a tail of 4, but an abLength of 8"));
  EXPECT_THAT(finalize({}), HasSubstr("abLength of WelfordFinalize is 0"));
}

}  // namespace
}  // namespace model
