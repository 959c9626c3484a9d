// The arithmetic of the norms: a row's moments, and the scaling that they lead to.
#if defined(UNCANNY_SIMD_MOMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_SIMD_MOMENTS_INL_H
#undef UNCANNY_SIMD_MOMENTS_INL_H
#else
#define UNCANNY_SIMD_MOMENTS_INL_H
#endif

#include "simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE::rowwise {

// The mean is kept as two parts, so that values close to a large one lose nothing by its rounding.
struct Moments {
  Vector origin, offset, variance;

  // From the sums of the deviations from an origin, and of their squares.
  static HWY_INLINE Moments about(Vector origin, Pair sums, size_t count) {
    const Vector offset = hn::Div(sums.first, all(count));
    return {origin, offset, larger(all(0), hn::Sub(hn::Div(sums.second, all(count)), hn::Mul(offset, offset)))};
  }

  // Where the offset is large enough to have cancelled the variance's digits.
  HWY_INLINE auto is_unsound() const {
    const auto is_sound = hn::And(hn::Le(hn::Mul(offset, offset), hn::Mul(variance, all(4))), hn::IsFinite(variance));
    return hn::AndNot(is_sound, hn::IsFinite(offset));
  }

  Vector mean() const { return hn::Add(origin, offset); }
  Vector rstd(float epsilon) const { return hn::Div(all(1), hn::Sqrt(hn::Add(variance, all(epsilon)))); }
};

HWY_INLINE Pair add_deviation(Pair sums, Vector deviation) {
  return {hn::Add(sums.first, deviation), hn::MulAdd(deviation, deviation, sums.second)};
}

// `sums_about(origin)` adds up the deviations from there, and their squares. One pass about 0 serves unless it is
// unsound; then a second is made about the mean.
template <class Sums>
HWY_INLINE Moments moments_of(size_t count, const Sums& sums_about) {
  Vector origin = all(0);
  HWY_UNROLL(1)
  for (bool is_second = false;; is_second = true) {
    const Moments moments = Moments::about(origin, sums_about(origin), count);
    const auto moves = moments.is_unsound();
    if (is_second || hn::AllFalse(Floats(), moves)) return moments;
    origin = hn::IfThenElseZero(moves, moments.offset);
  }
}

// Gamma and beta. Either may be missing.
template <typename W>
class Weights {
 public:
  HWY_INLINE Weights(Byte* gamma, Byte* beta) : gamma_(gamma), beta_(beta) {}

  HWY_INLINE Pair get(auto at) const {
    return {gamma_ != nullptr ? Row<W>(gamma_).get(at) : all(1), beta_ != nullptr ? Row<W>(beta_).get(at) : all(-0.0F)};
  }
  // One of each, in every lane.
  HWY_INLINE Pair at(size_t index) const {
    return {gamma_ != nullptr ? Row<W>(gamma_).repeated(index) : all(1),
            beta_ != nullptr ? Row<W>(beta_).repeated(index) : all(-0.0F)};
  }

 private:
  Byte *gamma_, *beta_;
};

struct Scaling {
  Vector origin, rstd, excess;  // the last is the rest of the mean, scaled

  static HWY_INLINE Scaling of(const Moments& moments, Vector rstd) {
    return {moments.origin, rstd, hn::IfThenZeroElse(hn::Eq(moments.offset, all(0)), hn::Mul(moments.offset, rstd))};
  }
  HWY_INLINE Vector operator()(Vector x, Pair weights) const {
    return hn::MulAdd(hn::MulSub(hn::Sub(x, origin), rstd, excess), weights.first, weights.second);
  }
};

}  // namespace uncanny::simd::HWY_NAMESPACE::rowwise
HWY_AFTER_NAMESPACE();

#endif
