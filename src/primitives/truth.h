#pragma once

namespace uncanny::prim {

// Whether any or all of the bytes along axis 1 of a contiguous tensor of three dimensions are other than 0. The output
// is contiguous bytes, of any shape with the right count.
struct Truth {
  static constexpr const char* kName = "truth";
  static constexpr bool kWorksInPlace = false;

  bool of_all;
};

}  // namespace uncanny::prim
