// Reading images between their pixels. Images are [count, channels, 2 or 3 lengths], with fewer than 2^31 pixels each.
// All operands are contiguous and of kFloats, unless it says otherwise, and sums are kept in FLOAT.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// As PyTorch's grid_sample. Inputs: the images, and a grid [count, positions, coordinates]. The output is
// [count, channels, positions].
struct GridSample {
  static constexpr const char* kName = "grid_sample";
  static constexpr bool kWorksInPlace = false;

  // The values are CANN's.
  enum class Mode : uint8_t { linear, nearest, cubic };
  enum class Border : uint8_t { zeros, clamp, reflect };

  Mode mode;
  Border border;
  bool aligns_corners;
  bool counts_pixels = false;  // the coordinates go from 0 at the first pixel, and not from -1 to 1
};

// The third input is the gradient of that output. The outputs, both optional, are those of the images and the grid.
struct GridSampleGradient {
  static constexpr const char* kName = "grid_sample_gradient";
  static constexpr bool kWorksInPlace = false;

  GridSample sample;
};

// As torchvision's roi_align. Inputs: the images, and FLOAT boxes [boxes, 5] that hold an image's index, left, top,
// right and bottom. The output is [boxes, channels, height, width]. An index out of range is a fault.
struct RoiAlign {
  static constexpr const char* kName = "roi_align";
  static constexpr bool kWorksInPlace = false;

  float scale;
  int64_t samples;       // along each side of a bin; with 0, one for each pixel
  bool aligned = false;  // pixels are centred on halves, and a box may be smaller than one
  bool includes_end = false;
  bool takes_maximum = false;  // of the samples, and not their mean
  bool transposed = false;     // a mean's gradient: the first input and the output change places
};

// As R-FCN's position-sensitive pooling, in which each bin is the mean of a channel of its own. Inputs: images of
// outputs * side * side channels, and FLOAT boxes [images, boxes, 4]. The output is [images * boxes, outputs, side,
// side].
struct SensitivePool {
  static constexpr const char* kName = "sensitive_pool";
  static constexpr bool kWorksInPlace = false;

  float scale;
  bool transposed = false;  // the gradient: the first input and the output change places
};

// How much rotated boxes overlap. The inputs are two FLOAT tensors [..., 5] with any strides, whose leading dimensions
// are the FLOAT output's. A box is a centre and a size, or two corners; and then an angle in degrees.
struct RotatedOverlap {
  static constexpr const char* kName = "rotated_overlap";
  static constexpr bool kWorksInPlace = false;

  enum class Measure : uint8_t { area, share_of_union, share_of_first };

  Measure measure;
  bool has_centres;
};

// Greedy non-maximum suppression. Inputs: FLOAT boxes [images, boxes, 4]; FLOAT scores [images, classes, boxes], each
// row sorted downwards; the INT64 indices of their boxes; and optionally three FLOATs that replace the members below,
// though `most` can only fall. Both outputs are optional. The first has INT32 rows of an image, a class and a box, and
// then rows of -1; those for which it has no room are dropped. The second is BOOL, and says which scores are kept.
struct Suppress {
  static constexpr const char* kName = "suppress";
  static constexpr bool kWorksInPlace = false;

  int64_t most;  // of each class
  float most_overlap, least_score;
  bool has_centres;  // a box is a centre and a size, and not two opposite corners
};

}  // namespace uncanny::prim
