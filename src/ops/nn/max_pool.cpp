// Pools that say where each maximum is, and what undoes them.
#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/windows.h"
#include "primitives/gather.h"

namespace uncanny::ops {
namespace {

using prim::Taps;

struct Pooling {
  int dimensions;
  prim::Maxima maxima;
  Dims shape;  // of the output
};

Pooling sliding(int dimensions, const Tensor& self, Ints kernel_size, Ints stride, Ints padding, Ints dilation,
                bool ceil_mode) {
  require_rank(self, dimensions + 1, dimensions + 2);
  prim::Windows windows = pool_windows(dimensions, kernel_size, "kernelSize", stride, padding, "padding");
  set_windows(windows, dimensions, &prim::Window::dilation, dilation, "dilation");
  Pooling pooling = {dimensions, {}, windowed_shape(self, windows, dimensions, ceil_mode)};
  for (int axis = 0; axis < 3; ++axis) pooling.maxima.axes[axis].window = windows[axis];
  return pooling;
}

Pooling adaptive(int dimensions, const Tensor& self, Ints output_size, const char* name) {
  require_rank(self, dimensions + 1, dimensions + 2);
  require_pixels(self, dimensions);
  const Taps taps = {.kind = Taps::Kind::adaptive_mean};
  return {dimensions, {{taps, taps, taps}}, resized(self.shape, dimensions, output_size, name, 0)};
}

Pooling adaptive_like(int dimensions, const Tensor& self, const Tensor& grad_output) {
  require_rank(grad_output, dimensions + 1, dimensions + 2);
  return adaptive(dimensions, self, grad_output.shape.last(dimensions), "the size of gradOutput");
}

void require_pooled(const Pooling& pooling, const Tensor& self, const Tensor& values, const Tensor& indices) {
  require_dtype(self, kFloats);
  require_same_dtype(values, self);
  require_dtype(indices, kIndices);
  require_shape(values, pooling.shape);
  require_shape(indices, pooling.shape);
  require_implemented(self.shape.last(pooling.dimensions).product() <= INT32_MAX,
                      "a pool over planes of 2^31 elements");
}

void pool(Plan& plan, const Pooling& pooling, const Tensor& self, const Tensor& out, const Tensor& indices) {
  require_pooled(pooling, self, out, indices);
  const int dimensions = pooling.dimensions;
  plan.add(pooling.maxima, {as_planes(plan.contiguous(self), dimensions)},
           {as_planes(plan.contiguous_output(out), dimensions),
            as_planes(plan.contiguous_output(indices, Dtype::i32), dimensions)});
}

void find_gradient(Plan& plan, const Pooling& pooling, const Tensor& grad_output, const Tensor& self,
                   const Tensor& indices, const Tensor& grad_input) {
  require_pooled(pooling, self, grad_output, indices);
  require_same_dtype(grad_input, self);
  require_shape(grad_input, self.shape);
  const int dimensions = pooling.dimensions;
  plan.add(prim::Unpool{},
           {as_planes(plan.contiguous(grad_output), dimensions), as_planes(plan.contiguous(indices), dimensions)},
           {as_planes(plan.contiguous_output(grad_input), dimensions)});
}

// Only the gradient reads a mask, so it starts with plain INT32 indices. A mask for windows of one element has no room
// for those, and needs none: then this is absent.
Tensor indices_in(const Tensor& mask, const Pooling& pooling) {
  if (mask.dtype != Dtype::i8) return mask;
  const prim::TapsOfAxes& axes = pooling.maxima.axes;
  const int64_t taps = axes[1].window.size * axes[2].window.size, blocks = (pooling.shape.last(2).product() + 15) / 16;
  require_shape(mask, pooling.shape.with(-2, taps).with(-1, (blocks + 1) * 32));
  if (taps == 1) return {};
  require_implemented(mask.is_contiguous() && mask.offset % 4 == 0,
                      "a mask that is not contiguous and aligned to 4 bytes");
  Tensor indices = mask.restrided(pooling.shape, dense_strides(pooling.shape));
  indices.dtype = Dtype::i32;
  indices.offset /= 4;
  return indices;
}

void unpool(Plan& plan, int dimensions, const Tensor& self, const Tensor& indices, Ints output_size,
            const Tensor& out) {
  require_dtype(self, kNumbers);
  require_same_dtype(out, self);
  require_dtype(indices, kIndices);
  require_rank(self, dimensions + 1, dimensions + 2);
  require_shape(indices, self.shape);
  require_shape(out, resized(self.shape, dimensions, output_size, "outputSize"));
  const int64_t area = Dims(output_size).product();
  const Dims rows = {out.count() / area, self.shape.last(dimensions).product()};
  const Tensor planes = plan.contiguous_output(out);
  fill(plan, planes, 0);
  plan.add(prim::Scatter{}, {plan.reshaped(self, rows), plan.reshaped(indices, rows)},
           {planes.restrided(rows + Dims{area}, {area, 0, 1})});
}

}  // namespace

ACLNN(MaxPool2dWithMask, max_pool2d_with_indices)(Plan& plan, const Tensor& self, Ints kernel_size, Ints stride,
                                                  Ints padding, Ints dilation, bool ceil_mode, const Out& out,
                                                  const Out& indices) {
  const Pooling pooling = sliding(2, self, kernel_size, stride, padding, dilation, ceil_mode);
  const Tensor places = indices_in(indices, pooling);
  pool(plan, pooling, self, out, places ? places : plan.temporary(pooling.shape, Dtype::i32));
}

ACLNN(MaxPool2dWithMaskBackward,
      max_pool2d_with_indices_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                        const Tensor& indices, Ints kernel_size, Ints stride, Ints padding,
                                        Ints dilation, bool ceil_mode, const Out& grad_input) {
  const Pooling pooling = sliding(2, self, kernel_size, stride, padding, dilation, ceil_mode);
  Tensor places = indices_in(indices, pooling);
  if (!places) {
    places = plan.temporary(pooling.shape, Dtype::i32);
    pool(plan, pooling, self, plan.temporary(pooling.shape, self.dtype), places);
  }
  find_gradient(plan, pooling, grad_output, self, places, grad_input);
}

ACLNN(MaxPool2dWithIndices, max_pool2d_with_indices)(Plan& plan, const Tensor& self, Ints kernel_size, Ints stride,
                                                     Ints padding, Ints dilation, bool ceil_mode, const Out& out,
                                                     const Out& indices) {
  pool(plan, sliding(2, self, kernel_size, stride, padding, dilation, ceil_mode), self, out, indices);
}

ACLNN(MaxPool2dWithIndicesBackward,
      max_pool2d_with_indices_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                        const Tensor& indices, Ints kernel_size, Ints stride, Ints padding,
                                        Ints dilation, bool ceil_mode, const Out& grad_input) {
  find_gradient(plan, sliding(2, self, kernel_size, stride, padding, dilation, ceil_mode), grad_output, self, indices,
                grad_input);
}

ACLNN(AdaptiveMaxPool2d, adaptive_max_pool2d)(Plan& plan, const Tensor& self, Ints output_size, const Out& output_out,
                                              const Out& indices_out) {
  pool(plan, adaptive(2, self, output_size, "outputSize"), self, output_out, indices_out);
}

ACLNN(AdaptiveMaxPool2dBackward, adaptive_max_pool2d_backward)(Plan& plan, const Tensor& grad_output,
                                                               const Tensor& self, const Tensor& indices,
                                                               const Out& grad_input) {
  find_gradient(plan, adaptive_like(2, self, grad_output), grad_output, self, indices, grad_input);
}

ACLNN(MaxPool3dWithArgmax, max_pool3d_with_argmax)(Plan& plan, const Tensor& self, Ints kernel_size, Ints stride,
                                                   Ints padding, Ints dilation, bool ceil_mode, const Out& out,
                                                   const Out& indices) {
  pool(plan, sliding(3, self, kernel_size, stride, padding, dilation, ceil_mode), self, out, indices);
}

ACLNN(MaxPool3dWithArgmaxBackward,
      max_pool3d_with_argmax_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& indices,
                                       Ints kernel_size, Ints stride, Ints padding, Ints dilation, bool ceil_mode,
                                       const Out& grad_input) {
  find_gradient(plan, sliding(3, self, kernel_size, stride, padding, dilation, ceil_mode), grad_output, self, indices,
                grad_input);
}

ACLNN(AdaptiveMaxPool3d, adaptive_max_pool3d)(Plan& plan, const Tensor& self, Ints output_size, const Out& output_out,
                                              const Out& indices_out) {
  pool(plan, adaptive(3, self, output_size, "outputSize"), self, output_out, indices_out);
}

ACLNN(AdaptiveMaxPool3dBackward, adaptive_max_pool3d_backward)(Plan& plan, const Tensor& grad_output,
                                                               const Tensor& self, const Tensor& indices,
                                                               const Out& grad_input) {
  find_gradient(plan, adaptive_like(3, self, grad_output), grad_output, self, indices, grad_input);
}

ACLNN(MaxUnpool2d, max_unpool2d)(Plan& plan, const Tensor& self, const Tensor& indices, Ints output_size,
                                 const Out& out_ref) {
  unpool(plan, 2, self, indices, output_size, out_ref);
}

ACLNN(MaxUnpool3d, max_unpool3d)(Plan& plan, const Tensor& self, const Tensor& indices, Ints output_size,
                                 Ints /*stride*/, Ints /*padding*/, const Out& out_ref) {
  unpool(plan, 3, self, indices, output_size, out_ref);
}

}  // namespace uncanny::ops
