#include "primitives/convolution.h"

#include "ops/checks.h"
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

}  // namespace

ACLNN(Convolution, convolution)(Plan& plan, const Tensor& input, const Tensor& weight, const Optional& bias,
                                Ints stride, Ints padding, Ints dilation, bool transposed, OptionalInts output_padding,
                                int64_t groups, const Out& output, int8_t cube_math_type) {
  for (const Tensor* tensor : {&input, &weight, &bias, &output}) {
    require_dtype(*tensor, kFloats);
    require_implemented(
        tensor->format != Format::nhwc && tensor->format != Format::ndhwc && tensor->format != Format::hwcn,
        "a convolution whose {} has its channels last", tensor->name);
  }
  require_cube_math_type(cube_math_type);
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
  require_shape(bias, {outputs});
  const Dims shape = transposed ? transposed_shape(input, windows, dimensions, output_padding)
                                : windowed_shape(input, windows, dimensions);
  require_shape(output, shape.with(1, outputs));

  const Tensor y = with_three_dimensions(output);
  if (inputs == 0) return bias ? plan.copy(with_three_dimensions(bias.unsqueezed(0)), y) : fill(plan, y, 0);
  plan.add(convolution, {with_three_dimensions(input), with_three_dimensions(weight), bias}, {y});
}

}  // namespace uncanny::ops
