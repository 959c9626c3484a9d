// Quantisation and its inverses, with a scale and an offset for the tensor, each row or each column.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/rescale.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "simd/lanes-inl.h"
#include "simd/matrices.h"
#include "simd/workspace.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Type;
using V = hn::Vec<Floats>;

constexpr size_t kLanes = hn::MaxLanes(Floats());

// The index of an int4 is even.
template <typename T>
HWY_INLINE V source(const Byte* src, size_t index) {
  const Floats d;
  if constexpr (std::is_same_v<T, int4b_t>) {
    const hn::RebindToSigned<Floats> di;
    const hn::RebindToUnsigned<Floats> du;
    uint32_t words[2];
    std::memcpy(words, src + index / 2, sizeof words);
    const auto word = hn::IfThenElse(hn::FirstN(du, 8), hn::Set(du, words[0]), hn::Set(du, words[1]));
    const auto nibbles_above = hn::AndNot(hn::Iota(du, 0), hn::Set(du, 7));
    return hn::ConvertTo(d, hn::ShiftRight<28>(hn::BitCast(di, hn::Shl(word, hn::ShiftLeft<2>(nibbles_above)))));
  } else {
    return load_as<T>(d, src, index);
  }
}

HWY_INLINE V as_half(V value) { return rounded_to<F16>(Floats(), value); }

// The steps round where the manual's do.
template <typename To, typename From>
HWY_INLINE auto formula(V x, V scale, V offset) {
  const Floats d;
  if constexpr (std::is_same_v<To, int8_t>) {
    if constexpr (std::is_same_v<From, float>) x = as_half(x);
    return narrow<To>(d, as_half(hn::Add(as_half(hn::Mul(x, scale)), offset)));
  } else if constexpr (std::is_same_v<From, int32_t>) {
    return narrow<To>(d, hn::Mul(x, scale));
  } else {
    const V shifted = hn::Add(x, offset);
    return narrow<To>(d, hn::Mul(std::is_same_v<To, F16> ? as_half(shifted) : shifted, scale));
  }
}

HWY_INLINE V parameters_at(const Rescaling::Parameter& parameter, size_t index) {
  const Floats d;
  // clang-format off
  switch (parameter.type) {
    case Type::f16: return load_as<F16>(d, parameter.data, index);
    case Type::bf16: return load_as<BF16>(d, parameter.data, index);
    case Type::f32: return load(d, parameter.data, index);
    case Type::u64: return hn::ConcatEven(d, load(d, parameter.data, 2 * index + kLanes), load(d, parameter.data, 2 * index));
    default: return hn::Set(d, parameter.constant);
  }
  // clang-format on
}

// Returns `count` scales from number `first` on. The offsets follow them, `count + kLanes` floats later.
const float* widen_parameters(const Rescaling& job, size_t first, size_t count) {
  auto* scales = workspace<float>(2 * (count + kLanes));
  float* widened = scales;
  for (const Rescaling::Parameter& parameter : {job.scale, job.offset}) {
    for (size_t i = 0; i < count; i += kLanes) {
      const V value = parameters_at(parameter, first + i);
      hn::StoreU(job.dst_type == Type::i8 ? as_half(value) : value, Floats(), widened + i);
    }
    widened += count + kLanes;
  }
  return scales;
}

template <typename To, typename From>
void rescale_rows(const Rescaling& given) {
  const Rescaling job = given;  // stores of bytes might alias the original
  const Floats d;
  const size_t count = job.group_rows == 0 ? job.rows : job.columns;
  const auto rescale_row = [&](size_t row, const float* scales, const auto& read) HWY_ATTR {
    Byte* dst = job.dst.data + row * job.dst.pitch * sizeof(To);
    store_vectors(hn::Rebind<Stored<To>, Floats>(), dst, job.columns, [&](size_t i) HWY_ATTR {
      const V x = source<From>(job.src.data, row * job.src.pitch + i);
      return formula<To, From>(x, read(scales, i), read(scales + count + kLanes, i));
    });
  };
  if (job.group_rows == 0) {
    const float* scales = widen_parameters(job, 0, count);
    for (size_t row = 0; row < job.rows; ++row) {
      rescale_row(row, scales + row, [&](const float* values, size_t /*i*/) HWY_ATTR { return hn::Set(d, *values); });
    }
    return;
  }
  for (size_t first = 0, group = 0; first < job.rows; first += job.group_rows, ++group) {
    const float* scales = widen_parameters(job, group * count, count);
    for (size_t row = first; row < std::min(job.rows, first + job.group_rows); ++row) {
      rescale_row(row, scales, [&](const float* values, size_t i) HWY_ATTR { return hn::LoadU(d, values + i); });
    }
  }
}

template <typename From>
void to_short_floats(const Rescaling& job) {
  return job.dst_type == Type::f16 ? rescale_rows<F16, From>(job) : rescale_rows<BF16, From>(job);
}

void rescale_any(const Rescaling& job) {
  // clang-format off
  switch (job.src_type) {
    case Type::f16: return rescale_rows<int8_t, F16>(job);
    case Type::f32: return rescale_rows<int8_t, float>(job);
    case Type::i4: return to_short_floats<int4b_t>(job);
    case Type::i8: return to_short_floats<int8_t>(job);
    default: return job.dst_type == Type::f32 ? rescale_rows<float, int32_t>(job) : to_short_floats<int32_t>(job);
  }
  // clang-format on
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(rescale_any);
void rescale(const Rescaling& rescaling) { HWY_DYNAMIC_DISPATCH(rescale_any)(rescaling); }
}  // namespace uncanny::simd
#endif
