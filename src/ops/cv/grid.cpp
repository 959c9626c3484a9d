// Grids of coordinates, and images read through them.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/windows.h"
#include "primitives/matmul.h"
#include "primitives/patterns.h"
#include "primitives/sample.h"

namespace uncanny::ops {
namespace {

using prim::GridSample;

GridSample describe(int dimensions, const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners, const Tensor& out) {
  require(interpolation_mode >= 0 && interpolation_mode <= (dimensions == 2 ? 2 : 1),
          "interpolationMode is {}; it must be 0, 1, or in two dimensions 2", interpolation_mode);
  require(padding_mode >= 0 && padding_mode <= 2, "paddingMode is {}; it must be 0 to 2", padding_mode);
  for (const Tensor* tensor : {&input, &grid, &out}) {
    require_dtype(*tensor, kFloats);
    require_rank(*tensor, dimensions + 2, dimensions + 2);
  }
  require_pixels(input, dimensions);
  require_implemented(input.shape.last(dimensions).product() <= INT32_MAX, "sampling images of 2^31 pixels");
  require_shape(grid, grid.shape.with(0, input.shape[0]).with(-1, dimensions));
  require_shape(out, input.shape.first(2) + grid.shape.without(-1).last(dimensions));
  return {static_cast<GridSample::Mode>(interpolation_mode), static_cast<GridSample::Border>(padding_mode),
          align_corners};
}

// Of a contiguous grid.
Tensor as_list(const Tensor& grid) {
  if (!grid) return grid;
  const Dims shape = {grid.shape[0], grid.shape.without(0).without(-1).product(), grid.shape[-1]};
  return grid.restrided(shape, dense_strides(shape));
}

void sample(Plan& plan, int dimensions, const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
            int64_t padding_mode, bool align_corners, const Tensor& out) {
  const Tensor from = channels_first(input, input.format), to = channels_first(out, input.format);
  const GridSample sampling = describe(dimensions, from, grid, interpolation_mode, padding_mode, align_corners, to);
  plan.add(sampling, {plan.contiguous(from), as_list(plan.contiguous(grid))}, {plan.contiguous_output(to)});
}

void find_gradients(Plan& plan, const GridSample& sampling, const Tensor& grad_output, const Tensor& input,
                    const Tensor& grid, Bools output_mask, const Tensor& input_grad, const Tensor& grid_grad) {
  require_implemented(input.format != Format::nhwc && input.format != Format::ndhwc,
                      "a gradient whose input has its channels last");
  require(output_mask.size() == 2, "outputMask has {} elements; it must have 2", output_mask.size());
  const auto wanted = [&](int index, const Tensor& gradient, const Tensor& model) {
    if (!output_mask[index]) return Tensor();
    require(static_cast<bool>(gradient), "outputMask asks for output {}, which is null", index);
    require_same_dtype(gradient, model);
    require_shape(gradient, model.shape);
    return plan.contiguous_output(gradient);
  };
  plan.add(prim::GridSampleGradient{sampling},
           {plan.contiguous(input), as_list(plan.contiguous(grid)), plan.contiguous(grad_output)},
           {wanted(0, input_grad, input), as_list(wanted(1, grid_grad, grid))});
}

// The centres of pixels, from -1 to 1.
Tensor coordinates(Plan& plan, int64_t length, bool align_corners) {
  const double step = length > 1 ? 2.0 / static_cast<double>(align_corners ? length - 1 : length) : 0;
  const Tensor ramp = plan.temporary({length}, Dtype::f32);
  plan.add(prim::Ramp{-step * static_cast<double>(length - 1) / 2, step}, {}, {ramp});
  return ramp;
}

}  // namespace

ACLNN(GridSampler2D, grid_sampler2d)(Plan& plan, const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                                     int64_t padding_mode, bool align_corners, const Out& out) {
  sample(plan, 2, input, grid, interpolation_mode, padding_mode, align_corners, out);
}

ACLNN(GridSampler2DBackward, grid_sampler2d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& input,
                                                      const Tensor& grid, int64_t interpolation_mode,
                                                      int64_t padding_mode, bool align_corners, Bools output_mask,
                                                      const OptionalOut& input_grad, const OptionalOut& grid_grad) {
  find_gradients(plan, describe(2, input, grid, interpolation_mode, padding_mode, align_corners, grad_output),
                 grad_output, input, grid, output_mask, input_grad, grid_grad);
}

ACLNN(GridSampler3D, grid_sampler3d)(Plan& plan, const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                                     int64_t padding_mode, bool align_corners, const Out& out) {
  sample(plan, 3, input, grid, interpolation_mode, padding_mode, align_corners, out);
}

ACLNN(GridSampler3DBackward, grid_sampler3d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& input,
                                                      const Tensor& grid, int64_t interpolation_mode,
                                                      int64_t padding_mode, bool align_corners, Bools output_mask,
                                                      const OptionalOut& input_grad, const OptionalOut& grid_grad) {
  find_gradients(plan, describe(3, input, grid, interpolation_mode, padding_mode, align_corners, grad_output),
                 grad_output, input, grid, output_mask, input_grad, grid_grad);
}

// Each row of the grid is the first, at y = z = 0, plus y and z times constants. So it is a product with long rows.
ACLNN(AffineGrid, affine_grid)(Plan& plan, const Tensor& theta, Ints size, bool align_corners, const Out& out) {
  require_dtype(theta, kFloats);
  require_same_dtype(out, theta);
  require(size.size() == 4 || size.size() == 5, "size is {}; it must have 4 or 5 elements", size);
  const int axes = static_cast<int>(size.size()) - 2;
  const int64_t images = size[0], width = size.back();
  require_shape(theta, {images, axes, axes + 1});
  require_shape(out, Dims{images} + size.subspan(2) + Dims{axes});
  if (out.is_empty()) return;

  const Dims lengths = size.subspan(2, axes - 1);
  const Tensor left = plan.temporary(lengths + Dims{axes}, Dtype::f32),
               right = plan.temporary({images, axes, width, axes}, Dtype::f32);
  const auto column = [&](int index) { return theta.selected(2, index).unsqueezed(1); };
  fill(plan, left.selected(-1, 0), 1);
  const Tensor first = right.selected(1, 0);
  map(plan, Formula::multiply, Dtype::f32, {coordinates(plan, width, align_corners).unsqueezed(1), column(0)}, first);
  map(plan, Formula::add, Dtype::f32, {first, column(axes), 1.0}, first);
  for (int axis = 1; axis < axes; ++axis) {
    const Tensor ramp = coordinates(plan, lengths[-axis], align_corners);
    plan.copy(axis == 1 ? ramp : ramp.unsqueezed(1), left.selected(-1, axis));
    plan.copy(column(axis), right.selected(1, axis));
  }
  const int64_t rows = lengths.product();
  plan.add(prim::Matmul{},
           {left.viewed_as({rows, axes})->broadcast_to({images, rows, axes}),
            *right.viewed_as({images, axes, width * axes}), Tensor()},
           {*plan.contiguous_output(out).viewed_as({images, rows, width * axes})});
}

}  // namespace uncanny::ops
