// Rounding, whole quotients, remainders and bits.

UNCANNY_FORMULA(floor, (auto x), .types = reals, .is_rare = true) { return round_down(x); }
UNCANNY_FORMULA(ceil, (auto x), .types = reals, .is_rare = true) { return round_up(x); }
UNCANNY_FORMULA(trunc, (auto x), .types = reals, .is_rare = true) { return round_to_zero(x); }
UNCANNY_FORMULA(round, (auto x), .types = reals, .is_rare = true) { return round_to_even(x); }
UNCANNY_FORMULA(frac, (auto x), .types = reals, .is_rare = true) { return x - round_to_zero(x); }
UNCANNY_FORMULA(round_scaled, (auto x, auto up, auto down), .types = reals, .scalars = 2, .cost = 8, .is_rare = true) {
  return round_to_even(x * up / down) * down / up;
}

// Whether rounding the quotient down, and not towards zero, changes it.
UNCANNY_LANE_FUNCTION auto opposes(auto remainder, auto divisor) {
  const auto zero = like(divisor, 0);
  return hn::AndNot(hn::Eq(remainder, zero), hn::Xor(hn::Lt(remainder, zero), hn::Lt(divisor, zero)));
}

UNCANNY_FORMULA(fmod, (auto a, auto b), .types = numbers, .tensors = 2, .cost = 16, .is_rare = true) {
  return truncated_remainder(a, b);
}
UNCANNY_FORMULA(remainder, (auto a, auto b), .types = numbers, .tensors = 2, .cost = 16, .is_rare = true) {
  const auto rest = truncated_remainder(a, b);
  return hn::IfThenElse(opposes(rest, b), hn::Add(rest, b), rest);
}
UNCANNY_FORMULA(trunc_divide, (auto a, auto b), .types = numbers, .tensors = 2, .cost = 8, .is_rare = true) {
  if constexpr (are_integers<decltype(a)>) {
    return truncated_quotient(a, b);
  } else {
    return round_to_zero(a / b);
  }
}
UNCANNY_FORMULA(floor_divide, (auto a, auto b), .types = numbers, .tensors = 2, .cost = 20, .is_rare = true) {
  const auto zero = like(a, 0);
  const auto one = like(a, 1);
  if constexpr (are_integers<decltype(a)>) {
    const auto quotient = truncated_quotient(a, b);
    const auto borrows = hn::AndNot(hn::Eq(b, zero), opposes(hn::Sub(a, hn::Mul(quotient, b)), b));
    return hn::Sub(quotient, hn::IfThenElseZero(borrows, one));
  } else {
    // As Python has it: a / b may round up to a whole number that the quotient does not reach.
    const auto rest = truncated_remainder(a, b);
    const auto quotient = (a - rest) / b - hn::IfThenElseZero(opposes(rest, b), one);
    const auto below = round_down(quotient);
    const auto whole = below + hn::IfThenElseZero(quotient - below > like(a, 0.5), one);
    return hn::IfThenElse(b == zero, a / b, hn::CopySign(whole, a / b));
  }
}

UNCANNY_FORMULA(gcd, (auto a, auto b), .types = integers, .tensors = 2, .cost = 64, .is_rare = true) {
  return greatest_common_divisor(a, b);
}

UNCANNY_FORMULA(bit_and, (auto a, auto b), .types = integers, .tensors = 2, .has_byte_loop = true) {
  return hn::And(a, b);
}
UNCANNY_FORMULA(bit_or, (auto a, auto b), .types = integers, .tensors = 2, .has_byte_loop = true) {
  return hn::Or(a, b);
}
UNCANNY_FORMULA(bit_xor, (auto a, auto b), .types = integers, .tensors = 2, .has_byte_loop = true) {
  return hn::Xor(a, b);
}

// The number of bits, or the most that a lane can be shifted by if it is beyond that or negative.
UNCANNY_LANE_FUNCTION auto within_lane(auto bits) {
  const auto most = like(bits, sizeof(hn::TFromV<decltype(bits)>) * 8 - 1);
  return hn::IfThenElse(hn::IsNegative(bits), most, minimum(bits, most));
}

UNCANNY_FORMULA(shift_left, (auto x, auto bits), .types = integers, .tensors = 2, .is_rare = true) {
  return hn::IfThenElseZero(hn::Eq(bits, within_lane(bits)), hn::Shl(x, within_lane(bits)));
}
UNCANNY_FORMULA(shift_right, (auto x, auto bits), .types = integers, .tensors = 2, .is_rare = true) {
  return hn::Shr(x, within_lane(bits));
}
