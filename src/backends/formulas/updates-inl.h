// What the operators on lists need besides the other formulas.

UNCANNY_FORMULA(round_in_mode, (auto x, auto mode), .types = reals, .tensors = 2, .cost = 8, .is_rare = true) {
  const auto down = round_down(x), up = round_up(x), whole = round_to_zero(x);
  const auto fraction = x - whole;
  const auto away = hn::IfThenElse(hn::Ge(hn::Abs(fraction), like(x, 0.5)), whole + hn::CopySign(like(x, 1), x), whole);
  const auto odd = hn::IfThenElse(round_down(down * like(x, 0.5)) * like(x, 2) == down, up, down);
  auto result = hn::IfThenElse(mode == like(x, 1), round_to_even(x), x);
  result = hn::IfThenElse(mode == like(x, 2), down, result);
  result = hn::IfThenElse(mode == like(x, 3), up, result);
  result = hn::IfThenElse(mode == like(x, 4), away, result);
  result = hn::IfThenElse(mode == like(x, 5), whole, result);
  result = hn::IfThenElse(mode == like(x, 6), odd, result);
  return hn::IfThenElse(mode == like(x, 7), fraction, result);
}
