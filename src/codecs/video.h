// H.264 and H.265, on the host's memory. They bring FFmpeg, so they are a library of their own.
#pragma once

#include <functional>
#include <memory>

#include "codecs/stills.h"

namespace uncanny::codecs {

// The values are CANN's.
enum class Coding : uint8_t { h265, h264_baseline, h264_main, h264_high };

// Y, U and V of 8 bits, sampled as 420.
struct Frame {
  std::array<Rows, 3> planes;
  int64_t width, height;
};

class Decoder {
 public:
  // Frames come in the order of display, each with the tag of its packet. One of another format is null.
  using Sink = std::function<void(int64_t tag, const Frame* frame)>;

  virtual ~Decoder() = default;
  // False if the packet is damaged. An empty one ends the stream, after which another may begin.
  virtual bool decode(Bytes packet, int64_t tag, const Sink& sink) = 0;
};

class Encoder {
 public:
  struct Settings {
    Coding coding;
    int64_t width, height, key_interval, frame_rate, kilobits_a_second;
  };

  virtual ~Encoder() = default;
  virtual std::vector<uint8_t> encode(const Frame& frame, bool as_key) = 0;
};

struct Video {
  std::unique_ptr<Decoder> (*decoder)(Coding coding, int64_t most_pixels);
  std::unique_ptr<Encoder> (*encoder)(const Encoder::Settings& settings);
};

}  // namespace uncanny::codecs

extern "C" [[gnu::visibility("default")]] const uncanny::codecs::Video uncanny_video;
