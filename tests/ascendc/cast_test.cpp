#include <gtest/gtest.h>

#include <algorithm>
#include <string_view>

#include "ascendc/lanewise.h"

using namespace model;
using AscendC::RoundMode;

namespace {

struct Mode {
  char letter;
  RoundMode mode;
  Rounding rounding;
};

constexpr Mode kModes[] = {{'N', RoundMode::CAST_NONE, Rounding::even},  {'R', RoundMode::CAST_RINT, Rounding::even},
                           {'A', RoundMode::CAST_ROUND, Rounding::away}, {'F', RoundMode::CAST_FLOOR, Rounding::floor},
                           {'C', RoundMode::CAST_CEIL, Rounding::ceil},  {'Z', RoundMode::CAST_TRUNC, Rounding::trunc},
                           {'O', RoundMode::CAST_ODD, Rounding::odd}};

template <typename From, typename To>
void cast(const Call& call) {
  CALL_IN_FORM(Cast, (To, From), (strides(call.dst, call.a)), local<To>(call.dst.address), local<From>(call.a.address),
               call.mode)
}

void check_modes(const Dtype& from, const Dtype& to, void (*call)(const Call&), std::string_view letters) {
  const bool to_whole_float = from.is_float() && to.is_float() && from.bits == to.bits;
  for (const Mode& mode : kModes) {
    if (letters.find(mode.letter) == std::string_view::npos) continue;
    const auto formula = [&](Lane& x) { return to_whole_float ? round_to_integer(x.a, mode.rounding) : x.a; };
    Lanewise function{std::string("Cast in mode ") + mode.letter, to, from, 1, call, formula};
    function.rounding = mode.rounding;
    function.mode = mode.mode;
    check(function);
  }
}

template <typename From, typename To>
void check_cast(std::string_view letters) {
  check_modes(dtype<From>, dtype<To>, cast<From, To>, letters);
}

struct DequantParameters {
  float scales[16];
  int16_t offsets[16];
  bool is_signed[16];
};

template <typename T, bool per_lane, bool second_half>
void dequantize(const Call& call) {
  const auto dst = local<T>(call.dst.address);
  const auto src = local<int16_t>(call.a.address);
  const Lanes& lanes = call.lanes;
  if (lanes.is_count_form) {
    AscendC::CastDeq<T, int16_t, per_lane, second_half>(dst, src, lanes.count);
  } else if (lanes.is_preset) {
    AscendC::CastDeq<T, int16_t, false, per_lane, second_half>(dst, src, lanes.mask(), lanes.repeat_argument(),
                                                               strides(call.dst, call.a));
  } else {
    AscendC::CastDequant<T, int16_t, true, per_lane, second_half>(dst, src, lanes.mask(), lanes.repeat_argument(),
                                                                  strides(call.dst, call.a));
  }
}

void check_dequantize(const Dtype& type, bool per_lane, bool second_half, void (*function)(const Call&)) {
  for_all_trials(std::string("CastDeq to ") + type.name, [&](Trial& trial) {
    Call call{Lanes::random(trial, 128), {}, {}, {}};
    // Each block of the source makes half a block of results.
    call.dst = placed(trial, random_operand(trial, dtype<int16_t>, call.lanes), call.lanes, Values::any);
    call.a = placed(trial, random_operand(trial, dtype<int16_t>, call.lanes), call.lanes,
                    trial.among({Values::moderate, Values::any}));
    const uint32_t table = trial.ub.take(128);
    DequantParameters parameters{};
    for (uint32_t i = 0; i < 16; ++i) {
      parameters.scales[i] = from_bits<float>(trial.value(dtype<float>, Values::moderate)) / 16;
      parameters.offsets[i] = static_cast<int16_t>(trial.between(0, 511) - 256);
      parameters.is_signed[i] = type.is_signed;
    }
    trial.run([&] {
      if (per_lane) {
        AscendC::SetDeqScale(local<uint64_t>(table), {parameters.scales, parameters.offsets, parameters.is_signed});
      } else {
        AscendC::SetDeqScale(parameters.scales[0], parameters.offsets[0], type.is_signed);
      }
      call.lanes.set_registers();
      function(call);
    });
    if (per_lane) trial.ub.unspecified(dtype<uint64_t>, table, 0, 16);
    for (uint32_t repeat = 0; repeat < call.lanes.repeats; ++repeat) {
      for (uint32_t lane = 0; lane < 128; ++lane) {
        if (!call.lanes.is_on(repeat, lane)) continue;
        const uint32_t set = per_lane ? lane % 16 : 0;
        const Real scale = dtype<float>.decode(to_bits(parameters.scales[set]) >> 13 << 13);
        const Real product =
            dtype<float>.result(trial.ub.value(call.a.type, call.a.address, call.a.index(repeat, lane)) * scale);
        const Real nine_bits = std::clamp<Real>(round_to_integer(product, Rounding::even), -256, 255);
        const uint32_t index = call.dst.index(repeat, lane) / 16 * kBlock + (second_half ? 16 : 0) + lane % 16;
        trial.ub.set(type, call.dst.address, index, type.encode(nine_bits + parameters.offsets[set]));
      }
    }
  });
}

}  // namespace

TEST(Cast, FloatToFloats) {
  check_cast<float, float>("RAFCZ");
  check_cast<float, half>("NRAFCZO");
  check_cast<float, bfloat16_t>("RAFCZ");
}

TEST(Cast, FloatToIntegers) {
  check_cast<float, int64_t>("RAFCZ");
  check_cast<float, int32_t>("RAFCZ");
  check_cast<float, int16_t>("RAFCZ");
}

TEST(Cast, FromHalf) {
  check_cast<half, float>("N");
  check_cast<half, int32_t>("RAFCZ");
  check_cast<half, int16_t>("RAFCZ");
  check_cast<half, int8_t>("NRAFCZ");
  check_cast<half, uint8_t>("NRAFCZ");
  check_cast<half, int4b_t>("NRAFCZ");
}

TEST(Cast, FromBfloat16) {
  check_cast<bfloat16_t, float>("N");
  check_cast<bfloat16_t, int32_t>("RAFCZ");
}

TEST(Cast, IntegersToFloats) {
  check_cast<int4b_t, half>("N");
  check_cast<int8_t, half>("N");
  check_cast<uint8_t, half>("N");
  check_cast<int16_t, half>("NRAFCZ");
  check_cast<int16_t, float>("N");
  check_cast<int32_t, float>("NRAFCZ");
  check_cast<int64_t, float>("RAFCZ");
}

TEST(Cast, IntegersToIntegers) {
  check_cast<int32_t, int16_t>("N");
  check_cast<int32_t, int64_t>("N");
  check_cast<int64_t, int32_t>("N");
}

TEST(Cast, Int32ToHalfIsScaledInAnyMode) {
  const auto call = [](const Call& call) {
    AscendC::SetDeqScale(from_bits<half>(call.scalar));
    if (call.mode == RoundMode::CAST_NONE) {
      CALL_IN_FORM(CastDeq, (half, int32_t), (strides(call.dst, call.a)), local<half>(call.dst.address),
                   local<int32_t>(call.a.address))
    } else {
      cast<int32_t, half>(call);
    }
  };
  const auto formula = [](Lane& x) { return dtype<float>.result(dtype<float>.result(x.a) * x.s); };
  Lanewise function{"Cast", dtype<half>, dtype<int32_t>, 1, call, formula};
  function.scalar_type = &dtype<half>;
  function.scalar = [](Random& random, const Dtype&) { return random.value(dtype<half>, Values::ordered); };
  for (const RoundMode mode : {RoundMode::CAST_NONE, RoundMode::CAST_FLOOR}) {
    function.mode = mode;
    check(function);
  }
}

TEST(Cast, Dequantizes) {
  check_dequantize(dtype<int8_t>, true, true, dequantize<int8_t, true, true>);
  check_dequantize(dtype<int8_t>, false, false, dequantize<int8_t, false, false>);
  check_dequantize(dtype<uint8_t>, true, false, dequantize<uint8_t, true, false>);
  check_dequantize(dtype<uint8_t>, false, true, dequantize<uint8_t, false, true>);
}

// The answers above rest on these routines.
TEST(Model, RoundsLikeTheManualAndTheCompiler) {
  for (const Mode& mode : kModes) {
    const bool goes_up = std::string_view("CAO").find(mode.letter) != std::string_view::npos;
    EXPECT_EQ(dtype<half>.decode(dtype<half>.encode(0.5 + 0x1p-12, mode.rounding)), goes_up ? 0.5 + 0x1p-11 : 0.5);
  }
  for (const Bits pattern : boundary_values(dtype<float>)) {
    const auto value = from_bits<float>(pattern);
    if (std::isnan(value)) continue;
    ASSERT_EQ(dtype<float>.decode(pattern), value);
    ASSERT_EQ(dtype<float>.encode(value), pattern);
    ASSERT_EQ(dtype<half>.encode(value), to_bits(static_cast<half>(value))) << value;
  }
}
