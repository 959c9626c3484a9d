#include <gtest/gtest.h>

#include <numbers>

#include "acl/acl.h"
#include "math/functions.h"

using namespace model;

namespace {

uint32_t some_count(Trial& trial) { return trial.one_in(8) ? trial.between(1000, 5000) : trial.between(0, 150); }

// Any overload, with any count and perhaps in place, writes its results and nothing else.
void check_overloads(Trial& trial, const MathFunction& function) {
  const Dtype& type = trial.one_in(2) ? dtype<half> : dtype<float>;
  const uint32_t count = some_count(trial);
  Call call{.dst = trial.ub.take(type, count, Values::moderate),
            .a = trial.ub.take(type, count, Values::moderate),
            .b = trial.ub.take(type, count, Values::moderate),
            .scratch = trial.ub.take(kRepeat),
            .count = count,
            .scalar = function.scalars[trial.bits() % function.scalars.size()],
            .with_scratch = trial.one_in(2),
            .with_count = trial.one_in(2)};
  if (trial.one_in(4)) call.dst = trial.among({call.a, call.b});
  if (function.accumulates) call.b = call.dst;
  trial.note(function.name, {type.bits, count, call.with_scratch, call.with_count});

  std::vector<Arguments> given;
  for (uint32_t i = 0; i < count; ++i) {
    given.push_back({static_cast<double>(trial.ub.value(type, call.a, i)),
                     static_cast<double>(trial.ub.value(type, call.b, i)), call.scalar});
  }
  bool is_masked = true;
  trial.run([&] {
    AscendC::SetMaskCount();
    AscendC::SetVectorMask<half>(0, 5);
    function.call(type, call);
    is_masked = uncanny::isa::registers().mask.custom || uncanny::isa::registers().mask.counted;
  });
  trial.expect_equal("whether a mask is left", is_masked, false);
  trial.ub.unspecified(type, call.dst, 0, count);
  for (uint32_t i = 0; i < count; ++i) {
    ASSERT_EQ(function.complaint(type, given[i], trial.ub.value(type, call.dst, i)), "");
  }
}

// `call(dst, a, b, count)` should give `expected(a, b)` in each lane.
template <typename T, typename U = T, typename Invoke, typename Expected>
void check_exact(const char* name, Values kind, const Invoke& call, const Expected& expected) {
  for_all_trials(name, [&](Trial& trial) {
    const uint32_t count = some_count(trial);
    const uint32_t dst = trial.ub.take(dtype<T>, count, kind);
    const uint32_t a = trial.ub.take(dtype<U>, count, kind);
    const uint32_t b = trial.ub.take(dtype<T>, count, trial.among({kind, Values::few}));
    trial.run([&] {
      call(local<T>(dst), AscendC::LocalTensor<U>(AscendC::TPosition::VECCALC, a, count), local<T>(b), count);
    });
    for (uint32_t i = 0; i < count; ++i) {
      const Real result = expected(trial.ub.value(dtype<U>, a, i), trial.ub.value(dtype<T>, b, i));
      trial.ub.set_result(dtype<T>, dst, i, dtype<T>.encode(result));
    }
  });
}

int32_t wrapping_power(int32_t base, int32_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? wrapping_power(base, exponent & 1) : 0;
  if (exponent == 0) return 1;
  const auto root = static_cast<uint32_t>(wrapping_power(base, exponent / 2));
  return root * root * (exponent % 2 == 0 ? 1 : base);
}

std::string fault_of(const std::function<void()>& kernel) {
  testing::internal::CaptureStderr();
  const int status = run_kernel(1, kernel);
  testing::internal::GetCapturedStderr();
  return status == ACL_SUCCESS ? "" : aclGetRecentErrMsg();
}

}  // namespace

TEST(Math, OverloadsWriteOnlyTheirResults) {
  for (size_t first = 0; first < math_functions().size(); first += 2) {
    size_t turn = 0;
    for_all_trials(math_functions()[first].name, [&](Trial& trial) {
      check_overloads(trial, math_functions()[(first + turn++ % 2) % math_functions().size()]);
    });
  }
}

TEST(Math, RaisesIntegers) {
  check_exact<int32_t>(
      "tensors", Values::any, [](auto dst, auto a, auto b, uint32_t n) { Power(dst, a, b, n); }, wrapping_power);
  check_exact<int32_t>(
      "to a scalar", Values::any, [](auto dst, auto a, auto, uint32_t) { Power(dst, a, 5); },
      [](int32_t a, int32_t) { return wrapping_power(a, 5); });
  check_exact<int32_t>(
      "a scalar", Values::few, [](auto dst, auto a, auto, uint32_t n) { Power(dst, -1, a, local<uint8_t>(0), n); },
      [](int32_t a, int32_t) { return a % 2 == 0 ? 1 : -1; });
}

TEST(Math, Xor) {
  const auto expected = [](int32_t a, int32_t b) { return a ^ b; };
  check_exact<int16_t>(
      "int16", Values::any, [](auto dst, auto a, auto b, uint32_t n) { Xor(dst, a, b, local<uint8_t>(0), n); },
      expected);
  check_exact<uint16_t>("uint16", Values::any, [](auto dst, auto a, auto b, uint32_t) { Xor(dst, a, b); }, expected);
}

TEST(Math, ReGluTakesBfloat16) {
  check_exact<bfloat16_t>(
      "bfloat16", Values::moderate, [](auto dst, auto a, auto b, uint32_t n) { ReGlu(dst, a, b, n); },
      [](Real a, Real b) { return a * (b > 0 ? b : 0); });
}

TEST(Math, AxpyAddsHalvesToFloats) {
  const auto call = [](auto dst, auto a, auto b, uint32_t n) {
    Muls(dst, b, 1.0F, n);
    Axpy(dst, a, static_cast<half>(3), local<uint8_t>(0), n);
  };
  check_exact<float, half>("mixed", Values::moderate, call, [](Real a, Real b) { return a * 3 + b; });
}

TEST(Math, HasTheScalarNames) { static_assert(AscendC::Ceil(65, 32) == 3 && AscendC::PI == std::numbers::pi_v<float>); }

TEST(Math, NamesTheCauseOfAFault) {
  constexpr auto kNone = std::string::npos;
  const uint32_t last = Trial::kUbBytes - kBlock;
  EXPECT_EQ(fault_of([&] { Sin(local<float>(last), local<float>(0), local<uint8_t>(last), 8); }), "");
  EXPECT_NE(fault_of([&] { Sin(local<float>(last), local<float>(0), 9); }).find("Sin"), kNone);
  EXPECT_NE(fault_of([] { Fmod(local<half>(0), local<half>(0), local<half>(0), -1); }).find("Fmod"), kNone);
  EXPECT_NE(fault_of([] { GeGLU(local<half>(0), local<half>(0), local<half>(2), 1); }).find("src1"), kNone);
  EXPECT_NE(fault_of([] { Tanh(local<half>(0), local<half>(0), local<uint8_t>(257), 1); }).find("sharedTmpBuffer"),
            kNone);
}

TEST(Math, NeedsSpareUbOnlyWhereTheDeviceSurelyDoes) {
  const auto with_ub_full = [](void (*call)(const AscendC::LocalTensor<float>&)) {
    return fault_of([call] {
      AscendC::TPipe pipe;
      AscendC::TBuf<> all;
      pipe.InitBuffer(all, Trial::kUbBytes);
      call(all.Get<float>());
    });
  };
  EXPECT_NE(with_ub_full([](const auto& x) { Cos(x, x, 8); }).find("needs spare UB"), std::string::npos);
  EXPECT_EQ(with_ub_full([](const auto& x) { Floor(x, x, 8); }), "");
}
