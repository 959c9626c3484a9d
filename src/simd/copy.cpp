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
constexpr size_t kLine = 64;

// For `size` to twice `size` bytes, as two pieces that may overlap; fewer go down a size.
template <size_t size>
HWY_INLINE void copy_short(Byte* dst, const Byte* src, size_t bytes) {
  if (bytes >= size) {
    Byte head[size];
    Byte tail[size];
    std::memcpy(head, src, size);
    std::memcpy(tail, src + bytes - size, size);
    std::memcpy(dst, head, size);
    std::memcpy(dst + bytes - size, tail, size);
  } else if constexpr (size > 1) {
    copy_short<size / 2>(dst, src, bytes);
  }
}

HWY_INLINE void copy_row(Byte* dst, const Byte* src, size_t bytes) {
  const Bytes d;
  size_t i = 0;
  HWY_UNROLL(1)
  for (; i + 4 * kVector <= bytes; i += 4 * kVector) {
    const auto first = load(d, src, i);
    const auto second = load(d, src, i + kVector);
    const auto third = load(d, src, i + 2 * kVector);
    const auto fourth = load(d, src, i + 3 * kVector);
    store(first, d, dst, i);
    store(second, d, dst, i + kVector);
    store(third, d, dst, i + 2 * kVector);
    store(fourth, d, dst, i + 3 * kVector);
  }
  if (i == bytes) return;
  HWY_UNROLL(1)
  for (; i + kVector <= bytes; i += kVector) store(load(d, src, i), d, dst, i);
  if (i < bytes) copy_short<kVector / 2>(dst + i, src + i, bytes - i);
}

void copy(Byte* dst, const Byte* src, size_t bytes) { copy_row(dst, src, bytes); }

void copy_rows(Byte* dst, size_t dst_pitch, const Byte* src, size_t src_pitch, size_t rows, size_t bytes) {
  for (size_t row = 0; row < rows; ++row) copy_row(dst + row * dst_pitch, src + row * src_pitch, bytes);
}

// Only whole cache lines go past the caches; a part line would cost a read as well as a write in memory.
void stream_rows(Byte* dst, size_t dst_pitch, const Byte* src, size_t src_pitch, size_t rows, size_t bytes) {
  const Bytes d;
  for (size_t row = 0; row < rows; ++row, dst += dst_pitch, src += src_pitch) {
    const size_t head = HWY_MIN(bytes, -reinterpret_cast<uintptr_t>(dst) % kLine);
    const size_t end = head + (bytes - head) / kLine * kLine;
    if (head != 0) copy_row(dst, src, head);
    for (size_t i = head; i < end; i += kVector) hn::Stream(load(d, src, i), d, dst + i);
    if (end != bytes) copy_row(dst + end, src + end, bytes - end);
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

void install(Kernels& table) {
  table.copy = copy;
  table.copy_rows = copy_rows;
  table.stream_rows = stream_rows;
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
