// The vector unit's instructions. All operands are in UB.
#pragma once

#include "ascendc/isa/core.h"

namespace uncanny::isa {

// Which lanes an instruction computes. A repeat has as many lanes as its widest operand fits in eight blocks.
struct Lanes {
  uint64_t mask[2];
  uint32_t repeats;
  bool counted;  // mask[0] elements in all, in as many repeats as they need

  static constexpr Lanes first(uint64_t count) { return {{count, 0}, 0, true}; }
  static constexpr Lanes whole(uint32_t repeats) { return {{~0ULL, ~0ULL}, repeats, false}; }
};

// Strides are in blocks, from start to start.
struct Strided {
  Local at;
  uint32_t block_stride;
  uint32_t repeat_stride;
};

// Lanewise operations on sources a and b, a scalar s, and what the destination d held.
enum class Op : uint8_t {
  fill,  // s
  iota,  // s plus the lane's number
  copy,
  abs,
  relu,
  exp,
  ln,
  sqrt,
  rsqrt,
  reciprocal,
  bit_not,
  add,
  sub,
  mul,
  div,
  max,
  min,
  bit_and,
  bit_or,
  add_relu,
  sub_relu,
  add_dequant_relu,  // s is a half
  add_scalar,
  mul_scalar,
  max_scalar,
  min_scalar,
  leaky_relu,
  shift_left,
  shift_right,
  shift_right_rounding,
  axpy,         // a * s + d
  mul_add_dst,  // a * b + d
  mul_dst_add,  // a * d + b
  mul_dst_add_relu,
  cast_rint,
  cast_floor,
  cast_ceil,
  cast_round,
  cast_trunc,
  cast_odd,
  cast_dequant,  // int32 times s, a half
  count,
};

constexpr uint32_t sources_of(Op op) {
  if (op <= Op::iota) return 0;
  const bool binary = (op >= Op::add && op <= Op::add_dequant_relu) || (op >= Op::mul_add_dst && op < Op::cast_rint);
  return binary ? 2 : 1;
}

constexpr bool reads_dst(Op op) { return op >= Op::axpy && op <= Op::mul_dst_add_relu; }

// An operation and its types, packed so that the library finds the body and the size of a lane with no arithmetic.
struct Opcode {
  uint16_t index;
  uint16_t lane_shift;  // log2 of the bytes in the widest element

  static constexpr uint32_t kCount = static_cast<uint32_t>(Op::count) << 8;

  static constexpr Opcode of(Op op, Type dst, Type src) {
    const uint32_t widest = bits_of(dst) > bits_of(src) ? bits_of(dst) : bits_of(src);
    return {static_cast<uint16_t>(static_cast<uint32_t>(op) << 8 | static_cast<uint32_t>(dst) << 4 |
                                  static_cast<uint32_t>(src)),
            static_cast<uint16_t>(widest <= 8 ? 0 : __builtin_ctz(widest / 8))};
  }
  constexpr Op op() const { return static_cast<Op>(index >> 8); }
  constexpr Type dst() const { return static_cast<Type>(index >> 4 & 0xf); }
  constexpr Type src() const { return static_cast<Type>(index & 0xf); }
};

struct Counted {
  uint32_t count;
  Opcode code;
};

struct Map {
  Opcode code;
  Strided dst, a, b;
  uint64_t scalar;
  Lanes lanes;
};

// int16 to int8, each 16 results into one half of a block. A parameter word holds a scale, an offset and a sign mode.
struct Dequantize {
  Strided dst, src;
  bool second_half;
  bool per_lane;        // `parameters` is the UB address of 16 words
  uint64_t parameters;  // or one word
  Lanes lanes;
};

enum class Relation : uint8_t { lt, gt, eq, le, ge, ne };

// Writes one bit for each lane, packed.
struct Compare {
  Type type;
  Relation relation;
  bool with_scalar;  // in place of b
  bool to_register;  // in place of dst; one repeat
  Local dst;
  Strided a, b;
  uint64_t scalar;
  Lanes lanes;
};

// Moves the compare register's 128 bits from or to UB.
struct MoveCompareRegister {
  Local place;
  bool stores;
};

// Takes a where the lane's bit is set.
struct Select {
  enum class Bits : uint8_t { consumed, reused, compare_register };  // `reused`: every repeat has the first's
  Type type;
  Bits source;
  bool with_scalar;  // in place of b
  Local bits;
  Strided dst, a, b;
  uint64_t scalar;
  Lanes lanes;
};

enum class Fold : uint8_t { sum, max, min };

// Folds each pair, block or repeat into one result. Sums are trees of adjacent pairs.
struct Reduce {
  enum class Group : uint8_t { pair, block, repeat };
  enum class Output : uint8_t { value_index, index_value, value, index };
  Type type;
  Fold fold;
  Group group;
  Output output;
  Local dst;
  uint32_t dst_repeat_stride;  // in units of one repeat's results
  Strided src;
  Lanes lanes;
};

// Folds all lanes into one result. Counted repeats are summed in turn, masked ones as a tree.
struct ReduceAll {
  Type type;
  Fold fold;
  bool with_index;
  Local dst, work;
  Strided src;
  Lanes lanes;
  bool to_register = false;  // a sum goes to Result::sum alone; dst and work are not used
};

// Picks elements, or whole blocks, by their byte offsets from `table`.
struct Gather {
  uint32_t element_bytes;  // 2, 4 or a block
  Strided dst;
  Local table, offsets;
  Lanes lanes;
};

// Puts elements at their byte offsets from `table`. Of those with one offset, the last stays.
struct Scatter {
  uint32_t element_bytes;
  Local table, offsets;
  Strided src;
  Lanes lanes;
};

// Each repeat sums `terms` products of half elements: eight blocks, picked by their byte offsets from `table`, times
// a weight for each block or one for all.
struct Interpolate {
  Local dst, table, offsets, weights;
  uint32_t dst_block_stride;
  uint32_t dst_repeat_elements;
  uint32_t terms;
  bool weight_per_block;
  Lanes lanes;
};

// Makes for each block the block that would continue it to one side.
struct PadBlocks {
  enum class Mode : uint8_t { repeat_edge, mirror, mirror_without_edge };
  uint32_t element_bytes;
  Mode mode;
  bool to_the_right;
  Strided dst, src;
  Lanes lanes;
};

// Packs the elements whose bits are set, and leaves their number in Result::kept_count.
struct Compress {
  uint32_t element_bytes;
  uint8_t fixed_pattern;  // 1 to 7, or 0 for the bits at `pattern`
  Local dst;
  Strided src, pattern;
  uint32_t repeats;
  uint32_t repeat_lanes;
};

// Each repeat turns eight consecutive elements into eight blocks of copies.
struct Spread {
  uint32_t element_bytes;
  Strided dst;
  Local src;
  uint32_t repeats;
};

// Transposes consecutive row-major matrices.
struct Transpose {
  uint32_t element_bytes;
  Local dst, src;
  uint32_t matrices, rows, columns;
};

// Each repeat transposes sixteen blocks, at any addresses, into sixteen others.
struct TransposeBlocks {
  static constexpr uint32_t kRows = 16;
  uint32_t element_bytes;
  bool dst_high_half, src_high_half;  // 8-bit elements use half of each block
  Local dst[kRows], src[kRows];
  uint32_t repeats, dst_repeat_stride, src_repeat_stride;
};

// Sorted data is a list of 8-byte records, a score and then an index, in descending order of score.
inline constexpr uint32_t kSortRecordBytes = 8;

// Each repeat sorts 32 scores.
struct Sort {
  static constexpr uint32_t kScores = 32;
  Type type;
  Local dst, scores, indices;
  uint32_t repeats;
};

// Each repeat merges up to four lists. Leaves how much of each it took in Result::merged_counts.
struct Merge {
  Type type;
  bool stops_when_exhausted;
  uint32_t lists;
  Local dst, src[4];
  uint32_t lengths[4];
  uint32_t repeats;
  bool of_proposals = false;  // as isa/proposal.h has them, in place of 8-byte records
};

}  // namespace uncanny::isa

extern "C" {

UNCANNY_INSTRUCTION void uncanny_aiv_map(const uncanny::isa::Map* map);
UNCANNY_INSTRUCTION void uncanny_aiv_dequantize(const uncanny::isa::Dequantize* dequantize);
UNCANNY_INSTRUCTION void uncanny_aiv_compare(const uncanny::isa::Compare* compare);
UNCANNY_INSTRUCTION void uncanny_aiv_move_compare_register(const uncanny::isa::MoveCompareRegister* move);
UNCANNY_INSTRUCTION void uncanny_aiv_select(const uncanny::isa::Select* select);
UNCANNY_INSTRUCTION void uncanny_aiv_reduce(const uncanny::isa::Reduce* reduce);
UNCANNY_INSTRUCTION void uncanny_aiv_reduce_all(const uncanny::isa::ReduceAll* reduce);
UNCANNY_INSTRUCTION void uncanny_aiv_gather(const uncanny::isa::Gather* gather);
UNCANNY_INSTRUCTION void uncanny_aiv_scatter(const uncanny::isa::Scatter* scatter);
UNCANNY_INSTRUCTION void uncanny_aiv_interpolate(const uncanny::isa::Interpolate* interpolate);
UNCANNY_INSTRUCTION void uncanny_aiv_pad_blocks(const uncanny::isa::PadBlocks* pad);
UNCANNY_INSTRUCTION void uncanny_aiv_compress(const uncanny::isa::Compress* compress);
UNCANNY_INSTRUCTION void uncanny_aiv_spread(const uncanny::isa::Spread* spread);
UNCANNY_INSTRUCTION void uncanny_aiv_transpose(const uncanny::isa::Transpose* transpose);
UNCANNY_INSTRUCTION void uncanny_aiv_transpose_blocks(const uncanny::isa::TransposeBlocks* transpose);
UNCANNY_INSTRUCTION void uncanny_aiv_sort(const uncanny::isa::Sort* sort);
UNCANNY_INSTRUCTION void uncanny_aiv_merge(const uncanny::isa::Merge* merge);

// Faults for a cast that the chip lacks. `mode` is a RoundMode, and `modes` has a bit for each that the pair allows.
[[noreturn]] UNCANNY_INSTRUCTION __attribute__((cold)) void uncanny_core_refuse_cast(uncanny::isa::Type to,
                                                                                     uncanny::isa::Type from,
                                                                                     uint32_t mode, uint32_t modes);

// Short cuts for `count` consecutive elements, with the operands in registers. An unused source repeats another
// operand. Like the device's own count forms, they leave the mask register reset.
UNCANNY_INSTRUCTION void uncanny_aiv_map_count(uncanny::isa::Local dst, uncanny::isa::Local a, uncanny::isa::Local b,
                                               uint64_t scalar, uncanny::isa::Counted operation,
                                               uncanny::isa::CoreState* core);
UNCANNY_INSTRUCTION void uncanny_aiv_reduce_count(uncanny::isa::Local dst, uncanny::isa::Local src,
                                                  uncanny::isa::Local work, uint32_t count, uncanny::isa::Fold fold,
                                                  uncanny::isa::Type type);
}
