#pragma once

namespace uncanny::prim {

// Bilinear, between the centres of pixels, and rounded to the nearest. The input and the output are UINT8
// [images, height, width, channels], whose rows are contiguous. A back end need not offer it.
struct ResizePixels {
  static constexpr const char* kName = "resize_pixels";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
