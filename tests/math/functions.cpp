#include "math/functions.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <sstream>

namespace model {
namespace {

template <typename T>
struct Operands {
  explicit Operands(const Call& call)
      : dst(local<T>(call.dst)),
        a(AscendC::TPosition::VECCALC, call.a, call.count),
        b(local<T>(call.b)),
        tmp(local<uint8_t>(call.scratch)),
        s(static_cast<T>(call.scalar)) {}

  AscendC::LocalTensor<T> dst, a, b;
  AscendC::LocalTensor<uint8_t> tmp;
  T s;
};

#define CALLING_ON(Element, ...) \
  [](const Call& c) {            \
    using T = Element;           \
    const Operands<T> o(c);      \
    __VA_ARGS__;                 \
  }
#define CALLING(...) CALLING_ON(half, __VA_ARGS__), CALLING_ON(float, __VA_ARGS__)
#define WITH_COUNT(name, ...)                                        \
  c.with_scratch ? AscendC::name(o.dst, __VA_ARGS__, o.tmp, c.count) \
                 : AscendC::name<T, false>(o.dst, __VA_ARGS__, c.count)
#define WITHOUT_COUNT(name, ...) \
  c.with_scratch ? AscendC::name<T, true>(o.dst, __VA_ARGS__, o.tmp) : AscendC::name(o.dst, __VA_ARGS__)
#define TWO_FORMS(name, ...) CALLING(WITH_COUNT(name, __VA_ARGS__))
#define FOUR_FORMS(name, ...) CALLING(c.with_count ? WITH_COUNT(name, __VA_ARGS__) : WITHOUT_COUNT(name, __VA_ARGS__))
#define CLAMP(name) \
  CALLING(c.with_scratch ? AscendC::name(o.dst, o.a, o.tmp, o.s, c.count) : AscendC::name<T>(o.dst, o.a, o.s, c.count))
#define TAYLOR(level)                                                         \
  CALLING(c.with_scratch ? AscendC::Exp<T, level>(o.dst, o.a, o.tmp, c.count) \
                         : AscendC::Exp<T, level, true>(o.dst, o.a, c.count))
#define IS(expression) [](Arguments x [[maybe_unused]]) -> double { return expression; }

// By the recurrence and the reflection formula, with a shift far greater than the library's.
double digamma(double x) {
  if (x == 0) return -1 / x;
  if (x < 0) {
    if (x == std::floor(x)) return NAN;
    return digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * (x - std::round(x)));
  }
  if (x < 40) return digamma(x + 1) - 1 / x;
  const double q = 1 / (x * x);
  return std::log(x) - 0.5 / x - q * (1.0 / 12 - q * (1.0 / 120 - q / 252));
}

double taylor_exp(double x, int degree) {
  if (!std::isfinite(x)) return std::exp(x);
  double sum = 0;
  double term = 1;
  for (int k = 0; k <= degree; term *= (x - std::floor(x)) / ++k) sum += term;
  return std::exp(std::floor(x)) * sum;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// (1 + tanh z) / 2 is the sigmoid of 2z, which does not cancel.
double gelu_slope(double x) { return 2 * std::sqrt(2 / std::numbers::pi) * (1 + 0.044715 * x * x); }
double gelu(double x) { return x * sigmoid(x * gelu_slope(x)); }

double parabolic_gelu(double x) {
  const double gap = std::min(std::abs(x) / std::sqrt(2.0), 1.769) - 1.769;
  return x * (1 + std::copysign(1 - 0.2888 * gap * gap, x)) / 2;
}

// For y sigmoid(z). A low z magnifies its own rounding, and its exponential may be subnormal.
double gate_slack(double y, double z, double z_ulps) {
  return z < 0 && std::isfinite(y * z) ? std::abs(y) * (sigmoid(z) * -z * z_ulps * 0x1p-23 + 0x1p-149) : 0;
}

// A product's other factor may have been rounded to a subnormal number.
double factor_slack(double factor) { return std::isfinite(factor) ? std::abs(factor) * 0x1p-149 : 0; }

// The spacing of the type's numbers around a value.
double ulp_at(const Dtype& type, double value) {
  return std::ldexp(1.0, std::max(std::ilogb(value), 1 - type.exponent_bias()) - type.fraction_bits);
}

// The activation is a float, so it may have underflowed, and then an infinite factor makes NaN.
double gate(double factor, double activation) {
  return factor * (std::isinf(factor) ? static_cast<float>(activation) : activation);
}

}  // namespace

const std::vector<MathFunction>& math_functions() {
  static const std::vector<double> betas = {1, 1.703125, 0, -0.5};
  static const std::vector<double> power_operands = {2, 3, 0.5, -1, 10, -2.5, 0, INFINITY};
  static const std::vector<MathFunction> functions = {
      {"Sin", FOUR_FORMS(Sin, o.a), IS(std::sin(x.a)), 3},
      {"Cos", FOUR_FORMS(Cos, o.a), IS(std::cos(x.a)), 3},
      {"Tan", FOUR_FORMS(Tan, o.a), IS(std::tan(x.a)), 5},
      {"Asin", FOUR_FORMS(Asin, o.a), IS(std::asin(x.a)), 3},
      {"Acos", FOUR_FORMS(Acos, o.a), IS(std::acos(x.a)), 2},
      {"Atan", FOUR_FORMS(Atan, o.a), IS(std::atan(x.a)), 3},
      {"Sinh", FOUR_FORMS(Sinh, o.a), IS(std::sinh(x.a)), 3},
      {"Cosh", FOUR_FORMS(Cosh, o.a), IS(std::cosh(x.a)), 3},
      {"Tanh", FOUR_FORMS(Tanh, o.a), IS(std::tanh(x.a)), 2},
      {"Asinh", FOUR_FORMS(Asinh, o.a), IS(std::asinh(x.a)), 4},
      {"Acosh", FOUR_FORMS(Acosh, o.a), IS(std::acosh(x.a)), 4},
      {"Atanh", FOUR_FORMS(Atanh, o.a), IS(std::atanh(x.a)), 4},
      {"Erf", FOUR_FORMS(Erf, o.a), IS(std::erf(x.a)), 2},
      {"Erfc", FOUR_FORMS(Erfc, o.a), IS(std::erfc(x.a)), 6},
      {"Lgamma", TWO_FORMS(Lgamma, o.a), IS(std::lgamma(x.a)), 2, IS(x.a < 0 ? 1e-11 : 0)},
      {"Digamma", FOUR_FORMS(Digamma, o.a), IS(digamma(x.a)), 1, IS(1e-11)},
      {"Exp0", TAYLOR(0), IS(std::exp(x.a)), 1.5},
      {"Exp3", TAYLOR(3), IS(taylor_exp(x.a, 3)), 4},
      {"Exp255", TAYLOR(255), IS(std::exp(x.a)), 4},
      {"Log", CALLING(c.with_count ? AscendC::Log(o.dst, o.a, c.count) : AscendC::Log(o.dst, o.a)), IS(std::log(x.a)),
       4},
      {"Log2", FOUR_FORMS(Log2, o.a), IS(std::log2(x.a)), 2},
      {"Log10", FOUR_FORMS(Log10, o.a), IS(std::log10(x.a)), 3},
      {"Floor", FOUR_FORMS(Floor, o.a), IS(std::floor(x.a)), 0},
      {"Ceil", FOUR_FORMS(Ceil, o.a), IS(std::ceil(x.a)), 0},
      {"Round", TWO_FORMS(Round, o.a), IS(std::nearbyint(x.a)), 0},
      {"Trunc", FOUR_FORMS(Trunc, o.a), IS(std::trunc(x.a)), 0},
      {"Frac", FOUR_FORMS(Frac, o.a), IS(x.a - std::trunc(x.a)), 0},
      {"Sign", FOUR_FORMS(Sign, o.a), IS((x.a > 0) - (x.a < 0)), 0},
      {"ClampMin", CLAMP(ClampMin), IS(x.a < x.s ? x.s : x.a), 0, nullptr, {-1.5, 100}},
      {"ClampMax", CLAMP(ClampMax), IS(x.a > x.s ? x.s : x.a), 0, nullptr, {-1.5, 100}},
      {"Power", FOUR_FORMS(Power, o.a, o.b), IS(std::pow(x.a, x.b)), 0.51},
      {"PowerToScalar", FOUR_FORMS(Power, o.a, o.s), IS(std::pow(x.a, x.s)), 1.5, nullptr, power_operands},
      {"PowerOfScalar", FOUR_FORMS(Power, o.s, o.a), IS(std::pow(x.s, x.a)), 0.51, nullptr, power_operands},
      {"Fmod", FOUR_FORMS(Fmod, o.a, o.b), IS(std::fmod(x.a, x.b)), 0},
      {"Axpy",
       CALLING(AscendC::Axpy(o.dst, o.a, o.s, o.tmp, c.count)),
       IS(static_cast<float>(x.a * x.s) + x.b),
       0.5,
       nullptr,
       {0.333251953125, -3},
       true},
      {"Sigmoid", FOUR_FORMS(Sigmoid, o.a), IS(sigmoid(x.a)), 3},
      {"Silu", CALLING(AscendC::Silu(o.dst, o.a, c.count)), IS(x.a * sigmoid(x.a)), 4, IS(gate_slack(x.a, x.a, 0))},
      {"Swish", CALLING(AscendC::Swish(o.dst, o.a, c.count, o.s)), IS(x.a * sigmoid(x.a * x.s)), 4,
       IS(gate_slack(x.a, x.a * x.s, 0.5)), betas},
      {"Gelu", TWO_FORMS(Gelu, o.a), IS(gelu(x.a)), 4, IS(gate_slack(x.a, x.a * gelu_slope(x.a), 2))},
      {"FasterGelu", TWO_FORMS(FasterGelu, o.a), IS(x.a * sigmoid(1.702 * x.a)), 4,
       IS(gate_slack(x.a, 1.702 * x.a, 1))},
      {"FasterGeluV2",
       CALLING(c.with_scratch ? AscendC::FasterGeluV2<T, true, true>(o.dst, o.a, o.tmp, c.count)
                              : AscendC::FasterGeluV2(o.dst, o.a, c.count)),
       IS(parabolic_gelu(x.a)), 6, IS(x.a < -1 ? 1e-7 : 0)},
      {"SwiGLU", FOUR_FORMS(SwiGLU, o.a, o.b, static_cast<float>(o.s)), IS(gate(x.a, x.b * sigmoid(x.b * x.s))), 6,
       IS(gate_slack(x.a * x.b, x.b * x.s, 0.5) + factor_slack(x.a)), betas},
      {"GeGLU", FOUR_FORMS(GeGLU, o.a, o.b), IS(gate(x.a, gelu(x.b))), 6,
       IS(gate_slack(x.a * x.b, x.b * gelu_slope(x.b), 2) + factor_slack(x.a))},
      {"ReGlu", TWO_FORMS(ReGlu, o.a, o.b), IS(x.a * (x.b <= 0 ? 0 : x.b)), 0.5},
  };
  return functions;
}

std::string MathFunction::complaint(const Dtype& type, Arguments given, double result) const {
  const double exact = reference(given);
  bool is_right = std::isnan(exact) && std::isnan(result);
  if (!std::isnan(exact) && !std::isnan(result)) {
    // An infinity counts as the first power of two that is too large.
    const double beyond = std::ldexp(2.0, type.exponent_bias());
    const double wanted = std::clamp(exact, -beyond, beyond);
    const double allowed = ulps * ulp_at(dtype<float>, wanted) + (slack != nullptr ? slack(given) : 0) +
                           (type.bits == 16 ? ulp_at(type, wanted) / 2 : 0);
    is_right = std::isinf(exact) ? result == exact
                                 : std::abs(std::clamp(result, -beyond, beyond) - wanted) <= allowed &&
                                       (result != 0 || std::signbit(result) == std::signbit(exact));
  }
  if (is_right) return "";
  std::ostringstream text;
  text << std::setprecision(9) << name << " of " << type.name << " " << given.a << ", " << given.b << " and the scalar "
       << given.s << " is " << result << ", not " << exact << "\n";
  return text.str();
}

}  // namespace model
