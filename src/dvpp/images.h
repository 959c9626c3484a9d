// What both of DVPP's interfaces do to images. Each is a view [count, height, width, channels] of UINT8 or FLOAT, with
// any strides. Results are rounded to the nearest UINT8, and kept within its range.
#pragma once

#include "ops/expression.h"
#include "primitives/pixels.h"

namespace uncanny::dvpp {

using ops::Expression;

enum class Interpolation : uint8_t { linear, nearest, cubic };
enum class Border : uint8_t { constant, edge, reflect, symmetric };

struct Area {
  int64_t top, left, height, width;
};

// Throws unless the area is within the image.
Tensor part_of(const Tensor& image, const Area& area);

void store(const Expression& value, const Tensor& to);
// To broadcast over the image, in a form that leaves its rows long. One value stands for all channels.
Tensor per_channel(Plan& plan, std::span<const float> values, const Tensor& image);

// As the primitive says, on any back end.
void mix(Plan& plan, std::span<const Tensor> from, const prim::MixPixels& primitive, std::span<const Tensor> to);
void resize(Plan& plan, const Tensor& from, Interpolation interpolation, const Tensor& to);
// Fills what lies around the area from what lies in it.
void surround(Plan& plan, const Tensor& image, const Area& area, Border border, std::span<const float> filling);
// By odd numbers of weights, down and across.
void blur(Plan& plan, const Tensor& image, std::array<std::span<const float>, 2> weights, Border border,
          const Tensor& to);

// From a column and a row of the output, and 1, to those of the input and their divisor.
using Projection = std::array<double, 9>;
void warp(Plan& plan, const Tensor& from, const Projection& projection, Interpolation interpolation, Border border,
          std::span<const float> filling, const Tensor& to);

}  // namespace uncanny::dvpp
