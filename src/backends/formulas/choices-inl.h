// The formulas that compare and choose.

UNCANNY_FORMULA(equal, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) { return hn::Eq(a, b); }
UNCANNY_FORMULA(less, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) { return hn::Lt(a, b); }
UNCANNY_FORMULA(less_equal, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) { return hn::Le(a, b); }
// Highway's Ne is false for NaN.
UNCANNY_FORMULA(unequal, (auto a, auto b), .types = numbers, .tensors = 2, .decides = true) {
  return hn::Not(hn::Eq(a, b));
}

UNCANNY_FORMULA(has_sign_bit, (auto x), .types = numbers, .decides = true, .is_rare = true) {
  return hn::IsNegative(x);
}
UNCANNY_FORMULA(is_finite, (auto x), .types = reals, .decides = true, .is_rare = true) { return hn::IsFinite(x); }
UNCANNY_FORMULA(is_close, (auto a, auto b, auto relative, auto absolute, auto nans_are_equal), .types = reals,
                .tensors = 2, .scalars = 3, .decides = true, .is_rare = true) {
  const auto gap = hn::Abs(a - b);
  const auto is_near = hn::And(hn::IsFinite(gap), gap <= absolute + hn::Abs(relative * b));
  const auto are_equal_nans = hn::And(hn::And(hn::IsNaN(a), hn::IsNaN(b)), nans_are_equal > like(a, 0));
  return hn::Or(hn::Or(a == b, is_near), are_equal_nans);
}

UNCANNY_FORMULA(maximum, (auto a, auto b), .types = numbers, .tensors = 2, .cost = 1) { return maximum(a, b); }
UNCANNY_FORMULA(minimum, (auto a, auto b), .types = numbers, .tensors = 2, .cost = 1) { return minimum(a, b); }

UNCANNY_FORMULA(select, (auto condition, auto a, auto b), .types = numbers, .tensors = 3, .selects = true, .cost = 1) {
  return hn::IfThenElse(condition, a, b);
}
UNCANNY_FORMULA(clamp, (auto x, auto low, auto high), .types = numbers, .scalars = 2) {
  return maximum(low, minimum(high, x));
}
UNCANNY_FORMULA(threshold, (auto x, auto threshold, auto value), .types = numbers, .scalars = 2) {
  return hn::IfThenElse(hn::Le(x, threshold), value, x);
}
UNCANNY_FORMULA(bound, (auto x, auto low, auto high), .types = numbers, .tensors = 3, .is_rare = true) {
  return minimum(high, maximum(low, x));
}
UNCANNY_FORMULA(nan_to_num, (auto x, auto nan, auto infinity, auto minus_infinity), .types = reals, .scalars = 3,
                .is_rare = true) {
  const auto extreme = hn::IfThenElse(x > like(x, 0), infinity, minus_infinity);
  return hn::IfThenElse(hn::IsFinite(x), x, hn::IfThenElse(hn::IsNaN(x), nan, extreme));
}
