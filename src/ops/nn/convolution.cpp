#include "primitives/convolution.h"

#include "ops/checks.h"
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/windows.h"

namespace uncanny::ops {
namespace {

using prim::Window;

Tensor with_three_dimensions(const Tensor& tensor) {
  const auto padded = [](const Dims& dims) {
    Dims five = {dims[0], dims[1], 1, 1, 1};
    std::copy_backward(dims.begin() + 2, dims.end(), five.end());
    return five;
  };
  return tensor.restrided(padded(tensor.shape), padded(tensor.strides));
}

// Output padding takes back some of the padding at the end.
Dims transposed_shape(const Tensor& input, prim::Windows& windows, int dimensions, Ints output_padding) {
  prim::Windows extra;
  if (!output_padding.empty()) set_windows(extra, dimensions, &Window::after, output_padding, "outputPadding");
  Dims shape = input.shape;
  for (int back = 1; back <= dimensions; ++back) {
    Window& window = windows[3 - back];
    require(extra[3 - back].after < std::max(window.stride, window.dilation),
            "outputPadding is {}; it must be less than the stride or the dilation", output_padding);
    window.after -= extra[3 - back].after;
    shape[-back] = Dims{shape[-back] - 1, window.stride}.product() + window.span() - window.before - window.after;
    require(input.shape[-back] > 0 && shape[-back] > 0, "input of shape {} is too small for its padding", input.shape);
  }
  return shape;
}

void require_operands(std::initializer_list<const Tensor*> tensors, int8_t cube_math_type) {
  for (const Tensor* tensor : tensors) {
    require_dtype(*tensor, kFloats);
    require_implemented(
        tensor->format != Format::nhwc && tensor->format != Format::ndhwc && tensor->format != Format::hwcn,
        "a convolution whose {} has its channels last", tensor->name);
  }
  require_cube_math_type(cube_math_type);
}

// Checks the arguments that a convolution and its gradient share.
prim::Convolution describe(const Tensor& input, const Tensor& weight, Ints stride, Ints padding, Ints dilation,
                           bool transposed, Ints output_padding, int64_t groups, const Tensor& output) {
  require_rank(input, 3, 5);
  require_rank(weight, input.rank(), input.rank());
  const int dimensions = input.rank() - 2;
  prim::Convolution convolution = {.windows = {}, .groups = groups, .transposed = transposed};
  prim::Windows& windows = convolution.windows;
  set_windows(windows, dimensions, &Window::size, weight.shape.last(dimensions), "the size of weight's window");
  set_windows(windows, dimensions, &Window::stride, stride, "stride");
  set_windows(windows, dimensions, &Window::dilation, dilation, "dilation");
  set_padding(windows, dimensions, padding, "padding");

  require(groups > 0 && weight.shape[0] % groups == 0, "groups is {}; it must divide the {} of weight", groups,
          weight.shape[0]);
  const int64_t grouped = Dims{weight.shape[1], groups}.product();
  const int64_t inputs = transposed ? weight.shape[0] : grouped, outputs = transposed ? grouped : weight.shape[0];
  require(input.shape[1] == inputs, "input has {} channels; weight of shape {} in {} groups takes {}", input.shape[1],
          weight.shape, groups, inputs);
  const Dims shape = transposed ? transposed_shape(input, windows, dimensions, output_padding)
                                : windowed_shape(input, windows, dimensions);
  require_shape(output, shape.with(1, outputs));
  return convolution;
}

// The gradient of the input goes the other way through the same windows.
void find_input_gradient(Plan& plan, prim::Convolution convolution, Tensor dy, const Tensor& weight, const Tensor& dx) {
  for (int axis = 2; axis < 5; ++axis) {
    Window& window = convolution.windows[axis - 2];
    if (!convolution.transposed) {
      window.after = (dy.shape[axis] - 1) * window.stride + window.span() - window.before - dx.shape[axis];
    } else if (window.after < 0) {
      dy = dy.sliced(axis, 0, std::max<int64_t>(dy.shape[axis] + std::exchange(window.after, 0), 0));
    }
  }
  if (dy.is_empty()) return fill(plan, dx, 0);
  convolution.transposed = !convolution.transposed;
  plan.add(convolution, {dy, weight, Tensor()}, {dx});
}

// From [time, batch, channels], and from [taps, inputs, outputs].
Tensor time_last(const Tensor& tensor) {
  require_rank(tensor, 3, 3);
  return tensor.moved(0, 2);
}
Tensor taps_last(const Tensor& weight) { return time_last(weight).transposed(0, 1); }

}  // namespace

ACLNN(Convolution, convolution)(Plan& plan, const Tensor& input, const Tensor& weight, const Optional& bias,
                                Ints stride, Ints padding, Ints dilation, bool transposed, OptionalInts output_padding,
                                int64_t groups, const Out& output, int8_t cube_math_type) {
  require_operands({&input, &weight, &bias, &output}, cube_math_type);
  const prim::Convolution convolution =
      describe(input, weight, stride, padding, dilation, transposed, output_padding, groups, output);
  require_shape(bias, {output.shape[1]});
  const Tensor y = with_three_dimensions(output);
  if (input.shape[1] == 0) return bias ? plan.copy(with_three_dimensions(bias.unsqueezed(0)), y) : fill(plan, y, 0);
  plan.add(convolution, {with_three_dimensions(input), with_three_dimensions(weight), bias}, {y});
}

ACLNN(ConvolutionBackward, convolution_backward)(Plan& plan, const Tensor& grad_output, const Tensor& input,
                                                 const Tensor& weight, OptionalInts /*bias_sizes*/, Ints stride,
                                                 Ints padding, Ints dilation, bool transposed,
                                                 OptionalInts output_padding, int groups, Bools output_mask,
                                                 int8_t cube_math_type, const OptionalOut& grad_input,
                                                 const OptionalOut& grad_weight, const OptionalOut& grad_bias) {
  require_operands({&grad_output, &input, &weight}, cube_math_type);
  require(output_mask.size() == 3, "outputMask has {} elements; it must have 3", output_mask.size());
  const prim::Convolution convolution =
      describe(input, weight, stride, padding, dilation, transposed, output_padding, groups, grad_output);
  const auto is_wanted = [&](int index, const Tensor& gradient, const Dims& shape) {
    if (!output_mask[index]) return false;
    require(static_cast<bool>(gradient), "outputMask asks for output {}, which is null", index);
    require_operands({&gradient}, cube_math_type);
    require_shape(gradient, shape);
    return true;
  };
  const Tensor x = with_three_dimensions(input), dy = with_three_dimensions(grad_output);
  if (is_wanted(0, grad_input, input.shape)) {
    find_input_gradient(plan, convolution, dy, with_three_dimensions(weight), with_three_dimensions(grad_input));
  }
  if (is_wanted(1, grad_weight, weight.shape)) {
    if (dy.is_empty()) {
      fill(plan, grad_weight, 0);
    } else {
      plan.add(prim::WeightGradient{convolution.windows, groups}, {transposed ? dy : x, transposed ? x : dy},
               {with_three_dimensions(plan.contiguous_output(grad_weight))});
    }
  }
  if (is_wanted(2, grad_bias, {dy.shape[1]})) ReduceSum(plan, dy, Dims{0, 2, 3, 4}, false, grad_bias.dtype, grad_bias);
}

ACLNN(ConvDepthwise2d, convolution)(Plan& plan, const Tensor& self, const Tensor& weight, Ints kernel_size,
                                    const Optional& bias, Ints stride, Ints padding, Ints dilation, const Out& out,
                                    int8_t cube_math_type) {
  require_rank(self, 4, 4);
  require(weight.rank() == 4 && weight.shape.last(2) == Dims(kernel_size), "kernelSize is {}; weight has the shape {}",
          kernel_size, weight.shape);
  Convolution(plan, self, weight, bias, stride, padding, dilation, false, {}, self.shape[1], out, cube_math_type);
}

ACLNN(ConvTbc, convolution)(Plan& plan, const Tensor& self, const Tensor& weight, const Tensor& bias, int64_t pad,
                            const Out& output, int8_t cube_math_type) {
  Convolution(plan, time_last(self), taps_last(weight), bias, Dims{1}, Dims{pad}, Dims{1}, false, {}, 1,
              time_last(output), cube_math_type);
}

ACLNN(ConvTbcBackward, convolution_backward)(Plan& plan, const Tensor& self, const Tensor& input, const Tensor& weight,
                                             const Tensor& /*bias*/, int64_t pad, int8_t cube_math_type,
                                             const Out& grad_input, const Out& grad_weight, const Out& grad_bias) {
  ConvolutionBackward(plan, time_last(self), time_last(input), taps_last(weight), {}, Dims{1}, Dims{pad}, Dims{1},
                      false, {}, 1, std::array{true, true, true}, cube_math_type, time_last(grad_input),
                      taps_last(grad_weight), grad_bias);
}

}  // namespace uncanny::ops
