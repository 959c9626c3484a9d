// Lanewise arithmetic. Short floats compute in float and round once, which is exact for + - * / and sqrt.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/map.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <string_view>

#include "simd/math-inl.h"
#include "simd/provide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Op;

// `To` is the type of the result, to which a product is rounded before it is added.
template <Op op, typename To, class D, class V = hn::Vec<D>>
HWY_INLINE V formula(D d, V a, V b, V old) {
  // clang-format off
  if constexpr (op == Op::copy) return a;
  else if constexpr (op == Op::abs) return hn::Abs(a);
  else if constexpr (op == Op::relu) return relu(a);
  else if constexpr (op == Op::exp) return exponential(a);
  else if constexpr (op == Op::ln) return logarithm(a);
  else if constexpr (op == Op::sqrt) return hn::Sqrt(a);
  else if constexpr (op == Op::rsqrt) return hn::Div(hn::Set(d, 1), hn::Sqrt(a));
  else if constexpr (op == Op::reciprocal) return hn::Div(hn::Set(d, 1), a);
  else if constexpr (op == Op::bit_not) return hn::Not(a);
  else if constexpr (op == Op::fill) return b;
  else if constexpr (op == Op::add || op == Op::add_scalar) return hn::Add(a, b);
  else if constexpr (op == Op::sub) return hn::Sub(a, b);
  else if constexpr (op == Op::mul || op == Op::mul_scalar) return hn::Mul(a, b);
  else if constexpr (op == Op::div) return hn::Div(a, b);
  else if constexpr (op == Op::max || op == Op::max_scalar) return maximum(a, b);
  else if constexpr (op == Op::min || op == Op::min_scalar) return minimum(a, b);
  else if constexpr (op == Op::bit_and) return hn::And(a, b);
  else if constexpr (op == Op::bit_or) return hn::Or(a, b);
  else if constexpr (op == Op::add_relu) return relu(hn::Add(a, b));
  else if constexpr (op == Op::sub_relu) return relu(hn::Sub(a, b));
  else if constexpr (op == Op::leaky_relu) return hn::IfThenElse(hn::Lt(a, hn::Zero(d)), hn::Mul(a, b), a);
  else if constexpr (op == Op::axpy || op == Op::mul_add_dst) return hn::Add(rounded_to<To>(d, hn::Mul(a, b)), old);
  else if constexpr (op == Op::mul_dst_add) return hn::Add(rounded_to<To>(d, hn::Mul(a, old)), b);
  else if constexpr (op == Op::mul_dst_add_relu) return relu(formula<Op::mul_dst_add, To>(d, a, b, old));
  // clang-format on
}

template <typename To, typename From>
using ComputeTag = hn::ScalableTag<std::conditional_t<is_real<From> || !std::is_same_v<To, From>, float, From>>;

template <Op op, typename To, typename From>
void map(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  using D = ComputeTag<To, From>;
  const D d;
  const auto constant = scalar_as<From>(d, scalar);
  store_vectors(hn::Rebind<Stored<To>, D>(), dst, count, [&](size_t i) HWY_ATTR {
    const auto first = isa::sources_of(op) >= 1 ? load_as<From>(d, a, i) : constant;
    const auto second = isa::sources_of(op) == 2 ? load_as<From>(d, b, i) : constant;
    const auto old = isa::reads_dst(op) ? load_as<To>(d, dst, i) : constant;
    return narrow<To>(d, formula<op, To>(d, first, second, old));
  });
}

template <typename T>
void iota(Byte* dst, const Byte* /*a*/, const Byte* /*b*/, uint64_t scalar, size_t count) {
  using D = ComputeTag<T, T>;
  const D d;
  const auto first = scalar_as<T>(d, scalar);
  store_vectors(hn::Rebind<Stored<T>, D>(), dst, count, [&](size_t i) HWY_ATTR {
    const auto number = static_cast<hn::TFromD<D>>((scalar >> 32) + i);
    return narrow<T>(d, hn::Add(first, hn::Add(hn::Set(d, number), hn::Iota(d, 0))));
  });
}

// A distance of the lane's width or more shifts everything out. A signed number keeps its sign, even going left.
template <Op op, typename T>
void shift(Byte* dst, const Byte* a, const Byte* /*b*/, uint64_t scalar, size_t count) {
  const hn::ScalableTag<T> d;
  constexpr uint64_t width = 8 * sizeof(T);
  const auto distance = static_cast<int>(HWY_MIN(scalar, width));
  const int first = distance / 2;
  store_vectors(d, dst, count, [&](size_t i) HWY_ATTR {
    const auto x = load(d, a, i);
    if constexpr (op == Op::shift_left) {
      const auto moved = hn::ShiftLeftSame(hn::ShiftLeftSame(x, first), distance - first);
      return std::is_signed_v<T> ? hn::BitwiseIfThenElse(hn::SignBit(d), x, moved) : moved;
    }
    const auto shifted = hn::ShiftRightSame(hn::ShiftRightSame(x, first), distance - first);
    if (op == Op::shift_right || distance == 0) return shifted;
    return hn::Add(shifted, hn::And(hn::ShiftRightSame(x, distance - 1), hn::Set(d, 1)));
  });
}

void add_dequant_relu(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  const Floats d;
  const hn::RebindToSigned<Floats> di;
  const auto scale = scalar_as<F16>(d, scalar);
  store_vectors(hn::Rebind<uint16_t, Floats>(), dst, count, [&](size_t i) HWY_ATTR {
    return narrow<F16>(d, relu(hn::Mul(hn::ConvertTo(d, hn::Add(load(di, a, i), load(di, b, i))), scale)));
  });
}

template <typename T, Op... ops>
void install_ops(Kernels& table) {
  (provide<ops, T, T, map<ops, T, T>>(table), ...);
}

template <typename To, typename From, Op... ops>
void install_mixed(Kernels& table) {
  (provide<ops, To, From, map<ops, To, From>>(table), ...);
}

// These only move bits, so every type of one size shares them.
template <typename Bits, typename... T>
void install_moves(Kernels& table) {
  (provide<Op::fill, T, T, map<Op::fill, Bits, Bits>>(table), ...);
  (provide<Op::copy, T, T, map<Op::copy, Bits, Bits>>(table), ...);
}

template <typename T>
void install_number(Kernels& table) {
  install_ops<T, Op::add, Op::sub, Op::mul, Op::max, Op::min, Op::add_scalar, Op::mul_scalar, Op::max_scalar,
              Op::min_scalar>(table);
  provide<Op::iota, T, T, iota<T>>(table);
}

template <typename T>
void install_real(Kernels& table) {
  install_number<T>(table);
  install_ops<T, Op::abs, Op::relu, Op::exp, Op::ln, Op::sqrt, Op::rsqrt, Op::reciprocal, Op::div, Op::add_relu,
              Op::sub_relu, Op::leaky_relu, Op::axpy, Op::mul_add_dst, Op::mul_dst_add, Op::mul_dst_add_relu>(table);
}

template <typename T>
void install_bitwise(Kernels& table) {
  install_ops<T, Op::bit_not, Op::bit_and, Op::bit_or>(table);
  provide<Op::shift_left, T, T, shift<Op::shift_left, T>>(table);
  provide<Op::shift_right, T, T, shift<Op::shift_right, T>>(table);
  if constexpr (std::is_signed_v<T>) provide<Op::shift_right_rounding, T, T, shift<Op::shift_right_rounding, T>>(table);
}

void install(Kernels& table) {
  const auto* target =
      std::ranges::find(isa::kFusionTargets, std::string_view(hwy::TargetName(HWY_TARGET)), &isa::FusionTarget::name);
  table.fusion_target = target == std::end(isa::kFusionTargets) ? 0 : 1 + (target - isa::kFusionTargets);

  install_moves<uint16_t, uint16_t, int16_t, F16, BF16>(table);
  install_moves<uint32_t, uint32_t, int32_t, float>(table);
  install_real<F16>(table);
  install_real<float>(table);
  install_number<int16_t>(table);
  install_number<int32_t>(table);
  install_ops<int16_t, Op::add_relu, Op::sub_relu>(table);
  install_ops<int32_t, Op::relu>(table);
  install_bitwise<int16_t>(table);
  install_bitwise<uint16_t>(table);
  install_bitwise<int32_t>(table);
  install_bitwise<uint32_t>(table);

  install_mixed<float, F16, Op::axpy, Op::mul_add_dst>(table);
  install_mixed<F16, float, Op::add_relu, Op::sub_relu>(table);
  install_mixed<int8_t, int16_t, Op::add_relu, Op::sub_relu>(table);
  install_mixed<int8_t, F16, Op::add_relu, Op::sub_relu, Op::mul>(table);
  install_mixed<uint8_t, F16, Op::mul>(table);
  provide<Op::add_dequant_relu, F16, int32_t, add_dequant_relu>(table);

  // Only atomic copies compute in these types.
  install_ops<BF16, Op::add, Op::max, Op::min>(table);
  install_ops<int8_t, Op::add, Op::max, Op::min>(table);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_maps(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
