// Checks any function whose every result comes from the same lane of its operands.
#pragma once

#include <cmath>

#include "ascendc/lanes.h"

namespace model {

// What a formula sees: the sources a and b, the scalar s, and what the destination d held.
struct Lane {
  Real a, b, s, d;
  uint32_t number;
  const Dtype &dst, &src;
  bool zeros_tied = false;

  Real max(Real x, Real y) {
    zeros_tied |= x == 0 && y == 0 && std::signbit(x) != std::signbit(y);
    return std::isnan(x) || x > y ? x : y;
  }
  Real min(Real x, Real y) { return -max(-x, -y); }
  Real relu(Real x) { return max(x, 0); }
};

struct Call {
  Lanes lanes;
  Operand dst, a, b;
  Bits scalar = 0;
  AscendC::RoundMode mode = AscendC::RoundMode::CAST_NONE;
};

struct Lanewise {
  std::string name;
  Dtype dst, src;
  uint32_t sources;
  void (*call)(const Call&);
  // Its result is then encoded by `rounding`, which saturates integers.
  std::function<Real(Lane&)> formula;
  Forms forms = {};
  Bits (*scalar)(Random&, const Dtype& src) = nullptr;  // by default, any value of the source's type
  const Dtype* scalar_type = nullptr;                   // by default, the source's
  uint32_t ulps = 0;
  bool reads_dst = false;
  bool accumulates = false;  // may have the second source for its destination, with repeat strides of 0
  Rounding rounding = Rounding::even;
  AscendC::RoundMode mode = AscendC::RoundMode::CAST_NONE;
};

// Tries every form, stride and overlap, and then every boundary value of the first source.
void check(const Lanewise& function);

}  // namespace model

// Calls NAME in the form that `call` asks for. TYPES are its template arguments before isSetMask, and STRIDES end the
// mask form; both come in parentheses. The other arguments begin both forms.
#define UNPARENTHESIZED(...) __VA_ARGS__
#define CALL_IN_FORM(NAME, TYPES, STRIDES, ...)                                                               \
  if (call.lanes.is_count_form) {                                                                             \
    AscendC::NAME(__VA_ARGS__, call.lanes.count);                                                             \
  } else if (call.lanes.is_preset) {                                                                          \
    AscendC::NAME<UNPARENTHESIZED TYPES, false>(__VA_ARGS__, call.lanes.mask(), call.lanes.repeat_argument(), \
                                                UNPARENTHESIZED STRIDES);                                     \
  } else {                                                                                                    \
    AscendC::NAME(__VA_ARGS__, call.lanes.mask(), call.lanes.repeat_argument(), UNPARENTHESIZED STRIDES);     \
  }
