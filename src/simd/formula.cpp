// The loops of the Formula instruction. Each function is compiled once, for floats, and short floats pass through
// those in tiles.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/formula.cpp"
#include <hwy/foreach_target.h>

#include <array>

#include "simd/activations-inl.h"
#include "simd/formula.h"
#include "simd/gpu_piece.h"
#include "simd/powers-inl.h"
#include "simd/special-inl.h"
#include "simd/trigonometry-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Function;

// Like store_vectors, but with one copy of a formula that is too long to be worth unrolling.
template <class D, class Compute>
HWY_INLINE void store_each_vector(D d, Byte* dst, size_t count, const Compute& compute) {
  HWY_UNROLL(1)
  for (size_t i = 0; i < count; i += hn::MaxLanes(d)) {
    auto result = compute(i);
    if (HWY_UNLIKELY(count - i < hn::MaxLanes(d))) {
      result = hn::IfThenElse(hn::FirstN(d, count - i), result, load(d, dst, i));
    }
    store(result, d, dst, i);
  }
}

// `compute` takes a, then b if the function has two sources, then the scalar if it has a parameter left.
template <Function function, auto compute, class D = Floats>
HWY_NOINLINE void loop(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  const D d;
  const auto s = scalar_as<hn::TFromD<D>>(d, scalar);
  const auto call = [&](auto... sources) HWY_ATTR __attribute__((always_inline)) {
    if constexpr (std::is_invocable_v<decltype(compute), decltype(sources)...>) {
      return compute(sources...);
    } else {
      return compute(sources..., s);
    }
  };
  store_each_vector(d, dst, count, [&](size_t i) HWY_ATTR {
    if constexpr (isa::sources_of(function) == 2) {
      return call(load(d, a, i), load(d, b, i));
    } else {
      return call(load(d, a, i));
    }
  });
}

template <typename T>
HWY_NOINLINE void through_floats(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count, MapBody body) {
  constexpr size_t kTile = 1024;
  const Floats d;
  alignas(kLineBytes) Byte first[kTile * sizeof(float)];
  alignas(kLineBytes) Byte second[kTile * sizeof(float)];
  for (size_t done = 0; done < count; done += kTile) {
    const size_t lanes = HWY_MIN(kTile, count - done);
    const auto widened = [&](Byte* tile, const Byte* source) HWY_ATTR {
      HWY_UNROLL(4)
      for (size_t i = 0; i < lanes; i += hn::MaxLanes(d)) store(load_as<T>(d, source, done + i), d, tile, i);
      return tile;
    };
    body(first, widened(first, a), b == a ? first : widened(second, b), scalar, lanes);
    store_vectors(hn::Rebind<Stored<T>, Floats>(), dst + done * sizeof(T), lanes,
                  [&](size_t i) HWY_ATTR { return narrow<T>(d, load(d, first, i)); });
  }
}

template <typename T, MapBody body>
void short_loop(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  through_floats<T>(dst, a, b, scalar, count, body);
}

HWY_INLINE FloatLanes square(FloatLanes x) { return hn::Mul(x, x); }
HWY_INLINE FloatLanes cube(FloatLanes x) { return hn::Mul(square(x), x); }
HWY_INLINE FloatLanes axpy(FloatLanes a, FloatLanes b, FloatLanes s) { return hn::Add(hn::Mul(a, s), b); }
HWY_INLINE FloatLanes swiglu(FloatLanes a, FloatLanes b, FloatLanes beta) { return hn::Mul(a, swish(b, beta)); }
HWY_INLINE FloatLanes geglu(FloatLanes a, FloatLanes b) { return hn::Mul(a, tanh_gelu(b)); }
HWY_INLINE FloatLanes reglu(FloatLanes a, FloatLanes b) { return hn::Mul(a, relu(b)); }

template <auto compute, class V>
HWY_INLINE V swapped(V a, V b) {
  return compute(b, a);
}

template <class V>
HWY_INLINE V bit_xor(V a, V b) {
  return hn::Xor(a, b);
}

void taylor_loop(Byte* dst, const Byte* a, const Byte* /*b*/, uint64_t degree, size_t count) {
  const Floats d;
  store_each_vector(d, dst, count, [&](size_t i) HWY_ATTR { return taylor_exponential(load(d, a, i), degree); });
}

void raise_to_scalar(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  constexpr Function f = Function::raise_to_scalar;
  const auto exponent = isa::from_scalar_bits<float>(scalar);
  (exponent == 2 ? loop<f, square> : exponent == 3 ? loop<f, cube> : loop<f, power>)(dst, a, b, scalar, count);
}

class Bodies {
 public:
  constexpr Bodies();

  MapBody find(Function function, isa::Type type) const { return bodies_[index_of(function, type)]; }

 private:
  static constexpr size_t kTypes = static_cast<size_t>(isa::Type::other) + 1;

  static constexpr size_t index_of(Function function, isa::Type type) {
    return static_cast<size_t>(function) * kTypes + static_cast<size_t>(type);
  }

  template <Function function, typename T, MapBody body>
  constexpr void provide() {
    bodies_[index_of(function, type_of<T>)] = body;
    offer_gpu_piece<key_of(function, type_of<T>), body>();
  }

  template <Function function, MapBody body>
  constexpr void real_loop() {
    provide<function, float, body>();
    provide<function, F16, short_loop<F16, body>>();
  }

  template <Function function, auto compute>
  constexpr void real() {
    real_loop<function, loop<function, compute>>();
  }

  template <Function function, typename T, auto compute>
  constexpr void integer() {
    provide<function, T, loop<function, compute, hn::ScalableTag<T>>>();
  }

  std::array<MapBody, static_cast<size_t>(Function::count) * kTypes> bodies_ = {};
};

constexpr Bodies::Bodies() {
  real<Function::sin, sine>();
  real<Function::cos, cosine>();
  real<Function::tan, tangent>();
  real<Function::asin, arcsine>();
  real<Function::acos, arccosine>();
  real<Function::atan, arctangent>();
  real<Function::sinh, hyperbolic_sine>();
  real<Function::cosh, hyperbolic_cosine>();
  real<Function::tanh, hyperbolic_tangent>();
  real<Function::asinh, hyperbolic_arcsine>();
  real<Function::acosh, hyperbolic_arccosine>();
  real<Function::atanh, hyperbolic_arctangent>();
  real<Function::erf, error_function>();
  real<Function::erfc, complementary_error_function>();
  real<Function::lgamma, log_gamma>();
  real<Function::digamma, digamma>();
  real_loop<Function::taylor_exp, taylor_loop>();
  real<Function::log2, binary_logarithm>();
  real<Function::log10, decimal_logarithm>();
  real<Function::floor, round_down>();
  real<Function::ceil, round_up>();
  real<Function::round, round_to_even>();
  real<Function::trunc, round_to_zero>();
  real<Function::frac, fractional_part>();
  real<Function::sign, sign>();
  real<Function::sigmoid, sigmoid>();
  real<Function::silu, silu>();
  real<Function::swish, swish>();
  real<Function::gelu, tanh_gelu>();
  real<Function::faster_gelu, sigmoid_gelu>();
  real<Function::faster_gelu_v2, parabolic_gelu>();
  real_loop<Function::raise_to_scalar, raise_to_scalar>();
  real<Function::raise_scalar, swapped<power, FloatLanes>>();
  real<Function::power, power>();
  real<Function::fmod, truncated_remainder>();
  real<Function::axpy, axpy>();
  real<Function::swiglu, swiglu>();
  real<Function::geglu, geglu>();
  real<Function::reglu, reglu>();
  provide<Function::reglu, BF16, short_loop<BF16, loop<Function::reglu, reglu>>>();

  using Words = hn::Vec<hn::ScalableTag<int32_t>>;
  integer<Function::raise_to_scalar, int32_t, integer_power<Words>>();
  integer<Function::raise_scalar, int32_t, swapped<integer_power<Words>, Words>>();
  integer<Function::power, int32_t, integer_power<Words>>();
  integer<Function::bit_xor, uint16_t, bit_xor<hn::Vec<hn::ScalableTag<uint16_t>>>>();
  integer<Function::bit_xor, int16_t, bit_xor<hn::Vec<hn::ScalableTag<int16_t>>>>();
}

MapBody find_body(Function function, isa::Type type) {
  static constexpr Bodies kBodies;
  return kBodies.find(function, type);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(find_body);
MapBody formula_body(isa::Function function, isa::Type type) { return HWY_DYNAMIC_DISPATCH(find_body)(function, type); }
}  // namespace uncanny::simd
#endif
