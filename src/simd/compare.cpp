// What makes or takes a bit for each lane: comparing, selecting and packing.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/compare.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using isa::Relation;

template <Relation relation, class V>
HWY_INLINE auto holds(V a, V b) {
  // clang-format off
  if constexpr (relation == Relation::lt) return hn::Lt(a, b);
  else if constexpr (relation == Relation::gt) return hn::Gt(a, b);
  else if constexpr (relation == Relation::eq) return hn::Eq(a, b);
  else if constexpr (relation == Relation::le) return hn::Le(a, b);
  else if constexpr (relation == Relation::ge) return hn::Ge(a, b);
  else return hn::Not(hn::Eq(a, b));  // Highway's Ne is false for NaN on some targets
  // clang-format on
}

template <typename T, Relation relation>
void compare(Byte* bits, const Byte* a, const Byte* b, uint64_t scalar, size_t count) {
  const hn::ScalableTag<std::conditional_t<is_real<T>, float, T>> d;
  const auto constant = scalar_as<T>(d, scalar);
  for (size_t i = 0; i < count; i += 64) {
    uint64_t word = 0;
    for (size_t lane = 0; lane < 64; lane += hn::MaxLanes(d)) {
      const auto other = b != nullptr ? load_as<T>(d, b, i + lane) : constant;
      word |= hn::BitsFromMask(d, holds<relation>(load_as<T>(d, a, i + lane), other)) << lane;
    }
    if (HWY_LIKELY(i + 64 <= count)) {
      std::memcpy(bits + i / 8, &word, sizeof word);
    } else {
      word &= (uint64_t{1} << (count - i)) - 1;
      std::memcpy(bits + i / 8, &word, (count - i + 7) / 8);
    }
  }
}

template <typename T>
void select(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count, const Byte* bits) {
  const hn::ScalableTag<T> d;
  const auto constant = scalar_as<T>(d, scalar);
  store_vectors(d, dst, count, [&](size_t i) HWY_ATTR {
    return hn::IfThenElse(mask_at(d, bits, i), load(d, a, i), b != nullptr ? load(d, b, i) : constant);
  });
}

// In 32-bit lanes, which more targets can pack in one instruction.
template <typename T>
size_t compress(Byte* dst, const Byte* src, const Byte* bits, size_t count) {
  const hn::ScalableTag<uint32_t> d;
  const hn::Rebind<T, decltype(d)> stored;
  size_t kept = 0;
  for (size_t i = 0; i < count; i += hn::MaxLanes(d)) {
    const auto mask = hn::And(mask_at(d, bits, i), hn::FirstN(d, count - i));
    const auto packed = hn::Compress(load_as<T>(d, src, i), mask);
    const size_t taken = hn::CountTrue(d, mask);
    T* const out = reinterpret_cast<T*>(dst) + kept;
    if constexpr (sizeof(T) == 4) {
      hn::StoreN(packed, stored, out, taken);
    } else {
      hn::StoreN(hn::TruncateTo(stored, packed), stored, out, taken);
    }
    kept += taken;
  }
  return kept;
}

template <typename T, Relation... relations>
void install_relations(Kernels& table, size_t row) {
  ((table.compare[row][static_cast<size_t>(relations)] = compare<T, relations>), ...);
}

void install(Kernels& table) {
  using enum Relation;
  install_relations<F16, lt, gt, eq, le, ge, ne>(table, 0);
  install_relations<float, lt, gt, eq, le, ge, ne>(table, 1);
  install_relations<int32_t, eq>(table, 2);
  table.select[1] = select<uint16_t>;
  table.select[2] = select<uint32_t>;
  table.compress[1] = compress<uint16_t>;
  table.compress[2] = compress<uint32_t>;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_comparisons(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
