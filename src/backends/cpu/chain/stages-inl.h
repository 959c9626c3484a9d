// The stages of a RowChain. Each is a short loop over a row of floats that stays in the cache, so that the code grows
// with the number of stages and not with their combinations. Such a row has kSpare floats of room after its end.
#if defined(UNCANNY_CPU_CHAIN_STAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_CPU_CHAIN_STAGES_INL_H
#undef UNCANNY_CPU_CHAIN_STAGES_INL_H
#else
#define UNCANNY_CPU_CHAIN_STAGES_INL_H
#endif

#include "backends/cpu/float_rows-inl.h"
#include "primitives/row_chain.h"
#include "simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::chain {

using namespace float_rows;
using Words = hn::RebindToSigned<Floats>;
using Bytes = hn::Rebind<int8_t, Floats>;

#undef UNCANNY_LANE_FUNCTION
#define UNCANNY_LANE_FUNCTION HWY_INLINE
#include "backends/formulas/rows/chain-inl.h"

inline constexpr int64_t kSpare = 2 * kLanes;

HWY_INLINE Vector get(const float* from) { return hn::LoadU(Floats(), from); }

// Sets the vector at each index i to `compute(i)`.
template <class Compute>
HWY_INLINE void rewrite(float* row, int64_t length, const Compute& compute) {
  HWY_UNROLL(2)
  for (int64_t i = 0; i < length; i += kLanes) store(compute(i), row + i);
}

template <class Fold, class Step>
HWY_INLINE Vector fold(const float* row, int64_t length, const Step& step) {
  simd::Pacer pacer;
  return lanes::rowwise::Pass{static_cast<size_t>(length), pacer}.fold<Fold>(
      [&](Vector so_far, auto at) UNCANNY_IN_LOOP { return step(so_far, load(row + at.index + at.ahead)); });
}

HWY_NOINLINE inline void read(uint8_t* from, Dtype dtype, int64_t length, float* row) {
  if (dtype == Dtype::i32) return widen_row<int32_t>(from, length, row);
  if (dtype == Dtype::i8) return widen_row<int8_t>(from, length, row);
  if (dtype != Dtype::i4)
    return with_float(dtype, [&]<typename T>(T) UNCANNY_IN_LOOP { widen_row<T>(from, length, row); });
  for_vectors((length + 1) / 2, [&](auto at) UNCANNY_IN_LOOP {
    const auto pairs = Row<int8_t, false, Words>(from).get(at);
    hn::StoreInterleaved2(hn::ConvertTo(Floats(), hn::ShiftRight<28>(hn::ShiftLeft<28>(pairs))),
                          hn::ConvertTo(Floats(), hn::ShiftRight<4>(pairs)), Floats(), row + 2 * at.index);
  });
}

HWY_NOINLINE inline void write(const float* row, int64_t length, Dtype dtype, uint8_t* to) {
  with_float(dtype, [&]<typename T>(T) UNCANNY_IN_LOOP {
    for_vectors(length, [&](auto at) UNCANNY_IN_LOOP { Row<T>(to).put(at, load(row + at.index)); });
  });
}

// The sum also goes to `sum`, if that is not null.
HWY_NOINLINE inline void add_residual(float* row, int64_t length, Dtype dtype, uint8_t* residual, uint8_t* sum) {
  with_float(dtype, [&]<typename T>(T) UNCANNY_IN_LOOP {
    for_vectors(length, [&](auto at) UNCANNY_IN_LOOP {
      const Vector value = hn::Add(load(row + at.index), Row<T>(residual).get(at));
      if (sum != nullptr) Row<T>(sum).put(at, value);
      store(value, row + at.index);
    });
  });
}

// row * factors * scale + terms, each rounded. Either table may be null.
HWY_NOINLINE inline void scale_and_add(float* row, int64_t length, const float* factors, float scale,
                                       const float* terms) {
  if (factors == nullptr && scale == 1 && terms == nullptr) return;
  const auto scaled = [&](int64_t i) UNCANNY_IN_LOOP {
    return hn::Mul(factors != nullptr ? hn::Mul(load(row + i), get(factors + i)) : load(row + i), all(scale));
  };
  if (terms == nullptr) return rewrite(row, length, scaled);
  rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP { return hn::Add(scaled(i), get(terms + i)); });
}

HWY_NOINLINE inline void divide(float* row, int64_t length, const float* divisors) {
  rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP { return hn::Div(load(row + i), get(divisors + i)); });
}

HWY_NOINLINE inline float sum_of_squares(const float* row, int64_t length) {
  const auto step = [](Vector sum, Vector x) UNCANNY_IN_LOOP { return hn::MulAdd(x, x, sum); };
  return hn::ReduceSum(Floats(), fold<lanes::rowwise::Sum>(row, length, step));
}

// The length is that of the result.
HWY_NOINLINE inline void activate(float* row, int64_t length, Chain::Activation activation, Chain::Swiglu form) {
  using Gate = Chain::Swiglu::Gate;
  if (activation == Chain::Activation::gelu) {
    rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP { return lanes::gelu(load(row + i)); });
  } else if (activation == Chain::Activation::tanh_gelu) {
    rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP { return tanh_gelu(load(row + i)); });
  } else if (form.gate == Gate::even_columns) {
    rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP {
      const Vector low = load(row + 2 * i), high = load(row + 2 * i + kLanes);
      return swiglu(evens(low, high), odds(low, high), form);
    });
  } else {
    const float *gate = row, *up = row + length;
    if (form.gate == Gate::second_half) std::swap(gate, up);
    rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP { return swiglu(get(gate + i), get(up + i), form); });
  }
}

// Compared as integers, magnitudes keep their order, and NaN is above them all.
struct Magnitude {
  using D = Floats;
  static HWY_INLINE Vector none() { return all(0); }
  static HWY_INLINE Vector join(Vector a, Vector b) {
    return hn::BitCast(Floats(), hn::Max(hn::BitCast(Words(), a), hn::BitCast(Words(), b)));
  }
};

HWY_NOINLINE inline float magnitude_of(const float* row, int64_t length) {
  const auto step = [](Vector most, Vector x) UNCANNY_IN_LOOP { return Magnitude::join(most, hn::Abs(x)); };
  return std::bit_cast<float>(hn::ReduceMax(Words(), hn::BitCast(Words(), fold<Magnitude>(row, length, step))));
}

// Of the row times a sign. NaN wins.
HWY_NOINLINE inline float greatest_of(const float* row, int64_t length, float sign) {
  const auto step = [&](Vector most, Vector x) UNCANNY_IN_LOOP { return lanes::maximum(most, hn::Mul(x, all(sign))); };
  const Vector most = fold<lanes::rowwise::Maximum>(row, length, step);
  return hn::AllFalse(Floats(), hn::IsNaN(most)) ? hn::ReduceMax(Floats(), most) : NAN;
}

HWY_NOINLINE inline void round_to_levels(float* row, int64_t length, Levels levels, Chain::Rounding rounding) {
  rewrite(row, length, [&](int64_t i) UNCANNY_IN_LOOP { return rounded(levels(load(row + i)), rounding); });
}

// It rounds to even.
HWY_NOINLINE inline void write_levels(const float* row, int64_t length, Levels levels, Dtype dtype, uint8_t* to) {
  const auto words = [&](size_t i) UNCANNY_IN_LOOP { return hn::NearestInt(levels(load(row + i))); };
  const auto put = [&](auto at, hn::Vec<Words> values)
                       UNCANNY_IN_LOOP { Row<int8_t, false, Bytes>(to).put(at, hn::DemoteTo(Bytes(), values)); };
  if (dtype == Dtype::i8) return for_vectors(length, [&](auto at) UNCANNY_IN_LOOP { put(at, words(at.index)); });
  for_vectors(length / 2, [&](auto at) UNCANNY_IN_LOOP {
    const auto low = words(2 * at.index), high = words(2 * at.index + kLanes);
    put(at, hn::Or(hn::And(evens(low, high), hn::Set(Words(), 15)), hn::ShiftLeft<4>(odds(low, high))));
  });
}

}  // namespace uncanny::cpu::HWY_NAMESPACE::chain
HWY_AFTER_NAMESPACE();

#endif
