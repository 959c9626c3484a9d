#pragma once

#include <cstdint>

namespace uncanny::prim {

// Turns each pair (a, b) of a row's elements into (a cos - b sin, b cos + a sin), where each of the two results takes
// the cosine and the sine at its own place. The inputs x, cos and sin and the output share a shape and a dtype (fp32,
// fp16 or bf16), and have contiguous rows of even length.
struct Rotary {
  static constexpr const char* kName = "rotary";
  static constexpr bool kWorksInPlace = true;

  // Where the two of a pair lie. The last form reads them as neighbours and writes them as halves.
  enum class Pairs : uint8_t { halves, neighbours, neighbours_to_halves };

  Pairs pairs;
};

}  // namespace uncanny::prim
