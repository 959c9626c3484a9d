// Random numbers, and what is done with them.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// Fills one contiguous output from a stream of 32-bit words. Words 4 i to 4 i + 3 are Philox 4x32-10 of the counter
// (i, offset) under the key `seed`, each with its low half first, so the streams of two offsets share no block.
//
// An element takes one word. It takes two if it is a whole number, or a real one in an output of DOUBLE. It is
// converted to the output's dtype as Copy would.
//
// Inputs, optional, each one 64-bit integer: a seed that replaces `seed`, and an offset that is added to `offset`.
struct Random {
  static constexpr const char* kName = "random";
  static constexpr bool kWorksInPlace = false;

  enum class Kind : uint8_t {
    uniform,      // min(shift + scale u, highest), with u in [0, 1)
    normal,       // shift + scale z; each pair of elements is one Box-Muller transform
    exponential,  // scale e, with e above 0
    whole,        // least + floor(span u)
    trials,       // 1 with the probability `chance`, and otherwise 0
    bits,         // the same, eight to each byte of a UINT8 output, from its lowest bit
  };

  Kind kind;
  double shift = 0, scale = 1, highest = 1;
  double chance = 0;
  int64_t least = 0;
  uint64_t span = 0;
  uint64_t seed = 0, offset = 0;
};

// Multiplies element i by `scale` if bit i of a mask is set, and otherwise by 0. The bits go as Random writes them.
//
// Inputs, contiguous: f32, f16 or bf16 elements; a UINT8 mask that is long enough. The output is like the first.
struct DropOut {
  static constexpr const char* kName = "drop_out";
  static constexpr bool kWorksInPlace = true;

  float scale;
};

// Chooses among each row's columns, in proportion to their weights. A weight that is negative or NaN is a fault, and
// so is a row whose sum is 0 or infinite. Without replacement, the columns that weigh nothing come last, in order.
//
// Inputs: real weights [rows, columns], with any strides; contiguous f64 numbers in [0, 1), one for each choice.
// The output, contiguous: i64 [rows, choices].
struct Sample {
  static constexpr const char* kName = "sample";
  static constexpr bool kWorksInPlace = false;

  bool replaces;
};

}  // namespace uncanny::prim
