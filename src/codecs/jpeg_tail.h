// Lets a thread start in the middle of a JPEG. Finding a row's place takes a fraction of the time of decoding up to it.
#pragma once

#include <optional>

#include "codecs/stills.h"

namespace uncanny::codecs {

// Zero past the end.
inline size_t number_at(Bytes bytes, size_t at, size_t width, bool is_little = false) {
  size_t value = 0;
  for (size_t i = 0; i < width && at + width <= bytes.size(); ++i)
    value = value << 8 | bytes[at + (is_little ? width - 1 - i : i)];
  return value;
}

struct JpegTail {
  std::vector<uint8_t> file;
  int top;  // where the row that was asked for is in that file; what is above it is not to be shown
};

// For a file whose header libjpeg has accepted, and a row that is a positive multiple of 16. Nothing unless it is
// sound up to there, and is one baseline scan without restart markers.
std::optional<JpegTail> jpeg_from_row(Bytes file, int row);

}  // namespace uncanny::codecs
