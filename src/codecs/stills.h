// JPEG and PNG, on the host's memory. They bring libjpeg-turbo and libpng, so they are a library of their own.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace uncanny::codecs {

using Bytes = std::span<const uint8_t>;

struct Rows {
  uint8_t* first;
  int64_t pitch;
};

// The values are CANN's.
enum class Sampling : int32_t { s444, s422, s420, grey, s440, s411, unknown = 1000 };

struct Header {
  int64_t width, height, components;
  Sampling sampling = Sampling::unknown;
  int orientation = 1;                // EXIF's
  const char* peculiarity = nullptr;  // such as "progressive", unless it is a baseline JPEG of YCbCr or grey
};

// Each throws for data that it cannot read.
struct Stills {
  Header (*jpeg_header)(Bytes file);
  // To grey or RGB, on all threads.
  void (*jpeg_pixels)(Bytes file, int64_t channels, bool may_be_cut, Rows to);
  // Each plane has room for whole blocks.
  void (*jpeg_planes)(Bytes file, const std::array<Rows, 3>& to);
  std::vector<uint8_t> (*jpeg_of_pixels)(Rows from, const Header& header, int quality);
  std::vector<uint8_t> (*jpeg_of_planes)(const std::array<Rows, 3>& from, const Header& header, int quality);
  Header (*png_header)(Bytes file);
  // To RGB or RGBA.
  void (*png_pixels)(Bytes file, int64_t channels, Rows to);
};

}  // namespace uncanny::codecs

extern "C" [[gnu::visibility("default")]] const uncanny::codecs::Stills uncanny_stills;
