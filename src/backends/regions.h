// The geometry of boxes.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "backends/anywhere.h"
#include "primitives/sample.h"

namespace uncanny::prim {

using Point = std::array<double, 2>;

struct RotatedBox {
  UNCANNY_ANYWHERE RotatedBox(const uint8_t* data, int64_t step, bool has_centres) {
    const auto field = [&](int64_t i) -> double { return reinterpret_cast<const float*>(data)[i * step]; };
    for (const int axis : {0, 1}) {
      centre[axis] = has_centres ? field(axis) : (field(axis) + field(2 + axis)) / 2;
      half[axis] = std::abs(has_centres ? field(2 + axis) : field(2 + axis) - field(axis)) / 2;
    }
    angle = field(4) * std::numbers::pi / 180;
  }

  UNCANNY_ANYWHERE double area() const { return 4 * half[0] * half[1]; }
  UNCANNY_ANYWHERE double radius() const { return std::sqrt(half[0] * half[0] + half[1] * half[1]); }

  Point centre, half;
  double angle;
};

struct Polygon {
  // Keeps the side where `sign` times a coordinate is at most the limit.
  UNCANNY_ANYWHERE Polygon clipped(int axis, double sign, double limit) const {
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

  UNCANNY_ANYWHERE double area() const {
    double twice = 0;
    for (int i = 0, last = count - 1; i < count; last = i++)
      twice += corners[last][0] * corners[i][1] - corners[last][1] * corners[i][0];
    return std::abs(twice) / 2;
  }

  std::array<Point, 20> corners;  // however it is rounded, a clip adds at most half
  int count = 0;
};

// In the first one's own axes, its sides clip the second.
inline UNCANNY_ANYWHERE double common_area(const RotatedBox& a, const RotatedBox& b) {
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

inline UNCANNY_ANYWHERE float overlap_of(const RotatedBox& a, const RotatedBox& b, RotatedOverlap::Measure measure) {
  using Measure = RotatedOverlap::Measure;
  const double both = common_area(a, b);
  const double whole = measure == Measure::area || both == 0 ? 1
                       : measure == Measure::share_of_first  ? a.area()
                                                             : a.area() + b.area() - both;
  return static_cast<float>(both / whole);
}

// For SensitivePool: the first pixel of one of a side's bins, and the end.
inline UNCANNY_ANYWHERE std::pair<int64_t, int64_t> bin_of(float low, float high, float scale, int64_t bin,
                                                           int64_t bins, int64_t length) {
  const float start = std::round(low) * scale;
  const float step = std::max((std::round(high) + 1) * scale - start, 0.1F) / static_cast<float>(bins);
  const auto within = [&](float at) {
    return at > 0 ? static_cast<int64_t>(std::min<double>(at, static_cast<double>(length))) : 0;
  };
  const int64_t first = within(std::floor(static_cast<float>(bin) * step + start));
  return {first, std::max(first, within(std::ceil(static_cast<float>(bin + 1) * step + start)))};
}

// Where RoiAlign reads along one side of a box.
struct RoiSide {
  static constexpr float kMostSamples = 1 << 20;

  struct Sample {
    int64_t offsets[2];
    float weights[2];
  };

  UNCANNY_ANYWHERE RoiSide(const RoiAlign& align, float low, float high, int64_t bins, int64_t pixels)
      : length(pixels) {
    const float shift = align.aligned ? 0.5F : 0;
    start = low * align.scale - shift;
    const float side = (high + (align.includes_end ? 1.0F : 0.0F)) * align.scale - shift - start;
    bin = (align.aligned ? side : std::max(side, 1.0F)) / static_cast<float>(bins);
    each = align.samples > 0 ? static_cast<float>(align.samples) : std::max(std::ceil(bin), 0.0F);
    is_valid = std::abs(side) < INFINITY && each * static_cast<float>(bins) <= kMostSamples;
  }

  // The j-th of bin i. `step` is the offset from one pixel to the next.
  UNCANNY_ANYWHERE Sample sample(int64_t i, int64_t j, int64_t step) const {
    const float at = start + static_cast<float>(i) * bin + (static_cast<float>(j) + 0.5F) * bin / each;
    const float inside = at < -1 || at > static_cast<float>(length) ? 0 : 1;
    const float clamped = std::clamp(at, 0.0F, static_cast<float>(length - 1));
    const int64_t below = std::min(static_cast<int64_t>(clamped), length - 1);
    const float past = clamped - static_cast<float>(below);
    return {{below * step, std::min(below + 1, length - 1) * step}, {inside * (1 - past), inside * past}};
  }

  int64_t length;
  float start, bin;
  float each;  // the samples in a bin
  bool is_valid;
};

}  // namespace uncanny::prim
