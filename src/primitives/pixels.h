// Primitives on UINT8 [images, height, width, channels]. They only do faster what others can, so a back end need not
// offer them.
#pragma once

#include <array>
#include <cstdint>

namespace uncanny::prim {

// Bilinear, between the centres of pixels, and rounded to the nearest. Rows are contiguous.
struct ResizePixels {
  static constexpr const char* kName = "resize_pixels";
  static constexpr bool kWorksInPlace = false;
};

// The input is larger than the output by one less than the number of weights, each way. Rows are contiguous.
struct BlurPixels {
  static constexpr const char* kName = "blur_pixels";
  static constexpr bool kWorksInPlace = false;

  std::array<float, 23> down = {}, across = {};
};

// Rows are contiguous, and of 1 or 3 channels. An input image has 4 to 2^31 bytes.
struct WarpPixels {
  static constexpr const char* kName = "warp_pixels";
  static constexpr bool kWorksInPlace = false;

  std::array<float, 9> projection;  // from a column and a row of the output, and 1, to the input's and their divisor
  bool is_nearest;
  bool fills;  // or else the edges go on
  std::array<uint8_t, 4> filling;
};

// Each output is a weighted sum of the inputs and 1, truncated and kept within 0 to 255. There are three inputs and
// four outputs, each of one channel and any strides, and all but the first of each are optional. Those may also have
// half its height or width, rounded up: such an input is repeated, and such an output is a mean.
struct MixPixels {
  static constexpr const char* kName = "mix_pixels";
  static constexpr bool kWorksInPlace = false;

  std::array<std::array<float, 4>, 4> weights = {};
};

}  // namespace uncanny::prim
