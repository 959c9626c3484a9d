#include "backends/cpu/image/turn.h"
#include "backends/cpu/image/winograd/spectra.h"
#include "backends/cpu/planes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/winograd/transforms.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/image/winograd/transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::winograd::HWY_NAMESPACE {
namespace {

constexpr int64_t kStripTiles = 15, kStripWidth = 64 + kLanes;
constexpr int64_t kInputsAtOnce = 16;

// The points go column by column, which is the order in which they are made.
template <class Transform>
HWY_NOINLINE void to_points(const float* first, int64_t row_step, int64_t step, float* to, int64_t plane) {
  transform<Transform>([&](int i, int j) UNCANNY_IN_LOOP { return load(first + i * row_step + j * step); },
                       [&](int, int, Vector value) UNCANNY_IN_LOOP { store(value, to), to += plane; });
}

// False if a result is not finite.
template <int terms>
HWY_NOINLINE bool from_points(const float* from, int64_t plane, Vector added, float* to, int64_t row_step) {
  Vector faults = all(0);
  transform<SumPowers<terms>>([&](int, int) UNCANNY_IN_LOOP { return load(std::exchange(from, from + plane)); },
                              [&](int column, int row, Vector value) UNCANNY_IN_LOOP {
                                faults = hn::Or(faults, hn::Sub(value, value));
                                store(hn::Add(value, added), to + row * row_step + column * kLanes);
                              });
  return hn::AllFalse(Floats(), hn::IsNaN(faults));
}

// Neighbouring tiles of one row, and a vector of channels.
struct Strip {
  int64_t image, channel, y, x, tiles;
  float* points;
};

template <class Visit>
HWY_INLINE void for_each_strip(const Tiles& tiles, int64_t channels, Points points, const Visit& visit) {
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    for (int64_t done = 0, count = 0; done < tiles.count; done += count) {
      const int64_t row = (tiles.first + done) / tiles.across, column = (tiles.first + done) % tiles.across;
      count = std::min({kStripTiles, tiles.count - done, tiles.across - column});
      visit(Strip{row / tiles.down, channel, 4 * (row % tiles.down), 4 * column, count,
                  points.first + done * kBlock + channel});
    }
  }
}

HWY_INLINE ChannelRows rows_of(const Tensor& images, const Strip& strip, int64_t y, int64_t x, int64_t length) {
  const Dims& strides = images.strides;
  const int64_t offset = strip.image * strides[0] + strip.channel * strides[1] + y * strides[3] + x;
  return {images.data + offset * bytes_of(images.dtype),     images.dtype, strides[1],
          std::min(kLanes, images.shape[1] - strip.channel), length,       kLanes * strides[1]};
}

template <class Transform>
void transform_tiles(const Tensor& images, int64_t top, int64_t left, const Tiles& tiles, Points to) {
  HWY_ALIGN float pixels[Transform::kIn][kStripWidth * kLanes];
  for_each_strip(tiles, images.shape[1], to, [&](const Strip& strip) HWY_ATTR {
    const int64_t x = strip.x - left, width = 4 * strip.tiles + Transform::kIn - 4;
    for (int64_t row = 0, y = strip.y - top; row < Transform::kIn; ++row, ++y) {
      const int64_t begin = y < 0 || y >= images.shape[3] ? width : std::clamp<int64_t>(-x, 0, width);
      const int64_t end = std::clamp(images.shape[4] - x, begin, width);
      if (begin < end) turn_in(rows_of(images, strip, y, x + begin, end - begin), pixels[row] + begin * kLanes);
      for (int64_t i = 0; i < begin; ++i) store(all(0), pixels[row] + i * kLanes);
      for (int64_t i = end; i < width; ++i) store(all(0), pixels[row] + i * kLanes);
    }
    for (int64_t tile = 0; tile < strip.tiles; ++tile) {
      to_points<Transform>(pixels[0] + 4 * tile * kLanes, kStripWidth * kLanes, kLanes, strip.points + tile * kBlock,
                           to.plane);
    }
  });
}

void inputs(const Tensor& x, int64_t top, int64_t left, const Tiles& tiles, Points to) {
  transform_tiles<Interpolate>(x, top, left, tiles, to);
}

void gradients(const Tensor& dy, const Tiles& tiles, Points to) { transform_tiles<Evaluate<4>>(dy, 0, 0, tiles, to); }

bool outputs(Points from, const Tensor& bias, const Tiles& tiles, const Tensor& y) {
  HWY_ALIGN float pixels[4][kStripWidth * kLanes], biases[kBlock] = {};
  if (bias) load_run(biases, bias.data, bias.dtype, bias.strides[0] * bytes_of(bias.dtype), y.shape[1]);
  bool is_finite = true;
  for_each_strip(tiles, y.shape[1], from, [&](const Strip& strip) HWY_ATTR {
    for (int64_t tile = 0; tile < strip.tiles; ++tile) {
      is_finite &= from_points<4>(strip.points + tile * kBlock, from.plane, load(biases + strip.channel),
                                  pixels[0] + 4 * tile * kLanes, kStripWidth * kLanes);
    }
    for (int64_t row = 0; row < std::min<int64_t>(4, y.shape[3] - strip.y); ++row) {
      turn_out(pixels[row], rows_of(y, strip, strip.y + row, strip.x, std::min(4 * strip.tiles, y.shape[4] - strip.x)));
    }
  });
  return is_finite;
}

// Calls `visit(rows, inputs, points)` for a vector of outputs and as many inputs as lie side by side.
template <class Visit>
HWY_INLINE void for_each_run(const Tensor& weights, Points points, const Visit& visit) {
  const Dims &shape = weights.shape, &strides = weights.strides;
  const int64_t most = strides[1] == 9 ? kInputsAtOnce : 1, ahead = most > 1 ? 9 * most : 4 * strides[1];
  for (int64_t input = 0; input < shape[1]; input += most) {
    for (int64_t output = 0; output < shape[0]; output += kLanes) {
      const int64_t count = std::min(most, shape[1] - input);
      visit(ChannelRows{weights.data + (output * strides[0] + input * strides[1]) * bytes_of(weights.dtype),
                        weights.dtype, strides[0], std::min(kLanes, shape[0] - output), 9 * count, ahead},
            count, points.first + input * kBlock + output);
    }
  }
}

void weights(const Tensor& given, bool flips, Points to) {
  HWY_ALIGN float taps[9 * kInputsAtOnce * kLanes];
  const int64_t step = flips ? -kLanes : kLanes;
  for_each_run(given, to, [&](const ChannelRows& rows, int64_t count, float* points) HWY_ATTR {
    turn_in(rows, taps);
    for (int64_t i = 0; i < count; ++i) {
      to_points<Evaluate<3>>(taps + (9 * i + (flips ? 8 : 0)) * kLanes, 3 * step, step, points + i * kBlock, to.plane);
    }
  });
}

bool weight_sums(Points from, const Tensor& dw, bool adds) {
  HWY_ALIGN float taps[9 * kInputsAtOnce * kLanes];
  bool is_finite = true;
  for_each_run(dw, from, [&](const ChannelRows& rows, int64_t count, const float* points) HWY_ATTR {
    for (int64_t i = 0; i < count; ++i) {
      is_finite &= from_points<3>(points + i * kBlock, from.plane, all(0), taps + 9 * i * kLanes, 3 * kLanes);
    }
    turn_out(taps, rows, adds);
  });
  return is_finite;
}

}  // namespace
}  // namespace uncanny::cpu::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu::winograd {

HWY_EXPORT(inputs);
HWY_EXPORT(gradients);
HWY_EXPORT(weights);
HWY_EXPORT(outputs);
HWY_EXPORT(weight_sums);

void transform_inputs(const Tensor& x, int64_t top, int64_t left, const Tiles& tiles, Points to) {
  HWY_DYNAMIC_DISPATCH(inputs)(x, top, left, tiles, to);
}
void transform_gradients(const Tensor& dy, const Tiles& tiles, Points to) {
  HWY_DYNAMIC_DISPATCH(gradients)(dy, tiles, to);
}
void transform_weights(const Tensor& weights, bool flips, Points to) {
  HWY_DYNAMIC_DISPATCH(weights)(weights, flips, to);
}
bool restore_outputs(Points from, const Tensor& bias, const Tiles& tiles, const Tensor& y) {
  return HWY_DYNAMIC_DISPATCH(outputs)(from, bias, tiles, y);
}
bool restore_weights(Points from, const Tensor& dw, bool adds) {
  return HWY_DYNAMIC_DISPATCH(weight_sums)(from, dw, adds);
}

}  // namespace uncanny::cpu::winograd
#endif
