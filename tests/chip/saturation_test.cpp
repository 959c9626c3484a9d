// On the 310P no arithmetic gives Inf or NaN.
#include <gtest/gtest.h>

#include "ascendc/lanewise.h"

using namespace model;

namespace {

Real saturated(const Dtype& type, Real exact) {
  const Real rounded = type.result(exact);
  if (std::isnan(rounded)) return 0;
  return std::isinf(rounded) ? std::copysign(type.decode(type.infinity() - 1), rounded) : rounded;
}

#define DST local<T>(call.dst.address)
#define SRC0 local<T>(call.a.address)
#define SRC1 local<T>(call.b.address)
#define CHECK_SATURATES(NAME, SOURCES, RESULT, ...)                                 \
  check({#NAME, dtype<T>, dtype<T>, SOURCES, [](const Call& call) { __VA_ARGS__; }, \
         [](Lane& x) { return saturated(x.dst, RESULT); }})

template <typename T>
void check_arithmetic() {
  CHECK_SATURATES(Sqrt, 1, std::sqrt(x.a), CALL_IN_FORM(Sqrt, (T), (strides(call.dst, call.a)), DST, SRC0));
  CHECK_SATURATES(Mul, 2, x.a * x.b, CALL_IN_FORM(Mul, (T), (strides(call.dst, call.a, call.b)), DST, SRC0, SRC1));
  CHECK_SATURATES(Div, 2, x.a / x.b, CALL_IN_FORM(Div, (T), (strides(call.dst, call.a, call.b)), DST, SRC0, SRC1));
}

}  // namespace

TEST(Saturation, Arithmetic) {
  check_arithmetic<half>();
  check_arithmetic<float>();
}

TEST(Saturation, Cast) {
  check({"Cast", dtype<half>, dtype<float>, 1,
         [](const Call& call) {
           CALL_IN_FORM(Cast, (half, float), (strides(call.dst, call.a)), local<half>(call.dst.address),
                        local<float>(call.a.address), call.mode)
         },
         [](Lane& x) { return saturated(x.dst, x.a); }});
}

TEST(Saturation, TheManualsExample) {
  float result = 0;
  const auto kernel = [&] {
    const auto x = local<half>(0);
    AscendC::Duplicate<half>(x, 12, 16);
    AscendC::Exp(x, x, 16);
    result = x.GetValue(15);
  };
  ASSERT_EQ(run_kernel(1, kernel), 0);
  EXPECT_EQ(result, 65504);
}

TEST(Saturation, SumsAndAtomicsButNotMoves) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const DeviceBuffer total(32);
  std::vector<float> results;
  const auto kernel = [&] {
    const auto x = local<float>(0);
    const auto y = local<float>(1024);
    AscendC::Duplicate(x, -3e38F, 128);
    AscendC::ReduceSum(y, x, local<float>(2048), 128);
    AscendC::WholeReduceSum(y[8], x, 64, 2, 1, 1, 8);
    AscendC::Duplicate(y[16], INFINITY, 8);
    AscendC::DataCopy(total.at<float>(0), x, 8);
    AscendC::SetAtomicAdd<float>();
    AscendC::DataCopy(total.at<float>(0), x, 8);
    results = {y.GetValue(0), y.GetValue(9), y.GetValue(16), total.at<float>(0).GetValue(7)};
  };
  ASSERT_EQ(run_kernel(1, kernel), 0);
  EXPECT_EQ(results, (std::vector{-kLargest, -kLargest, INFINITY, -kLargest}));
}
