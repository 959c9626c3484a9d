// Winograd's F(4x4, 3x3). A tile of 4 by 4 outputs needs 36 products of transformed values, and not 144. The
// transforms work on vectors of channels, in floats.
#pragma once

#include "backends/cpu/image/blocks.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/parallel.h"

namespace uncanny::cpu::winograd {

inline constexpr int64_t kPoints = 36;

// Scratch memory that holds [blocks of channels, points, items, kBlock], where an item is a tile or an input channel.
class Spectra {
 public:
  Spectra(int64_t channels, int64_t items)
      : plane_(items * kBlock + 16), memory_(ceiling_of(channels, kBlock) * kPoints * plane_ * sizeof(float)) {}

  // From one point to the next. It is padded, so that they fall in different sets of the cache.
  int64_t plane() const { return plane_; }
  float* at(int64_t channel, int64_t item = 0, int64_t point = 0) const {
    return memory_.as<float>() + (channel / kBlock * kPoints + point) * plane_ + item * kBlock + channel % kBlock;
  }

 private:
  int64_t plane_;
  Scratch memory_;
};

// Some of an output's tiles, which are counted through its images.
struct Tiles {
  explicit Tiles(const Dims& y) : down(ceiling_of(y[3], 4)), across(ceiling_of(y[4], 4)), count(y[0] * down * across) {}
  Tiles from(int64_t start, int64_t length) const {
    Tiles some = *this;
    some.first = start, some.count = length;
    return some;
  }

  int64_t down, across, first = 0, count;
};

// Channels are transformed in groups of this many, or fewer at the end.
inline constexpr int64_t kGroup = 16;

// Each takes a tensor sliced to some channels of one block, and spectra from the first of those on. Weights are
// [outputs, inputs, 1, 3, 3], with dense windows.
struct Points {
  float* first;
  int64_t plane;
};
void transform_inputs(const Tensor& x, int64_t top, int64_t left, const Tiles& tiles, Points to);
void transform_gradients(const Tensor& dy, const Tiles& tiles, Points to);
void transform_weights(const Tensor& weights, bool flips, Points to);
// These are false if a result is not finite.
bool restore_outputs(Points from, const Tensor& bias, const Tiles& tiles, const Tensor& y);
bool restore_weights(Points from, const Tensor& dw, bool adds);

}  // namespace uncanny::cpu::winograd
