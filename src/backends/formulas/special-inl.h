// The functions that models seldom use.

UNCANNY_FORMULA(exp2, (auto x), .types = reals, .cost = 8, .is_rare = true) { return binary_exponential(x); }
UNCANNY_FORMULA(expm1, (auto x), .types = reals, .cost = 8, .is_rare = true) { return exponential_less_one(x); }
UNCANNY_FORMULA(log2, (auto x), .types = reals, .cost = 12, .is_rare = true) { return binary_logarithm(x); }
UNCANNY_FORMULA(log10, (auto x), .types = reals, .cost = 12, .is_rare = true) { return decimal_logarithm(x); }
UNCANNY_FORMULA(log1p, (auto x), .types = reals, .cost = 16, .is_rare = true) { return logarithm_of_one_plus(x); }

UNCANNY_FORMULA(tan, (auto x), .types = reals, .cost = 24, .is_rare = true) { return tangent(x); }
UNCANNY_FORMULA(asin, (auto x), .types = reals, .cost = 12, .is_rare = true) { return arcsine(x); }
UNCANNY_FORMULA(acos, (auto x), .types = reals, .cost = 12, .is_rare = true) { return arccosine(x); }
UNCANNY_FORMULA(atan, (auto x), .types = reals, .cost = 12, .is_rare = true) { return arctangent(x); }
UNCANNY_FORMULA(sinh, (auto x), .types = reals, .cost = 16, .is_rare = true) { return hyperbolic_sine(x); }
UNCANNY_FORMULA(cosh, (auto x), .types = reals, .cost = 12, .is_rare = true) { return hyperbolic_cosine(x); }
UNCANNY_FORMULA(asinh, (auto x), .types = reals, .cost = 32, .is_rare = true) { return hyperbolic_arcsine(x); }
UNCANNY_FORMULA(acosh, (auto x), .types = reals, .cost = 32, .is_rare = true) { return hyperbolic_arccosine(x); }
UNCANNY_FORMULA(atanh, (auto x), .types = reals, .cost = 24, .is_rare = true) { return hyperbolic_arctangent(x); }
UNCANNY_FORMULA(erf, (auto x), .types = reals, .cost = 16, .is_rare = true) { return error_function(x); }
UNCANNY_FORMULA(erfc, (auto x), .types = reals, .cost = 24, .is_rare = true) { return complementary_error_function(x); }
UNCANNY_FORMULA(erfinv, (auto x), .cost = 24, .is_rare = true) { return inverse_error_function(x); }

UNCANNY_FORMULA(sinc, (auto x), .types = reals, .cost = 16, .is_rare = true) {
  // Whole half turns are taken off exactly, so the zeros are exact.
  const auto whole = round_to_even(x);
  const auto halved = whole * like(x, 0.5);
  const auto pi = like(x, std::numbers::pi);
  const auto ratio = sine((x - whole) * pi) / (x * pi);
  return hn::IfThenElse(x == like(x, 0), like(x, 1),
                        hn::IfThenElse(halved == round_to_even(halved), ratio, hn::Neg(ratio)));
}
UNCANNY_FORMULA(angle, (auto x), .types = reals, .is_rare = true) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenElseZero(x < like(x, 0), like(x, std::numbers::pi)));
}
UNCANNY_FORMULA(atan2, (auto y, auto x), .types = reals, .tensors = 2, .cost = 16, .is_rare = true) {
  return arctangent(y, x);
}
UNCANNY_FORMULA(hypot, (auto a, auto b), .types = reals, .tensors = 2, .cost = 12, .is_rare = true) {
  return hypotenuse(a, b);
}

UNCANNY_FORMULA(xlogy, (auto x, auto y), .types = reals, .tensors = 2, .cost = 12, .is_rare = true) {
  return hn::IfThenZeroElse(hn::AndNot(hn::IsNaN(y), x == like(x, 0)), x * logarithm(y));
}
UNCANNY_FORMULA(log_add_exp, (auto a, auto b, auto scale), .types = reals, .tensors = 2, .scalars = 1, .cost = 16,
                .is_rare = true) {
  const auto gap = hn::IfThenZeroElse(a == b, hn::Abs(a - b));  // equal infinities have none
  return maximum(a, b) + softplus(hn::Neg(gap * scale)) / scale;
}
UNCANNY_FORMULA(logit, (auto x, auto low, auto high), .types = reals, .scalars = 2, .cost = 16, .is_rare = true) {
  const auto within = hn::IfThenElse(x < low, low, minimum(high, x));
  return logarithm(within / (like(x, 1) - within));
}
