// Pictures in the pixel formats of the channel interface, and VPC's work on them.
#pragma once

#include "dvpp/images.h"

namespace uncanny::dvpp {

// The values are CANN's. Those that are missing here are the orders of packed formats.
enum class Pixels : int32_t {
  grey = 0,
  yuv420 = 1,
  yvu420 = 2,
  yuv422 = 3,
  yvu422 = 4,
  yuv444 = 5,
  yvu444 = 6,
  yuyv = 7,
  vyuy = 10,
  rgb = 12,
  rgba = 16,
  yuv440 = 1000,
  yvu440 = 1001,
  unknown = 10000
};

// Where a picture lies. The width's stride counts bytes.
struct Surface {
  void* data = nullptr;
  uint32_t size = 0;
  Pixels format = Pixels::grey;
  uint32_t width = 0, height = 0, width_stride = 0, height_stride = 0;

  int64_t bytes_of_pixel() const;
  int64_t bytes_needed() const;
  // Throws unless the strides hold the picture, and the size holds the strides.
  void check(const char* name) const;
};

// As acldvppCscMatrix.
enum class Colours : uint32_t { bt601_wide, bt601_narrow, bt709_wide, bt709_narrow, bt2020_wide, bt2020_narrow };

struct Picture {
  // Checks the surface, and makes it an argument of the plan.
  static Picture of(Plan& plan, Plan::Buffer::Role role, const char* name, const Surface& surface);
  // Y, U and V as dense planes, in a temporary or else in the bytes given. With `across` 0 it is grey.
  static Picture planar(Plan& plan, int64_t height, int64_t width, int down, int across, Tensor bytes = {});

  int64_t height() const { return components[0].shape[1]; }
  int64_t width() const { return components[0].shape[2]; }
  // How many pixels share a sample, down and across.
  std::array<int64_t, 2> steps_of(size_t component) const;
  Area scaled(const Area& area, size_t component) const;
  Picture part(const Area& area) const;

  // Images of one channel: Y alone; Y, U and V; or R, G, B and perhaps alpha.
  std::vector<Tensor> components;
  bool is_rgb = false;
  int down = 1, across = 1;  // of U and V
};

// Resizes, and converts the format.
void convert(Plan& plan, const Picture& from, Interpolation interpolation, Colours colours, const Picture& to);
// The filling is in the order of the components.
void surround(Plan& plan, const Picture& picture, const Area& area, Border border, std::span<const float, 4> filling);
// As OpenCV's pyrDown, for grey.
void halve(Plan& plan, const Picture& from, const Picture& to);

}  // namespace uncanny::dvpp
