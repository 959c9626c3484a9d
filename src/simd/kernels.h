// The vector code behind instructions, built for each CPU and chosen once.
//
// Unless it says that it is exact, a routine may read up to kSlackBytes past its operands, and write back what it
// found there. That keeps tails in whole vectors, and suits memory that one thread owns.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ascendc/isa/vector.h"

namespace uncanny::simd {

inline constexpr size_t kSlackBytes = 512;

using Byte = uint8_t;

// A bit for each lane of a repeat.
struct LaneMask {
  uint64_t low;
  uint64_t high;
};

struct DequantTable {
  float scale[16], offset[16], lowest[16], highest[16];
};

// For Op::iota the scalar's high word is the number of the first lane.
using MapBody = void (*)(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count);

// Prefetches a line at `ahead` for each that it copies.
using CopyBody = void (*)(Byte* dst, const Byte* src, const Byte* ahead, size_t bytes);
inline constexpr size_t kLineBytes = 64;
inline constexpr size_t kMostUnrolledLines = 16;

// With each row that is copied, one is prefetched.
struct RowCopy {
  Byte* dst;
  size_t dst_pitch;
  const Byte* src;
  size_t src_pitch;
  const Byte* ahead;
  size_t ahead_pitch;
  size_t rows;
  size_t bytes;
};

// Tables indexed by a size take log2 of the element's bytes. A null `b` stands for the scalar.
struct Kernels {
  // Exact. The operands must not overlap, unless dst is below src.
  void (*copy)(Byte* dst, const Byte* src, size_t bytes);
  void (*copy_rows)(const RowCopy& rows);
  // Indexed by a whole number of lines, or by 0 for any length.
  CopyBody copy_short[kMostUnrolledLines + 1];
  CopyBody copy_ragged[kMostUnrolledLines + 1];  // for that many lines and part of another
  // Reads whole lines, and fills the rest of dst's last block with the first element.
  CopyBody copy_padded[4][kMostUnrolledLines + 1];
  // Past the caches. Other threads see the bytes only after `fence_streams`.
  CopyBody stream_short[kMostUnrolledLines + 1];
  void (*stream)(Byte* dst, const Byte* src, size_t bytes);
  void (*stream_rows)(const RowCopy& rows);
  void (*fence_streams)();
  // Fills a block from byte `from` on with the pattern's eight bytes, over and over.
  void (*pad_block)(Byte* block, size_t from, uint64_t pattern);

  // Between the blocks of a repeat, `stride` bytes apart, and consecutive ones. Scattering is exact.
  void (*gather_blocks)(Byte* dst, const Byte* src, size_t stride, size_t blocks);
  void (*scatter_blocks[4])(Byte* dst, size_t stride, const Byte* src, size_t blocks, LaneMask mask);

  // Indexed by [half or float][fold], and then by the group. Exact in what they write; the first returns it too.
  uint64_t (*reduce_count[2][3])(Byte* dst, const Byte* src, size_t count);
  void (*reduce_repeats[2][3][3])(Byte* dst, size_t dst_stride, const Byte* src, size_t src_stride, size_t repeats,
                                  LaneMask mask);
  // The first lane of a repeat that holds the value, NaN included; -1 if none does.
  int (*find[2])(const Byte* src, LaneMask mask, float value);

  // Indexed by [half, float or int32][relation]. Writes whole bytes of bits.
  void (*compare[3][6])(Byte* bits, const Byte* a, const Byte* b, uint64_t scalar, size_t count);
  void (*select[3])(Byte* dst, const Byte* a, const Byte* b, uint64_t scalar, size_t count, const Byte* bits);
  size_t (*compress[3])(Byte* dst, const Byte* src, const Byte* bits, size_t count);
  // dst[i] = src[i * step + phase], for a step of 2 or 4.
  void (*pick[3])(Byte* dst, const Byte* src, size_t step, size_t phase, size_t count);

  // Returns the position of the first offset that is above `limit` or not a multiple of `alignment`, or `count`.
  size_t (*first_bad_offset)(const uint32_t* offsets, size_t count, uint32_t limit, uint32_t alignment);
  void (*gather[6])(Byte* dst, const Byte* table, const uint32_t* offsets, size_t count);
  void (*scatter[3])(Byte* table, const Byte* src, const uint32_t* offsets, size_t count);
  void (*spread[3])(Byte* dst, size_t block_stride, size_t repeat_stride, const Byte* src, size_t repeats);
  // Sixteen rows of a block each, or half a block for bytes, moved on by the strides for each repeat.
  void (*transpose_rows[3])(Byte* const* dst, size_t dst_stride, const Byte* const* src, size_t src_stride,
                            size_t repeats);
  void (*transpose[3])(Byte* dst, const Byte* src, size_t rows, size_t columns);

  void (*dequantize)(Byte* dst, const Byte* src, const DequantTable& table, size_t count);

  // Indexed by [half or float].
  void (*sort32[2])(Byte* dst, const Byte* scores, const Byte* indices, size_t repeats);
  void (*sort_proposals[2])(Byte* dst, const Byte* src, size_t repeats);
  // Indexed by [8-byte records or proposals] first. Replaces each of the four lengths by the number of records taken.
  void (*merge[2][2])(Byte* dst, const Byte* const* lists, uint32_t* lengths, bool stops_when_exhausted);

  uint32_t fusion_target;  // as CoreState has it

  // Null where the chip has no such instruction.
  MapBody map[isa::Opcode::kCount];
  // The same, but results saturate: those in half and bfloat16, or all.
  MapBody saturating_map[2][isa::Opcode::kCount];
};

// An integer that orders as a score's bits do. The two zeros tie, and NaN goes by its bits, beyond the infinities.
template <typename Bits>
constexpr int32_t sort_key(Bits bits) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof bits - 1);
  const auto magnitude = static_cast<int32_t>(bits & (kSign - 1));
  return bits >= kSign ? -magnitude : magnitude;
}

// Empty until `load_kernels`.
extern Kernels kernels;

// Picks the best target that this CPU has, or the one that UNCANNY_SIMD names. Throws if the CPU lacks that one.
void load_kernels();

void install_maps(Kernels& table);
void install_conversions(Kernels& table);
void install_comparisons(Kernels& table);
void install_reductions(Kernels& table);
void install_rearrangements(Kernels& table);
void install_sorts(Kernels& table);
void install_copies(Kernels& table);

}  // namespace uncanny::simd
