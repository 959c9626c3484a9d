#include <algorithm>
#include <cmath>
#include <numeric>

#include "adv_api/reduce/sum.h"
#include "data/matrices.h"

using namespace model;
using namespace AscendC;
using Pattern::Reduce::AR;
using Pattern::Reduce::RA;

namespace {

using Terms = std::vector<Real>;

struct Call {
  uint32_t dst, src, shape[2], pitch;
  bool along_rows, is_padded;
};

struct Reference {
  Real (*term)(Trial&);
  Real (*fold)(const Terms&);
  uint32_t ulps = 0;
};

// Sums of these are exact in float in any order.
Real sixteenth(Trial& trial) { return (trial.between(0, 256) - 128.0) / 16; }
Real total(const Terms& terms) { return std::reduce(terms.begin(), terms.end()); }
Real rarely_nan(Trial& trial) { return trial.one_in(2000) ? NAN : sixteenth(trial); }
Real nan_or(const Terms& terms, Real value) { return std::isnan(total(terms)) ? NAN : value; }

constexpr Reference kSum{sixteenth, total};
constexpr Reference kMean{sixteenth, [](const Terms& terms) { return total(terms) / terms.size(); }, 1};
constexpr Reference kProduct{
    [](Trial& trial) { return trial.one_in(60) ? trial.among<Real>({2, 0.5, 3}) : trial.among<Real>({1, -1}); },
    [](const Terms& terms) { return std::reduce(terms.begin(), terms.end(), Real{1}, std::multiplies()); }, 2};
constexpr Reference kMax{rarely_nan, [](const Terms& terms) { return nan_or(terms, std::ranges::max(terms)); }};
constexpr Reference kMin{rarely_nan, [](const Terms& terms) { return nan_or(terms, std::ranges::min(terms)); }};
constexpr Reference kAny{[](Trial& trial) -> Real { return trial.one_in(40) * 7; },
                         [](const Terms& terms) -> Real { return total(terms) != 0; }};
constexpr Reference kAll{[](Trial& trial) -> Real { return !trial.one_in(40) * 7; },
                         [](const Terms& terms) -> Real { return std::ranges::min(terms) != 0; }};

// The padding holds noise, which must not count.
void check(const char* name, const Dtype& type, const Reference& reference, bool has_patterns,
           void (*call)(const Call&)) {
  for_all_trials(std::string(name) + type.name, [&](Trial& trial) {
    const auto [rows, columns] = Sides(trial, 6000);
    const bool along_rows = !has_patterns || trial.one_in(2);
    const bool is_padded = !has_patterns || !trial.one_in(4);
    const uint32_t pitch = is_padded ? padded(type, columns) : columns;
    std::vector<Terms> lines(along_rows ? rows : columns);
    const Call c{trial.ub.take(lines.size() * type.bytes()),
                 trial.ub.take(rows * pitch * type.bytes()),
                 {rows, columns},
                 pitch,
                 along_rows,
                 is_padded};
    for (uint32_t i = 0; i < rows * columns; ++i) {
      const Real term = lines[along_rows ? i / columns : i % columns].emplace_back(reference.term(trial));
      trial.ub.set(type, c.src, i / columns * pitch + i % columns, type.encode(term));
    }
    trial.note("along rows, padded:", {along_rows, is_padded});
    trial.run([&] { call(c); });
    for (uint32_t i = 0; i < lines.size(); ++i) {
      trial.ub.set_result(type, c.dst, i, type.encode(reference.fold(lines[i])), {reference.ulps, true});
    }
  });
}

#define CHECK_PATTERNS(name, T, reference)                                                        \
  check(#name, dtype<T>, reference, true, [](const Call& c) {                                     \
    if (c.along_rows) return name<T, AR>(local<T>(c.dst), local<T>(c.src), c.shape, c.is_padded); \
    name<T, RA, true>(local<T>(c.dst), local<T>(c.src), local<uint8_t>(0), c.shape, c.is_padded); \
  })

template <typename T>
void check_sum_and_mean() {
  check("Sum", dtype<T>, kSum, false,
        [](const Call& c) { Sum(local<T>(c.dst), local<T>(c.src), SumParams{c.shape[0], c.pitch, c.shape[1]}); });
  check("Mean", dtype<T>, kMean, false, [](const Call& c) {
    Mean<T, float>(local<T>(c.dst), local<T>(c.src), MeanParams{c.shape[0], c.pitch, c.shape[1]});
  });
}

template <typename T>
void check_cumulative_sum() {
  static constexpr CumSumConfig kDownColumns{false, false, false};
  for_all_trials(dtype<T>.name, [](Trial& trial) {
    const Dtype& type = dtype<T>;
    const auto [rows, columns] = Sides(trial, 6000, per_block(type));
    const bool along_rows = trial.one_in(2);
    const uint32_t src = trial.ub.take(rows * columns * sizeof(T));
    const uint32_t dst = trial.one_in(3) ? src : trial.ub.take(rows * columns * sizeof(T));
    const uint32_t last_row = trial.ub.take(columns * sizeof(T));
    for (uint32_t i = 0; i < rows * columns; ++i) trial.ub.set(type, src, i, type.encode(sixteenth(trial)));
    trial.run([&] {
      if (along_rows) return CumSum(local<T>(dst), local<T>(last_row), local<T>(src), {rows, columns});
      CumSum<T, kDownColumns>(local<T>(dst), local<T>(last_row), local<T>(src), local<uint8_t>(0),
                              CumSumInfo{rows, columns});
    });
    Terms totals(along_rows ? rows : columns);
    for (uint32_t i = 0; i < rows * columns; ++i) {
      const Bits sum = type.encode(totals[along_rows ? i / columns : i % columns] += trial.ub.value(type, src, i));
      trial.ub.set(type, dst, i, sum);
      if (along_rows) trial.ub.set(type, last_row, i % columns, sum);
    }
  });
}

}  // namespace

TEST(Reduce, SumAndMeanOfRows) {
  check_sum_and_mean<half>();
  check_sum_and_mean<float>();
}

TEST(Reduce, AlongEitherAxis) {
  CHECK_PATTERNS(ReduceSum, float, kSum);
  CHECK_PATTERNS(ReduceMean, float, kMean);
  CHECK_PATTERNS(ReduceProd, float, kProduct);
  CHECK_PATTERNS(ReduceMax, half, kMax);
  CHECK_PATTERNS(ReduceMax, float, kMax);
  CHECK_PATTERNS(ReduceMin, half, kMin);
  CHECK_PATTERNS(ReduceMin, float, kMin);
  CHECK_PATTERNS(ReduceAny, uint8_t, kAny);
  CHECK_PATTERNS(ReduceAny, float, kAny);
  CHECK_PATTERNS(ReduceAll, uint8_t, kAll);
  CHECK_PATTERNS(ReduceAll, float, kAll);
}

TEST(Reduce, AMeanOfHalvesDoesNotOverflowAndASumStopsAtTheLargest) {
  constexpr Reference kLargeSum{[](Trial&) -> Real { return 40000; },
                                [](const Terms& terms) { return std::min<Real>(total(terms), 65504); }};
  check("Sum", dtype<half>, kLargeSum, false,
        [](const Call& c) { Sum(local<half>(c.dst), local<half>(c.src), {c.shape[0], c.pitch, c.shape[1]}); });
  check("Mean", dtype<half>, {kLargeSum.term, kMean.fold}, false, [](const Call& c) {
    Mean<half, float>(local<half>(c.dst), local<half>(c.src), {c.shape[0], c.pitch, c.shape[1]});
  });
}

// The reference adds in the order of the widest target, which no target may depart from.
TEST(Reduce, SumsRoundAlikeOnEveryTarget) {
  constexpr Reference kInOrder{
      [](Trial& trial) { return dtype<float>.decode(trial.value(dtype<float>, Values::moderate)); },
      [](const Terms& terms) -> Real {
        const std::vector<float> x(terms.begin(), terms.end());
        float strands[16] = {};
        const size_t in_fours = x.size() / 64 * 64;
        for (size_t i = 0; i < x.size(); ++i) {
          if (i >= in_fours) strands[i % 16] += x[i];
          if (i < in_fours && i % 64 < 16) strands[i % 16] += (x[i] + x[i + 16]) + (x[i + 32] + x[i + 48]);
        }
        for (size_t apart = 8; apart > 0; apart /= 2) {
          for (size_t i = 0; i < apart; ++i) strands[i] += strands[i + apart];
        }
        return strands[0];
      }};
  check("Sum", dtype<float>, kInOrder, false,
        [](const Call& c) { Sum(local<float>(c.dst), local<float>(c.src), {c.shape[0], c.pitch, c.shape[1]}); });
}

TEST(Reduce, XorSumSaturates) {
  for_all_trials("int16", [](Trial& trial) {
    const Dtype& type = dtype<int16_t>;
    const uint32_t count = trial.between(0, trial.among({5, 40, 3000}));
    const uint32_t a = trial.ub.take(count * 2), b = trial.ub.take(count * 2), dst = trial.ub.take(2);
    if (trial.one_in(2)) {
      for (uint32_t i = 0; i < count; ++i)
        trial.ub.set(type, b, i, trial.ub.get(type, a, i) ^ type.encode(trial.between(0, 20) - 10.0));
    }
    trial.run([&] { ReduceXorSum(local<int16_t>(dst), local<int16_t>(a), local<int16_t>(b), count); });
    Real sum = 0;
    for (uint32_t i = 0; i < count; ++i) sum += type.decode(trial.ub.get(type, a, i) ^ trial.ub.get(type, b, i));
    trial.ub.set(type, dst, 0, type.encode(sum));
  });
}

TEST(CumSum, AlongEitherAxis) {
  check_cumulative_sum<half>();
  check_cumulative_sum<float>();
}
