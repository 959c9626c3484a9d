// What losses are made of. x is a prediction, t its target, and g the loss's gradient.

UNCANNY_FORMULA(squared_distance, (auto x, auto t), .types = reals, .tensors = 2, .cost = 1) {
  return (x - t) * (x - t);
}
UNCANNY_FORMULA(scaled_difference, (auto g, auto x, auto t, auto scale), .types = reals, .tensors = 3, .scalars = 1,
                .cost = 1) {
  return (x - t) * scale * g;
}

UNCANNY_FORMULA(smooth_distance, (auto x, auto t, auto beta), .types = reals, .tensors = 2, .scalars = 1, .cost = 2,
                .is_rare = true) {
  const auto distance = hn::Abs(x - t);
  return hn::IfThenElse(distance < beta, distance * distance * (like(x, 0.5) / beta), distance - beta * like(x, 0.5));
}
UNCANNY_FORMULA(smooth_distance_gradient, (auto g, auto x, auto t, auto beta), .types = reals, .tensors = 3,
                .scalars = 1, .cost = 4, .is_rare = true) {
  const auto difference = x - t;
  const auto within = hn::IfThenElseZero(beta > like(x, 0), difference / beta);
  return g * hn::IfThenElse(hn::Abs(difference) > beta, hn::CopySign(like(x, 1), difference), within);
}

UNCANNY_FORMULA(soft_margin, (auto x, auto t), .tensors = 2, .cost = 12, .is_rare = true) {
  return softplus(hn::Neg(x * t));
}
UNCANNY_FORMULA(soft_margin_gradient, (auto g, auto x, auto t), .tensors = 3, .cost = 8, .is_rare = true) {
  return plain_gated(hn::Neg(g * t), hn::Neg(x * t));
}

UNCANNY_FORMULA(binary_entropy, (auto x, auto t), .tensors = 2, .cost = 24, .is_rare = true) {
  const auto least = like(x, -100);
  return (t - like(x, 1)) * larger(least, logarithm_of_one_plus(hn::Neg(x))) - t * larger(least, logarithm(x));
}
UNCANNY_FORMULA(binary_entropy_gradient, (auto g, auto x, auto t), .tensors = 3, .cost = 4, .is_rare = true) {
  return g * (x - t) / larger(like(x, 1e-12), (like(x, 1) - x) * x);
}

// As the two classes' own terms, which cannot cancel.
UNCANNY_FORMULA(logit_entropy, (auto x, auto t, auto weight), .tensors = 3, .cost = 12, .is_rare = true) {
  const auto shared = softplus(hn::Neg(hn::Abs(x)));
  return hn::MulAdd(like(x, 1) - t, relu(x) + shared, weight * t * (relu(hn::Neg(x)) + shared));
}
UNCANNY_FORMULA(logit_entropy_slope, (auto x, auto t, auto weight), .tensors = 3, .cost = 8, .is_rare = true) {
  return plain_gated(hn::MulAdd(weight, t, like(x, 1) - t), x) - weight * t;
}

UNCANNY_FORMULA(divergence, (auto x, auto t), .tensors = 2, .cost = 12, .is_rare = true) {
  return t * (hn::IfThenZeroElse(t == like(x, 0), logarithm(t)) - x);
}
UNCANNY_FORMULA(divergence_slope, (auto x, auto t), .tensors = 2, .cost = 12, .is_rare = true) {
  return hn::IfThenZeroElse(t == like(x, 0), logarithm(t) + like(x, 1) - x);
}
UNCANNY_FORMULA(log_divergence, (auto x, auto t, auto shift), .tensors = 2, .scalars = 1, .cost = 8, .is_rare = true) {
  return exponential(t) * (t - x + shift);
}
