// What moves elements without looking at them: block strides, gathers, broadcasts and transposes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/rearrange.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

constexpr size_t kBlock = isa::kBlockBytes;
constexpr size_t kRows = isa::TransposeBlocks::kRows;

// The `index`th vector of rows that are `row_bytes` long and may lie anywhere.
template <size_t row_bytes, class D, class Row>
HWY_INLINE hn::Vec<D> load_rows(D d, const Row& row, size_t index) {
  constexpr size_t bytes = D().MaxBytes();
  if constexpr (bytes > row_bytes) {
    const hn::Half<D> half_tag;
    return hn::Combine(d, load_rows<row_bytes>(half_tag, row, 2 * index + 1),
                       load_rows<row_bytes>(half_tag, row, 2 * index));
  } else {
    return load(d, row(index * bytes / row_bytes) + index * bytes % row_bytes, 0);
  }
}

template <size_t row_bytes, class D, class Row>
HWY_INLINE void store_rows(hn::Vec<D> value, D d, const Row& row, size_t index) {
  constexpr size_t bytes = D().MaxBytes();
  if constexpr (bytes > row_bytes) {
    const hn::Half<D> half_tag;
    store_rows<row_bytes>(hn::LowerHalf(half_tag, value), half_tag, row, 2 * index);
    store_rows<row_bytes>(hn::UpperHalf(half_tag, value), half_tag, row, 2 * index + 1);
  } else {
    store(value, d, row(index * bytes / row_bytes) + index * bytes % row_bytes, 0);
  }
}

// Stores whole vectors, so that the loads which follow are fed straight from them.
void gather_blocks(Byte* dst, const Byte* src, size_t stride, size_t blocks) {
  const hn::ScalableTag<uint32_t> d;
  const auto block = [&](size_t i) { return src + HWY_MIN(i, blocks - 1) * stride; };
  for (size_t i = 0; i * d.MaxBytes() < blocks * kBlock; ++i) {
    store(load_rows<kBlock>(d, block, i), d, dst, i * hn::MaxLanes(d));
  }
}

template <typename T>
void scatter_blocks(Byte* dst, size_t stride, const Byte* src, size_t blocks, LaneMask mask) {
  constexpr size_t block_lanes = kBlock / sizeof(T);
  const hn::CappedTag<T, block_lanes> d;
  for (size_t block = 0; block < blocks; ++block, dst += stride) {
    for (size_t i = 0; i < block_lanes; i += hn::MaxLanes(d)) {
      const size_t lane = block * block_lanes + i;
      store(hn::IfThenElse(mask_at(d, mask, lane), load(d, src, lane), load(d, dst, i)), d, dst, i);
    }
  }
}

template <typename T>
void pick(Byte* dst, const Byte* src, size_t step, size_t phase, size_t count) {
  const hn::ScalableTag<T> d;
  const auto even = [&](size_t i) HWY_ATTR {
    return hn::ConcatEven(d, load(d, src, phase + i + hn::MaxLanes(d)), load(d, src, phase + i));
  };
  if (step == 2) {
    store_vectors(d, dst, count, [&](size_t i) HWY_ATTR { return even(2 * i); });
  } else {
    store_vectors(d, dst, count,
                  [&](size_t i) HWY_ATTR { return hn::ConcatEven(d, even(4 * i + 2 * hn::MaxLanes(d)), even(4 * i)); });
  }
}

size_t first_bad_offset(const uint32_t* offsets, size_t count, uint32_t limit, uint32_t alignment) {
  const hn::ScalableTag<uint32_t> d;
  for (size_t i = 0; i < count; i += hn::MaxLanes(d)) {
    const auto offset = hn::LoadU(d, offsets + i);
    const auto misaligned = hn::Ne(hn::And(offset, hn::Set(d, alignment - 1)), hn::Zero(d));
    const auto bad = hn::Or(hn::Gt(offset, hn::Set(d, limit)), misaligned);
    if (HWY_UNLIKELY(!hn::AllFalse(d, bad))) return HWY_MIN(count, i + hn::FindKnownFirstTrue(d, bad));
  }
  return count;
}

// Plain loads beat the gather instructions of AMD's and Arm's cores, and match Intel's.
template <size_t bytes>
void gather(Byte* dst, const Byte* table, const uint32_t* offsets, size_t count) {
  HWY_UNROLL(8)
  for (size_t i = 0; i < count; ++i) std::memmove(dst + i * bytes, table + offsets[i], bytes);
}

template <size_t bytes>
void scatter(Byte* table, const Byte* src, const uint32_t* offsets, size_t count) {
  HWY_UNROLL(8)
  for (size_t i = 0; i < count; ++i) std::memmove(table + offsets[i], src + i * bytes, bytes);
}

template <typename T>
void spread(Byte* dst, size_t block_stride, size_t repeat_stride, const Byte* src, size_t repeats) {
  const hn::CappedTag<T, kBlock / sizeof(T)> d;
  for (size_t repeat = 0; repeat < repeats; ++repeat, dst += repeat_stride, src += isa::kRepeatBlocks * sizeof(T)) {
    T values[isa::kRepeatBlocks];
    std::memcpy(values, src, sizeof values);
    for (size_t block = 0; block < isa::kRepeatBlocks; ++block) {
      for (size_t i = 0; i < kBlock / sizeof(T); i += hn::MaxLanes(d)) {
        store(hn::Set(d, values[block]), d, dst + block * block_stride, i);
      }
    }
  }
}

template <typename T>
constexpr size_t kRowBytes = sizeof(T) == 1 ? kBlock / 2 : kBlock;

// Four perfect shuffles of all the elements transpose sixteen rows, at any vector width.
template <typename T, class DstRow, class SrcRow>
HWY_INLINE void transpose_tile(const DstRow& dst_row, const SrcRow& src_row) {
  // Bytes cross 128-bit lanes slowly on most targets.
  const hn::CappedTag<T, sizeof(T) == 1 ? 16 : 32> d;
  constexpr size_t count = kRows * kRowBytes<T> / d.MaxBytes();
  hn::Vec<decltype(d)> vectors[5][count];
  HWY_UNROLL(32)
  for (size_t i = 0; i < count; ++i) vectors[0][i] = load_rows<kRowBytes<T>>(d, src_row, i);
  HWY_UNROLL(4)
  for (size_t round = 0; round < 4; ++round) {
    HWY_UNROLL(16)
    for (size_t i = 0; i < count / 2; ++i) {
      vectors[round + 1][2 * i] = hn::InterleaveWholeLower(d, vectors[round][i], vectors[round][i + count / 2]);
      vectors[round + 1][2 * i + 1] = hn::InterleaveWholeUpper(d, vectors[round][i], vectors[round][i + count / 2]);
    }
  }
  HWY_UNROLL(32)
  for (size_t i = 0; i < count; ++i) store_rows<kRowBytes<T>>(vectors[4][i], d, dst_row, i);
}

template <typename T>
void transpose_rows(Byte* const* dst, size_t dst_stride, const Byte* const* src, size_t src_stride, size_t repeats) {
  for (size_t repeat = 0; repeat < repeats; ++repeat) {
    transpose_tile<T>([&](size_t row) { return dst[row] + repeat * dst_stride; },
                      [&](size_t row) { return src[row] + repeat * src_stride; });
  }
}

template <typename T>
void transpose(Byte* dst, const Byte* src, size_t rows, size_t columns) {
  constexpr size_t tile_columns = kRowBytes<T> / sizeof(T);
  constexpr size_t pieces = kRows / tile_columns;  // of a tile's column, once it is a row
  const size_t whole_rows = rows / kRows * kRows;
  const size_t whole_columns = columns / tile_columns * tile_columns;
  for (size_t row = 0; row < whole_rows; row += kRows) {
    for (size_t column = 0; column < whole_columns; column += tile_columns) {
      transpose_tile<T>(
          [&](size_t i) { return dst + ((column + i / pieces) * rows + row) * sizeof(T) + i % pieces * kRowBytes<T>; },
          [&](size_t i) { return src + ((row + i) * columns + column) * sizeof(T); });
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      std::memmove(dst + (column * rows + row) * sizeof(T), src + (row * columns + column) * sizeof(T), sizeof(T));
    }
  }
}

template <typename T>
void install_size(Kernels& table) {
  constexpr size_t size = hwy::FloorLog2(sizeof(T));
  table.scatter_blocks[size] = scatter_blocks<T>;
  if constexpr (sizeof(T) <= 4) {
    table.transpose_rows[size] = transpose_rows<T>;
    table.transpose[size] = transpose<T>;
  }
  if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
    table.pick[size] = pick<T>;
    table.gather[size] = gather<sizeof(T)>;
    table.scatter[size] = scatter<sizeof(T)>;
    table.spread[size] = spread<T>;
  }
}

void install(Kernels& table) {
  install_size<uint8_t>(table);
  install_size<uint16_t>(table);
  install_size<uint32_t>(table);
  install_size<uint64_t>(table);
  table.gather[hwy::FloorLog2(kBlock)] = gather<kBlock>;
  table.gather_blocks = gather_blocks;
  table.first_bad_offset = first_bad_offset;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_rearrangements(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
