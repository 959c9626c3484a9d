#include "primitives/pool.h"

#include "ops/checks.h"
#include "ops/windows.h"

namespace uncanny::ops {
namespace {

using prim::Pool;
using prim::Window;

// Without strides, windows lie side by side.
prim::Windows windows_of(int dimensions, Ints sizes, const char* sizes_name, Ints strides, Ints padding,
                         const char* padding_name) {
  prim::Windows windows;
  set_windows(windows, dimensions, &Window::size, sizes, sizes_name);
  set_windows(windows, dimensions, &Window::stride, strides.empty() ? sizes : strides, "strides");
  if (!padding.empty()) set_padding(windows, dimensions, padding, padding_name);
  for (const Window& window : windows) {
    require(std::max(window.before, window.after) <= window.size / 2, "{} is {}; it must be at most half of {}, {}",
            padding_name, padding, sizes_name, sizes);
  }
  return windows;
}

void pool(Plan& plan, const Pool& pool, int dimensions, bool ceil_mode, const Tensor& self, const Tensor& out) {
  require_dtype(self, kFloats);
  require_same_dtype(out, self);
  require_rank(self, dimensions + 1, dimensions + 2);
  require_shape(out, windowed_shape(self, pool.windows, dimensions, ceil_mode));
  plan.add(pool, {as_planes(plan.contiguous(self), dimensions)}, {as_planes(plan.contiguous_output(out), dimensions)});
}

}  // namespace

ACLNN(AvgPool2d, avgpool2d)(Plan& plan, const Tensor& self, Ints kernel_size, Ints strides, Ints paddings,
                            bool ceil_mode, bool count_include_pad, int64_t divisor_override, int8_t cube_math_type,
                            const Out& out) {
  require_cube_math_type(cube_math_type);
  const Pool mean = {.kind = count_include_pad ? Pool::Kind::mean_with_padding : Pool::Kind::mean,
                     .windows = windows_of(2, kernel_size, "kernelSize", strides, paddings, "paddings"),
                     .divisor = divisor_override};
  pool(plan, mean, 2, ceil_mode, self, out);
}

ACLNN(MaxPool, max_pool)(Plan& plan, const Tensor& self, Ints kernel_shape, Ints strides, int64_t auto_pad, Ints pads,
                         Ints dilations, int64_t ceil_mode, const Out& out) {
  require(auto_pad == 0, "autoPad is {}; it must be 0", auto_pad);
  require(std::ranges::count(dilations, 1) == std::ssize(dilations), "dilations is {}; it must hold only 1", dilations);
  const Pool maximum = {.kind = Pool::Kind::maximum,
                        .windows = windows_of(2, kernel_shape, "kernelShape", strides, pads, "pads")};
  pool(plan, maximum, 2, ceil_mode != 0, self, out);
}

}  // namespace uncanny::ops
