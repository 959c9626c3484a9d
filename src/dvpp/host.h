// Codecs run on the host. This brings them the device's memory, within a stream's task.
#pragma once

#include "codecs/video.h"
#include "dvpp/picture.h"

namespace uncanny::dvpp {

const codecs::Stills& stills();
const codecs::Video& video();

// The device's bytes themselves if the host can reach them, and otherwise a copy.
class HostBytes {
 public:
  HostBytes(const void* device, size_t size);

  uint8_t* data() { return copy_.empty() ? device_ : copy_.data(); }
  codecs::Bytes bytes() { return {data(), size_}; }
  // These two tell the checker.
  codecs::Bytes read();
  void write_back() const;

 private:
  uint8_t* device_;
  size_t size_;
  std::vector<uint8_t> copy_;
};

void copy_to_device(void* to, codecs::Bytes bytes);

// The planes of a codec, and the plan that converts them from or to a surface.
class HostPlanes {
 public:
  // With `across` 0 it is grey.
  HostPlanes(int64_t height, int64_t width, int down, int across);

  std::array<codecs::Rows, 3> rows();
  // The rows are written before this, or read after it.
  void run();

  Plan plan;
  Picture picture;

 private:
  size_t size_;
  std::unique_ptr<void, void (*)(void*)> memory_;
  std::optional<HostBytes> host_;
};

}  // namespace uncanny::dvpp
