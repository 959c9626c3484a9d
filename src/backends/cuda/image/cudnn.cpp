// cuDNN takes dense tensors, with their channels all first or all last. Its kernels for tensor cores want them last:
// given them first, it turns them itself, but then rounds the sums before any bias can be added.
#include "backends/cuda/cudnn/plan.h"
#include "backends/cuda/image/convolution.h"
#include "primitives/copy.h"
#include "primitives/map.h"

namespace uncanny::cuda::image {
namespace {

using cudnn::Graph;

enum class Channels : uint8_t { first, last };

Dims strides_for(const Dims& shape, Channels channels) {
  if (channels == Channels::first) return dense_strides(shape);
  const Dims turned = dense_strides(shape.without(1) + Dims{shape[1]});
  return turned.without(-1).inserted(1, 1);
}

bool is_laid_out(const Tensor& tensor, Channels channels) {
  return (channels == Channels::first ? tensor : tensor.moved(1, 4)).is_contiguous();
}

// Whether the windows are the same with `before` for the padding at both ends.
bool pads_evenly(const prim::Window& window, int64_t length, int64_t count) {
  const int64_t room = length + 2 * window.before - window.span();
  return room >= 0 && room / window.stride + 1 == count;
}

class Convolver {
 public:
  Convolver(Step& step, const Convolution& given) : step_(step), given_(given), even_(given) {
    const bool wants_last = is_laid_out(given.x, Channels::last) && !is_laid_out(given.x, Channels::first);
    channels_ = wants_last || (given.bias && given.y.dtype != Dtype::f32) ? Channels::last : Channels::first;
  }

  bool run() {
    if (!lay_out_x()) return false;
    weights_ = laid_out(given_.weights);
    const Tensor y = room_for(given_.y);
    if (!(given_.bias ? convolve_with_bias(y) : convolve(y))) return false;
    if (y.data != given_.y.data) step_.run(prim::Copy{}, {y}, {given_.y});
    return true;
  }

  // Here y is the output's gradient, and the weights take their own.
  bool differentiate() {
    if (!lay_out_x()) return false;
    weights_ = room_for(given_.weights);
    const auto describe = [&](Graph& graph) {
      graph.differentiate_weights(even_, graph.operand(0), graph.operand(3), graph.operand(1));
    };
    if (!request("weight gradient", {}, laid_out(given_.y), false, std::ref(describe))) return false;
    if (weights_.data != given_.weights.data) step_.run(prim::Copy{}, {weights_}, {given_.weights});
    return true;
  }

 private:
  bool lay_out_x() {
    const Tensor &slid = given_.transposed ? given_.y : given_.x, &counted = given_.transposed ? given_.x : given_.y;
    bool is_even = true;
    for (int axis = 0; axis < 3; ++axis) {
      is_even &= pads_evenly(given_.windows[axis], slid.shape[axis + 2], counted.shape[axis + 2]);
      even_.windows[axis].after = given_.windows[axis].before;
    }
    if (!is_even && given_.transposed) return false;
    x_ = is_even ? laid_out(given_.x) : with_padding();
    return true;
  }

  Tensor temporary(const Dims& shape, Dtype dtype) const {
    return step_.temporary(shape, dtype).restrided(shape, strides_for(shape, channels_));
  }
  bool fits(const Tensor& tensor) const { return is_laid_out(tensor, channels_) && cudnn::alignment_of(tensor) == 16; }
  Tensor room_for(const Tensor& tensor) const { return fits(tensor) ? tensor : temporary(tensor.shape, tensor.dtype); }

  Tensor laid_out(const Tensor& tensor) const {
    const Tensor room = room_for(tensor);
    if (room.data != tensor.data) step_.run(prim::Copy{}, {tensor}, {room});
    return room;
  }

  // Moves the padding from the windows into x.
  Tensor with_padding() {
    Dims shape = given_.x.shape;
    for (int axis = 0; axis < 3; ++axis) shape[axis + 2] += given_.windows[axis].before + given_.windows[axis].after;
    const Tensor padded = temporary(shape, given_.x.dtype);
    Tensor inside = padded;
    for (int axis = 0; axis < 3; ++axis) {
      inside = inside.sliced(axis + 2, given_.windows[axis].before, given_.x.shape[axis + 2]);
      even_.windows[axis].before = even_.windows[axis].after = 0;
    }
    step_.run(prim::Fill{0}, {}, {padded});
    step_.run(prim::Copy{}, {given_.x}, {inside});
    return padded;
  }

  bool convolve_with_bias(const Tensor& y) const {
    const Tensor bias = given_.bias.restrided({1, y.shape[1], 1, 1, 1}, {0, given_.bias.strides[0], 0, 0, 0});
    const Tensor everywhere = bias.broadcast_to(y.shape);
    if (y.dtype == Dtype::f32) {
      if (!convolve(y)) return false;
      const prim::Map add = {.formula = prim::Formula::add, .compute = y.dtype, .tensor_bits = 3, .scalars = {0, 0, 1}};
      step_.run(add, {y, everywhere}, {y});
      return true;
    }
    if (convolve(y, laid_out(bias))) return true;
    if (bias.dtype != y.dtype) return false;
    step_.run(prim::Copy{}, {everywhere}, {y});
    return convolve(y, {}, /*accumulates=*/true);
  }

  bool convolve(const Tensor& y, const Tensor& bias = {}, bool accumulates = false) const {
    const auto describe = [&](Graph& graph) {
      const Graph::Value result = graph.operand(3), sums = bias ? graph.inner(result) : result;
      graph.convolve(even_, graph.operand(0), graph.operand(1), sums, accumulates);
      if (bias) graph.map(CUDNN_POINTWISE_ADD, {sums, graph.operand(2)}, result);
    };
    return request("convolution", bias, y, accumulates, std::ref(describe));
  }

  // The graph's operands are x, the weights, the bias and y.
  bool request(const char* name, const Tensor& bias, const Tensor& y, bool accumulates,
               const std::function<void(Graph&)>& describe) const {
    const bool is_flat = x_.shape[2] == 1 && y.shape[2] == 1 && weights_.shape[2] == 1 && even_.windows[0].before == 0;
    std::array operands = {x_, weights_, bias, y};
    for (Tensor& each : operands) {
      if (!each) continue;
      if (is_flat) each.shape = each.shape.without(2);
      each.strides = strides_for(each.shape, channels_);
    }
    const auto& [deep, down, across] = even_.windows;
    const int64_t options[] = {even_.transposed, accumulates, deep.stride,   deep.dilation,   deep.before,  down.stride,
                               down.dilation,    down.before, across.stride, across.dilation, across.before};
    // No precompiled kernel takes a bias of another dtype.
    const auto kernels = bias && bias.dtype != y.dtype ? cudnn::Kernels::compiled : cudnn::Kernels::precompiled;
    // Off the tensor cores, a transposed convolution may keep its sums in the output's type.
    const bool needs_tensor_cores = even_.transposed && x_.dtype != Dtype::f32;
    return cudnn::run(step_, {name, options, operands, describe, kernels, needs_tensor_cores});
  }

  Step& step_;
  const Convolution& given_;
  prim::Convolution even_;  // with the same padding at both ends
  Channels channels_;
  Tensor x_, weights_;
};

}  // namespace

bool convolve_with_cudnn(Step& step, const Convolution& convolution) { return Convolver(step, convolution).run(); }

bool find_weight_gradient_with_cudnn(Step& step, const prim::WeightGradient& gradient, const Tensor& x,
                                     const Tensor& dy, const Tensor& out) {
  // In FLOAT, cuDNN makes NaNs of the gradients that one infinity in x reaches.
  if (x.dtype != out.dtype || dy.dtype != out.dtype || out.dtype == Dtype::f32) return false;
  Convolution convolution = {{gradient.windows, gradient.groups}, x, out, {}, dy};
  for (int axis = 0; axis < 3; ++axis) {
    prim::Window& window = convolution.windows[axis];
    const int64_t reach = (dy.shape[axis + 2] - 1) * window.stride + window.span();
    const int64_t spare = window.before + x.shape[axis + 2] - reach;
    if (window.before < 0 || spare >= window.stride) return false;  // cuDNN would count other windows
    window.after = std::max<int64_t>(-spare, 0);
  }
  return Convolver(step, convolution).differentiate();
}

}  // namespace uncanny::cuda::image
