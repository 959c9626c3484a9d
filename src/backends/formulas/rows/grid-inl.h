// Where a coordinate of prim::GridSample reads along one axis.
//
// A back end includes this inside a namespace that has `Vector`, `all`, `hn`, `lanes` and UNCANNY_LANE_FUNCTION.

using prim::GridSample;

// Along one axis, and its derivative by the grid's coordinate.
struct Varying {
  Vector value, slope;
};

UNCANNY_LANE_FUNCTION Varying within(const GridSample& sample, Varying at, float length) {
  if (sample.border == GridSample::Border::zeros) return at;
  if (sample.border == GridSample::Border::reflect && length > 1) {
    const Vector low = all(sample.aligns_corners ? 0 : -0.5F), span = all(sample.aligns_corners ? length - 1 : length);
    const Vector period = hn::Add(span, span), distance = hn::AbsDiff(at.value, low);
    const Vector phase = hn::NegMulAdd(hn::Floor(hn::Div(distance, period)), period, distance);
    const auto is_mirrored = hn::Xor(hn::Lt(at.value, low), hn::Gt(phase, span));
    at = {hn::Add(hn::Min(phase, hn::Sub(period, phase)), low),
          hn::IfThenElse(is_mirrored, hn::Neg(at.slope), at.slope)};
  }
  const auto is_above = hn::Gt(at.value, all(0));
  return {hn::Min(hn::IfThenElseZero(is_above, at.value), all(length - 1)),
          hn::IfThenElseZero(hn::And(is_above, hn::Lt(at.value, all(length - 1))), at.slope)};
}

// Calls `add(place, weight)` once, twice or four times. A place is whole, and may be outside the image or NaN.
template <class Add>
UNCANNY_LANE_FUNCTION void list_taps(const GridSample& sample, Vector coordinate, float length, const Add& add) {
  const Vector factor = all((sample.aligns_corners ? length - 1 : length) / 2);
  Varying at = {hn::MulAdd(hn::Add(coordinate, all(1)), factor, all(sample.aligns_corners ? 0 : -0.5F)), factor};
  if (sample.counts_pixels) at = {coordinate, all(1)};
  if (sample.mode != GridSample::Mode::cubic) at = within(sample, at, length);
  const Vector below = hn::Floor(at.value), past = hn::Sub(at.value, below);
  if (sample.mode == GridSample::Mode::nearest) {
    add(hn::Round(at.value), Varying{all(1), all(0)});
  } else if (sample.mode == GridSample::Mode::linear) {
    add(below, Varying{hn::Sub(all(1), past), hn::Neg(at.slope)});
    add(hn::Add(below, all(1)), Varying{past, at.slope});
  } else {
    // Keys's kernel with a slope of -3/4, as a polynomial in `past` for each tap.
    constexpr float kTerms[4][4] = {
        {0, -0.75, 1.5, -0.75}, {1, 0, -2.25, 1.25}, {0, 0.75, 1.5, -1.25}, {0, 0, -0.75, 0.75}};
    for (int tap = 0; tap < 4; ++tap) {
      const auto& [a, b, c, d] = kTerms[tap];
      const Vector slope = hn::MulAdd(hn::MulAdd(all(3 * d), past, all(2 * c)), past, all(b));
      add(within(sample, {hn::Add(below, all(static_cast<float>(tap - 1))), factor}, length).value,
          Varying{hn::MulAdd(hn::MulAdd(hn::MulAdd(all(d), past, all(c)), past, all(b)), past, all(a)),
                  hn::Mul(slope, at.slope)});
    }
  }
}
