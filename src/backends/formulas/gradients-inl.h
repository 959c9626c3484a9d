// The gradients of activations. g is the result's gradient, x the operand, and y the result.

UNCANNY_FORMULA(threshold_gradient, (auto g, auto x, auto threshold), .types = numbers, .tensors = 2, .scalars = 1,
                .cost = 1) {
  return hn::IfThenZeroElse(hn::Le(x, threshold), g);
}
UNCANNY_FORMULA(sigmoid_gradient, (auto g, auto y), .types = reals, .tensors = 2, .cost = 1) {
  return g * (like(y, 1) - y) * y;
}
UNCANNY_FORMULA(tanh_gradient, (auto g, auto y), .types = reals, .tensors = 2, .cost = 1) {
  return g * hn::NegMulAdd(y, y, like(y, 1));
}

// Of x sigmoid(u), from that sigmoid and x du/dx.
UNCANNY_LANE_FUNCTION auto gated_slope(auto sigmoid, auto stretch) {
  return hn::MulAdd(sigmoid * (like(sigmoid, 1) - sigmoid), stretch, sigmoid);
}

UNCANNY_FORMULA(swish_gradient, (auto g, auto x, auto beta), .tensors = 2, .scalars = 1, .cost = 8) {
  return g * gated_slope(plain_gated(like(x, 1), x * beta), x * beta);
}
UNCANNY_ROUGH_FORM(swish_gradient, (auto g, auto x, auto beta)) {
  return g * gated_slope(rough::gated(like(x, 1), x * beta), x * beta);
}

// u is x (a + b x²), so du/dx is 3 (a + b x²) - 2 a.
UNCANNY_LANE_FUNCTION auto tanh_gelu_stretch(auto x) {
  return x * hn::MulAdd(tanh_gelu_beta(x), like(x, 3), like(x, -4 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi));
}

UNCANNY_FORMULA(tanh_gelu_gradient, (auto g, auto x), .tensors = 2, .cost = 10) {
  return g * gated_slope(plain_gated(like(x, 1), x * tanh_gelu_beta(x)), tanh_gelu_stretch(x));
}
UNCANNY_ROUGH_FORM(tanh_gelu_gradient, (auto g, auto x)) {
  return g * gated_slope(rough::gated(like(x, 1), x * tanh_gelu_beta(x)), tanh_gelu_stretch(x));
}

// Φ(x) + x φ(x). At -|x| that is exp(-x² / 2) times a function that a polynomial fits. Past 6 it is under 4e-8, and
// counts as 0.
UNCANNY_FORMULA(gelu_gradient, (auto g, auto x), .tensors = 2, .cost = 12) {
  const auto size = smaller(like(x, 6), hn::Abs(x));
  const auto series =
      paired_polynomial(size, 0.5F, -0.7978789F, 0.24991028F, -0.1324833F, 0.061120093F, -0.024346432F, 0.008049305F,
                        -0.0020824997F, 0.00039393397F, -5.0218794e-05F, 3.8056553e-06F, -1.2840341e-07F);
  const auto left = hn::IfThenZeroElse(size == like(x, 6), series * exponential_in_range(size * size * like(x, -0.5)));
  return g * hn::IfThenElse(x > like(x, 0), like(x, 1) - left, left);
}

UNCANNY_FORMULA(gate, (auto g, auto x, auto beta, auto threshold), .types = reals, .tensors = 2, .scalars = 2,
                .cost = 8) {
  return hn::IfThenElse(x * beta > threshold, g, plain_gated(g, x * beta));
}
UNCANNY_FORMULA(gate_gradient, (auto g, auto a, auto x), .types = reals, .tensors = 3, .cost = 8, .is_rare = true) {
  const auto sigmoid = plain_gated(like(x, 1), x);
  return (like(x, 1) - sigmoid) * sigmoid * g * a;
}

UNCANNY_FORMULA(leaky_relu_gradient, (auto g, auto x, auto slope), .types = reals, .tensors = 3, .cost = 1) {
  return hn::IfThenElse(x > like(x, 0), g, g * slope);
}
UNCANNY_FORMULA(slope_gradient, (auto g, auto x), .types = reals, .tensors = 2, .is_rare = true) {
  return hn::IfThenZeroElse(x > like(x, 0), g * x);
}

UNCANNY_FORMULA(elu_gradient, (auto g, auto x, auto outer, auto scale, auto inner), .tensors = 2, .scalars = 3,
                .cost = 8, .is_rare = true) {
  return g * hn::IfThenElse(x <= like(x, 0), inner * outer * exponential(inner * x), scale);
}
UNCANNY_FORMULA(elu_result_gradient, (auto g, auto y, auto outer, auto scale, auto inner), .tensors = 2, .scalars = 3,
                .is_rare = true) {
  return g * hn::IfThenElse(y <= like(y, 0), inner * (y + outer), scale);
}

// With the e and n of mish, the slope of n / (n + 2) is 4 e (e + 1) / (n + 2)².
UNCANNY_FORMULA(mish_gradient, (auto g, auto x), .tensors = 2, .cost = 12, .is_rare = true) {
  const auto low = minimum(like(x, 20), x);
  const auto e = exponential(low);
  const auto n = e * (e + like(x, 2));
  const auto inverse = like(x, 1) / (n + like(x, 2));
  return g * (hn::MulAdd(hn::MulAdd(e, e, e) * like(x, 4) * low, inverse, n) * inverse);
}

UNCANNY_FORMULA(hardswish_gradient, (auto g, auto x, auto edge), .tensors = 2, .scalars = 1, .is_rare = true) {
  const auto curve = g * hn::MulAdd(x, like(x, 1.0 / 3), like(x, 0.5));
  return hn::IfThenZeroElse(x <= hn::Neg(edge), hn::IfThenElse(x < edge, curve, g));
}
UNCANNY_FORMULA(keep_outside, (auto g, auto x, auto lambda), .tensors = 2, .scalars = 1, .is_rare = true) {
  return hn::IfThenZeroElse(hn::Abs(x) <= lambda, g);
}
UNCANNY_FORMULA(keep_between, (auto g, auto x, auto low, auto high, auto scale), .tensors = 2, .scalars = 3,
                .is_rare = true) {
  return hn::IfThenElseZero(hn::And(x > low, x < high), g * scale);
}

UNCANNY_FORMULA(logit_gradient, (auto g, auto x, auto low, auto high, auto outside), .types = reals, .tensors = 2,
                .scalars = 3, .cost = 4, .is_rare = true) {
  return hn::IfThenElse(hn::Or(x<low, x> high), outside, g / (x * (like(x, 1) - x)));
}
