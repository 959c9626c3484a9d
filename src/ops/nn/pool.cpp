#include "primitives/pool.h"

#include "ops/declared/math/reduce.h"
#include "ops/map.h"
#include "ops/windows.h"

namespace uncanny::ops {
namespace {

using prim::Pool;
using prim::Taps;

void pool(Plan& plan, const Pool& pool, int dimensions, bool ceil_mode, const Tensor& self, const Tensor& out) {
  require_dtype(self, kFloats);
  require_same_dtype(out, self);
  require_rank(self, dimensions + 1, dimensions + 2);
  require_shape(out, windowed_shape(self, pool.windows, dimensions, ceil_mode));
  plan.add(pool, {as_planes(plan.contiguous(self), dimensions)}, {as_planes(plan.contiguous_output(out), dimensions)});
}

Pool mean_of(int dimensions, Ints sizes, Ints strides, Ints padding, bool counts_padding, int64_t divisor) {
  return {.kind = counts_padding ? Pool::Kind::mean_with_padding : Pool::Kind::mean,
          .windows = pool_windows(dimensions, sizes, "kernelSize", strides, padding, "padding"),
          .divisor = divisor};
}

void find_gradient(Plan& plan, const Pool& mean, int dimensions, bool ceil_mode, const Tensor& grad_output,
                   const Tensor& self, const Tensor& grad_input) {
  require_rank(self, dimensions + 1, dimensions + 2);
  require_shape(grad_output, windowed_shape(self, mean.windows, dimensions, ceil_mode));
  require_shape(grad_input, self.shape);
  prim::Filter filter = {.factor = mean.divisor != 0 ? 1 / static_cast<float>(mean.divisor) : 1, .transposed = true};
  const Taps::Kind kind = mean.kind == Pool::Kind::mean ? Taps::Kind::mean : Taps::Kind::mean_with_padding;
  for (int axis = 0; axis < 3; ++axis) {
    filter.axes[axis] = {.kind = mean.divisor != 0 ? Taps::Kind::sum : kind, .window = mean.windows[axis]};
  }
  add_filter(plan, filter, dimensions, grad_output, grad_input);
}

constexpr Taps kAdaptive = {.kind = Taps::Kind::adaptive_mean};

void adapt(Plan& plan, int dimensions, const Tensor& self, Ints output_size, const Tensor& out) {
  require_dtype(self, kFloats);
  require_same_dtype(out, self);
  require_rank(self, dimensions + 1, dimensions + 2);
  require_pixels(self, dimensions);
  require_shape(out, resized(self.shape, dimensions, output_size, "outputSize", 0));
  if (Dims(output_size).product() == 1)
    return Mean(plan, self, Dims{-3, -2, -1}.last(dimensions), true, out.dtype, out);
  add_filter(plan, {.axes = {kAdaptive, kAdaptive, kAdaptive}}, dimensions, self, out);
}

void adapt_gradient(Plan& plan, int dimensions, const Tensor& grad_output, const Tensor& self, const Tensor& out) {
  require_dtype(grad_output, kFloats);
  require_same_dtype(out, grad_output);
  require_rank(self, dimensions + 1, dimensions + 2);
  require_rank(grad_output, self.rank(), self.rank());
  const Dims lengths = grad_output.shape.last(dimensions);
  require_shape(grad_output, self.shape.first(self.rank() - dimensions) + lengths);
  require_shape(out, self.shape);
  if (lengths.product() == 1) {
    const Tensor shares = plan.temporary(grad_output.shape, out.dtype);
    map(plan, Formula::divide, out.dtype, {grad_output, static_cast<double>(self.shape.last(dimensions).product())},
        shares);
    return plan.copy(shares, out);
  }
  add_filter(plan, {.axes = {kAdaptive, kAdaptive, kAdaptive}, .transposed = true}, dimensions, grad_output, out);
}

}  // namespace

ACLNN(AvgPool2d, avgpool2d)(Plan& plan, const Tensor& self, Ints kernel_size, Ints strides, Ints paddings,
                            bool ceil_mode, bool count_include_pad, int64_t divisor_override, int8_t cube_math_type,
                            const Out& out) {
  require_cube_math_type(cube_math_type);
  pool(plan, mean_of(2, kernel_size, strides, paddings, count_include_pad, divisor_override), 2, ceil_mode, self, out);
}

ACLNN(AvgPool3d, avgpool3d)(Plan& plan, const Tensor& self, Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                            bool count_include_pad, int64_t divisor_override, const Out& out) {
  pool(plan, mean_of(3, kernel_size, stride, padding, count_include_pad, divisor_override), 3, ceil_mode, self, out);
}

ACLNN(AvgPool2dBackward, avgpool2d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                             Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                                             bool count_include_pad, int64_t divisor_override, int8_t cube_math_type,
                                             const Out& grad_input) {
  require_cube_math_type(cube_math_type);
  find_gradient(plan, mean_of(2, kernel_size, stride, padding, count_include_pad, divisor_override), 2, ceil_mode,
                grad_output, self, grad_input);
}

ACLNN(AvgPool3dBackward, avgpool3d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                             Ints kernel_size, Ints stride, Ints padding, bool ceil_mode,
                                             bool count_include_pad, int64_t divisor_override, const Out& output) {
  find_gradient(plan, mean_of(3, kernel_size, stride, padding, count_include_pad, divisor_override), 3, ceil_mode,
                grad_output, self, output);
}

ACLNN(AdaptiveAvgPool2d, adaptive_avg_pool2d)(Plan& plan, const Tensor& self, Ints output_size, const Out& out) {
  adapt(plan, 2, self, output_size, out);
}

ACLNN(AdaptiveAvgPool2dBackward, adaptive_avg_pool2d_backward)(Plan& plan, const Tensor& grad_output,
                                                               const Tensor& self, const Out& out) {
  adapt_gradient(plan, 2, grad_output, self, out);
}

ACLNN(AdaptiveAvgPool3d, adaptive_avg_pool3d)(Plan& plan, const Tensor& self, Ints output_size, const Out& out) {
  adapt(plan, 3, self, output_size, out);
}

ACLNN(AdaptiveAvgPool3dBackward, adaptive_avg_pool3d_backward)(Plan& plan, const Tensor& grad_output,
                                                               const Tensor& self, const Out& out) {
  adapt_gradient(plan, 3, grad_output, self, out);
}

ACLNN(MaxPool, max_pool)(Plan& plan, const Tensor& self, Ints kernel_shape, Ints strides, int64_t auto_pad, Ints pads,
                         Ints dilations, int64_t ceil_mode, const Out& out) {
  require(auto_pad == 0, "autoPad is {}; it must be 0", auto_pad);
  require(std::ranges::count(dilations, 1) == std::ssize(dilations), "dilations is {}; it must hold only 1", dilations);
  const Pool maximum = {.kind = Pool::Kind::maximum,
                        .windows = pool_windows(2, kernel_shape, "kernelShape", strides, pads, "pads")};
  pool(plan, maximum, 2, ceil_mode != 0, self, out);
}

}  // namespace uncanny::ops
