// Lanewise arithmetic, and the lanewise calls that fill a tensor.
#include <gtest/gtest.h>

#include "ascendc/lanewise.h"

using namespace model;

#define DST local<T>(call.dst.address)
#define SRC0 local<U>(call.a.address)
#define SRC1 local<U>(call.b.address)
#define FORMULA(...) []([[maybe_unused]] Lane& x) -> Real { return __VA_ARGS__; }

// Each makes a function template that describes NAME for a destination of type T and sources of type U.
#define DESCRIPTION(NAME, SOURCES, RESULT, ...)                                                     \
  []<typename T, typename U = T>() {                                                                \
    return Lanewise{#NAME, dtype<T>, dtype<U>, SOURCES, [](const Call& call) { __VA_ARGS__; }, FORMULA(RESULT)}; \
  }
#define UNARY(NAME, RESULT) \
  DESCRIPTION(NAME, 1, RESULT, CALL_IN_FORM(NAME, (T), (strides(call.dst, call.a)), DST, SRC0))
#define BINARY(NAME, RESULT) \
  DESCRIPTION(NAME, 2, RESULT, CALL_IN_FORM(NAME, (T), (strides(call.dst, call.a, call.b)), DST, SRC0, SRC1))
#define MIXED(NAME, RESULT) \
  DESCRIPTION(NAME, 2, RESULT, CALL_IN_FORM(NAME, (T, U), (strides(call.dst, call.a, call.b)), DST, SRC0, SRC1))
#define WITH_SCALAR(NAME, RESULT) DESCRIPTION(NAME, 1, RESULT, CALL_WITH_SCALAR(NAME))
#define CALL_WITH_SCALAR(NAME)                                                  \
  const T scalar = from_bits<T>(call.scalar);                                   \
  if (call.lanes.is_count_form && call.lanes.is_preset) {                       \
    AscendC::NAME<T, T, false>(DST, SRC0, scalar, call.lanes.count_argument()); \
    return;                                                                     \
  }                                                                             \
  CALL_IN_FORM(NAME, (T), (strides(call.dst, call.a)), DST, SRC0, scalar)

namespace {

using Adjust = void (*)(Lanewise&);

void as_described(Lanewise& /*function*/) {}
void accumulates(Lanewise& function) { function.accumulates = true; }
void reads_dst(Lanewise& function) { function.reads_dst = true; }
void has_preset_count(Lanewise& function) { function.forms.preset_count = true; }
void shifts(Lanewise& function) {
  has_preset_count(function);
  function.scalar = [](Random& random, const Dtype& type) -> Bits { return random.between(0, type.bits); };
}
template <uint32_t float_ulps>
void approximates(Lanewise& function) {
  function.ulps = function.dst.bits == 16 ? 1 : float_ulps;
}

void check_adjusted(Lanewise function, Adjust adjust) {
  adjust(function);
  check(function);
}

template <typename... Types>
void check_types(auto describe, Adjust adjust = as_described) {
  (check_adjusted(describe.template operator()<Types>(), adjust), ...);
}

template <typename T, typename U>
void check_pair(auto describe, Adjust adjust = as_described) {
  check_adjusted(describe.template operator()<T, U>(), adjust);
}

int64_t integer(Real value) { return static_cast<int64_t>(value); }
Real scaled(Real value, Real exponent) { return std::ldexp(value, static_cast<int>(exponent)); }

// The manual's example: as int16, 1010101010101010 shifted by 3 is 1101010101010000.
Real shifted_left(const Lane& x) {
  const Bits kept = x.dst.is_signed ? x.dst.sign_bit() : 0;
  const Bits bits = x.dst.encode(x.a);
  return x.dst.decode(((bits << integer(x.s) & ~kept) | (bits & kept)) & x.dst.all_ones());
}

template <typename T, typename U = T>
void shift_right_rounding(const Call& call) {
  if (call.lanes.is_count_form) AscendC::SetMaskCount();  // only the mask forms round
  AscendC::ShiftRight(DST, SRC0, from_bits<T>(call.scalar), call.lanes.mask(), call.lanes.repeat_argument(),
                      strides(call.dst, call.a), true);
}

template <typename T>
void create_index(const Call& call) {
  const T first = from_bits<T>(call.scalar);
  if (call.lanes.is_count_form) {
    AscendC::CreateVecIndex(DST, first, call.lanes.count);
  } else {
    AscendC::CreateVecIndex(DST, first, call.lanes.mask(), call.lanes.repeat_argument(), call.dst.block_stride,
                            call.dst.repeat_stride);
  }
}

template <typename T, typename U = T>
void copy_lanes(const Call& call) {
  const AscendC::CopyRepeatParams params(call.dst.block_stride, call.a.block_stride, call.dst.repeat_stride,
                                         call.a.repeat_stride);
  if (call.lanes.is_count_form) AscendC::SetMaskCount();  // there is no count form
  if (call.lanes.is_preset) {
    AscendC::Copy<T, false>(DST, SRC0, call.lanes.mask(), call.lanes.repeat_argument(), params);
  } else {
    AscendC::Copy(DST, SRC0, call.lanes.mask(), call.lanes.repeat_argument(), params);
  }
}

// A sequence of halves is counted in float.
Real sequence(const Lane& x) { return (x.dst.is_float() ? dtype<float> : x.dst).result(x.s + x.number); }

}  // namespace

#define FLOATS half, float
#define NUMBERS half, float, int16_t, int32_t
#define SHORTS int16_t, uint16_t
#define INTEGERS int16_t, uint16_t, int32_t, uint32_t
#define WORDS half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t

TEST(Unary, Exp) { check_types<FLOATS>(UNARY(Exp, std::exp(static_cast<double>(x.a))), approximates<1>); }
TEST(Unary, Ln) { check_types<FLOATS>(UNARY(Ln, std::log(static_cast<double>(x.a))), approximates<4>); }
TEST(Unary, Rsqrt) { check_types<FLOATS>(UNARY(Rsqrt, 1 / std::sqrt(x.a)), approximates<2>); }
TEST(Unary, Sqrt) { check_types<FLOATS>(UNARY(Sqrt, std::sqrt(x.a))); }
TEST(Unary, Reciprocal) { check_types<FLOATS>(UNARY(Reciprocal, 1 / x.a)); }
TEST(Unary, Abs) { check_types<FLOATS>(UNARY(Abs, std::abs(x.a))); }
TEST(Unary, Relu) { check_types<FLOATS, int32_t>(UNARY(Relu, x.relu(x.a))); }
TEST(Unary, Not) { check_types<SHORTS>(UNARY(Not, x.dst.result(-1 - x.a))); }

TEST(Binary, Add) { check_types<NUMBERS>(BINARY(Add, x.dst.result(x.a + x.b)), accumulates); }
TEST(Binary, Sub) { check_types<NUMBERS>(BINARY(Sub, x.dst.result(x.a - x.b)), accumulates); }
TEST(Binary, Mul) { check_types<NUMBERS>(BINARY(Mul, x.dst.result(x.a * x.b)), accumulates); }
TEST(Binary, Div) { check_types<FLOATS>(BINARY(Div, x.a / x.b)); }
TEST(Binary, Max) { check_types<NUMBERS>(BINARY(Max, x.max(x.a, x.b)), accumulates); }
TEST(Binary, Min) { check_types<NUMBERS>(BINARY(Min, x.min(x.a, x.b)), accumulates); }
TEST(Binary, And) { check_types<SHORTS>(BINARY(And, integer(x.a) & integer(x.b)), accumulates); }
TEST(Binary, Or) { check_types<SHORTS>(BINARY(Or, integer(x.a) | integer(x.b)), accumulates); }
TEST(Binary, AddRelu) { check_types<FLOATS, int16_t>(BINARY(AddRelu, x.relu(x.dst.result(x.a + x.b)))); }
TEST(Binary, SubRelu) { check_types<FLOATS, int16_t>(BINARY(SubRelu, x.relu(x.dst.result(x.a - x.b)))); }

TEST(WithScalar, Adds) { check_types<NUMBERS>(WITH_SCALAR(Adds, x.dst.result(x.a + x.s)), has_preset_count); }
TEST(WithScalar, Muls) { check_types<NUMBERS>(WITH_SCALAR(Muls, x.dst.result(x.a * x.s)), has_preset_count); }
TEST(WithScalar, Maxs) { check_types<NUMBERS>(WITH_SCALAR(Maxs, x.max(x.a, x.s)), has_preset_count); }
TEST(WithScalar, Mins) { check_types<NUMBERS>(WITH_SCALAR(Mins, x.min(x.a, x.s)), has_preset_count); }
TEST(WithScalar, LeakyRelu) {
  check_types<FLOATS>(WITH_SCALAR(LeakyRelu, x.a < 0 ? x.a * x.s : x.a), has_preset_count);
}
TEST(WithScalar, ShiftLeft) { check_types<INTEGERS>(WITH_SCALAR(ShiftLeft, shifted_left(x)), shifts); }
TEST(WithScalar, ShiftRight) { check_types<INTEGERS>(WITH_SCALAR(ShiftRight, std::floor(scaled(x.a, -x.s))), shifts); }

TEST(WithScalar, ShiftRightRoundsOnlySignedTypes) {
  const auto describe = DESCRIPTION(ShiftRight, 1, std::floor(scaled(x.a, -x.s) + (x.dst.is_signed ? 0.5 : 0)),
                                    shift_right_rounding<T>(call));
  check_types<INTEGERS>(describe, [](Lanewise& function) {
    shifts(function);
    function.forms = {.preset_mask = false};
  });
}

TEST(MultiplyAdd, FusedMulAdd) { check_types<FLOATS>(BINARY(FusedMulAdd, x.dst.result(x.a * x.d) + x.b), reads_dst); }

TEST(MultiplyAdd, MulAddRelu) {
  check_types<FLOATS>(BINARY(MulAddRelu, x.relu(x.dst.result(x.dst.result(x.a * x.d) + x.b))), reads_dst);
  check_types<half>(BINARY(FusedMulAddRelu, x.relu(x.dst.result(x.dst.result(x.a * x.d) + x.b))), reads_dst);
}

TEST(MultiplyAdd, MulAddDst) {
  const auto describe = MIXED(MulAddDst, x.dst.result(x.a * x.b) + x.d);
  check_types<FLOATS>(describe, reads_dst);
  check_pair<float, half>(describe, reads_dst);
}

TEST(MultiplyAdd, Axpy) {
  const auto describe =
      DESCRIPTION(Axpy, 1, x.dst.result(x.a * x.s) + x.d,
                  CALL_IN_FORM(Axpy, (T, U), (strides(call.dst, call.a)), DST, SRC0, from_bits<U>(call.scalar)));
  check_types<FLOATS>(describe, reads_dst);
  check_pair<float, half>(describe, reads_dst);
}

// The manual is silent on the step between the arithmetic and the cast. Uncanny holds it in a float.
TEST(FusedCast, AddReluCast) {
  const auto describe = MIXED(AddReluCast, x.relu(dtype<float>.result(x.a + x.b)));
  check_pair<half, float>(describe);
  check_pair<int8_t, half>(describe);
  check_pair<int8_t, int16_t>(describe);
}

TEST(FusedCast, SubReluCast) {
  const auto describe = MIXED(SubReluCast, x.relu(dtype<float>.result(x.a - x.b)));
  check_pair<half, float>(describe);
  check_pair<int8_t, half>(describe);
  check_pair<int8_t, int16_t>(describe);
}

TEST(FusedCast, MulCast) {
  const auto describe = MIXED(MulCast, dtype<float>.result(x.a * x.b));
  check_pair<int8_t, half>(describe);
  check_pair<uint8_t, half>(describe);
}

TEST(FusedCast, AddDeqRelu) {
  check_pair<half, int32_t>(
      DESCRIPTION(AddDeqRelu, 2, x.relu(dtype<float>.result(dtype<float>.result(x.src.result(x.a + x.b)) * x.s)),
                  AscendC::SetDeqScale(from_bits<half>(call.scalar));
                  CALL_IN_FORM(AddDeqRelu, (T, U), (strides(call.dst, call.a, call.b)), DST, SRC0, SRC1)),
      [](Lanewise& function) {
        function.scalar_type = &dtype<half>;
        function.scalar = [](Random& random, const Dtype&) { return random.value(dtype<half>, Values::ordered); };
      });
}

TEST(Fill, Duplicate) {
  check_types<WORDS>(DESCRIPTION(
      Duplicate, 0, x.s,
      CALL_IN_FORM(Duplicate, (T), (call.dst.block_stride, call.dst.repeat_stride), DST, from_bits<T>(call.scalar))));
}

TEST(Fill, CreateVecIndex) {
  check_types<NUMBERS>(DESCRIPTION(CreateVecIndex, 0, sequence(x), create_index<T>(call)),
                       [](Lanewise& function) { function.forms.preset_mask = false; });
}

TEST(Fill, Copy) { check_types<WORDS>(DESCRIPTION(Copy, 1, x.a, copy_lanes<T>(call))); }

#define OPERATOR(SYMBOL, RESULT) \
  DESCRIPTION(SYMBOL, 2, RESULT, auto dst = DST; dst.SetSize(call.lanes.count); dst = SRC0 SYMBOL SRC1)

TEST(Operators, ComputeAllOfTheDestination) {
  const Adjust count_only = [](Lanewise& function) { function.forms.masks = false; };
  check_types<float>(OPERATOR(+, x.a + x.b), count_only);
  check_types<half>(OPERATOR(-, x.a - x.b), count_only);
  check_types<int32_t>(OPERATOR(*, x.dst.result(x.a * x.b)), count_only);
  check_types<float>(OPERATOR(/, x.a / x.b), count_only);
  check_types<uint16_t>(OPERATOR(&, integer(x.a) & integer(x.b)), count_only);
  check_types<int16_t>(OPERATOR(|, integer(x.a) | integer(x.b)), count_only);
}

TEST(Masks, TheCountFormLeavesEveryLaneOn) {
  Trial trial(1);
  const uint32_t dst = trial.ub.take(2 * kRepeat);
  trial.run([&] {
    AscendC::SetVectorMask<int32_t>(3);
    AscendC::Duplicate(local<int32_t>(dst), 1, 5);
    AscendC::Duplicate<int32_t, false>(local<int32_t>(dst), 7, AscendC::MASK_PLACEHOLDER, 2, 1, 8);
  });
  for (uint32_t i = 0; i < 128; ++i) trial.ub.set(dtype<int32_t>, dst, i, 7);
  EXPECT_EQ(trial.failure(), "");
}
