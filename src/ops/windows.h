// What the operators on images share: windows that slide over a tensor's last dimensions, and planes.
#pragma once

#include "ops/operator.h"
#include "primitives/filter.h"

namespace uncanny::ops {

// Sets a member of the last `dimensions` windows from an argument that has one value for each, or one for all.
void set_windows(prim::Windows& windows, int dimensions, int64_t prim::Window::* member, Ints values, const char* name);

// The same, or two values for each: before and after.
void set_padding(prim::Windows& windows, int dimensions, Ints values, const char* name);

// Without strides, windows lie side by side.
prim::Windows pool_windows(int dimensions, Ints sizes, const char* sizes_name, Ints strides, Ints padding,
                           const char* padding_name);

// The input's shape, with the number of windows in each of its last dimensions. With `ceil_mode` the last window may
// overhang, if it starts before the padding at the end.
Dims windowed_shape(const Tensor& input, const prim::Windows& windows, int dimensions, bool ceil_mode = false);

// A contiguous tensor as [planes, depth, height, width].
Tensor as_planes(const Tensor& tensor, int dimensions);

// Over the last dimensions of two tensors, whose shapes have been checked. If the input is empty the output is zero.
void add_filter(Plan& plan, const prim::Filter& filter, int dimensions, const Tensor& in, const Tensor& out);

// The shape with its last dimensions replaced by an argument, which must have as many lengths, each at least `least`.
Dims resized(const Dims& shape, int dimensions, Ints lengths, const char* name, int64_t least = 1);

void require_pixels(const Tensor& images, int dimensions);

// A tensor whose format puts the channels last, with its dimensions in the usual order.
Tensor channels_first(const Tensor& tensor, Format format);

// What the cube unit may round FLOAT to. Uncanny checks the value, and keeps full precision.
void require_cube_math_type(int8_t cube_math_type);

}  // namespace uncanny::ops
