// Converts the cube unit's sums on their way out of L0C.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/cube/drain.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "simd/cube/cube.h"
#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::kFractalRows;
using isa::Type;

// With `plain`, the job has no scale, ReLU or saturation.
template <typename To, typename From, bool plain, class D>
HWY_INLINE auto convert(D d, const Drain& job, const Byte* src, size_t column) {
  if constexpr (std::is_same_v<To, int32_t>) {
    const hn::RebindToSigned<D> whole;
    // Not ZeroIfNegative, which on AVX2 comes out as a test of each byte's sign.
    return !plain && job.relu ? hn::Max(load(whole, src, 0), hn::Zero(whole)) : load(whole, src, 0);
  } else {
    auto x = [&]() HWY_ATTR {
      if constexpr (std::is_same_v<From, int32_t>)
        return hn::ConvertTo(d, load(hn::RebindToSigned<D>(), src, 0));
      else
        return load_as<From>(d, src, 0);
    }();
    if constexpr (!plain) {
      if (job.relu) x = hn::IfThenZeroElse(hn::Le(x, hn::Zero(d)), x);
      if (job.scales != nullptr) x = hn::Mul(x, hn::LoadU(d, job.scales + column));
      if (std::is_same_v<To, F16> && job.saturates) {
        x = hn::IfThenZeroElse(hn::IsNaN(x), hn::Clamp(x, hn::Set(d, -65504), hn::Set(d, 65504)));
      }
    }
    if constexpr (sizeof(To) == 1) {
      // The product saturates to nine bits before the offset is added.
      const auto whole = hn::Clamp(hn::Round(hn::IfThenZeroElse(hn::IsNaN(x), x)), hn::Set(d, -256), hn::Set(d, 255));
      return saturate<To>(d, hn::Add(whole, hn::LoadU(d, job.offsets + column)));
    } else {
      return narrow<To>(d, x);
    }
  }
}

template <typename To, typename From, bool plain, size_t most_lanes>
void drain_lanes(const Drain& given) {
  const Drain job = given;
  const hn::CappedTag<float, most_lanes> d;
  const hn::Rebind<Stored<To>, decltype(d)> out;
  constexpr size_t n = hn::MaxLanes(d);
  // Whole rows are strips too, which happen to be side by side.
  const size_t strip_columns = job.dst_strip_columns != 0 ? job.dst_strip_columns : kFractalRows;
  const size_t strip_pitch = job.dst_strip_columns != 0 ? job.dst_strip_pitch : kFractalRows * sizeof(To);
  const int strip_shift = std::countr_zero(strip_columns);
  const auto do_vector = [&](size_t first_row, size_t rows, size_t column, const auto& put) HWY_ATTR {
    constexpr size_t src_pitch = kFractalRows * sizeof(From);
    const Byte* src = job.src + column / kFractalRows * job.src_strip_pitch + column % kFractalRows * sizeof(From) +
                      first_row * src_pitch;
    Byte* dst = job.dst + (column >> strip_shift) * strip_pitch + (column & (strip_columns - 1)) * sizeof(To) +
                first_row * job.dst_pitch;
    for (; rows != 0; --rows, src += src_pitch, dst += job.dst_pitch) {
      put(convert<To, From, plain>(d, job, src, column), reinterpret_cast<Stored<To>*>(dst));
    }
  };
  // A few rows at a time, since those of a wide matrix compete for the same sets of the cache.
  constexpr size_t kBandRows = 4;
  for (size_t row = 0; row < job.rows; row += kBandRows) {
    const size_t rows = HWY_MIN(kBandRows, job.rows - row);
    size_t column = 0;
    for (; column + n <= job.columns; column += n) {
      do_vector(row, rows, column, [&](auto values, Stored<To>* dst) HWY_ATTR {
        __builtin_prefetch(reinterpret_cast<Byte*>(dst) + kBandRows * job.dst_pitch, 1);
        hn::StoreU(values, out, dst);
      });
    }
    if (column == job.columns) continue;
    do_vector(row, rows, column,
              [&](auto values, Stored<To>* dst) HWY_ATTR { hn::StoreN(values, out, dst, job.columns - column); });
  }
}

template <typename To, typename From>
void drain_as(const Drain& job) {
  if constexpr (sizeof(To) == 4) {
    if (job.dst_strip_columns == 8) return drain_lanes<To, From, false, 8>(job);
  }
  if constexpr (sizeof(To) > 1 && is_real<To> == is_real<From>) {
    if (!job.relu && !job.saturates && job.scales == nullptr) return drain_lanes<To, From, true, 16>(job);
  }
  drain_lanes<To, From, false, 16>(job);
}

using DrainBody = void (*)(const Drain&);

template <typename From>
DrainBody body_from(Type to) {
  if (to == type_of<From>) return drain_as<From, From>;
  if (to == Type::f16) return drain_as<F16, From>;
  if constexpr (sizeof(From) == 4) {
    if (to == Type::i8) return drain_as<int8_t, From>;
    if (to == Type::u8) return drain_as<uint8_t, From>;
  }
  if constexpr (std::is_same_v<From, float>) return to == Type::bf16 ? drain_as<BF16, float> : nullptr;
  if constexpr (std::is_same_v<From, int32_t>) return to == Type::i16 ? drain_as<int16_t, int32_t> : nullptr;
  return nullptr;
}

DrainBody drain_body(Type to, Type from) {
  if (from == Type::f32) return body_from<float>(to);
  if (from == Type::f16) return body_from<F16>(to);
  if (from == Type::u32 && to == from) return drain_as<int32_t, int32_t>;
  return from == Type::i32 ? body_from<int32_t>(to) : nullptr;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(drain_body);
bool can_drain(isa::Type to, isa::Type from) { return HWY_DYNAMIC_DISPATCH(drain_body)(to, from) != nullptr; }
void drain(const Drain& job) { HWY_DYNAMIC_DISPATCH(drain_body)(job.dst_type, job.src_type)(job); }
}  // namespace uncanny::simd
#endif
