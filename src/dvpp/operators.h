// The acldvpp operators, which follow torchvision. Images are as images.h has them, of 1 or 3 channels.
#pragma once

#include "dvpp/images.h"

namespace uncanny::dvpp {

using ops::Floats;
using ops::Ints;

// From a tensor in NCHW or NHWC.
Tensor image_of(const Tensor& tensor);

// The output has the dtype, count and channels of the input, unless the operator is about those.
struct Images {
  Plan& plan;
  Tensor self, out;

  void adjust_brightness(float factor) const;
  void adjust_contrast(float factor) const;
  void adjust_hue(float factor) const;
  void adjust_saturation(float factor) const;
  void invert() const;
  void posterize(int32_t bits) const;
  void solarize(Floats threshold) const;
  void to_grey(uint32_t channels) const;
  void normalize(Floats mean, Floats deviation) const;
  void to_tensor() const;

  void flip(int axis) const;
  void crop(const Area& area) const;
  void resize(uint32_t interpolation) const;
  void crop_and_resize(const Area& area, Ints size, uint32_t interpolation) const;
  void pad(Ints padding, uint32_t border, Floats filling) const;
  void blur(Ints sizes, Floats deviations, uint32_t border) const;
  // The matrix has two or three rows, and takes the input to the output.
  void warp(Floats matrix, size_t rows, uint32_t interpolation, uint32_t border, Floats filling) const;
  void rotate(float degrees, uint32_t interpolation, bool expands, Ints centre, uint32_t border, Floats filling) const;

 private:
  void require_alike() const;
  void require_size(int64_t height, int64_t width) const;
  double white() const { return self.dtype == Dtype::u8 ? UINT8_MAX : 1; }
  Expression channel(int index) const { return {plan, self.sliced(3, index, 1)}; }
  Expression grey() const;
  void blend(const Expression& other, float factor) const;
};

}  // namespace uncanny::dvpp
