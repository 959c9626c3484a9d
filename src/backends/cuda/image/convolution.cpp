// Chooses how to do a convolution.
#include "backends/cuda/image/convolution.h"

#include "primitives/copy.h"
#include "primitives/matmul.h"

namespace uncanny::cuda::image {
namespace {

// Up to these, one plain kernel is done before cuDNN's several have been launched.
constexpr int64_t kMostDirectProducts = 4 << 20, kMostDirectTerms = 256;

Tensor in_floats(Step& step, const Tensor& tensor) {
  if (tensor.dtype == Dtype::f32) return tensor;
  const Tensor floats = step.temporary(tensor.shape, Dtype::f32);
  step.run(prim::Copy{}, {tensor}, {floats});
  return floats;
}

// With windows of one element it is a product for each image, which spares turning the channels for cuDNN.
bool convolve_as_product(Step& step, const Convolution& c) {
  constexpr int64_t kAlignedElements = 8, kFewestPlaces = 256;
  const auto is_point = [](const prim::Window& each) {
    return each.size == 1 && each.stride == 1 && each.before == 0 && each.after == 0;
  };
  const int64_t images = c.x.shape[0], inputs = c.x.shape[1], outputs = c.y.shape[1];
  const int64_t places = c.y.shape.last(3).product();
  if (c.transposed || c.groups != 1 || !std::ranges::all_of(c.windows, is_point) || places < kFewestPlaces ||
      places % kAlignedElements != 0 || inputs % kAlignedElements != 0 || !c.x.is_contiguous() ||
      !c.weights.is_contiguous() || !c.y.is_contiguous()) {
    return false;
  }
  const Dims shape = {images, outputs, places};
  const Tensor weights = c.weights.restrided({images, outputs, inputs}, {0, inputs, 1});
  const Tensor x = c.x.restrided({images, inputs, places}, {inputs * places, places, 1});
  const Tensor bias = c.bias ? c.bias.restrided(shape, {0, c.bias.strides[0], 0}) : Tensor();
  step.run(prim::Matmul{}, {weights, x, bias}, {c.y.restrided(shape, dense_strides(shape))});
  return true;
}

void convolve(Step& step, const Convolution& c) {
  if (convolve_depthwise(step, c)) return;
  const int64_t terms = c.weights.count() / c.y.shape[1];
  const bool is_small = terms <= kMostDirectTerms && c.y.count() <= kMostDirectProducts / terms;
  if (is_small || !(convolve_as_product(step, c) || convolve_with_cudnn(step, c))) convolve_directly(step, c);
}

void run(Step& step, const prim::Convolution& convolution, Operands inputs, Operands outputs) {
  const Tensor &x = inputs[0], &weights = inputs[1], &bias = inputs[2], &y = outputs[0];
  if (x.dtype == y.dtype && weights.dtype == y.dtype) return convolve(step, {convolution, x, weights, bias, y});
  const Tensor sums = y.dtype == Dtype::f32 ? y : step.temporary(y.shape, Dtype::f32);
  convolve(step, {convolution, in_floats(step, x), in_floats(step, weights), bias, sums});
  if (y.dtype != Dtype::f32) step.run(prim::Copy{}, {sums}, {y});
}

}  // namespace

UNCANNY_IMPLEMENT(Convolution);

}  // namespace uncanny::cuda::image
