// The activations of neural networks.

UNCANNY_FORMULA(sigmoid, (auto x), .types = reals, .cost = 8) { return plain_gated(like(x, 1), x); }
UNCANNY_ROUGH_FORM(sigmoid, (auto x)) { return rough::sigmoid(x); }

UNCANNY_FORMULA(silu, (auto x), .cost = 8) { return plain_gated(x, x); }
UNCANNY_ROUGH_FORM(silu, (auto x)) { return rough::silu(x); }

UNCANNY_FORMULA(swiglu, (auto a, auto b), .tensors = 2, .cost = 8) { return hn::Mul(plain_gated(a, a), b); }
UNCANNY_ROUGH_FORM(swiglu, (auto a, auto b)) { return hn::Mul(rough::silu(a), b); }

UNCANNY_FORMULA(gelu, (auto x), .cost = 10) { return gelu(x); }
UNCANNY_ROUGH_FORM(gelu, (auto x)) { return rough::gelu(x); }

UNCANNY_FORMULA(tanh_gelu, (auto x), .cost = 10) { return plain_gated(x, hn::Mul(x, tanh_gelu_beta(x))); }
UNCANNY_ROUGH_FORM(tanh_gelu, (auto x)) { return rough::tanh_gelu(x); }

UNCANNY_FORMULA(leaky_relu, (auto x, auto slope), .types = reals, .scalars = 1) {
  return hn::MaskedMulOr(x, hn::Le(x, like(x, 0)), x, slope);
}
UNCANNY_FORMULA(hardsigmoid, (auto x)) { return hard_sigmoid(x); }
UNCANNY_FORMULA(hardswish, (auto x)) { return hn::Mul(x, hard_sigmoid(x)); }

UNCANNY_FORMULA(elu, (auto x, auto outer, auto scale, auto inner), .scalars = 3, .cost = 10, .has_short_loops = false) {
  const auto curve = hn::Mul(outer, exponential_less_one(hn::Mul(inner, x)));
  return hn::MaskedMulOr(curve, hn::Gt(x, like(x, 0)), x, scale);
}
UNCANNY_FORMULA(softplus, (auto x, auto beta, auto threshold), .scalars = 2, .cost = 12, .has_short_loops = false) {
  const auto scaled = hn::Mul(x, beta);
  return hn::IfThenElse(hn::Gt(scaled, threshold), x, hn::Div(softplus(scaled), beta));
}
UNCANNY_FORMULA(softshrink, (auto x, auto lambda), .scalars = 1, .is_rare = true) {
  return hn::IfThenZeroElse(hn::Abs(x) <= lambda, x - hn::CopySign(lambda, x));
}
UNCANNY_FORMULA(mish, (auto x), .cost = 10, .is_rare = true) {
  // tanh(log(1 + e)) is n / (n + 2), where n is e (e + 2).
  const auto e = exponential(minimum(like(x, 20), x));
  const auto n = e * (e + like(x, 2));
  return x * (n / (n + like(x, 2)));
}
