#include "backends/cpu/image/tiling.h"

#include <utility>

namespace uncanny::cpu {
namespace {

// A tile's input and output should stay in the second cache, beside its weights.
constexpr int64_t kTileElements = 128 << 10;
constexpr int64_t kChunkWeights = 160 << 10;
// A tile costs a few microseconds to start and reads all its weights, so large ones are quicker. Smaller ones are made
// only to give a few threads one each.
constexpr int64_t kTileProducts = 32 << 20, kLeastTileProducts = 1 << 20;
constexpr int64_t kFewTiles = 8;
constexpr int64_t kLeastPositions = 192;
// The channels that oneDNN's widest kernels take at once.
constexpr int64_t kChannelBlock = 64;

// The least number of equal pieces, each a multiple of `unit`, that is at least `wanted`; or else the most.
int64_t even_pieces(int64_t length, int64_t unit, int64_t wanted) {
  if (length % unit != 0) return 1;
  const int64_t units = length / unit;
  int64_t pieces = std::clamp<int64_t>(wanted, 1, units);
  while (units % pieces != 0) ++pieces;
  return pieces;
}

// Sets the band's length in the output, and finds what it reads.
void cut_bands(Tiling& tiling, int64_t length) {
  prim::Window& window = tiling.convolution.windows[tiling.axis - 2];
  const int64_t stride = window.stride;
  int64_t& origin = tiling.origin[tiling.axis - 2];
  tiling.y[tiling.axis] = length;
  if (tiling.convolution.transposed) {
    origin = std::min(ceiling_of(window.before - window.span() + 1, stride), window.before / stride);
    tiling.advance = length / stride;
    window.before -= origin * stride;
    const int64_t last = (window.before + length - 1) / stride;
    window.after = last * stride + window.span() - window.before - length;
    tiling.x[tiling.axis] = last + 1;
  } else {
    origin -= window.before;
    tiling.advance = length * stride;
    window.before = window.after = 0;
    tiling.x[tiling.axis] = (length - 1) * stride + window.span();
  }
}

void make_plain(Tiling& tiling) {
  for (int i = 0; i < 3; ++i) {
    prim::Window& window = tiling.convolution.windows[i];
    tiling.origin[i] = tiling.convolution.transposed ? window.before - window.span() + 1 : -window.before;
    if (tiling.convolution.transposed) tiling.spread[i] = std::exchange(window.stride, 1);
    window.before = window.after = 0;
    tiling.x[2 + i] = (tiling.y[2 + i] - 1) * window.stride + window.span();
  }
  tiling.convolution.transposed = false;
}

}  // namespace

Tiling::Tiling(const prim::Convolution& whole, const Dims& whole_x, const Dims& whole_y, bool is_plain)
    : convolution(whole), x(whole_x), y(whole_y) {
  if (is_plain) make_plain(*this);
  const prim::Windows& windows = convolution.windows;
  while (axis < 4 && x[axis] == 1 && y[axis] == 1 && windows[axis - 2].size == 1 && windows[axis - 2].before == 0)
    ++axis;
  const int64_t taps = windows[0].size * windows[1].size * windows[2].size;
  const int64_t positions = y[2] * y[3] * y[4], in_positions = x[2] * x[3] * x[4];
  const int64_t group_inputs = x[1] / whole.groups;
  const auto image_products = [&] {
    return y[1] * group_inputs * taps * (convolution.transposed ? in_positions : positions);
  };
  const auto image_pieces = [&] {
    const auto work = static_cast<double>(image_products());
    const double for_threads = std::min(static_cast<double>(kFewTiles) / (x[0] * chunks), work / kLeastTileProducts);
    return std::max({static_cast<double>(x[1] * in_positions + y[1] * positions) / kTileElements, work / kTileProducts,
                     for_threads});
  };

  if (whole.groups > 1) {
    // Groups share nothing, so cutting between them is free.
    const int64_t unit = std::max<int64_t>(1, kChannelBlock / 2 / group_inputs);
    chunks = even_pieces(whole.groups, unit, static_cast<int64_t>(image_pieces()));
    convolution.groups /= chunks;
    x[1] /= chunks;
  } else {
    const bool is_narrow = x[0] * positions < 2 * kLeastPositions;
    const int64_t for_threads = is_narrow ? static_cast<int64_t>(x[0] * image_pieces()) : 1;
    const int64_t unit = kChannelBlock * x[1] * taps > kChunkWeights ? kChannelBlock / 2 : kChannelBlock;
    chunks = even_pieces(y[1], unit, std::max(for_threads, ceiling_of(y[1] * x[1] * taps, kChunkWeights)));
  }
  y[1] /= chunks;

  const double pieces = std::min(image_pieces(), static_cast<double>(positions) / kLeastPositions);
  if (pieces >= 2) {
    const int64_t unit = convolution.transposed ? windows[axis - 2].stride : 1;
    // An even number of them, if the length allows.
    const int64_t length = ceiling_of(y[axis], static_cast<int64_t>(pieces) / 2 * 2 * unit) * unit;
    bands = ceiling_of(y[axis], length);
    if (bands > 1) cut_bands(*this, ceiling_of(y[axis], bands * unit) * unit);
  }
  batches = even_pieces(x[0], 1, static_cast<int64_t>(static_cast<double>(x[0]) * pieces));
  x[0] = y[0] = x[0] / batches;
  products = x[0] * image_products() / bands;
}

}  // namespace uncanny::cpu
