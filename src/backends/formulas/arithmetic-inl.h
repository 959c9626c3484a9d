// The formulas that take only a few operations.

UNCANNY_FORMULA(abs, (auto x), .types = numbers) { return hn::Abs(x); }
UNCANNY_FORMULA(negate, (auto x), .types = numbers) { return hn::Neg(x); }
UNCANNY_FORMULA(relu, (auto x), .types = numbers) { return relu(x); }
UNCANNY_FORMULA(cube, (auto x), .types = numbers) { return hn::Mul(hn::Mul(x, x), x); }
UNCANNY_FORMULA(sign, (auto x), .types = numbers) {
  return hn::IfThenElse(hn::Gt(x, like(x, 0)), like(x, 1), hn::IfThenElseZero(hn::Lt(x, like(x, 0)), like(x, -1)));
}

UNCANNY_FORMULA(add, (auto a, auto b, auto alpha), .types = numbers, .tensors = 2, .scalars = 1) {
  return hn::MulAdd(b, alpha, a);
}
UNCANNY_FORMULA(add_relu, (auto a, auto b, auto alpha), .types = reals, .tensors = 2, .scalars = 1, .is_rare = true) {
  return relu(hn::MulAdd(b, alpha, a));
}
UNCANNY_FORMULA(add_product, (auto x, auto a, auto b, auto scale), .types = numbers, .tensors = 3, .scalars = 1,
                .cost = 1) {
  return hn::MulAdd(hn::Mul(scale, a), b, x);
}
UNCANNY_FORMULA(multiply, (auto a, auto b), .types = numbers, .tensors = 2) { return hn::Mul(a, b); }
UNCANNY_FORMULA(divide, (auto a, auto b), .types = reals, .tensors = 2) { return hn::Div(a, b); }
UNCANNY_FORMULA(add_quotient, (auto x, auto a, auto b, auto scale), .types = reals, .tensors = 3, .scalars = 1,
                .cost = 4) {
  return hn::Add(x, hn::Div(hn::Mul(scale, a), b));
}

// From the nearer end, so that a weight of 1 gives the end exactly.
UNCANNY_FORMULA(lerp, (auto start, auto end, auto weight), .types = reals, .tensors = 3, .cost = 1) {
  const auto is_early = hn::Abs(weight) < like(weight, 0.5);
  return hn::MulAdd(hn::IfThenElse(is_early, weight, weight - like(weight, 1)), end - start,
                    hn::IfThenElse(is_early, start, end));
}

UNCANNY_FORMULA(sqrt, (auto x), .types = reals, .cost = 4) { return hn::Sqrt(x); }
UNCANNY_FORMULA(rsqrt, (auto x), .types = reals, .cost = 8) { return hn::Div(like(x, 1), hn::Sqrt(x)); }
