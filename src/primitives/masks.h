// Work on the places that a mask marks, in row-major order. A mask has elements of one byte, and marks those that are
// not 0. All operands are contiguous.
//
// The first two write densely from the start of their first output, of whatever shape, and leave the rest of it. Too
// little room is a fault. Their second output takes the number of marks, as one INT64; without it, spare room is a
// fault too.
#pragma once

namespace uncanny::prim {

// Keeps the marked slices. Inputs: mask; values, of shape [any, the mask's count, any].
struct Compress {
  static constexpr const char* kName = "compress";
  static constexpr bool kWorksInPlace = false;
};

// Gives the marks' coordinates in one input, the mask, as INT64.
struct Locate {
  static constexpr const char* kName = "locate";
  static constexpr bool kWorksInPlace = false;

  bool by_axis;  // a row for each axis, and not for each mark
};

// Gives the marked elements of one output the first of the values, in turn. Inputs: mask, values. Too few are a fault.
struct Spread {
  static constexpr const char* kName = "spread";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
