// Copies that pad, crop, spread or mask the rows of a matrix.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/reshape.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"
#include "simd/matrices.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

// With `overruns`, the last vector is stored whole, for what is written next to cover.
template <bool overruns, class D, class Compute>
HWY_INLINE void store_run(D d, Byte* dst, size_t count, const Compute& compute) {
  if constexpr (overruns) {
    for (size_t i = 0; i < count; i += hn::MaxLanes(d)) store(compute(i), d, dst, i);
  } else {
    store_vectors(d, dst, count, compute);
  }
}

template <typename T, bool overruns>
void copy_rows(const MatrixCopy& given, size_t first_row, size_t end_row) {
  const MatrixCopy copy = given;  // stores of bytes might alias the original
  const hn::ScalableTag<T> d;
  const auto filler = hn::Set(d, static_cast<T>(copy.filler));
  const auto fill = [&](Byte* dst, size_t count, hn::Vec<decltype(d)> value)
                        HWY_ATTR { store_run<overruns>(d, dst, count, [&](size_t /*i*/) HWY_ATTR { return value; }); };
  for (size_t row = first_row; row < end_row; ++row) {
    Byte* dst = copy.dst.data + (row * copy.dst.pitch + copy.left) * sizeof(T);
    const Byte* src = copy.src.data + row * copy.src.pitch * sizeof(T);
    fill(dst - copy.left * sizeof(T), copy.left, filler);
    if (!copy.spreads) {
      store_run<overruns>(d, dst, copy.columns, [&](size_t i) HWY_ATTR { return load(d, src, i); });
    } else if (copy.columns != 0) {
      fill(dst, copy.columns, hn::Set(d, *reinterpret_cast<const T*>(src)));
    }
    fill(dst + copy.columns * sizeof(T), copy.right, filler);
  }
}

template <typename T>
void copy_elements(const MatrixCopy& copy) {
  const size_t width = copy.left + copy.columns + copy.right;
  if (copy.rows == 0 || width == 0) return;
  const Byte* dst_end = copy.dst.data + copy.rows * width * sizeof(T);
  const Byte* src_end = copy.src.data + ((copy.rows - 1) * copy.src.pitch + copy.columns) * sizeof(T);
  const bool may_overrun = copy.dst.pitch == width && (dst_end <= copy.src.data || src_end <= copy.dst.data);
  const size_t last_rows = may_overrun ? hwy::DivCeil(HWY_MAX_BYTES / sizeof(T), width) : copy.rows;
  const size_t first_rows = copy.rows - HWY_MIN(last_rows, copy.rows);
  copy_rows<T, true>(copy, 0, first_rows);
  copy_rows<T, false>(copy, first_rows, copy.rows);
}

void copy_any(const MatrixCopy& copy) {
  if (copy.element_bytes == 1) return copy_elements<uint8_t>(copy);
  return copy.element_bytes == 2 ? copy_elements<uint16_t>(copy) : copy_elements<uint32_t>(copy);
}

// A mask of single bits has elements of type bool.
template <typename Flag, class D>
HWY_INLINE hn::Mask<D> is_zero(D d, const Byte* mask, size_t index) {
  if constexpr (std::is_same_v<Flag, bool>) {
    return hn::Not(mask_at(d, mask, index));
  } else if constexpr (sizeof(Flag) > sizeof(hn::TFromD<D>)) {
    return hn::Eq(hn::DemoteTo(d, load(hn::Rebind<Flag, D>(), mask, index)), hn::Zero(d));
  } else {
    return hn::Eq(load_as<Flag>(d, mask, index), hn::Zero(d));
  }
}

template <typename T, typename Flag>
void keep_rows(const MaskedKeep& given) {
  const MaskedKeep keep = given;
  const hn::Rebind<T, hn::ScalableTag<std::conditional_t<(sizeof(Flag) > sizeof(T)), Flag, T>>> d;
  const auto filler = hn::Set(d, static_cast<T>(keep.filler));
  const auto flips = hn::SetMask(d, keep.keeps_where_zero);
  for (size_t row = 0; row < keep.rows; ++row) {
    store_vectors(d, keep.dst + row * keep.columns * sizeof(T), keep.columns, [&](size_t i) HWY_ATTR {
      const auto drops = hn::Xor(flips, is_zero<Flag>(d, keep.mask.data, row * keep.mask.pitch + i));
      return hn::IfThenElse(drops, filler, load(d, keep.src, row * keep.columns + i));
    });
  }
}

template <typename T>
void keep_elements(const MaskedKeep& keep) {
  if (keep.mask_bits == 1) return keep_rows<T, bool>(keep);
  if (keep.mask_bits == 8) return keep_rows<T, uint8_t>(keep);
  return keep.mask_bits == 16 ? keep_rows<T, uint16_t>(keep) : keep_rows<T, uint32_t>(keep);
}

void keep_any(const MaskedKeep& keep) {
  return keep.element_bytes == 2 ? keep_elements<uint16_t>(keep) : keep_elements<uint32_t>(keep);
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(copy_any);
HWY_EXPORT(keep_any);
void copy_matrix(const MatrixCopy& copy) { HWY_DYNAMIC_DISPATCH(copy_any)(copy); }
void keep_by_mask(const MaskedKeep& keep) { HWY_DYNAMIC_DISPATCH(keep_any)(keep); }
}  // namespace uncanny::simd
#endif
