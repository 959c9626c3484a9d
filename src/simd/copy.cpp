// Copies that touch exactly their bytes, tuned for the short rows that kernels move.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/copy.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::simd::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<uint8_t>;
constexpr size_t kVector = Bytes().MaxBytes();
constexpr size_t kLine = kLineBytes;

// For `size` to twice `size` bytes, as two pieces that may overlap.
template <size_t size>
HWY_INLINE void copy_ends(Byte* dst, const Byte* src, size_t bytes) {
  using Piece [[gnu::vector_size(size)]] = Byte;
  Piece head;
  Piece tail;
  std::memcpy(&head, src, size);
  std::memcpy(&tail, src + bytes - size, size);
  std::memcpy(dst, &head, size);
  std::memcpy(dst + bytes - size, &tail, size);
}

// For fewer than twice `size` bytes.
template <size_t size>
HWY_INLINE void copy_part(Byte* dst, const Byte* src, size_t bytes) {
  if (bytes >= size) {
    copy_ends<size>(dst, src, bytes);
  } else if constexpr (size > 1) {
    copy_part<size / 2>(dst, src, bytes);
  }
}

template <bool streams>
HWY_INLINE void copy_line(Byte* dst, const Byte* src, size_t at) {
  const Bytes d;
  for (size_t i = at; i < at + kLine; i += kVector) {
    streams ? hn::Stream(load(d, src, i), d, dst + i) : store(load(d, src, i), d, dst, i);
  }
}

// Copies the whole lines among the bytes.
template <bool streams, bool prefetches>
HWY_INLINE void copy_lines(Byte* dst, const Byte* src, const Byte* ahead, size_t bytes) {
  const auto copy_some = [&](size_t at, size_t lines) HWY_ATTR {
    for (size_t i = at; i < at + lines * kLine; i += kLine) {
      if (prefetches) __builtin_prefetch(ahead + i);
      copy_line<streams>(dst, src, i);
    }
  };
  const size_t fours = bytes & -(4 * kLine);
  HWY_UNROLL(1)
  for (size_t i = 0; i < fours; i += 4 * kLine) copy_some(i, 4);
  if ((bytes & 2 * kLine) != 0) copy_some(fours, 2);
  if ((bytes & kLine) != 0) copy_some(bytes & -(2 * kLine), 1);
}

// Only whole cache lines go past the caches; a part line would cost a read as well as a write in memory.
template <bool streams, bool prefetches>
HWY_INLINE void copy_row(Byte* dst, const Byte* src, const Byte* ahead, size_t bytes) {
  if (const size_t head = HWY_MIN(bytes, -reinterpret_cast<uintptr_t>(dst) % kLine); streams && head != 0) {
    if (prefetches) __builtin_prefetch(ahead);
    copy_part<kLine / 2>(dst, src, head);
    dst += head;
    src += head;
    ahead += prefetches ? head : 0;
    bytes -= head;
  }
  copy_lines<streams, prefetches && !streams>(dst, src, ahead, bytes);
  if (bytes % kLine == 0) return;
  if (prefetches) __builtin_prefetch(ahead + bytes - 1);
  copy_part<kLine / 2>(dst + (bytes & -kLine), src + (bytes & -kLine), bytes % kLine);
}

template <bool streams>
void copy(Byte* dst, const Byte* src, size_t bytes) {
  copy_row<streams, false>(dst, src, nullptr, bytes);
}

template <class CopyRow>
HWY_INLINE void for_each_row(const RowCopy& given, const CopyRow& copy_one) {
  auto [dst, dst_pitch, src, src_pitch, ahead, ahead_pitch, rows, bytes] = given;
  HWY_UNROLL(1)
  for (; rows != 0; --rows, dst += dst_pitch, src += src_pitch, ahead += ahead_pitch) copy_one(dst, src, ahead, bytes);
}

template <bool streams>
void copy_long_rows(const RowCopy& rows) {
  for_each_row(rows, copy_row<streams, true>);
}

// Chooses the size of the pieces once for all rows.
template <size_t size = 2 * kLine>
void copy_rows(const RowCopy& rows) {
  if (rows.bytes > size)
    return size == 2 * kLine
               ? copy_long_rows<false>(rows)
               : for_each_row(rows, [](Byte* dst, const Byte* src, const Byte* ahead, size_t bytes) HWY_ATTR {
                   __builtin_prefetch(ahead);
                   __builtin_prefetch(ahead + bytes - 1);
                   copy_ends<size>(dst, src, bytes);
                 });
  if (rows.bytes == size) {
    for_each_row(rows, [](Byte* dst, const Byte* src, const Byte* ahead, size_t /*bytes*/) HWY_ATTR {
      for (size_t i = 0; i < size; i += kLine) __builtin_prefetch(ahead + i);
      copy_ends<size>(dst, src, size);
    });
  } else if constexpr (size > 1) {
    copy_rows<size / 2>(rows);
  }
}

// A streamed copy of a set number of lines must start on one.
template <bool streams, size_t lines>
void copy_short(Byte* dst, const Byte* src, const Byte* ahead, size_t bytes) {
  if constexpr (lines == 0) return copy_row<streams, true>(dst, src, ahead, bytes);
  HWY_UNROLL(16)
  for (size_t i = 0; i < lines * kLine; i += kLine) {
    if (!streams) __builtin_prefetch(ahead + i);
    copy_line<streams>(dst, src, i);
  }
}

// For a set number of lines and a part of one more, which overlaps the last.
template <size_t lines>
void copy_ragged(Byte* dst, const Byte* src, const Byte* ahead, size_t bytes) {
  copy_short<false, lines>(dst, src, ahead, bytes);
  if constexpr (lines != 0) {
    __builtin_prefetch(ahead + lines * kLine);
    __builtin_prefetch(ahead + bytes - 1);
    copy_line<false>(dst, src, bytes - kLine);
  }
}

// The last line is stored whole, so that the loads which follow are fed straight from it.
template <typename T, size_t lines>
void copy_padded(Byte* dst, const Byte* src, const Byte* ahead, size_t bytes) {
  const hn::ScalableTag<T> d;
  T first = 0;
  std::memcpy(&first, src, sizeof first);
  lines == 0 ? copy_lines<false, true>(dst, src, ahead, bytes) : copy_short<false, lines>(dst, src, ahead, bytes);
  __builtin_prefetch(ahead + (bytes & -kLine));
  __builtin_prefetch(ahead + bytes - 1);
  const size_t end = isa::whole_blocks(bytes);
  for (size_t step = 0; step < kLine; step += kVector) {
    const size_t i = (lines == 0 ? bytes & -kLine : lines * kLine) + step;
    if (step != 0 && i >= end) break;
    const auto padding = hn::BitCast(Bytes(), hn::Set(d, first));
    const auto rest = hn::IfThenElse(hn::FirstN(Bytes(), end - i), padding, load(Bytes(), dst, i));
    store(hn::IfThenElse(hn::FirstN(Bytes(), bytes > i ? bytes - i : 0), load(Bytes(), src, i), rest), Bytes(), dst, i);
  }
}

void fence_streams() { hwy::FlushStream(); }

void pad_block(Byte* block, size_t from, uint64_t pattern) {
  const hn::CappedTag<uint8_t, isa::kBlockBytes> d;
  const auto padding = hn::BitCast(d, hn::Set(hn::Repartition<uint64_t, decltype(d)>(), pattern));
  for (size_t i = 0; i < isa::kBlockBytes; i += hn::MaxLanes(d)) {
    store(hn::IfThenElse(hn::FirstN(d, from > i ? from - i : 0), load(d, block, i), padding), d, block, i);
  }
}

template <size_t... lines>
void install_short(Kernels& table, std::index_sequence<lines...> /*all*/) {
  ((table.copy_short[lines] = copy_short<false, lines>), ...);
  ((table.stream_short[lines] = copy_short<true, lines>), ...);
  ((table.copy_ragged[lines] = copy_ragged<lines>), ...);
  ((table.copy_padded[0][lines] = copy_padded<uint8_t, lines>), ...);
  ((table.copy_padded[1][lines] = copy_padded<uint16_t, lines>), ...);
  ((table.copy_padded[2][lines] = copy_padded<uint32_t, lines>), ...);
  ((table.copy_padded[3][lines] = copy_padded<uint64_t, lines>), ...);
}

void install(Kernels& table) {
  install_short(table, std::make_index_sequence<kMostUnrolledLines + 1>());
  table.copy = copy<false>;
  table.copy_rows = copy_rows<>;
  table.stream = copy<true>;
  table.stream_rows = copy_long_rows<true>;
  table.fence_streams = fence_streams;
  table.pad_block = pad_block;
}

}  // namespace
}  // namespace uncanny::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::simd {
HWY_EXPORT(install);
void install_copies(Kernels& table) { HWY_DYNAMIC_DISPATCH(install)(table); }
}  // namespace uncanny::simd
#endif
