// Convolutions with too few products for tensor cores to matter, and those that cuDNN refuses.
#include "backends/cuda/convert.cuh"
#include "backends/cuda/image/convolution.h"
#include "backends/cuda/image/strips.cuh"

namespace uncanny::cuda::image {
namespace {

struct Bias {
  explicit Bias(const Tensor& bias) : data(bias.data), stride(bias ? bias.strides[0] : 0), dtype(bias.dtype) {}

  __device__ float operator[](int64_t output) const {
    float value = 0;
    if (data == nullptr) return value;
    TypeList<float, F16, BF16>::with(dtype,
                                     [&]<typename T>(T) { value = static_cast<const T*>(data)[output * stride]; });
    return value;
  }

  const void* data;
  int64_t stride;
  Dtype dtype;
};

struct Axis {
  // Where an element of a window reads, or a negative number.
  __device__ int64_t source(int64_t position, int64_t tap, bool transposed) const {
    int64_t at = position * window.stride - window.before + tap * window.dilation;
    if (transposed) {
      const int64_t spread = position + window.before - tap * window.dilation;
      at = spread < 0 ? -1 : stride.quotient(spread);
      if (at * window.stride != spread) return -1;
    }
    return at < length ? at : -1;
  }

  prim::Window window;
  Divisor stride;
  int64_t length;  // of x
  int64_t x_step, weight_step, y_step;
};

struct Direct {
  Axis axes[3];
  Divisor outputs, group_outputs;
  int64_t group_inputs;
  int64_t x_image, x_channel, y_image, y_channel, weight_group, weight_output, weight_input;  // strides
  Bias bias;
  bool transposed;
};

template <typename T>
__global__ void convolve(const T* __restrict__ x, const T* __restrict__ weights, T* __restrict__ y, Places places,
                         const __grid_constant__ Direct d) {
  if (thread_number() >= places.count()) return;
  const Place place = places[thread_number()];
  const int64_t image = d.outputs.quotient(place.plane), output = place.plane - image * d.outputs.value();
  const int64_t group = d.group_outputs.quotient(output);
  x += image * d.x_image + group * d.group_inputs * d.x_channel;
  weights += group * d.weight_group + (output - group * d.group_outputs.value()) * d.weight_output;

  const auto& [deep, down, across] = d.axes;
  float total = 0;
  for (int64_t i = 0; i < deep.window.size; ++i) {
    const int64_t layer = deep.source(place.z, i, d.transposed);
    for (int64_t j = 0; j < down.window.size && layer >= 0; ++j) {
      const int64_t row = down.source(place.y, j, d.transposed);
      const T* line = x + layer * deep.x_step + row * down.x_step;
      const T* taps = weights + i * deep.weight_step + j * down.weight_step;
      for (int64_t k = 0; k < across.window.size && row >= 0; ++k) {
        const int64_t column = across.source(place.x, k, d.transposed);
        if (column < 0) continue;
        const T *element = line + column * across.x_step, *weight = taps + k * across.weight_step;
#pragma unroll 4
        for (int64_t input = 0; input < d.group_inputs; ++input) {
          total +=
              static_cast<float>(element[input * d.x_channel]) * static_cast<float>(weight[input * d.weight_input]);
        }
      }
    }
  }
  y[image * d.y_image + output * d.y_channel + place.z * deep.y_step + place.y * down.y_step +
    place.x * across.y_step] = total + d.bias[output];
}

template <typename T>
struct Filters {
  static constexpr float kPadding = 0;

  struct Filter {
    __device__ float start() const { return 0; }
    __device__ float add(float total, float element, int tap) const {
      return total + element * static_cast<float>(weights[tap]);
    }
    __device__ float finish(float total, int /*y*/, int /*x*/) const { return total + bias; }

    const T* weights;
    float bias;
  };

  __device__ Filter for_plane(int64_t plane) const {
    const int64_t channel = plane - channels.quotient(plane) * channels.value();
    return {weights + channel * taps, bias[channel]};
  }

  const T* weights;
  int64_t taps;
  Divisor channels;
  Bias bias;
};

Dims as_planes(const Dims& shape) { return Dims{shape[0] * shape[1]} + shape.last(3); }

}  // namespace

void convolve_directly(Step& step, const Convolution& c) {
  const auto axis = [&](int index) {
    const prim::Window& window = c.windows[index - 2];
    return Axis{window,
                Divisor(window.stride),
                c.x.shape[index],
                c.x.strides[index],
                c.weights.strides[index],
                c.y.strides[index]};
  };
  const Direct direct = {.axes = {axis(2), axis(3), axis(4)},
                         .outputs = Divisor(c.y.shape[1]),
                         .group_outputs = Divisor(c.y.shape[1] / c.groups),
                         .group_inputs = c.x.shape[1] / c.groups,
                         .x_image = c.x.strides[0],
                         .x_channel = c.x.strides[1],
                         .y_image = c.y.strides[0],
                         .y_channel = c.y.strides[1],
                         .weight_group = c.weights.shape[0] / c.groups * c.weights.strides[0],
                         .weight_output = c.weights.strides[c.transposed ? 1 : 0],
                         .weight_input = c.weights.strides[c.transposed ? 0 : 1],
                         .bias = Bias(c.bias),
                         .transposed = c.transposed};
  const Places places(as_planes(c.y.shape));
  with_float_type(c.x.dtype, [&]<typename T>(T) {
    step.launch(convolve<T>, divide_up(places.count(), kThreads), kThreads, 0, c.x.as<T>(), c.weights.as<T>(),
                c.y.as<T>(), places, direct);
  });
}

bool convolve_depthwise(Step& step, const Convolution& c) {
  if (c.transposed || c.x.shape[1] != c.groups || c.y.shape[1] != c.groups || !c.x.is_contiguous() ||
      !c.weights.is_contiguous() || !c.y.is_contiguous()) {
    return false;
  }
  const auto planes = [](const Tensor& tensor) {
    return tensor.restrided(as_planes(tensor.shape), tensor.strides.last(4));
  };
  bool is_done = false;
  with_float_type(c.x.dtype, [&]<typename T>(T) {
    const Filters<T> filters = {c.weights.as<T>(), c.weights.count() / c.groups, Divisor(c.groups), Bias(c.bias)};
    is_done = fold_in_strips<T, Across<3, 1>, Across<3, 2>, Across<4, 1>, Across<5, 1>, Across<5, 2>, Across<7, 1>>(
        step, c.windows, planes(c.x), planes(c.y), filters);
  });
  return is_done;
}

}  // namespace uncanny::cuda::image
