#include "ops/windows.h"

#include "ops/checks.h"
#include "ops/fill.h"

namespace uncanny::ops {

using prim::Window;

void set_windows(prim::Windows& windows, int dimensions, int64_t Window::* member, Ints values, const char* name) {
  require(values.size() == 1 || std::ssize(values) == dimensions, "{} is {}; it must have 1 or {} elements", name,
          values, dimensions);
  const int64_t least = Window{}.*member;
  for (int i = 0; i < dimensions; ++i) {
    const int64_t value = values[values.size() == 1 ? 0 : i];
    require(value >= least && value <= INT32_MAX, "{} is {}; its elements must be {} to 2^31 - 1", name, values, least);
    windows[3 - dimensions + i].*member = value;
  }
}

void set_padding(prim::Windows& windows, int dimensions, Ints values, const char* name) {
  const bool is_uneven = std::ssize(values) == 2 * dimensions;
  Dims before, after;
  for (size_t i = 0; is_uneven && i < values.size(); ++i) (i % 2 == 0 ? before : after).push_back(values[i]);
  set_windows(windows, dimensions, &Window::before, is_uneven ? Ints(before) : values, name);
  set_windows(windows, dimensions, &Window::after, is_uneven ? Ints(after) : values, name);
}

prim::Windows pool_windows(int dimensions, Ints sizes, const char* sizes_name, Ints strides, Ints padding,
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

Dims windowed_shape(const Tensor& input, const prim::Windows& windows, int dimensions, bool ceil_mode) {
  Dims shape = input.shape;
  for (int back = 1; back <= dimensions; ++back) {
    const Window& window = windows[3 - back];
    const int64_t length = shape[-back];
    const int64_t room = length + window.before + window.after - window.span() + (ceil_mode ? window.stride - 1 : 0);
    require(length > 0 && room >= 0, "{} of shape {} is too small for a window of {} in dimension {}", input.name,
            input.shape, window.span(), input.rank() - back);
    const int64_t last = room / window.stride;
    shape[-back] = ceil_mode && last * window.stride >= length + window.before ? last : last + 1;
  }
  return shape;
}

Tensor as_planes(const Tensor& tensor, int dimensions) {
  Dims shape = {tensor.shape.first(tensor.rank() - dimensions).product(), 1, 1, 1};
  for (int back = 1; back <= dimensions; ++back) shape[-back] = tensor.shape[-back];
  return tensor.restrided(shape, dense_strides(shape));
}

void add_filter(Plan& plan, const prim::Filter& filter, int dimensions, const Tensor& in, const Tensor& out) {
  require_dtype(in, kFloats);
  require_same_dtype(out, in);
  if (in.is_empty()) return fill(plan, out, 0);
  plan.add(filter, {as_planes(plan.contiguous(in), dimensions)}, {as_planes(plan.contiguous_output(out), dimensions)});
}

Dims resized(const Dims& shape, int dimensions, Ints lengths, const char* name, int64_t least) {
  require(std::ssize(lengths) == dimensions && std::ranges::min(lengths) >= least,
          "{} is {}; it must have {} elements, each at least {}", name, lengths, dimensions, least);
  return shape.first(shape.size() - dimensions) + lengths;
}

void require_pixels(const Tensor& images, int dimensions) {
  require(images.shape.last(dimensions).product() > 0, "{} has the shape {}; its images must not be empty", images.name,
          images.shape);
}

Tensor channels_first(const Tensor& tensor, Format format) {
  const bool moves = (format == Format::nhwc && tensor.rank() == 4) || (format == Format::ndhwc && tensor.rank() == 5);
  return moves ? tensor.moved(tensor.rank() - 1, 1) : tensor;
}

void require_cube_math_type(int8_t cube_math_type) {
  require(cube_math_type >= 0 && cube_math_type <= 3, "cubeMathType is {}; it must be 0 to 3", cube_math_type);
}

}  // namespace uncanny::ops
