#include "ascendc/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace model {
namespace {

Real power_of_two(int exponent) { return std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52); }

Bits low_bits(uint32_t count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

// The magnitude must be below 2^64.
uint64_t round_magnitude(Real magnitude, bool negative, Rounding rounding) {
  const auto below = static_cast<uint64_t>(magnitude);
  const Real rest = magnitude - static_cast<Real>(below);
  if (rest == 0) return below;
  switch (rounding) {
    case Rounding::even:
      return below + (rest > 0.5 || (rest == 0.5 && below % 2 == 1) ? 1 : 0);
    case Rounding::away:
      return below + (rest >= 0.5 ? 1 : 0);
    case Rounding::floor:
      return below + (negative ? 1 : 0);
    case Rounding::ceil:
      return below + (negative ? 0 : 1);
    case Rounding::odd:
      return below | 1;
    case Rounding::trunc:
      break;
  }
  return below;
}

Bits encode_float(const Dtype& type, Real value, Rounding rounding) {
  if (std::isnan(value)) return type.sign_bit() - 1;
  const bool negative = std::signbit(value);
  const Bits sign = negative ? type.sign_bit() : 0;
  if (std::isinf(value)) return sign | type.infinity();
  const int bias = type.exponent_bias();
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  if (exponent > bias) {
    const bool stays_finite = rounding == Rounding::trunc || rounding == Rounding::odd ||
                              rounding == (negative ? Rounding::ceil : Rounding::floor);
    return sign | (type.infinity() - (stays_finite ? 1 : 0));
  }
  const Bits units = round_magnitude(std::abs(value) * power_of_two(type.fraction_bits - exponent), negative, rounding);
  // The leading unit, and any carry out of the fraction, add to the exponent's field.
  return sign | ((static_cast<Bits>(exponent + bias - 1) << type.fraction_bits) + units);
}

}  // namespace

Real round_to_integer(Real value, Rounding rounding) {
  if (!(std::abs(value) < 0x1p63L)) return value;
  return std::copysign(static_cast<Real>(round_magnitude(std::abs(value), std::signbit(value), rounding)), value);
}

Real Dtype::decode(Bits pattern) const {
  pattern &= all_ones();
  const bool negative = is_signed && pattern >= sign_bit();
  if (!is_float()) return static_cast<Real>(pattern) - (negative ? power_of_two(static_cast<int>(bits)) : 0);
  const Bits magnitude = pattern & ~sign_bit();
  if (magnitude > infinity()) return NAN;
  if (magnitude == infinity()) return negative ? -INFINITY : INFINITY;
  const int field = static_cast<int>(magnitude >> fraction_bits);
  const Bits units = (magnitude & low_bits(fraction_bits)) + (field == 0 ? 0 : Bits{1} << fraction_bits);
  const Real value = static_cast<Real>(units) * power_of_two(std::max(field, 1) - exponent_bias() - fraction_bits);
  return negative ? -value : value;
}

Bits Dtype::encode(Real value, Rounding rounding) const {
  if (is_float()) return encode_float(*this, value, rounding);
  if (std::isnan(value)) return 0;
  const Real lowest = is_signed ? decode(sign_bit()) : 0;
  const Real highest = decode(is_signed ? sign_bit() - 1 : all_ones());
  const Real whole = std::clamp(round_to_integer(value, rounding), lowest, highest);
  return (whole < 0 ? -static_cast<Bits>(-whole) : static_cast<Bits>(whole)) & all_ones();
}

Real Dtype::result(Real exact) const {
  if (is_float()) return decode(encode(exact));
  return decode(exact < 0 ? -static_cast<Bits>(-exact) : static_cast<Bits>(exact));
}

Bits Random::near_a_tie(uint32_t width) {
  const uint32_t kept_from = between(0, width);
  const Bits high = among<Bits>({bits(), bits(), 0, ~Bits{0}}) & ~low_bits(kept_from);
  return (high + among<Bits>({0, 0, 1, ~Bits{0}})) & low_bits(width);
}

Bits Random::value(const Dtype& type, Values kind) {
  const Bits sign = one_in(2) ? type.sign_bit() : 0;
  if (!type.is_float()) {
    if (kind == Values::few) return (bits() % 5 - 2) & type.all_ones();
    if (kind == Values::moderate) return (bits() % 601 - 300) & type.all_ones();
    const Bits magnitude = near_a_tie(between(1, type.bits));
    return among<Bits>({magnitude, -magnitude, bits(), type.sign_bit() - bits() % 2}) & type.all_ones();
  }
  const auto bias = static_cast<uint32_t>(type.exponent_bias());
  const Bits fraction = one_in(2) ? bits() & low_bits(type.fraction_bits) : near_a_tie(type.fraction_bits);
  const auto with_exponent = [&](uint32_t low, uint32_t high) {
    return sign | Bits{between(low, high)} << type.fraction_bits | fraction;
  };
  if (kind == Values::few) return one_in(3) ? sign : sign | Bits{between(bias, bias + 1)} << type.fraction_bits;
  if (kind == Values::large) return with_exponent(2 * bias - 2, 2 * bias);
  if (kind == Values::moderate || one_in(3)) return with_exponent(bias - 4, bias + 6);
  if (!one_in(4)) return with_exponent(0, 2 * bias);
  const Bits nan = kind == Values::any ? type.infinity() | fraction | 1 : 0;
  return sign | among<Bits>({0, 1, fraction, type.infinity() - 1, type.infinity(), nan});
}

std::vector<Bits> boundary_values(const Dtype& type) {
  std::vector<Bits> values;
  if (type.bits <= 16) {
    values.resize(Bits{1} << type.bits);
    std::iota(values.begin(), values.end(), 0);
    return values;
  }
  const uint32_t magnitudes = type.is_float() ? 2 * type.exponent_bias() + 2 : type.bits;
  for (uint32_t magnitude = 0; magnitude < magnitudes; ++magnitude) {
    const uint32_t width = type.is_float() ? type.fraction_bits : magnitude;
    const Bits leading = type.is_float() ? Bits{magnitude} << width : Bits{1} << width;
    for (uint32_t place = 0; place <= width; ++place) {
      const Bits tie = Bits{1} << place;
      for (const Bits fraction : {tie, 3 * tie, -tie, -3 * tie}) {
        for (const Bits step : {~Bits{0}, Bits{0}, Bits{1}}) {
          const Bits value = (leading + (fraction & low_bits(width)) + step) & type.all_ones();
          values.push_back(value);
          values.push_back(type.is_float() ? value ^ type.sign_bit() : -value & type.all_ones());
        }
      }
    }
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

}  // namespace model
