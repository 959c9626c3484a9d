// Shares out Winograd's transforms and products. An infinity or a NaN would spread through its tile, so a result that
// holds one is left to a direct method.
#include <atomic>

#include "backends/cpu/image/methods.h"
#include "backends/cpu/image/winograd/spectra.h"

namespace uncanny::cpu::winograd {
namespace {

constexpr int64_t kLeastChannels = 32;
constexpr int64_t kMostKeptWeights = 1 << 18;  // windows, whose spectra take 144 bytes each
// So that the spectra that a thread works on stay in its second cache.
constexpr int64_t kFewTiles = 64, kBatchTiles = 30, kInputs = 32;
constexpr int64_t kSharedSpectra = 64 << 10;  // tiles times channels, for the third

Points points_of(const Spectra& spectra, int64_t channel = 0, int64_t item = 0) {
  return {spectra.at(channel, item), spectra.plane()};
}

Tensor piece_of(const Tensor& tensor, int axis, int64_t first, int64_t most) {
  return tensor ? tensor.sliced(axis, first, std::min(most, tensor.shape[axis] - first)) : tensor;
}

// Compares cycles for one input channel and one vector of outputs.
bool pays(const prim::Windows& windows, const Tensor& x, const Tensor& y, double direct_share_of_peak) {
  const auto is_plain = [](const prim::Window& each) {
    return each.size == 3 && each.stride == 1 && each.dilation == 1;
  };
  const bool is_flat = x.shape[2] == 1 && y.shape[2] == 1 && windows[0].size == 1 && windows[0].before == 0;
  if (!is_flat || !is_plain(windows[1]) || !is_plain(windows[2]) || x.strides[4] != 1 || y.strides[4] != 1 ||
      std::min(x.shape[1], y.shape[1]) < kLeastChannels) {
    return false;
  }
  const double transforms = 10.0 / static_cast<double>(x.shape[1]) + 12.0 / static_cast<double>(y.shape[1]);
  const double rate = x.dtype == Dtype::bf16 && bfloat16_blocks() != nullptr ? 4 : 2;
  return 18 * static_cast<double>(Tiles(y.shape).count) * (1 + transforms) + 130 <
         9 * static_cast<double>(y.shape[0] * y.shape[3] * y.shape[4]) / (rate * direct_share_of_peak);
}

// Calls `transform(images, points)` for each group of channels.
template <typename Transform>
void transform_channels(const Tensor& images, const Tiles& tiles, const Spectra& to, const Transform& transform) {
  parallel_for(ceiling_of(images.shape[1], kGroup), tiles.count << 13, [&](int64_t begin, int64_t end) {
    for (int64_t channel = begin * kGroup; channel < end * kGroup; channel += kGroup) {
      transform(piece_of(images, 1, channel, kGroup), points_of(to, channel));
    }
  });
}

// Narrower than a block only to give every thread some outputs.
int64_t width_for(int64_t outputs) {
  int64_t width = kBlock;
  while (width > kGroup && outputs < width * thread_count()) width /= 2;
  return width;
}

struct Convolver {
  void transform(const Tiles& tiles, const Spectra& to) const {
    transform_channels(x, tiles, to,
                       [&](const Tensor& some, Points points) { transform_inputs(some, top, left, tiles, points); });
  }

  void restore(const Spectra& sums, const Tiles& tiles, int64_t output, int64_t width) {
    if (!restore_outputs(points_of(sums), piece_of(bias, 0, output, width), tiles, piece_of(y, 1, output, width)))
      is_finite = false;
  }

  Wanted wanted(int64_t output, int64_t width, int64_t input) const {
    if (output >= outputs) return {};
    const Tensor some = piece_of(piece_of(weights, 0, output, width), 1, input, kInputs);
    const int inner = some.strides[1] == 9 ? 1 : 0;
    const int64_t size = bytes_of(some.dtype);
    return {some.data, some.shape[1 - inner], 9 * some.shape[inner] * size, some.strides[1 - inner] * size};
  }

  // The weights' spectra are made in the cache, just before their only use.
  void convolve_few(const Tiles& tiles) {
    const Spectra images(inputs, tiles.count);
    transform(tiles, images);
    const int64_t width = width_for(outputs);
    parallel_for(ceiling_of(outputs, width), kLeastSharedCost, [&](int64_t begin, int64_t end) {
      const Spectra windows(kBlock, kInputs), sums(kBlock, tiles.count);
      for (int64_t output = begin * width; output < end * width; output += width) {
        for (int64_t input = 0; input < inputs; input += kInputs) {
          const Tensor some = piece_of(piece_of(weights, 0, output, width), 1, input, kInputs);
          transform_weights(some, flips, points_of(windows));
          Wanted next =
              input + kInputs < inputs ? wanted(output, width, input + kInputs) : wanted(output + width, width, 0);
          for (int64_t point = 0; point < kPoints; ++point) {
            multiply({images.at(input, 0, point), kBlock, 1, windows.at(0, 0, point), tiles.count, some.shape[1],
                      some.shape[0], images.at(input, 0, point + 1), 48, &next},
                     sums.at(0, 0, point), input != 0);
          }
        }
        restore(sums, tiles, output, width);
      }
    });
  }

  // They are made once, and each thread takes batches of tiles from start to finish.
  void convolve_many(const Tiles& all) {
    const Spectra windows(outputs, inputs);
    const int64_t across = ceiling_of(inputs, kInputs);
    parallel_for(ceiling_of(outputs, kBlock) * across, kLeastSharedCost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t output = i / across * kBlock, input = i % across * kInputs;
        transform_weights(piece_of(piece_of(weights, 0, output, kBlock), 1, input, kInputs), flips,
                          points_of(windows, output, input));
      }
    });
    const int64_t threads = thread_count();
    const int64_t batches = std::min(ceiling_of(all.count, kBatchTiles * threads) * threads, all.count / 12);
    parallel_for(batches, kLeastSharedCost, [&](int64_t begin, int64_t end) {
      for (int64_t batch = begin; batch < end; ++batch) {
        const int64_t first = all.count * batch / batches;
        convolve_batch(all.from(first, all.count * (batch + 1) / batches - first), windows);
      }
    });
  }

  void convolve_batch(const Tiles& tiles, const Spectra& windows) {
    const Spectra images(inputs, tiles.count), sums(kBlock, tiles.count);
    transform(tiles, images);
    for (int64_t output = 0; output < outputs; output += kBlock) {
      for (int64_t point = 0; point < kPoints; ++point) {
        for (int64_t input = 0; input < inputs; input += kBlock) {
          multiply({images.at(input, 0, point), kBlock, 1, windows.at(output, input, point), tiles.count,
                    std::min(kBlock, inputs - input), std::min(kBlock, outputs - output),
                    windows.at(output, input + kBlock, point), 64},
                   sums.at(0, 0, point), input != 0);
        }
      }
      restore(sums, tiles, output, kBlock);
    }
  }

  const Tensor &x, &weights, &bias, &y;
  int64_t top, left;
  bool flips;
  int64_t inputs = x.shape[1], outputs = y.shape[1];
  MultiplyBlock multiply = float_blocks();
  std::atomic<bool> is_finite = true;
};

}  // namespace

bool convolve(const prim::Convolution& convolution, Operands inputs, const Tensor& y) {
  const bool flips = convolution.transposed;
  if (convolution.groups != 1 || inputs[1].strides[3] != 3 || inputs[1].strides[4] != 1 ||
      !pays(convolution.windows, inputs[0], y, flips ? 0.6 : 0.8)) {
    return false;
  }
  const Tensor weights = flips ? inputs[1].transposed(0, 1) : inputs[1];
  const auto padding = [&](int axis) {
    return flips ? 2 - convolution.windows[axis].before : convolution.windows[axis].before;
  };
  Convolver convolver{inputs[0], weights, inputs[2], y, padding(1), padding(2), flips};
  const Tiles all(y.shape);
  if (all.count > kFewTiles && weights.count() <= 9 * kMostKeptWeights) {
    convolver.convolve_many(all);
  } else {
    const int64_t most = ceiling_of(all.count, ceiling_of(all.count, kFewTiles));
    for (int64_t first = 0; first < all.count; first += most) {
      convolver.convolve_few(all.from(first, std::min(most, all.count - first)));
    }
  }
  return convolver.is_finite;
}

bool find_gradient(const prim::WeightGradient& gradient, const Tensor& x, const Tensor& dy, const Tensor& dw) {
  if (gradient.groups != 1 || !pays(gradient.windows, x, dy, 0.6)) return false;
  const int64_t inputs = x.shape[1], outputs = dy.shape[1], across = ceiling_of(inputs, kInputs);
  const MultiplyBlock multiply = float_blocks();
  const Tiles all(dy.shape);
  std::atomic<bool> is_finite = true;
  const auto add = [&](int64_t first, int64_t count, const Tensor& total, bool adds) {
    const Tiles tiles = all.from(first, count);
    const Spectra images(inputs, count), gradients(outputs, count);
    transform_channels(x, tiles, images, [&](const Tensor& some, Points points) {
      transform_inputs(some, gradient.windows[1].before, gradient.windows[2].before, tiles, points);
    });
    transform_channels(dy, tiles, gradients,
                       [&](const Tensor& some, Points points) { transform_gradients(some, tiles, points); });
    parallel_for(ceiling_of(outputs, kBlock) * across, count << 15, [&](int64_t begin, int64_t end) {
      const Spectra sums(kBlock, kInputs);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t output = i / across * kBlock, input = i % across * kInputs;
        const Tensor some = piece_of(piece_of(total, 0, output, kBlock), 1, input, kInputs);
        for (int64_t point = 0; point < kPoints; ++point) {
          multiply({images.at(input, 0, point), 1, kBlock, gradients.at(output, 0, point), some.shape[1], count,
                    some.shape[0], gradients.at(output, 0, point + 1), 48},
                   sums.at(0, 0, point), false);
        }
        if (!restore_weights(points_of(sums), some, adds)) is_finite = false;
      }
    });
  };
  sum_in_pieces(all.count, kFewTiles, std::clamp(kSharedSpectra / (inputs + outputs), kFewTiles, 2 * kFewTiles), dw,
                add);
  return is_finite;
}

}  // namespace uncanny::cpu::winograd
