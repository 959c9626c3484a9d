#pragma once

#include <cstring>

#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "primitives/tensor.h"

namespace uncanny::cpu {

// Scratch memory for a few channels of an image, as `lanes` floats for each pixel, so that one load reads them all.
// One more pixel follows the last, and stands for those outside the image.
class Pixels {
 public:
  Pixels(int64_t most, int64_t lanes) : most_(most), lanes_(lanes), memory_((most + 1) * lanes * sizeof(float)) {}

  float* data() const { return memory_.as<float>(); }
  void clear() const { std::memset(data(), 0, (most_ + 1) * lanes_ * sizeof(float)); }

  // The first pixels come from some of a contiguous tensor's, or go to them.
  struct Place {
    int64_t image, channel, first = 0;
  };
  void load(const Tensor& images, Place place) const {
    std::fill_n(data() + most_ * lanes_, lanes_, 0.0F);
    move(images, place, /*loads=*/true);
  }
  void store(const Tensor& images, Place place) const { move(images, place, /*loads=*/false); }

 private:
  void move(const Tensor& images, Place place, bool loads) const {
    const int64_t size = bytes_of(images.dtype), area = images.shape.last(images.rank() - 2).product();
    const int64_t channels = std::min(lanes_, images.shape[1] - place.channel);
    const Plane theirs =
        Plane::dense(images.data, images.dtype, area).from(place.image * images.shape[1] + place.channel, place.first);
    const Plane ours = Plane::dense(data(), Dtype::f32, lanes_).transposed();
    parallel_for(std::min(most_, area - place.first), 4 * lanes_ * size, [&](int64_t begin, int64_t end) {
      for (; begin < end; begin += kPiece) {
        const int64_t count = std::min(kPiece, end - begin);
        if (loads && channels < lanes_) std::memset(data() + begin * lanes_, 0, count * lanes_ * sizeof(float));
        copy_plane((loads ? ours : theirs).from(0, begin), (loads ? theirs : ours).from(0, begin), channels, count);
      }
    });
  }

  static constexpr int64_t kPiece = 512;

  int64_t most_, lanes_;
  Scratch memory_;
};

}  // namespace uncanny::cpu
