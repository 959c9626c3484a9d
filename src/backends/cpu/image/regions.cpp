// Primitives whose every result takes a path of its own, which leaves nothing for vectors but the pixels of a row.
#include <cmath>
#include <numbers>

#include "backends/cpu/kernel.h"
#include "backends/cpu/parallel.h"
#include "backends/cpu/planes.h"
#include "backends/cpu/walk.h"
#include "primitives/sample.h"

namespace uncanny::cpu {
namespace {

using Point = std::array<double, 2>;

struct RotatedBox {
  RotatedBox(const uint8_t* data, int64_t step, bool has_centres) {
    const auto field = [&](int64_t i) -> double { return reinterpret_cast<const float*>(data)[i * step]; };
    for (const int axis : {0, 1}) {
      centre[axis] = has_centres ? field(axis) : (field(axis) + field(2 + axis)) / 2;
      half[axis] = std::abs(has_centres ? field(2 + axis) : field(2 + axis) - field(axis)) / 2;
    }
    angle = field(4) * std::numbers::pi / 180;
  }

  double area() const { return 4 * half[0] * half[1]; }
  double radius() const { return std::sqrt(half[0] * half[0] + half[1] * half[1]); }

  Point centre, half;
  double angle;
};

struct Polygon {
  // Keeps the side where `sign` times a coordinate is at most the limit.
  Polygon clipped(int axis, double sign, double limit) const {
    Polygon rest;
    for (int i = 0; i < count; ++i) {
      const Point &from = corners[i], &to = corners[(i + 1) % count];
      const double before = limit - sign * from[axis], after = limit - sign * to[axis];
      if (before >= 0) rest.corners[rest.count++] = from;
      if ((before >= 0) == (after >= 0)) continue;
      const double share = before / (before - after);
      rest.corners[rest.count++] = {std::lerp(from[0], to[0], share), std::lerp(from[1], to[1], share)};
    }
    return rest;
  }

  double area() const {
    double twice = 0;
    for (int i = 0, last = count - 1; i < count; last = i++)
      twice += corners[last][0] * corners[i][1] - corners[last][1] * corners[i][0];
    return std::abs(twice) / 2;
  }

  std::array<Point, 20> corners;  // however it is rounded, a clip adds at most half
  int count = 0;
};

// In the first one's own axes, its sides clip the second.
double common_area(const RotatedBox& a, const RotatedBox& b) {
  const Point apart = {b.centre[0] - a.centre[0], b.centre[1] - a.centre[1]};
  if (std::max(std::abs(apart[0]), std::abs(apart[1])) > a.radius() + b.radius()) return 0;
  const auto turner = [](double angle) {
    return
        [c = std::cos(angle), s = std::sin(angle)](Point p) { return Point{c * p[0] - s * p[1], s * p[0] + c * p[1]}; };
  };
  const Point centre = turner(-a.angle)(apart);
  const auto turned = turner(b.angle - a.angle);
  Polygon polygon;
  for (const auto& [x, y] : {Point{-1, -1}, Point{1, -1}, Point{1, 1}, Point{-1, 1}}) {
    const Point corner = turned({x * b.half[0], y * b.half[1]});
    polygon.corners[polygon.count++] = {centre[0] + corner[0], centre[1] + corner[1]};
  }
  for (const int axis : {0, 1}) polygon = polygon.clipped(axis, 1, a.half[axis]).clipped(axis, -1, a.half[axis]);
  return polygon.area();
}

void run(const prim::RotatedOverlap& overlap, Operands inputs, Operands outputs) {
  using Measure = prim::RotatedOverlap::Measure;
  const Walk<3> walk({outputs.data(), inputs.data(), &inputs[1]}, outputs[0].rank());
  parallel_for(walk.count(), 2048, [&](int64_t begin, int64_t end) {
    walk.for_each(begin, end, [&](const Walk<3>::Pointers& at) {
      const RotatedBox a(at[1], inputs[0].strides[-1], overlap.has_centres),
          b(at[2], inputs[1].strides[-1], overlap.has_centres);
      const double both = common_area(a, b);
      const double whole = overlap.measure == Measure::area || both == 0 ? 1
                           : overlap.measure == Measure::share_of_first  ? a.area()
                                                                         : a.area() + b.area() - both;
      *reinterpret_cast<float*>(at[0]) = static_cast<float>(both / whole);
    });
  });
}

// The first pixel of one of a side's bins, and the end.
std::pair<int64_t, int64_t> bin_of(float low, float high, float scale, int64_t bin, int64_t bins, int64_t length) {
  const float start = std::round(low) * scale;
  const float step = std::max((std::round(high) + 1) * scale - start, 0.1F) / static_cast<float>(bins);
  const auto within = [&](float at) {
    return at > 0 ? static_cast<int64_t>(std::min<double>(at, static_cast<double>(length))) : 0;
  };
  const int64_t first = within(std::floor(static_cast<float>(bin) * step + start));
  return {first, std::max(first, within(std::ceil(static_cast<float>(bin + 1) * step + start)))};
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
        const auto [left, right] = bin_of(box[0], box[2], pool.scale, channel % side, side, width);
        const auto [top, bottom] = bin_of(box[1], box[3], pool.scale, channel / side % side, side, height);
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
