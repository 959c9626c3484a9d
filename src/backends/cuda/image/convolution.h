// The ways to do a convolution. All but the bias have one dtype.
#pragma once

#include "backends/cuda/kernel.h"
#include "primitives/convolution.h"

namespace uncanny::cuda::image {

struct Convolution : prim::Convolution {
  Tensor x, weights, bias, y;
};

// Takes any, with a thread for each element of the output.
void convolve_directly(Step& step, const Convolution& convolution);

// These two return false if the convolution is not one for them.
bool convolve_depthwise(Step& step, const Convolution& convolution);
bool convolve_with_cudnn(Step& step, const Convolution& convolution);

// Takes the operands of the primitive. False if cuDNN will not do it.
bool find_weight_gradient_with_cudnn(Step& step, const prim::WeightGradient& gradient, const Tensor& x,
                                     const Tensor& dy, const Tensor& out);

}  // namespace uncanny::cuda::image
