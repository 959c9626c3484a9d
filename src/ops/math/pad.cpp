// Operators that put a border round a tensor.
#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/windows.h"
#include "primitives/resample.h"

namespace uncanny::ops {
namespace {

// Up to here, filling all of an output is quicker than a step for each side.
constexpr int64_t kMostBytesToOverwrite = 32 << 10;

// The padding goes from the last dimension to the first, before and after. A negative one cuts.
Dims padded_shape(const Tensor& self, Ints pad, const char* name) {
  require(pad.size() % 2 == 0 && std::ssize(pad) <= 2 * self.rank(),
          "{} is {}; it must have two elements for each of the last dimensions of {}", name, pad, self.shape);
  Dims shape = self.shape;
  for (int64_t i = 0; i < std::ssize(pad); i += 2) {
    int64_t& length = shape[-1 - i / 2];
    const auto is_sane = [&](int64_t side) { return side >= -length && side < int64_t{1} << 48; };
    require(is_sane(pad[i]) && is_sane(pad[i + 1]) && pad[i] + pad[i + 1] >= -length,
            "{} is {}, which does not suit the shape {}", name, pad, self.shape);
    length += pad[i] + pad[i + 1];
  }
  return shape;
}

using Border = prim::Resample::Border;

void require_padded(Border border, int dimensions, const Tensor& self, Ints padding, const Tensor& padded) {
  require_rank(self, dimensions + 1, dimensions + 2);
  require_pixels(self, dimensions);
  require(std::ssize(padding) == 2 * dimensions, "padding is {}; it must have {} elements", padding, 2 * dimensions);
  for (int i = 0; border == Border::reflect && i < 2 * dimensions; ++i) {
    require(padding[i] < self.shape[-1 - i / 2], "padding is {}; element {} must be less than the {} of {}", padding, i,
            std::array{"width", "height", "depth"}[i / 2], self.shape[-1 - i / 2]);
  }
  require_shape(padded, padded_shape(self, padding, "padding"));
}

void extend(Plan& plan, Border border, int dimensions, const Tensor& self, Ints padding, const Tensor& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_padded(border, dimensions, self, padding, out);
  require_implemented(self.dtype != Dtype::c128, "a border of {}", self.dtype);
  prim::Resample resample{.border = border};
  for (int i = 0; i < dimensions; ++i) resample.axes[2 - i].shift = padding[2 * i];
  plan.add(resample, {as_planes(plan.contiguous(self), dimensions)},
           {as_planes(plan.contiguous_output(out), dimensions)});
}

void fold_border(Plan& plan, Border border, int dimensions, const Tensor& grad_output, const Tensor& self, Ints padding,
                 const Tensor& grad_input) {
  require_padded(border, dimensions, self, padding, grad_output);
  require_shape(grad_input, self.shape);
  prim::Filter filter = {.transposed = true};
  for (int i = 0; i < dimensions; ++i) {
    filter.axes[2 - i] = {.kind = border == Border::reflect ? prim::Taps::Kind::reflect : prim::Taps::Kind::replicate,
                          .window = {.before = padding[2 * i]}};
  }
  add_filter(plan, filter, dimensions, grad_output, grad_input);
}

prim::Windows patch_windows(Ints kernel_size, Ints dilation, Ints padding, Ints stride) {
  prim::Windows windows;
  set_windows(windows, 2, &prim::Window::size, kernel_size, "kernelSize");
  set_windows(windows, 2, &prim::Window::dilation, dilation, "dilation");
  set_windows(windows, 2, &prim::Window::stride, stride, "stride");
  set_padding(windows, 2, padding, "padding");
  return windows;
}

}  // namespace

ACLNN(ConstantPadNd, constant_pad_nd)(Plan& plan, const Tensor& self, Ints pad, const Scalar& value, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_shape(out, padded_shape(self, pad, "pad"));
  const bool fills_all = out.count() * bytes_of(out.dtype) <= kMostBytesToOverwrite;
  if (fills_all) fill(plan, out, value);
  Tensor from = self, to = out;
  for (int64_t i = std::ssize(pad) - 2; i >= 0; i -= 2) {
    const int64_t axis = -1 - i / 2, length = to.shape[axis];
    const int64_t before = std::clamp<int64_t>(pad[i], 0, length);
    const int64_t after = std::clamp<int64_t>(pad[i + 1], 0, length - before), kept = length - before - after;
    if (!fills_all) {
      fill(plan, to.sliced(axis, 0, before), value);
      fill(plan, to.sliced(axis, before + kept, after), value);
    }
    from = from.sliced(axis, std::max<int64_t>(-pad[i], 0), kept);
    to = to.sliced(axis, before, kept);
  }
  plan.copy(from, to);
}

ACLNN(ReflectionPad1d, reflection_pad1d)(Plan& plan, const Tensor& self, Ints padding, const Out& out) {
  extend(plan, Border::reflect, 1, self, padding, out);
}

ACLNN(ReflectionPad1dBackward, reflection_pad1d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                          Ints padding, const Out& grad_input) {
  fold_border(plan, Border::reflect, 1, grad_output, self, padding, grad_input);
}

ACLNN(ReflectionPad2d, reflection_pad2d)(Plan& plan, const Tensor& self, Ints padding, const Out& out) {
  extend(plan, Border::reflect, 2, self, padding, out);
}

ACLNN(ReflectionPad2dBackward, reflection_pad2d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                          Ints padding, const Out& grad_input) {
  fold_border(plan, Border::reflect, 2, grad_output, self, padding, grad_input);
}

ACLNN(ReflectionPad3d, reflection_pad3d)(Plan& plan, const Tensor& self, Ints padding, const Out& out) {
  extend(plan, Border::reflect, 3, self, padding, out);
}

ACLNN(ReflectionPad3dBackward, reflection_pad3d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                          Ints padding, const Out& grad_input) {
  fold_border(plan, Border::reflect, 3, grad_output, self, padding, grad_input);
}

ACLNN(ReplicationPad1d, replication_pad1d)(Plan& plan, const Tensor& self, Ints padding, const Out& out) {
  extend(plan, Border::clamp, 1, self, padding, out);
}

ACLNN(ReplicationPad1dBackward, replication_pad1d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                            Ints padding, const Out& grad_input) {
  fold_border(plan, Border::clamp, 1, grad_output, self, padding, grad_input);
}

ACLNN(ReplicationPad2d, replication_pad2d)(Plan& plan, const Tensor& self, Ints padding, const Out& out) {
  extend(plan, Border::clamp, 2, self, padding, out);
}

ACLNN(ReplicationPad2dBackward, replication_pad2d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                            Ints padding, const Out& grad_input) {
  fold_border(plan, Border::clamp, 2, grad_output, self, padding, grad_input);
}

ACLNN(ReplicationPad3d, replication_pad3d)(Plan& plan, const Tensor& self, Ints padding, const Out& out) {
  extend(plan, Border::clamp, 3, self, padding, out);
}

ACLNN(ReplicationPad3dBackward, replication_pad3d_backward)(Plan& plan, const Tensor& grad_output, const Tensor& self,
                                                            Ints padding, const Out& grad_input) {
  fold_border(plan, Border::clamp, 3, grad_output, self, padding, grad_input);
}

ACLNN(Im2col, im2col)(Plan& plan, const Tensor& self, Ints kernel_size, Ints dilation, Ints padding, Ints stride,
                      const Out& out) {
  require_dtype(self, kFloats);
  require_same_dtype(out, self);
  require_rank(self, 3, 4);
  const prim::Windows windows = patch_windows(kernel_size, dilation, padding, stride);
  const prim::Window &down = windows[1], &across = windows[2];
  const int images = self.rank() - 3;
  const Dims patch = {self.shape[-3], down.size, across.size}, places = windowed_shape(self, windows, 2).last(2);
  require_shape(out, self.shape.first(images) + Dims{patch.product(), places.product()});

  Tensor image = self;
  const Dims pad = {across.before, across.after, down.before, down.after};
  if (pad != Dims::filled(4, 0)) {
    image = plan.temporary(padded_shape(self, pad, "padding"), self.dtype);
    ConstantPadNd(plan, self, pad, 0, image);
  }
  const int64_t row = image.strides[-2], column = image.strides[-1];
  const Dims shape = self.shape.first(images) + patch + places;
  const Dims steps = {row * down.dilation, column * across.dilation, row * down.stride, column * across.stride};
  plan.copy(image.restrided(shape, image.strides.first(images + 1) + steps), *out.viewed_as(shape));
}

ACLNN(Im2colBackward, im2col_backward)(Plan& plan, const Tensor& grad_output, Ints input_size, Ints kernel_size,
                                       Ints dilation, Ints padding, Ints stride, const Out& out) {
  require_rank(out, 3, 4);
  require_shape(out, resized(out.shape, 2, input_size, "inputSize"));
  const prim::Windows windows = patch_windows(kernel_size, dilation, padding, stride);
  const Dims patch = {out.shape[-3], windows[1].size, windows[2].size},
             places = windowed_shape(out, windows, 2).last(2);
  const Dims images = out.shape.first(out.rank() - 3);
  require_shape(grad_output, images + Dims{patch.product(), places.product()});
  // Each axis gets its taps and its places side by side.
  const Tensor paired = grad_output.viewed_as(images + patch + places)->transposed(-3, -2);
  prim::Filter filter = {.transposed = true};
  for (const int axis : {1, 2}) filter.axes[axis] = {.kind = prim::Taps::Kind::patches, .window = windows[axis]};
  add_filter(plan, filter, 2,
             plan.reshaped(paired, images + Dims{patch[0], patch[1] * places[0], patch[2] * places[1]}), out);
}

}  // namespace uncanny::ops
