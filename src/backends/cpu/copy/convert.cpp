// Converts dense runs from one dtype to another.
#include <array>

#include "backends/cpu/copy/parts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/copy/convert.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/exact-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE {
namespace {

namespace lanes = simd::HWY_NAMESPACE;
using lanes::BF16;
using lanes::F16;
using lanes::is_real;
using lanes::is_short_float;

template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, lanes::Stored<T>>;

// Extends as the source's sign says, or drops the high bits.
template <typename To, class V>
HWY_INLINE auto wrapped(V value) {
  using From = hn::TFromV<V>;
  const hn::DFromV<V> from;
  const hn::Rebind<To, decltype(from)> to;
  if constexpr (sizeof(To) == sizeof(From)) {
    return hn::BitCast(to, value);
  } else if constexpr (sizeof(To) > sizeof(From)) {
    using Wide = std::conditional_t<std::is_signed_v<From>, hwy::MakeSigned<To>, hwy::MakeUnsigned<To>>;
    return hn::BitCast(to, hn::PromoteTo(hn::Rebind<Wide, decltype(from)>(), value));
  } else {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(from)>(), value);
    return hn::BitCast(to, hn::TruncateTo(hn::RebindToUnsigned<decltype(to)>(), bits));
  }
}

template <class D, class V>
HWY_INLINE hn::Vec<D> resized(D to, V value) {
  // clang-format off
  if constexpr (sizeof(hn::TFromD<D>) == sizeof(hn::TFromV<V>)) return hn::ConvertTo(to, value);
  else if constexpr (sizeof(hn::TFromD<D>) > sizeof(hn::TFromV<V>)) return hn::PromoteTo(to, value);
  else return hn::DemoteTo(to, value);
  // clang-format on
}

template <typename To, typename From, class V>
HWY_INLINE auto converted(V value) {
  const hn::DFromV<V> from;
  const hn::Rebind<float, decltype(from)> floats;
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, bool>) {
    return converted<To, uint8_t>(hn::Min(value, hn::Set(from, 1)));
  } else if constexpr (is_short_float<From>) {
    return converted<To, float>(lanes::widen<From>(floats, value));
  } else if constexpr (is_short_float<To>) {
    return lanes::narrow<To>(floats, converted<float, From>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    const hn::RebindToUnsigned<decltype(from)> bits;
    return wrapped<uint8_t>(hn::IfThenZeroElse(hn::RebindMask(bits, hn::Eq(value, hn::Zero(from))), hn::Set(bits, 1)));
  } else if constexpr (!is_real<To> && !is_real<From>) {
    return wrapped<To>(value);
  } else if constexpr (sizeof(To) < 4 || sizeof(From) < 4) {
    return converted<To, int32_t>(converted<int32_t, From>(value));
  } else if constexpr (std::is_same_v<To, uint32_t>) {
    return wrapped<To>(converted<int64_t, From>(value));
  } else {
    if constexpr (!is_real<To>) value = hn::IfThenZeroElse(hn::IsNaN(value), value);
    return resized(hn::Rebind<To, decltype(from)>(), value);
  }
}

template <typename To, typename From>
void convert(uint8_t* to, const uint8_t* from, int64_t count, bool streams) {
  constexpr bool is_wide = sizeof(To) == 8 || sizeof(From) == 8 || std::is_same_v<To, uint32_t>;
  const hn::Rebind<Stored<From>, hn::ScalableTag<std::conditional_t<is_wide, double, float>>> d;
  constexpr size_t unroll = !is_wide && is_real<To> && is_real<From> ? 4 : 1;
  write_vectors<unroll>(to, count, streams,
                        [&](auto at) UNCANNY_VECTOR_BODY { return converted<To, From>(at.load(d, from)); });
}

using Table = std::array<std::array<Converter, 32>, 32>;

constexpr void for_each_type(const auto& visit) {
  visit(Dtype::f32, float{});
  visit(Dtype::f64, double{});
  visit(Dtype::f16, F16{});
  visit(Dtype::bf16, BF16{});
  visit(Dtype::i8, int8_t{});
  visit(Dtype::i16, int16_t{});
  visit(Dtype::i32, int32_t{});
  visit(Dtype::i64, int64_t{});
  visit(Dtype::u8, uint8_t{});
  visit(Dtype::u16, uint16_t{});
  visit(Dtype::u32, uint32_t{});
  visit(Dtype::u64, uint64_t{});
  visit(Dtype::boolean, bool{});
}

template <typename T>
constexpr bool is_hub = requires { dtype_of<T>; };

Converter find_converter(Dtype to, Dtype from) {
  static constexpr Table table = [] {
    Table pairs{};
    for_each_type([&]<typename To>(Dtype row, To) {
      for_each_type([&]<typename From>(Dtype column, From) {
        if constexpr (!std::is_same_v<To, From> && (is_hub<To> || is_hub<From> || (is_real<To> && is_real<From>))) {
          pairs[static_cast<int>(row)][static_cast<int>(column)] = convert<To, From>;
        }
      });
    });
    return pairs;
  }();
  return table[static_cast<int>(to)][static_cast<int>(from)];
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
HWY_EXPORT(find_converter);
Converter converter(Dtype to, Dtype from) { return HWY_DYNAMIC_DISPATCH(find_converter)(to, from); }
}  // namespace uncanny::cpu
#endif
