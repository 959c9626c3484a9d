#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collectives/combine.cpp"
#include "collectives/combine.h"

#include <hwy/foreach_target.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::collectives::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace lanes = simd::HWY_NAMESPACE;
using Inputs = std::span<const std::byte* const>;

template <Reduction reduction, class V>
HWY_INLINE V combined(V a, V b) {
  if constexpr (reduction == Reduction::sum) {
    return hn::Add(a, b);
  } else if constexpr (reduction == Reduction::product) {
    return hn::Mul(a, b);
  } else {
    const V extreme = reduction == Reduction::maximum ? hn::Max(a, b) : hn::Min(a, b);
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) return hn::IfThenElse(hn::IsEitherNaN(a, b), hn::Add(a, b), extreme);
    return extreme;
  }
}

template <typename T, Reduction reduction>
void combine_with(Inputs parts, Bytes result) {
  using Stored = lanes::Stored<T>;
  using D = hn::ScalableTag<std::conditional_t<lanes::is_short_float<T>, float, T>>;
  const hn::Rebind<Stored, D> stored;
  const auto combine_at = [&](size_t i, const auto& load) HWY_ATTR {
    auto sum = lanes::widen<T>(D(), load(reinterpret_cast<const Stored*>(parts[0]) + i));
    for (const std::byte* part : parts.subspan(1)) {
      sum = combined<reduction>(sum, lanes::widen<T>(D(), load(reinterpret_cast<const Stored*>(part) + i)));
    }
    return lanes::narrow<T>(D(), sum);
  };
  auto* out = reinterpret_cast<Stored*>(result.data());
  const size_t count = result.size() / sizeof(Stored), whole = count - count % hn::MaxLanes(D());
  for (size_t i = 0; i < whole; i += hn::MaxLanes(D())) {
    hn::StoreU(combine_at(i, [&](const Stored* at) HWY_ATTR { return hn::LoadU(stored, at); }), stored, out + i);
  }
  const auto load_rest = [&](const Stored* at) HWY_ATTR { return hn::LoadN(stored, at, count - whole); };
  if (whole < count) hn::StoreN(combine_at(whole, load_rest), stored, out + whole, count - whole);
}

template <typename T>
void combine_as(Inputs parts, Bytes result, Reduction reduction) {
  constexpr std::array kBodies = {combine_with<T, Reduction::sum>, combine_with<T, Reduction::product>,
                                  combine_with<T, Reduction::maximum>, combine_with<T, Reduction::minimum>};
  kBodies.at(static_cast<size_t>(reduction))(parts, result);
}

void combine_any(Inputs parts, Bytes result, Dtype dtype, Reduction reduction) {
  if (dtype == Dtype::i8) combine_as<int8_t>(parts, result, reduction);
  if (dtype == Dtype::i16) combine_as<int16_t>(parts, result, reduction);
  if (dtype == Dtype::i32) combine_as<int32_t>(parts, result, reduction);
  if (dtype == Dtype::i64) combine_as<int64_t>(parts, result, reduction);
  if (dtype == Dtype::f16) combine_as<lanes::F16>(parts, result, reduction);
  if (dtype == Dtype::bf16) combine_as<lanes::BF16>(parts, result, reduction);
  if (dtype == Dtype::f32) combine_as<float>(parts, result, reduction);
}

}  // namespace
}  // namespace uncanny::collectives::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::collectives {

HWY_EXPORT(combine_any);

void require_reducible(Dtype dtype, Reduction reduction) {
  require((kFloats | (kIntegers - Dtypes{Dtype::u8})).has(dtype), Status::unsupported, "the device does not reduce {}",
          dtype);
  require(reduction != Reduction::product || (dtype != Dtype::i16 && dtype != Dtype::bf16), Status::unsupported,
          "the device takes no product of {}", dtype);
}

void combine(std::span<const std::byte* const> parts, Bytes result, Dtype dtype, Reduction reduction) {
  simd::load_kernels();
  const DefaultFloatMode float_mode;
  HWY_DYNAMIC_DISPATCH(combine_any)(parts, result, dtype, reduction);
}

}  // namespace uncanny::collectives
#endif
