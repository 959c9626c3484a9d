// The p-norms of prim::Distances, and their slopes.
//
// A back end includes this inside a namespace that has `Vector`, `all`, `hn`, `lanes` and UNCANNY_LANE_FUNCTION.
// UNCANNY_LANE_CALL begins a function that is kept out of line.

enum class Norm : uint8_t { zero, one, two, infinite, other };

template <class Run>
void with_norm(float p, const Run& run) {
  if (p == 0) return run.template operator()<Norm::zero>();
  if (p == 1) return run.template operator()<Norm::one>();
  if (p == 2) return run.template operator()<Norm::two>();
  std::isinf(p) ? run.template operator()<Norm::infinite>() : run.template operator()<Norm::other>();
}

UNCANNY_LANE_CALL Vector raised(Vector magnitude, float power) {
  return lanes::exponential(hn::Mul(lanes::logarithm(magnitude), all(power)));
}

template <Norm norm>
UNCANNY_LANE_FUNCTION Vector add_difference(Vector sum, Vector difference, float p) {
  const Vector magnitude = hn::Abs(difference);
  if (norm == Norm::zero) return hn::Add(sum, lanes::smaller(all(1), hn::Ceil(magnitude)));
  if (norm == Norm::one) return hn::Add(sum, magnitude);
  if (norm == Norm::two) return hn::MulAdd(difference, difference, sum);
  if (norm == Norm::infinite) return lanes::maximum(sum, magnitude);
  return hn::Add(sum, raised(magnitude, p));
}

template <Norm norm>
UNCANNY_LANE_FUNCTION Vector distance_of(Vector sum, float p) {
  return norm == Norm::two ? hn::Sqrt(sum) : norm == Norm::other ? raised(sum, 1 / p) : sum;
}

template <Norm norm>
UNCANNY_LANE_FUNCTION Vector scaled_gradient(Vector gradient, Vector distance) {
  return norm == Norm::two ? hn::IfThenZeroElse(hn::Eq(distance, all(0)), hn::Div(gradient, distance)) : gradient;
}

// Takes a gradient that has been scaled.
template <Norm norm>
UNCANNY_LANE_FUNCTION Vector add_slope(Vector sum, Vector difference, Vector distance, Vector gradient, float p) {
  if (norm == Norm::zero) return sum;
  if (norm == Norm::two) return hn::MulAdd(difference, gradient, sum);
  Vector slope = all(1);
  if (norm == Norm::infinite) slope = hn::IfThenElseZero(hn::Ge(hn::Abs(difference), distance), slope);
  if (norm == Norm::other) slope = raised(hn::Div(hn::Abs(difference), distance), p - 1);
  const auto is_flat = hn::Or(hn::Eq(difference, all(0)), hn::Eq(distance, all(0)));
  return hn::MulAdd(hn::IfThenZeroElse(is_flat, hn::CopySign(slope, difference)), gradient, sum);
}
