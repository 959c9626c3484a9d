#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "math/functions.h"

using namespace model;

namespace {

template <typename T>
struct Pairs {
  void add(double first, double second) {
    a.push_back(static_cast<T>(first));
    b.push_back(static_cast<T>(second));
  }
  std::vector<T> a, b;
};

template <typename T>
std::vector<T> results(const MathFunction& function, const Pairs<T>& pairs, double scalar) {
  constexpr uint32_t kBytes = 32 << 10;
  std::vector<T> out(pairs.a.size());
  const int status = run_kernel(1, [&] {
    uint8_t* ub = local<uint8_t>(0).GetPhyAddr();
    for (size_t done = 0; done < out.size(); done += kBytes / sizeof(T)) {
      const uint32_t count = std::min(kBytes / sizeof(T), out.size() - done);
      const Call call{0, kBytes, function.accumulates ? 0 : 2 * kBytes, 3 * kBytes, count, scalar};
      std::memcpy(ub + call.a, &pairs.a[done], count * sizeof(T));
      std::memcpy(ub + call.b, &pairs.b[done], count * sizeof(T));
      function.call(dtype<T>, call);
      std::memcpy(&out[done], ub + call.dst, count * sizeof(T));
    }
  });
  EXPECT_EQ(status, 0);
  return out;
}

template <typename T>
void check(const MathFunction& function, const Pairs<T>& pairs) {
  for (const double scalar : function.scalars) {
    const std::vector<T> out = results(function, pairs, scalar);
    for (size_t i = 0; i < out.size(); ++i) {
      const std::string complaint = function.complaint(dtype<T>, {pairs.a[i], pairs.b[i], scalar}, out[i]);
      if (!complaint.empty()) FAIL() << complaint;
    }
  }
}

// Every pair of the values at which a function may behave specially.
template <typename T>
Pairs<T> special_pairs() {
  const Dtype& type = dtype<T>;
  std::vector<double> values = {0, 0.5, 1, 1.5, 2, 3, 4097, INFINITY, NAN};
  for (const Bits bits : {Bits{1}, type.infinity() - 1}) values.push_back(type.decode(bits));
  Pairs<T> pairs;
  for (const double a : values) {
    for (const double b : values) {
      for (const int signs : {0, 1, 2, 3}) pairs.add((signs & 1) != 0 ? -a : a, (signs & 2) != 0 ? -b : b);
    }
  }
  return pairs;
}

double uniform(Random& random, double limit) { return limit * (std::ldexp(random.bits(), -63) - 1); }

const Pairs<half>& half_pairs() {
  static const Pairs<half> all = [] {
    Random random(1);
    Pairs<half> pairs = special_pairs<half>();
    for (Bits bits = 0; bits < 1 << 16; ++bits) {
      pairs.add(from_bits<half>(bits), bits % 2 == 0 ? from_bits<half>(random.bits()) : uniform(random, 8));
    }
    return pairs;
  }();
  return all;
}

const Pairs<float>& float_pairs() {
  static const Pairs<float> all = [] {
    Random random(1);
    Pairs<float> pairs = special_pairs<float>();
    for (int i = 0; i < 8000; ++i) {
      pairs.add(from_bits<float>(random.bits()), from_bits<float>(random.bits()));
      for (const double limit : {1.0, 4.0, 12.0, 110.0}) pairs.add(uniform(random, limit), uniform(random, limit));
      pairs.add(uniform(random, 80000), std::round(uniform(random, 9)));
      pairs.add(1 + uniform(random, 0x1p-8), uniform(random, 30000));
    }
    // Around roots, poles, the ends of ranges and the seams between methods. The last two lie very near a multiple
    // of π/2.
    for (const double centre : {0.5, 0.625, 1.0, 1.4616321, 2.0, 2.4570247, 4.0, 8.0, 88.0, 88.722839, 89.415986,
                                39000.0, 0x1p23, 0x1.f9cbe2p7, 0x1.f37c8ap95}) {
      for (int step = -40; step <= 40; ++step) {
        const auto value = from_bits<float>(to_bits(static_cast<float>(centre)) + step);
        pairs.add(value, 0.1);
        pairs.add(-value, 127);
      }
    }
    for (int turns = 1; turns < 30000; ++turns) pairs.add(turns * std::numbers::pi / 2, 3);
    return pairs;
  }();
  return all;
}

const MathFunction& named(const std::string& name) {
  return *std::ranges::find_if(math_functions(), [&](const MathFunction& function) { return function.name == name; });
}

class Accuracy : public testing::TestWithParam<MathFunction> {};

}  // namespace

TEST_P(Accuracy, OnEveryHalf) { check(GetParam(), half_pairs()); }
TEST_P(Accuracy, OnFloats) { check(GetParam(), float_pairs()); }

INSTANTIATE_TEST_SUITE_P(Math, Accuracy, testing::ValuesIn(math_functions()), testing::PrintToStringParamName());

// Kernels truncate such results to integers, or compare them.
TEST(Math, GivesWholeResultsExactly) {
  const auto of = [](const char* name, double a, double b = 0) {
    Pairs<float> pair;
    pair.add(a, b);
    return results(named(name), pair, 0)[0];
  };
  for (int n = -149; n < 128; ++n) {
    EXPECT_EQ(of("Log2", std::ldexp(1.0, n)), n);
    EXPECT_EQ(of("Power", 2, n), std::ldexp(1.0, n));
  }
  for (int n = 0; n <= 10; ++n) {
    EXPECT_EQ(of("Log10", std::pow(10.0, n)), n);
    EXPECT_EQ(of("Power", 10, n), std::pow(10.0, n));
    EXPECT_EQ(of("Power", -3, n), std::pow(-3.0, n));
  }
  for (const char* name : {"Cos", "Cosh", "Erfc", "Exp3"}) EXPECT_EQ(of(name, 0), 1) << name;
  for (const char* name : {"Sigmoid", "Tanh", "Erf"}) EXPECT_EQ(of(name, 20), 1) << name;
  EXPECT_EQ(of("Sin", std::numbers::pi / 2), 1);
  EXPECT_EQ(of("Cos", std::numbers::pi), -1);
  EXPECT_EQ(of("Sigmoid", 0), 0.5);
}
