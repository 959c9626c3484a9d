// Casts, in every rounding mode.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/convert.cpp"
#include <hwy/foreach_target.h>

#include "simd/provide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Op;
using Doubles = hn::ScalableTag<double>;

template <Op mode>
HWY_INLINE hn::Vec<Floats> to_whole(hn::Vec<Floats> x) {
  const Floats d;
  // clang-format off
  if constexpr (mode == Op::cast_rint) return hn::Round(x);
  else if constexpr (mode == Op::cast_floor) return hn::Floor(x);
  else if constexpr (mode == Op::cast_ceil) return hn::Ceil(x);
  else if constexpr (mode == Op::cast_trunc) return hn::Trunc(x);
  // The largest float below one half, so that only a true tie carries.
  else return hn::Trunc(hn::Add(x, hn::CopySign(hn::Set(d, 0x1.fffffep-2F), x)));
  // clang-format on
}

// Rounds to nearest, and then steps the magnitude by one where the mode wants the other neighbour.
template <Op mode, typename To, class D>
HWY_INLINE auto to_shorter_float(D d, hn::Vec<D> x) {
  const auto nearest = narrow<To>(d, x);
  if constexpr (mode == Op::cast_rint) {
    return nearest;
  } else {
    const hn::DFromV<decltype(nearest)> stored;
    const hn::RebindToUnsigned<decltype(stored)> short_bits;
    const hn::RebindToUnsigned<D> wide_bits;
    const auto one = hn::Set(wide_bits, 1);
    const auto one_if = [&](hn::Mask<D> mask)
                            HWY_ATTR { return hn::IfThenElseZero(hn::RebindMask(wide_bits, mask), one); };
    const auto from_bits = [&](hn::Vec<decltype(wide_bits)> bits)
                               HWY_ATTR { return hn::BitCast(stored, hn::TruncateTo(short_bits, bits)); };

    const auto bits = hn::PromoteTo(wide_bits, hn::BitCast(short_bits, nearest));
    const auto size = hn::Abs(x);
    const auto nearest_size = hn::Abs(widen<To>(d, nearest));
    const auto too_large = hn::Gt(nearest_size, size);
    const auto inexact = hn::Or(too_large, hn::Lt(nearest_size, size));
    const auto toward_zero = hn::Sub(bits, one_if(too_large));
    if constexpr (mode == Op::cast_trunc) {
      return from_bits(toward_zero);
    } else if constexpr (mode == Op::cast_odd) {
      return from_bits(hn::Or(toward_zero, one_if(inexact)));
    } else if constexpr (mode == Op::cast_round) {
      const auto next_size = hn::Abs(widen<To>(d, from_bits(hn::Add(bits, one))));
      const auto tie = hn::Eq(hn::Sub(size, nearest_size), hn::Sub(next_size, size));
      return from_bits(hn::Add(bits, one_if(hn::And(hn::Lt(nearest_size, size), tie))));
    } else {
      const auto outward = mode == Op::cast_ceil ? hn::Gt(x, hn::Zero(d)) : hn::Lt(x, hn::Zero(d));
      return from_bits(hn::Add(toward_zero, one_if(hn::And(inexact, outward))));
    }
  }
}

// Beyond 53 bits the low ones fold into a sticky bit, so that rounding the double to float rounds the integer.
HWY_INLINE hn::Vec<Doubles> sticky_double(hn::Vec<hn::RebindToSigned<Doubles>> x) {
  const hn::RebindToSigned<Doubles> d;
  const auto low = hn::Set(d, 0x7ff);
  const auto folded = hn::AndNot(low, hn::Or(x, hn::Add(hn::And(x, low), low)));
  const auto large = hn::Or(hn::Gt(x, hn::Set(d, int64_t{1} << 52)), hn::Lt(x, hn::Set(d, -(int64_t{1} << 52))));
  return hn::ConvertTo(Doubles(), hn::IfThenElse(large, folded, x));
}

template <Op mode, typename To, typename From>
HWY_INLINE auto convert_vector(const Byte* src, size_t i) {
  if constexpr (!is_real<From> && !is_real<To>) {
    const hn::ScalableTag<std::conditional_t<(sizeof(To) > sizeof(From)), To, From>> d;
    if constexpr (sizeof(To) > sizeof(From)) {
      return load_as<From>(d, src, i);
    } else {
      return hn::DemoteTo(hn::Rebind<To, decltype(d)>(), load(d, src, i));
    }
  } else if constexpr (std::is_same_v<From, int64_t>) {
    return to_shorter_float<mode, To>(Doubles(), sticky_double(load(hn::RebindToSigned<Doubles>(), src, i)));
  } else if constexpr (std::is_same_v<From, int32_t> && mode != Op::cast_rint) {
    return to_shorter_float<mode, To>(Doubles(), load_as<From>(Doubles(), src, i));
  } else if constexpr (std::is_same_v<To, int64_t>) {
    const hn::Rebind<float, Doubles> d;
    return saturate<To>(d, hn::LowerHalf(to_whole<mode>(load(Floats(), src, i))));
  } else {
    const Floats d;
    const auto x = load_as<From>(d, src, i);
    // Where the CPU has no rounding instruction, a result of zero loses its sign; hence CopySign.
    // clang-format off
    if constexpr (!is_real<To>) return saturate<To>(d, to_whole<mode>(x));
    else if constexpr (is_short_float<To>) return to_shorter_float<mode, To>(d, x);
    else if constexpr (std::is_same_v<From, float>) return hn::CopySign(to_whole<mode>(x), x);
    else return x;
    // clang-format on
  }
}

// The device reads a whole repeat before it writes, so one repeat can widen in place.
HWY_INLINE const Byte* source_for_widening(const Byte* dst, const Byte* src, size_t dst_bytes,
                                           Byte (&copy)[isa::kRepeatBytes]) {
  if (HWY_LIKELY(dst != src) || dst_bytes > isa::kRepeatBytes) return src;
  return static_cast<const Byte*>(std::memcpy(copy, src, sizeof copy));
}

template <Op mode, typename To, typename From>
void convert(Byte* dst, const Byte* src, const Byte* /*b*/, uint64_t /*scalar*/, size_t count) {
  Byte copy[isa::kRepeatBytes];
  if constexpr (sizeof(To) > sizeof(From)) src = source_for_widening(dst, src, count * sizeof(To), copy);
  const hn::DFromV<decltype(convert_vector<mode, To, From>(src, 0))> d;
  store_vectors(d, dst, count, [&](size_t i) HWY_ATTR { return convert_vector<mode, To, From>(src, i); });
}

using Pairs = hn::Rebind<uint16_t, hn::Half<Floats>>;
using PackedPairs = hn::Rebind<uint8_t, Pairs>;

template <Op mode>
void half_to_int4(Byte* dst, const Byte* src, const Byte* /*b*/, uint64_t /*scalar*/, size_t count) {
  store_vectors(PackedPairs(), dst, (count + 1) / 2, [&](size_t i) HWY_ATTR {
    const auto bytes = convert_vector<mode, int8_t, F16>(src, 2 * i);
    const hn::DFromV<decltype(bytes)> d;
    const auto pairs = hn::BitCast(Pairs(), hn::And(hn::Clamp(bytes, hn::Set(d, -8), hn::Set(d, 7)), hn::Set(d, 0xf)));
    return hn::TruncateTo(PackedPairs(), hn::Or(pairs, hn::ShiftRight<4>(pairs)));
  });
}

void int4_to_half(Byte* dst, const Byte* src, const Byte* /*b*/, uint64_t /*scalar*/, size_t count) {
  Byte copy[isa::kRepeatBytes];
  src = source_for_widening(dst, src, count * sizeof(F16), copy);
  const hn::Rebind<int8_t, Floats> d;
  store_vectors(hn::Rebind<uint16_t, Floats>(), dst, count, [&](size_t i) HWY_ATTR {
    const auto pairs = hn::PromoteTo(Pairs(), load(PackedPairs(), src, i / 2));
    const auto nibbles = hn::And(hn::BitCast(d, hn::Or(pairs, hn::ShiftLeft<4>(pairs))), hn::Set(d, 0xf));
    const auto values = hn::Sub(hn::Xor(nibbles, hn::Set(d, 8)), hn::Set(d, 8));
    return narrow<F16>(Floats(), widen<int8_t>(Floats(), values));
  });
}

void scaled_int32_to_half(Byte* dst, const Byte* src, const Byte* /*b*/, uint64_t scalar, size_t count) {
  const Floats d;
  const auto scale = scalar_as<F16>(d, scalar);
  store_vectors(hn::Rebind<uint16_t, Floats>(), dst, count,
                [&](size_t i) HWY_ATTR { return narrow<F16>(d, hn::Mul(load_as<int32_t>(d, src, i), scale)); });
}

void dequantize(Byte* dst, const Byte* src, const DequantTable& table, size_t count) {
  const Floats d;
  const hn::Rebind<uint8_t, Floats> bytes;
  store_vectors(bytes, dst, count, [&](size_t i) HWY_ATTR {
    const size_t lane = i % 16;
    const auto scaled = hn::Round(hn::Mul(load_as<int16_t>(d, src, i), hn::LoadU(d, table.scale + lane)));
    const auto moved = hn::Add(hn::Clamp(scaled, hn::Set(d, -256), hn::Set(d, 255)), hn::LoadU(d, table.offset + lane));
    const auto result = hn::Clamp(moved, hn::LoadU(d, table.lowest + lane), hn::LoadU(d, table.highest + lane));
    return hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Floats>(), saturate<int32_t>(d, result)));
  });
}

template <Op mode, typename From, typename... To>
void install_from(Kernels& table) {
  (provide<mode, To, From, convert<mode, To, From>>(table), ...);
}

template <Op mode>
void install_mode(Kernels& table) {
  install_from<mode, float, float, F16, BF16, int64_t, int32_t, int16_t>(table);
  install_from<mode, F16, int32_t, int16_t, int8_t, uint8_t>(table);
  install_from<mode, BF16, int32_t>(table);
  install_from<mode, int16_t, F16>(table);
  install_from<mode, int32_t, float>(table);
  install_from<mode, int64_t, float>(table);
  provide<mode, int4b_t, F16, half_to_int4<mode>>(table);
}

void install(Kernels& table) {
  install_mode<Op::cast_rint>(table);
  install_mode<Op::cast_floor>(table);
  install_mode<Op::cast_ceil>(table);
  install_mode<Op::cast_round>(table);
  install_mode<Op::cast_trunc>(table);
  install_from<Op::cast_odd, float, F16>(table);

  install_from<Op::cast_rint, F16, float>(table);
  install_from<Op::cast_rint, BF16, float>(table);
  install_from<Op::cast_rint, int8_t, F16>(table);
  install_from<Op::cast_rint, uint8_t, F16>(table);
  install_from<Op::cast_rint, int16_t, float>(table);
  install_from<Op::cast_rint, int32_t, int16_t, int64_t>(table);
  install_from<Op::cast_rint, int64_t, int32_t>(table);
  provide<Op::cast_rint, F16, int4b_t, int4_to_half>(table);
  provide<Op::cast_dequant, F16, int32_t, scaled_int32_to_half>(table);
  table.dequantize = dequantize;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_conversions(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
