// Element types as bit patterns, and their exact values. No answer here rests on the compiler's narrow types.
#pragma once

#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "ascendc/isa/types.h"

namespace model {

using Bits = uint64_t;

// Holds every int64 exactly, and is wide enough that rounding through it never changes a float result.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

enum class Rounding : uint8_t { even, floor, ceil, away, trunc, odd };

struct Dtype {
  const char* name;
  uint32_t bits;
  bool is_signed = true;
  int fraction_bits = 0;  // none in an integer

  bool is_float() const { return fraction_bits != 0; }
  uint32_t bytes() const { return bits / 8; }
  Bits all_ones() const { return ~Bits{0} >> (64 - bits); }
  Bits sign_bit() const { return Bits{1} << (bits - 1); }
  int exponent_bias() const { return (1 << (bits - fraction_bits - 2)) - 1; }
  Bits infinity() const { return (sign_bit() - 1) >> fraction_bits << fraction_bits; }

  Real decode(Bits pattern) const;
  // Floats overflow as IEEE 754 says. Integers saturate, and NaN gives 0.
  Bits encode(Real value, Rounding rounding = Rounding::even) const;
  // What arithmetic in this type makes of an exact result: floats round and integers wrap.
  Real result(Real exact) const;
};

Real round_to_integer(Real value, Rounding rounding);

inline constexpr Dtype kBit{"bit", 1, false};

// clang-format off
template <typename T> inline constexpr Dtype dtype = T::is_no_element_type;
template <> inline constexpr Dtype dtype<int4b_t>{"int4", 4};
template <> inline constexpr Dtype dtype<int8_t>{"int8", 8};
template <> inline constexpr Dtype dtype<uint8_t>{"uint8", 8, false};
template <> inline constexpr Dtype dtype<int16_t>{"int16", 16};
template <> inline constexpr Dtype dtype<uint16_t>{"uint16", 16, false};
template <> inline constexpr Dtype dtype<int32_t>{"int32", 32};
template <> inline constexpr Dtype dtype<uint32_t>{"uint32", 32, false};
template <> inline constexpr Dtype dtype<int64_t>{"int64", 64};
template <> inline constexpr Dtype dtype<uint64_t>{"uint64", 64, false};
template <> inline constexpr Dtype dtype<half>{"half", 16, true, 10};
template <> inline constexpr Dtype dtype<bfloat16_t>{"bfloat16", 16, true, 7};
template <> inline constexpr Dtype dtype<float>{"float", 32, true, 23};
// clang-format on

template <typename T>
T from_bits(Bits pattern) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &pattern, sizeof value);
  return value;
}

template <typename T>
Bits to_bits(T value) {
  Bits pattern = 0;
  __builtin_memcpy(&pattern, &value, sizeof value);
  return pattern;
}

enum class Values : uint8_t {
  moderate,  // near 1, so that long sums stay finite
  few,       // many repeats, with both zeros
  large,     // sums overflow
  ordered,   // anything but NaN
  any,       // rich in NaN, infinities, subnormals, extremes and rounding ties
};

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  Bits bits() { return engine_(); }
  uint32_t between(uint32_t low, uint32_t high) { return low + bits() % (uint64_t{high} - low + 1); }
  bool one_in(uint32_t n) { return bits() % n == 0; }
  template <typename T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }
  Bits value(const Dtype& type, Values kind);

 private:
  Bits near_a_tie(uint32_t width);

  std::mt19937_64 engine_;
};

// Every pattern of a type of up to 16 bits. For a wider one, the neighbours of each tie at each magnitude.
std::vector<Bits> boundary_values(const Dtype& type);

}  // namespace model
