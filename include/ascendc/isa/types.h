// The vocabulary that instructions share: memories, pipes, element types and operands.
#pragma once

#include "ascendc/isa/chip.h"
#include "ascendc/isa/dialect.h"

// Each call keeps its own return address, by which a report finds the source line.
#ifdef __clang__
#define UNCANNY_INSTRUCTION UNCANNY_EXPORT __attribute__((nomerge, not_tail_called))
#else
#define UNCANNY_INSTRUCTION UNCANNY_EXPORT
#endif

// Two of these share a byte, the first in its low half.
struct int4b_t {
  int4b_t() = default;
  constexpr int4b_t(int value)  // NOLINT(google-explicit-constructor): stands in for an arithmetic type
      : storage(static_cast<int8_t>(value & 0xf)) {}
  constexpr operator int() const { return (storage ^ 8) - 8; }  // NOLINT(google-explicit-constructor)
  int8_t storage;
};

// Four of these share a byte. No instruction takes them.
struct uint2b_t {
  uint8_t storage;
};

namespace uncanny::isa {

inline constexpr uint32_t kBlockBytes = 32;
constexpr uint64_t whole_blocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) & -uint64_t{kBlockBytes}; }
inline constexpr uint32_t kRepeatBlocks = 8;
inline constexpr uint32_t kRepeatBytes = kBlockBytes * kRepeatBlocks;

enum class Memory : uint8_t { ub, l1, l0a, l0b, l0c, bias_table, fixpipe_buffer, global };
inline constexpr uint32_t kOnChipMemories = 7;

enum class Pipe : uint8_t { s, v, m, mte1, mte2, mte3, fix, all };
inline constexpr uint32_t kPipes = 7;

enum class Type : uint8_t { i4, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64, boolean, other };

constexpr uint32_t bits_of(Type type) {
  constexpr uint8_t bits[] = {4, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 64, 8, 8};
  return bits[static_cast<uint8_t>(type)];
}

// clang-format off
template <typename T> inline constexpr Type type_of = Type::other;
template <> inline constexpr Type type_of<int4b_t> = Type::i4;
template <> inline constexpr Type type_of<int8_t> = Type::i8;
template <> inline constexpr Type type_of<uint8_t> = Type::u8;
template <> inline constexpr Type type_of<int16_t> = Type::i16;
template <> inline constexpr Type type_of<uint16_t> = Type::u16;
template <> inline constexpr Type type_of<int32_t> = Type::i32;
template <> inline constexpr Type type_of<uint32_t> = Type::u32;
template <> inline constexpr Type type_of<int64_t> = Type::i64;
template <> inline constexpr Type type_of<uint64_t> = Type::u64;
template <> inline constexpr Type type_of<half> = Type::f16;
template <> inline constexpr Type type_of<bfloat16_t> = Type::bf16;
template <> inline constexpr Type type_of<float> = Type::f32;
template <> inline constexpr Type type_of<double> = Type::f64;
template <> inline constexpr Type type_of<bool> = Type::boolean;
// clang-format on

template <typename T>
inline constexpr uint32_t element_bits = type_of<T> == Type::i4 ? 4 : 8 * sizeof(T);

// A scalar operand is the value's own bytes, in the low end of a word.
template <typename T>
UNCANNY_INLINE uint64_t scalar_bits(T value) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <typename T>
UNCANNY_INLINE T from_scalar_bits(uint64_t bits) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

// An operand's extent is the number of bytes from its address to the end of its tensor: negative past the end, and
// vast if nobody said. The device ignores it; it is there for observers.
struct Local {
  uint32_t offset;
  int32_t extent;
};

struct Global {
  const void* address;
  int64_t extent;
};

inline constexpr int32_t kUnknownLocalExtent = int32_t{1} << 30;
inline constexpr int64_t kUnknownGlobalExtent = int64_t{1} << 56;

}  // namespace uncanny::isa
