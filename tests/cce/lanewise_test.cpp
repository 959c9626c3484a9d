// The lanewise intrinsics, and the asc_* calls over them.
#include <gtest/gtest.h>

#include "c_api/asc_simd.h"
#include "cce/pointers.h"

using namespace model;

namespace {

#define FORMULA(expression) []([[maybe_unused]] Lane& x) -> Real { return expression; }

#define OPERANDS_1(T, U) ub<T>(c.dst.address), ub<U>(c.a.address)
#define OPERANDS_S(T, U) OPERANDS_1(T, U), from_bits<U>(c.scalar)
#define OPERANDS_2(T, U) OPERANDS_1(T, U), ub<U>(c.b.address)
#define STRIDES_1 UNARY_STRIDES(c.dst, c.a)
#define STRIDES_S STRIDES_1
#define STRIDES_2 BINARY_STRIDES(c.dst, c.a, c.b)
constexpr uint32_t kSources1 = 1, kSourcesS = 1, kSources2 = 2;

// FORM is 1 or 2 for so many sources, or S for a source and a scalar. The other arguments set fields of Lanewise.
#define CHECK_CALL(title, FORM, T, U, expression, statement, ...) \
  check({.name = title,                                           \
         .dst = dtype<T>,                                         \
         .src = dtype<U>,                                         \
         .sources = kSources##FORM,                               \
         .call = [](const Call& c) { statement; },                \
         .formula = FORMULA(expression),                          \
         __VA_ARGS__})

#define INTRINSIC(name, FORM, T, U, expression, ...) \
  CHECK_CALL(#name, FORM, T, U, expression, name(OPERANDS_##FORM(T, U), set_mask(c.lanes), STRIDES_##FORM), __VA_ARGS__)

// An asc_* call's strided form is the intrinsic, so this also checks vadd, vmax, vmul, vmuls, vdiv, vand, vexp, vln,
// vsqrt and their kin.
#define ASC(name, FORM, T, expression, ...)                                                                 \
  CHECK_CALL(#name, FORM, T, T, expression,                                                                 \
             c.lanes.is_count_form ? name##_sync(OPERANDS_##FORM(T, T), c.lanes.count)                      \
                                   : name##_sync(OPERANDS_##FORM(T, T), set_mask(c.lanes), STRIDES_##FORM), \
             __VA_ARGS__)

Bits distance(Random& random, const Dtype& type) { return random.between(0, type.bits); }
Real shifted_right(const Lane& x) { return std::floor(std::ldexp(x.a, -static_cast<int>(x.s))); }

TEST(Pointers, OneSource) {
  ASC(asc_exp, 1, half, std::exp(x.a), .ulps = 1);
  ASC(asc_ln, 1, float, std::log(x.a), .ulps = 4);
  ASC(asc_abs, 1, float, std::fabs(x.a));
  ASC(asc_reciprocal, 1, float, 1 / x.a);
  ASC(asc_sqrt, 1, half, std::sqrt(x.a));
  ASC(asc_rsqrt, 1, float, 1 / std::sqrt(x.a), .ulps = 2);
  ASC(asc_relu, 1, int32_t, x.relu(x.a));
  ASC(asc_not, 1, int16_t, -1 - x.a);
  INTRINSIC(vcopy, 1, uint32_t, uint32_t, x.a);
}

TEST(Pointers, TwoSources) {
  ASC(asc_add, 2, half, x.a + x.b);
  ASC(asc_sub, 2, int32_t, x.dst.result(x.a - x.b));
  ASC(asc_mul, 2, float, x.a* x.b);
  ASC(asc_div, 2, float, x.a / x.b);
  ASC(asc_max, 2, int16_t, x.max(x.a, x.b));
  ASC(asc_min, 2, float, x.min(x.a, x.b));
  ASC(asc_and, 2, uint16_t, static_cast<int>(x.a) & static_cast<int>(x.b));
  ASC(asc_or, 2, uint16_t, static_cast<int>(x.a) | static_cast<int>(x.b));
  ASC(asc_add_relu, 2, float, x.relu(x.a + x.b));
  ASC(asc_sub_relu, 2, float, x.relu(x.a - x.b));
  ASC(asc_mul_add_dst, 2, float, x.dst.result(x.a * x.b) + x.d, .reads_dst = true);
  ASC(asc_fused_mul_add, 2, float, x.dst.result(x.a * x.d) + x.b, .reads_dst = true);
  ASC(asc_fused_mul_add_relu, 2, float, x.relu(x.dst.result(x.a * x.d) + x.b), .reads_dst = true);
  INTRINSIC(vmla, 2, float, half, x.dst.result(x.a * x.b) + x.d, .reads_dst = true);
}

TEST(Pointers, WithAScalar) {
  ASC(asc_adds, S, half, x.a + x.s);
  ASC(asc_muls, S, float, x.a* x.s);
  ASC(asc_maxs, S, int32_t, x.max(x.a, x.s));
  ASC(asc_mins, S, int16_t, x.min(x.a, x.s));
  ASC(
      asc_leaky_relu, S, float, x.a > 0 ? x.a : x.a * x.s,
      .scalar = [](Random&, const Dtype&) { return to_bits(0.3F); });
  ASC(asc_axpy, S, float, x.dst.result(x.a * x.s) + x.d, .reads_dst = true);
  ASC(asc_shift_left, S, uint16_t, x.dst.result(std::ldexp(x.a, static_cast<int>(x.s))), .scalar = distance);
  ASC(asc_shift_right, S, int32_t, shifted_right(x), .scalar = distance);
  CHECK_CALL("vshr, rounding", S, int16_t, int16_t, std::floor(std::ldexp(x.a, -static_cast<int>(x.s)) + 0.5),
             vshr(OPERANDS_S(int16_t, int16_t), set_mask(c.lanes), STRIDES_S, true), .scalar = distance);
}

TEST(Pointers, Fill) {
  check({"asc_duplicate", dtype<uint16_t>, dtype<uint16_t>, 0,
         [](const Call& c) {
           auto* dst = ub<uint16_t>(c.dst.address);
           c.lanes.is_count_form
               ? asc_duplicate_sync(dst, c.scalar, c.lanes.count)
               : asc_duplicate_sync(dst, c.scalar, set_mask(c.lanes), c.dst.block_stride, c.dst.repeat_stride);
         },
         FORMULA(x.s)});
  check({"vector_dup", dtype<int32_t>, dtype<int32_t>, 0,
         [](const Call& c) {
           vector_dup(ub<int32_t>(c.dst.address), c.scalar, set_mask(c.lanes), c.dst.block_stride, 0,
                      c.dst.repeat_stride, 99);
         },
         FORMULA(x.s)});
}

TEST(Pointers, Narrowing) {
  INTRINSIC(vaddreluconv_f322f16, 2, half, float, x.relu(x.src.result(x.a + x.b)));
  INTRINSIC(vsubreluconv_f322f16, 2, half, float, x.relu(x.src.result(x.a - x.b)));
  INTRINSIC(vaddreluconv_f162s8, 2, int8_t, half, x.relu(dtype<float>.result(x.a + x.b)));
  INTRINSIC(vsubreluconv_f162s8, 2, int8_t, half, x.relu(dtype<float>.result(x.a - x.b)));
  INTRINSIC(vaddreluconv_s162s8, 2, int8_t, int16_t, x.relu(x.a + x.b));
  INTRINSIC(vsubreluconv_s162s8, 2, int8_t, int16_t, x.relu(x.a - x.b));
  INTRINSIC(vmulconv_f162s8, 2, int8_t, half, x.a* x.b);
  INTRINSIC(vmulconv_f162u8, 2, uint8_t, half, x.a* x.b);
}

// The layouts are those that GVirt's kernels build.
TEST(Pointers, PackedStrides) {
  static constexpr auto at = [](uint64_t value, int bit) { return value << bit; };
  CHECK_CALL("vabs", 1, float, float, std::fabs(x.a),
             vabs(OPERANDS_1(float, float), at(c.dst.block_stride, 0) | at(c.a.block_stride, 16) |
                                                at(c.dst.repeat_stride, 32) | at(c.a.repeat_stride, 40) |
                                                at(set_mask(c.lanes), 56)));
  CHECK_CALL(
      "vsub", 2, float, float, x.a - x.b,
      vsub(OPERANDS_2(float, float), at(c.dst.block_stride, 0) | at(c.a.block_stride, 8) | at(c.b.block_stride, 16) |
                                         at(c.dst.repeat_stride, 24) | at(c.a.repeat_stride, 32) |
                                         at(c.b.repeat_stride, 40) | at(set_mask(c.lanes), 56)));
}

// The short cut for consecutive elements must leave the mask register as it was.
TEST(Pointers, ADenseCallKeepsTheMask) {
  for_all_trials("dense", [](Trial& trial) {
    const bool counted = trial.one_in(2);
    const uint32_t repeats = trial.between(0, 20);
    const uint32_t count = counted ? trial.between(1, 1280) : repeats * 64;
    const uint32_t dst = trial.ub.take(1280 * 4);
    trial.run([&] {
      set_ctrl(counted ? sbitset1(get_ctrl(), 56) : sbitset0(get_ctrl(), 56));
      counted ? asc_set_vector_mask(0, count) : asc_set_vector_mask(~0ULL, ~0ULL);
      vector_dup(ub<int32_t>(dst), 5, repeats, 1, 1, 8, 8);
      vadds(ub<int32_t>(dst), ub<int32_t>(dst), 2, repeats, 1, 1, 8, 8);
      trial.expect_equal("the control register", get_ctrl(), uint64_t{counted} << 56);
      asc_set_mask_count();
      asc_set_mask_norm();
      trial.expect_equal("the control register", get_ctrl(), 0);
    });
    for (uint32_t i = 0; i < count; ++i) trial.ub.set(dtype<int32_t>, dst, i, 7);
  });
}

// Between floats of one type, a conversion rounds to an integer.
template <typename T, typename U>
void check_conversion(const char* name, Rounding rounding, void (*call)(const Call&)) {
  const auto formula = [=](Lane& x) { return std::is_same_v<T, U> ? round_to_integer(x.a, rounding) : x.a; };
  check({.name = name,
         .dst = dtype<T>,
         .src = dtype<U>,
         .sources = 1,
         .call = call,
         .formula = formula,
         .rounding = rounding});
}

#define CONVERSION(name, U, T, rounding)            \
  check_conversion<T, U>(#name, Rounding::rounding, \
                         [](const Call& c) { name(OPERANDS_1(T, U), set_mask(c.lanes), STRIDES_1); })

// One macro makes the five modes of every pair, so each pair is tried in one, and one pair in all.
TEST(Pointers, Conversions) {
  CONVERSION(vconv_f322f16, float, half, even);
  CONVERSION(vconv_f322f16r, float, half, even);
  CONVERSION(vconv_f322f16a, float, half, away);
  CONVERSION(vconv_f322f16f, float, half, floor);
  CONVERSION(vconv_f322f16c, float, half, ceil);
  CONVERSION(vconv_f322f16z, float, half, trunc);
  CONVERSION(vconv_f322f16o, float, half, odd);
  CONVERSION(vconv_f322f32c, float, float, ceil);
  CONVERSION(vconv_f322bf16r, float, bfloat16_t, even);
  CONVERSION(vconv_f322s64a, float, int64_t, away);
  CONVERSION(vconv_f322s32r, float, int32_t, even);
  CONVERSION(vconv_f322s16f, float, int16_t, floor);
  CONVERSION(vconv_f162f32, half, float, even);
  CONVERSION(vconv_f162s32z, half, int32_t, trunc);
  CONVERSION(vconv_f162s16c, half, int16_t, ceil);
  CONVERSION(vconv_f162s8, half, int8_t, even);
  CONVERSION(vconv_f162s8a, half, int8_t, away);
  CONVERSION(vconv_f162u8f, half, uint8_t, floor);
  CONVERSION(vconv_f162s4, half, int4b_t, even);
  CONVERSION(vconv_f162s4z, half, int4b_t, trunc);
  CONVERSION(vconv_bf162f32, bfloat16_t, float, even);
  CONVERSION(vconv_bf162s32a, bfloat16_t, int32_t, away);
  CONVERSION(vconv_s42f16, int4b_t, half, even);
  CONVERSION(vconv_s82f16, int8_t, half, even);
  CONVERSION(vconv_u82f16, uint8_t, half, even);
  CONVERSION(vconv_s162f16z, int16_t, half, trunc);
  CONVERSION(vconv_s162f32, int16_t, float, even);
  CONVERSION(vconv_s322f32, int32_t, float, even);
  CONVERSION(vconv_s322s16, int32_t, int16_t, even);
  CONVERSION(vconv_s322s64, int32_t, int64_t, even);
  CONVERSION(vconv_s642f32f, int64_t, float, floor);
  CONVERSION(vconv_s642s32, int64_t, int32_t, even);
  check_conversion<int32_t, half>("asc_cast", Rounding::ceil, [](const Call& c) {
    constexpr auto mode = AscendC::RoundMode::CAST_CEIL;
    c.lanes.is_count_form ? asc_cast_sync(OPERANDS_1(int32_t, half), mode, c.lanes.count)
                          : asc_cast_sync(OPERANDS_1(int32_t, half), mode, set_mask(c.lanes), STRIDES_1);
  });
}

// With scales that are powers of two, so that each step is exact.
TEST(Pointers, Dequantizing) {
  for_all_trials("dequantizing", [](Trial& trial) {
    const uint32_t narrow = trial.ub.take(kRepeat), wide = trial.ub.take(kRepeat), words = trial.ub.take(16 * 8);
    const uint32_t bytes = trial.ub.take(2 * kRepeat), halves = trial.ub.take(kRepeat);
    const auto word = [](uint32_t offset) { return to_bits(0.5F) | Bits{offset} << 37 | Bits{1} << 46; };
    for (uint32_t i = 0; i < 128; ++i) trial.ub.set(dtype<int16_t>, narrow, i, 2 * trial.between(0, 100) - 100);
    for (uint32_t i = 0; i < 64; ++i) trial.ub.set(dtype<int32_t>, wide, i, trial.between(0, 1000) - 500);
    for (uint32_t i = 0; i < 16; ++i) trial.ub.set(dtype<uint64_t>, words, i, word(i));
    const bool high = trial.one_in(2);
    trial.run([&] {
      set_deqscale(word(3));
      high ? vconv_deqs162b8h(ub<int8_t>(bytes), ub<int16_t>(narrow), 1, 1, 1, 8, 8)
           : vconv_deqs162b8l(ub<int8_t>(bytes), ub<int16_t>(narrow), 1, 1, 1, 8, 8);
      set_deqscale(words / kBlock);
      high ? vconv_vdeqs162b8h(ub<int8_t>(bytes + kRepeat), ub<int16_t>(narrow), 1, 1, 1, 8, 8)
           : vconv_vdeqs162b8l(ub<int8_t>(bytes + kRepeat), ub<int16_t>(narrow), 1, 1, 1, 8, 8);
      set_deqscale(static_cast<half>(0.25F));
      vconv_deq(ub<half>(halves), ub<int32_t>(wide), 1, 1, 1, 4, 8);
      vadddeqrelu(ub<half>(halves) + 64, ub<int32_t>(wide), ub<int32_t>(wide), 1, 1, 1, 1, 4, 8, 8);
    });
    for (uint32_t i = 0; i < 128; ++i) {
      const Real scaled = trial.ub.value(dtype<int16_t>, narrow, i) / 2;
      const uint32_t place = i / 16 * 32 + (high ? 16 : 0) + i % 16;
      trial.ub.set(dtype<int8_t>, bytes, place, dtype<int8_t>.encode(scaled + 3));
      trial.ub.set(dtype<int8_t>, bytes + kRepeat, place, dtype<int8_t>.encode(scaled + i % 16));
    }
    for (uint32_t i = 0; i < 64; ++i) {
      const Real value = trial.ub.value(dtype<int32_t>, wide, i);
      trial.ub.set(dtype<half>, halves, i, dtype<half>.encode(value / 4));
      trial.ub.set_result(dtype<half>, halves, 64 + i, dtype<half>.encode(std::max<Real>(value / 2, 0)),
                          {.either_zero = true});
    }
  });
}

}  // namespace
