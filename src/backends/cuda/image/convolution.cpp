// Chooses how to do a convolution.
#include "backends/cuda/image/convolution.h"

#include "primitives/copy.h"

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

void convolve(Step& step, const Convolution& c) {
  if (convolve_depthwise(step, c)) return;
  const int64_t terms = c.weights.count() / c.y.shape[1];
  const bool is_small = terms <= kMostDirectTerms && c.y.count() <= kMostDirectProducts / terms;
  if (is_small || !convolve_with_cudnn(step, c)) convolve_directly(step, c);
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
