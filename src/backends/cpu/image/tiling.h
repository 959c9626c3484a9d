// Cuts a convolution into tiles that are all the same smaller convolution. The cut depends on the shapes alone.
#pragma once

#include "primitives/convolution.h"
#include "primitives/tensor.h"

namespace uncanny::cpu {

// Rounds up, whatever the sign of `a`.
inline int64_t ceiling_of(int64_t a, int64_t b) { return b == 1 ? a : a / b + (a % b > 0); }

// A tile has some of the images, a band of the outermost dimension that the windows slide along, and a chunk of the
// channels: whole groups if there are several, and otherwise some of the outputs.
struct Tiling {
  // With `is_plain`, a tile's convolution is neither padded nor transposed: its input has zeros round and between the
  // elements instead, and the weights of a transposed one must be flipped. oneDNN has fast code for all such.
  Tiling(const prim::Convolution& whole, const Dims& x, const Dims& y, bool is_plain);

  int64_t tiles_per_chunk() const { return batches * bands; }

  prim::Convolution convolution;  // of one tile
  Dims x, y;                      // its shapes
  int64_t batches = 1, bands = 1, chunks = 1;
  int axis = 2;  // that is cut into bands; the dimensions between it and the channels are trivial
  // In each of the windows' dimensions, element i of the input lies at i * spread - origin in the first band's, and
  // along `axis` it lies `advance` earlier in each next one's. The rest is zero.
  std::array<int64_t, 3> origin = {}, spread = {1, 1, 1};
  int64_t advance = 0;
  int64_t products = 0;  // in one tile
};

}  // namespace uncanny::cpu
