// Exponentials, logarithms, powers and trigonometry.

UNCANNY_FORMULA(exp, (auto x), .types = reals, .cost = 6) { return exponential(x); }
UNCANNY_FORMULA(log, (auto x), .types = reals, .cost = 12) { return logarithm(x); }

UNCANNY_FORMULA(tanh, (auto x), .types = reals, .cost = 8) { return plain_tanh(x); }
UNCANNY_ROUGH_FORM(tanh, (auto x)) { return rough::hyperbolic_tangent(x); }

UNCANNY_FORMULA(sin, (auto x), .types = reals, .cost = 12, .has_short_loops = false) { return sine(x); }
UNCANNY_FORMULA(cos, (auto x), .types = reals, .cost = 12, .has_short_loops = false) { return cosine(x); }

UNCANNY_FORMULA(power, (auto base, auto exponent), .types = numbers, .tensors = 2, .cost = 48,
                .has_short_loops = false) {
  if constexpr (are_integers<decltype(base)>) {
    return integer_power(base, exponent);
  } else {
    return power(base, exponent);
  }
}
