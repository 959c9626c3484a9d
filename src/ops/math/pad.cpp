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
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_rank(self, 2, 3);
  require(padding.size() == 2 && padding[0] < self.shape[-1] && padding[1] < self.shape[-1],
          "padding is {}; it must have two elements, each less than the width of {}", padding, self.shape[-1]);
  require_shape(out, padded_shape(self, padding, "padding"));
  require_implemented(self.dtype != Dtype::c128, "reflecting {}", self.dtype);
  prim::Resample reflect{.border = prim::Resample::Border::reflect};
  reflect.axes[2].shift = padding[0];
  plan.add(reflect, {as_planes(plan.contiguous(self), 1)}, {as_planes(plan.contiguous_output(out), 1)});
}

ACLNN(Im2col, im2col)(Plan& plan, const Tensor& self, Ints kernel_size, Ints dilation, Ints padding, Ints stride,
                      const Out& out) {
  require_dtype(self, kFloats);
  require_same_dtype(out, self);
  require_rank(self, 3, 4);
  prim::Windows windows;
  set_windows(windows, 2, &prim::Window::size, kernel_size, "kernelSize");
  set_windows(windows, 2, &prim::Window::dilation, dilation, "dilation");
  set_windows(windows, 2, &prim::Window::stride, stride, "stride");
  set_padding(windows, 2, padding, "padding");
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

}  // namespace uncanny::ops
