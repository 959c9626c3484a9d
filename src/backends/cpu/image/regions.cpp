// Primitives whose every result takes a path of its own, which leaves nothing for vectors but the pixels of a row.
#include "backends/regions.h"
#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/walk.h"

namespace uncanny::cpu {
namespace {

void run(const prim::RotatedOverlap& overlap, Operands inputs, Operands outputs) {
  const Walk<3> walk({outputs.data(), inputs.data(), &inputs[1]}, outputs[0].rank());
  parallel_for(walk.count(), 2048, [&](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const Walk<3>::Pointers& at) {
      const prim::RotatedBox a(at[1], inputs[0].strides[-1], overlap.has_centres),
          b(at[2], inputs[1].strides[-1], overlap.has_centres);
      *reinterpret_cast<float*>(at[0]) = overlap_of(a, b, overlap.measure);
    });
  });
}

void run(const prim::SensitivePool& pool, Operands inputs, Operands outputs) {
  const Tensor &images = pool.transposed ? outputs[0] : inputs[0], &bins = pool.transposed ? inputs[0] : outputs[0];
  const int64_t channels = images.shape[1], height = images.shape[2], width = images.shape[3], area = height * width;
  const int64_t boxes = inputs[1].shape[1], side = bins.shape[3], size = bytes_of(images.dtype);
  parallel_for(images.shape[0] * channels, 4 * area + 2048 * boxes, [&](int64_t begin, int64_t end) {
    const Scratch memory((area + boxes) * sizeof(float));
    float *pixels = memory.as<float>(), *means = pixels + area;
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t image = plane / channels, channel = plane % channels;
      uint8_t *given_pixels = images.data + plane * area * size,
              *given_means = bins.data + (image * boxes * channels + channel) * size;
      std::fill_n(pixels, area + boxes, 0.0F);
      pool.transposed ? load_run(means, given_means, bins.dtype, channels * size, boxes)
                      : load_run(pixels, given_pixels, images.dtype, size, area);
      for (int64_t i = 0; i < boxes; ++i) {
        const float* box = inputs[1].as<float>() + 4 * (image * boxes + i);
        const auto [left, right] = prim::bin_of(box[0], box[2], pool.scale, channel % side, side, width);
        const auto [top, bottom] = prim::bin_of(box[1], box[3], pool.scale, channel / side % side, side, height);
        const float share = 1 / static_cast<float>(std::max<int64_t>((right - left) * (bottom - top), 1));
        for (int64_t y = top; y < bottom; ++y) {
          for (float& pixel : std::span(pixels + y * width + left, right - left)) {
            pool.transposed ? pixel += share * means[i] : means[i] += share * pixel;
          }
        }
      }
      pool.transposed ? store_run(given_pixels, images.dtype, size, pixels, area)
                      : store_run(given_means, bins.dtype, channels * size, means, boxes);
    }
  });
}

}  // namespace

UNCANNY_IMPLEMENT(RotatedOverlap);
UNCANNY_IMPLEMENT(SensitivePool);

}  // namespace uncanny::cpu
