// The formulas that compare and choose.

UNCANNY_FORMULA(equal, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) { return hn::Eq(a, b); }
UNCANNY_FORMULA(less, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) { return hn::Lt(a, b); }
UNCANNY_FORMULA(less_equal, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) { return hn::Le(a, b); }
// Highway's Ne is false for NaN.
UNCANNY_FORMULA(unequal, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) {
  return hn::Not(hn::Eq(a, b));
}

UNCANNY_FORMULA(select, (auto condition, auto a, auto b), .types = numbers, .tensors = 3, .selects = true, .cost = 1) {
  return hn::IfThenElse(condition, a, b);
}
UNCANNY_FORMULA(clamp, (auto x, auto low, auto high), .types = numbers, .scalars = 2) {
  return maximum(low, minimum(high, x));
}
UNCANNY_FORMULA(threshold, (auto x, auto threshold, auto value), .types = numbers, .scalars = 2) {
  return hn::IfThenElse(hn::Le(x, threshold), value, x);
}
