// The operators that move pixels.
#include <numbers>

#include "dvpp/operators.h"
#include "primitives/reverse.h"

namespace uncanny::dvpp {
namespace {

template <typename Mode>
Mode mode_of(uint32_t value, Mode last, const char* name) {
  ops::require(value <= static_cast<uint32_t>(last), "{} is {}; it must be 0 to {}", name, value,
               static_cast<int>(last));
  return static_cast<Mode>(value);
}

Projection inverse(const Projection& m) {
  const auto at = [&](size_t row, size_t column) { return m[row % 3 * 3 + column % 3]; };
  Projection result;
  for (size_t i = 0; i < 3; ++i) {
    for (size_t j = 0; j < 3; ++j)
      result[3 * j + i] = at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
  }
  const double determinant = m[0] * result[0] + m[1] * result[3] + m[2] * result[6];
  ops::require(std::isnormal(determinant), "the matrix {} has no inverse", m);
  for (double& value : result) value /= determinant;
  return result;
}

std::vector<float> bell(int64_t size, double deviation) {
  ops::require(size > 0 && size % 2 == 1 && size < 256, "kernelSize has {}; it must be odd, and at most 255", size);
  if (!(deviation > 0)) deviation = 0.15 * static_cast<double>(size) + 0.35;
  std::vector<float> weights;
  for (int64_t i = -size / 2; i <= size / 2; ++i) {
    weights.push_back(static_cast<float>(std::exp(-0.5 * std::pow(static_cast<double>(i) / deviation, 2))));
  }
  const float sum = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= sum;
  return weights;
}

}  // namespace

Tensor image_of(const Tensor& tensor) {
  constexpr int64_t kLongestSide = 32768;
  ops::require_dtype(tensor, {Dtype::u8, Dtype::f32});
  ops::require_rank(tensor, 4, 4);
  ops::require(tensor.format == Format::nchw || tensor.format == Format::nhwc, "{} must have the format NCHW or NHWC",
               tensor.name);
  const Tensor image = tensor.format == Format::nchw ? tensor.moved(1, 3) : tensor;
  ops::require(!image.is_empty() && std::max(image.shape[1], image.shape[2]) <= kLongestSide &&
                   (image.shape[3] == 1 || image.shape[3] == 3),
               "{} has the shape {}; an image has 1 or 3 channels, and sides of 1 to {}", tensor.name, tensor.shape,
               kLongestSide);
  return image;
}

void Images::require_size(int64_t height, int64_t width) const {
  ops::require_same_dtype(out, self);
  const Dims wanted = {self.shape[0], height, width, self.shape[3]};
  ops::require(out.shape == wanted, "the count, height, width and channels of out are {}; they must be {}", out.shape,
               wanted);
}

void Images::require_alike() const { require_size(self.shape[1], self.shape[2]); }

void Images::flip(int axis) const {
  require_alike();
  plan.add(prim::Reverse{1U << axis}, {self}, {out});
}

void Images::crop(const Area& area) const {
  require_size(area.height, area.width);
  plan.copy(part_of(self, area), out);
}

void Images::resize(uint32_t interpolation) const {
  require_size(out.shape[1], out.shape[2]);
  dvpp::resize(plan, self, mode_of(interpolation, Interpolation::cubic, "interpolationMode"), out);
}

void Images::crop_and_resize(const Area& area, Ints size, uint32_t interpolation) const {
  ops::require(size.size() == 2, "size is {}; it must be a height and a width", size);
  require_size(size[0], size[1]);
  Images{plan, part_of(self, area), out}.resize(interpolation);
}

void Images::pad(Ints padding, uint32_t border, Floats filling) const {
  ops::require(padding.size() == 4 && std::ranges::min(padding) >= 0 && std::ranges::max(padding) <= 2048,
               "padding is {}; it must be left, top, right and bottom, each 0 to 2048", padding);
  const Area area = {padding[1], padding[0], self.shape[1], self.shape[2]};
  require_size(area.top + area.height + padding[3], area.left + area.width + padding[2]);
  plan.copy(self, part_of(out, area));
  surround(plan, out, area, mode_of(border, Border::symmetric, "paddingMode"), filling);
}

void Images::blur(Ints sizes, Floats deviations, uint32_t border) const {
  require_alike();
  ops::require(sizes.size() - 1 < 2 && deviations.size() - 1 < 2, "kernelSize and sigma must have one or two values");
  const auto across = bell(sizes.front(), deviations.front()), down = bell(sizes.back(), deviations.back());
  dvpp::blur(plan, self, {down, across}, mode_of(border, Border::symmetric, "paddingMode"), out);
}

void Images::warp(Floats matrix, size_t rows, uint32_t interpolation, uint32_t border, Floats filling) const {
  require_size(out.shape[1], out.shape[2]);
  ops::require(matrix.size() == 3 * rows, "matrix has {} values; it must have {}", matrix.size(), 3 * rows);
  Projection forward = {0, 0, 0, 0, 0, 0, 0, 0, 1};
  std::ranges::copy(matrix, forward.begin());
  dvpp::warp(plan, self, inverse(forward), mode_of(interpolation, Interpolation::nearest, "interpolationMode"),
             mode_of(border, Border::edge, "paddingMode"), filling, out);
}

void Images::rotate(float degrees, uint32_t interpolation, bool expands, Ints centre, uint32_t border,
                    Floats filling) const {
  if (!expands) require_alike();
  ops::require(centre.empty() || centre.size() == 2, "center is {}; it must be a column and a row", centre);
  const auto pivot = [&](const Tensor& image, int axis) {
    const bool is_given = !expands && !centre.empty();
    return (is_given ? static_cast<float>(centre[2 - axis]) : static_cast<float>(image.shape[axis]) / 2) - 0.5F;
  };
  const double radians = degrees * std::numbers::pi / 180;
  const auto cos = static_cast<float>(std::cos(radians)), sin = static_cast<float>(std::sin(radians));
  const float x = pivot(self, 2), y = pivot(self, 1);
  warp(std::array{cos, sin, pivot(out, 2) - cos * x - sin * y, -sin, cos, pivot(out, 1) + sin * x - cos * y}, 2,
       interpolation, border, filling);
}

}  // namespace uncanny::dvpp
