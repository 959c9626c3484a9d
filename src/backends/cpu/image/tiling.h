// Cuts a convolution into tiles that are all the same smaller convolution. The cut depends on the shapes alone.
#pragma once

#include "primitives/convolution.h"
#include "primitives/tensor.h"

namespace uncanny::cpu {

// A tile has some of the images, a band of the outermost dimension that the windows slide along, and a chunk of the
// channels: whole groups if there are several, and otherwise some of the outputs.
struct Tiling {
  Tiling(const prim::Convolution& whole, const Dims& x, const Dims& y);

  int64_t tiles_per_chunk() const { return batches * bands; }

  prim::Convolution convolution;  // of one tile
  Dims x, y;                      // its shapes
  int64_t batches = 1, bands = 1, chunks = 1;
  int axis = 2;  // that is cut into bands; the dimensions between it and the channels are trivial
  // Where the first band's input starts, and how much further each next one's does. What lies outside is zero.
  int64_t origin = 0, advance = 0;
  int64_t products = 0;  // in one tile
};

}  // namespace uncanny::cpu
