// The arithmetic of prim::RowChain.
//
// A back end includes this inside a namespace that has `Vector`, `all`, `hn`, `lanes` and UNCANNY_LANE_FUNCTION.

using Chain = prim::RowChain;

UNCANNY_LANE_FUNCTION Vector swiglu(Vector gate, Vector up, const Chain::Swiglu& form) {
  const Vector g = lanes::smaller(all(form.limit), gate);
  const Vector u = lanes::larger(all(-form.limit), lanes::smaller(all(form.limit), up));
  return hn::Mul(lanes::plain_gated(g, hn::Mul(g, all(form.alpha))), hn::Add(u, all(form.bias)));
}

UNCANNY_LANE_FUNCTION Vector tanh_gelu(Vector x) { return lanes::plain_gated(x, hn::Mul(x, lanes::tanh_gelu_beta(x))); }

UNCANNY_LANE_FUNCTION Vector rounded(Vector x, Chain::Rounding rounding) {
  using enum Chain::Rounding;
  if (rounding == to_even) return hn::Round(x);
  if (rounding == down) return hn::Floor(x);
  if (rounding == up) return hn::Ceil(x);
  // The float below a half, since a half would carry that very float up to 1.
  const Vector lift = all(rounding == away_from_zero ? 0x1.fffffep-2F : 0);
  return hn::CopySign(hn::Floor(hn::Add(hn::Abs(x), lift)), x);
}

constexpr float top_level_of(Dtype dtype) { return dtype == Dtype::i4 ? 7 : 127; }

// Takes a block's values to the integers from -top - 1 to top.
struct Levels {
  UNCANNY_LANE_FUNCTION static Levels symmetric(float top, float magnitude, const Chain& chain) {
    const float reach = magnitude * chain.clip, scale = reach / top;
    if (scale < chain.least_scale) return {top, chain.least_scale, 0, 0, 1 / chain.least_scale, 0};
    return {top, scale, 0, 0, top / reach, 0};
  }

  // Values are measured from the greatest, since a zero point may be far too large to add to them accurately.
  UNCANNY_LANE_FUNCTION static Levels asymmetric(float top, float least, float greatest) {
    const float scale = least == greatest ? 0x1p-23F : (greatest - least) / (2 * top + 1);
    return {top, scale, top - greatest / scale, greatest, 1 / scale, top};
  }

  // It is yet to be rounded. A block of zeros has an infinite slope, and so takes the way of NaN.
  UNCANNY_LANE_FUNCTION Vector operator()(Vector x) const {
    const Vector level = hn::MulAdd(hn::Sub(x, all(origin)), all(slope), all(base));
    return hn::IfThenZeroElse(hn::IsNaN(level), lanes::larger(all(-top - 1), lanes::smaller(all(top), level)));
  }

  float top, scale = 1, zero_point = 0, origin = 0, slope = 1, base = 0;
};
