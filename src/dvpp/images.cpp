#include "dvpp/images.h"

#include "ops/upload.h"
#include "primitives/filter.h"
#include "primitives/offers.h"
#include "primitives/resample.h"
#include "primitives/reverse.h"
#include "primitives/sample.h"

namespace uncanny::dvpp {
namespace {

using ops::Formula;
constexpr int kDown = 1, kAcross = 2, kChannels = 3;

Tensor planar(const Tensor& image) { return image.moved(kChannels, 1); }
Tensor as_image(const Tensor& planes) { return planes.moved(1, kChannels); }
Tensor as_volumes(const Tensor& planes) {
  return *planes.viewed_as({planes.shape[0] * planes.shape[1], 1, planes.shape[2], planes.shape[3]});
}

Tensor floats(Plan& plan, std::span<const float> values) {
  return ops::uploaded(plan, {.shape = {std::ssize(values)}, .strides = {1}, .dtype = Dtype::f32}, values.data());
}

Expression ramp(Plan& plan, int64_t length, int axis) {
  std::vector<float> values(length);
  std::iota(values.begin(), values.end(), 0);
  return {plan, floats(plan, values).unsqueezed(1 - axis)};
}

void require_one_each(std::span<const float> values, const Tensor& image) {
  ops::require(values.size() == 1 || std::ssize(values) >= image.shape[kChannels],
               "{} values are too few for {} channels", values.size(), image.shape[kChannels]);
}

bool has_whole_rows(const Tensor& image) {
  return image.has_contiguous_rows() && image.strides[kAcross] == image.shape[kChannels];
}

template <typename Primitive>
bool is_for_pixels(const Tensor& image) {
  return image.dtype == Dtype::u8 && prim::is_offered(Primitive::kName);
}

// Gives the primitive whole rows, a plane at a time if the images are planar. `of` makes it for a first channel.
template <typename Of>
void add_for_rows(Plan& plan, const Tensor& from, const Tensor& to, const Of& of) {
  const int64_t count = from.strides[kAcross] == 1 && to.strides[kAcross] == 1 ? 1 : from.shape[kChannels];
  for (int64_t first = 0; first < from.shape[kChannels]; first += count) {
    const Tensor x = from.sliced(kChannels, first, count), y = to.sliced(kChannels, first, count);
    const Tensor result = has_whole_rows(y) ? y : plan.temporary(y.shape, y.dtype);
    plan.add(of(first), {has_whole_rows(x) ? x : plan.contiguous(x)}, {result});
    if (!has_whole_rows(y)) plan.copy(result, y);
  }
}

}  // namespace

Tensor part_of(const Tensor& image, const Area& area) {
  ops::require(std::min(area.top, area.left) >= 0 && std::min(area.height, area.width) > 0 &&
                   area.top + area.height <= image.shape[kDown] && area.left + area.width <= image.shape[kAcross],
               "an area of {}x{} at ({}, {}) is not within {}, which is {}x{}", area.width, area.height, area.left,
               area.top, image.name, image.shape[kAcross], image.shape[kDown]);
  return image.sliced(kDown, area.top, area.height).sliced(kAcross, area.left, area.width);
}

void store(const Expression& value, const Tensor& to) {
  (to.dtype == Dtype::u8 ? Expression::of(Formula::clamp, value + 0.5, 0, UINT8_MAX) : value).store(to);
}

Tensor per_channel(Plan& plan, std::span<const float> values, const Tensor& image) {
  const int64_t channels = image.shape[kChannels];
  require_one_each(values, image);
  const Tensor each = floats(plan, values.first(std::min<size_t>(channels, values.size())));
  return image.strides[kAcross] == 1 ? each : plan.contiguous(each.broadcast_to(image.shape.last(2)));
}

void mix(Plan& plan, std::span<const Tensor> from, const prim::MixPixels& primitive, std::span<const Tensor> to) {
  if (prim::is_offered(prim::MixPixels::kName)) {
    const auto of = [](std::span<const Tensor> all, size_t i) { return i < all.size() ? all[i] : Tensor(); };
    return plan.add(primitive, {from[0], of(from, 1), of(from, 2)}, {to[0], of(to, 1), of(to, 2), of(to, 3)});
  }
  std::vector<Expression> terms;
  for (const Tensor& component : from.first(std::min<size_t>(3, from.size()))) {
    terms.emplace_back(plan, plan.temporary(from[0].shape, Dtype::u8));
    resize(plan, component, Interpolation::nearest, terms.back().tensor());
  }
  for (size_t i = 0; i < to.size(); ++i) {
    Expression sum = primitive.weights[i][3];
    for (size_t j = 0; j < terms.size(); ++j)
      sum = Expression::of(Formula::add, sum, terms[j], primitive.weights[i][j]);
    const Expression sized(plan, plan.temporary(to[i].shape, Dtype::f32));
    resize(plan, sum.tensor(), Interpolation::linear, sized.tensor());
    Expression::of(Formula::clamp, sized, 0, UINT8_MAX).store(to[i]);
  }
}

void resize(Plan& plan, const Tensor& from, Interpolation interpolation, const Tensor& to) {
  if (from.shape == to.shape) return plan.copy(from, to);
  if (interpolation == Interpolation::linear && is_for_pixels<prim::ResizePixels>(from)) {
    return add_for_rows(plan, from, to, [](int64_t) { return prim::ResizePixels(); });
  }
  const auto scale = [&](int axis) {
    return static_cast<float>(from.shape[axis]) / static_cast<float>(to.shape[axis]);
  };
  const Dtype dtype = interpolation == Interpolation::nearest ? from.dtype : Dtype::f32;
  const Tensor x = as_volumes(plan.contiguous(planar(from), dtype)), y = plan.temporary(planar(to).shape, dtype);
  if (interpolation == Interpolation::nearest) {
    plan.add(prim::Resample{.axes = {{{}, {scale(kDown)}, {scale(kAcross)}}}}, {x}, {as_volumes(y)});
    return plan.copy(y, planar(to));
  }
  const auto kind = interpolation == Interpolation::linear ? prim::Taps::Kind::linear : prim::Taps::Kind::cubic;
  plan.add(prim::Filter{{{{}, {kind, false, scale(kDown)}, {kind, false, scale(kAcross)}}}}, {x}, {as_volumes(y)});
  store({plan, y}, planar(to));
}

void surround(Plan& plan, const Tensor& image, const Area& area, Border border, std::span<const float> filling) {
  const auto extend = [&](const Tensor& lines, int axis, int64_t first, int64_t length) {
    const int64_t end = first + length, after = lines.shape[axis] - end, skipped = border == Border::reflect ? 1 : 0;
    ops::require(border <= Border::edge || std::max(first, after) + skipped <= length,
                 "a side of {} is too short to reflect {} pixels", length, std::max(first, after));
    for (const bool is_after : {false, true}) {
      const int64_t count = is_after ? after : first;
      const Tensor strip = lines.sliced(axis, is_after ? end : 0, count);
      if (strip.is_empty()) continue;
      if (border == Border::constant) {
        store({plan, per_channel(plan, filling, strip)}, strip);
      } else if (border == Border::edge) {
        plan.copy(lines.sliced(axis, is_after ? end - 1 : first, 1), strip);
      } else {
        plan.add(prim::Reverse{1U << axis},
                 {lines.sliced(axis, is_after ? end - skipped - count : first + skipped, count)}, {strip});
      }
    }
  };
  extend(image.sliced(kDown, area.top, area.height), kAcross, area.left, area.width);
  extend(image, kDown, area.top, area.height);
}

void blur(Plan& plan, const Tensor& image, std::array<std::span<const float>, 2> weights, Border border,
          const Tensor& to) {
  const Area inside = {std::ssize(weights[0]) / 2, std::ssize(weights[1]) / 2, image.shape[kDown],
                       image.shape[kAcross]};
  const int64_t count = image.shape[0], channels = image.shape[kChannels];
  const int64_t height = inside.height + 2 * inside.top, width = inside.width + 2 * inside.left;
  Tensor sums = image.strides[kAcross] == 1 ? as_image(plan.temporary({count, channels, height, width}, image.dtype))
                                            : plan.temporary({count, height, width, channels}, image.dtype);
  plan.copy(image, part_of(sums, inside));
  surround(plan, sums, inside, border, std::array{0.0F});
  if (prim::BlurPixels fused;
      is_for_pixels<prim::BlurPixels>(image) && std::max(weights[0].size(), weights[1].size()) <= fused.down.size()) {
    std::ranges::copy(weights[0], fused.down.begin()), std::ranges::copy(weights[1], fused.across.begin());
    return add_for_rows(plan, sums, to, [&](int64_t) { return fused; });
  }
  for (const int axis : {kDown, kAcross}) {
    const Tensor terms = std::exchange(sums, plan.temporary(sums.shape.with(axis, image.shape[axis]), Dtype::f32));
    const std::span<const float> taps = weights[axis - kDown];
    ops::map(plan, Formula::multiply, Dtype::f32, {terms.sliced(axis, 0, image.shape[axis]), taps[0]}, sums);
    for (int64_t i = 1; i < std::ssize(taps); ++i) {
      ops::map(plan, Formula::add, Dtype::f32, {sums, terms.sliced(axis, i, image.shape[axis]), taps[i]}, sums);
    }
  }
  store({plan, sums}, to);
}

void warp(Plan& plan, const Tensor& from, const Projection& projection, Interpolation interpolation, Border border,
          std::span<const float> filling, const Tensor& to) {
  if (is_for_pixels<prim::WarpPixels>(from) && from.count() / from.shape[0] / from.shape[kChannels] >= 4 &&
      from.shape[kDown] * std::max(from.strides[kDown], from.shape[kAcross] * from.shape[kChannels]) < INT32_MAX) {
    return add_for_rows(plan, from, to, [&](int64_t first) {
      prim::WarpPixels fused = {{}, interpolation == Interpolation::nearest, border == Border::constant, {}};
      std::ranges::copy(projection, fused.projection.begin());
      require_one_each(filling, from);
      for (int64_t c = first; c < from.shape[kChannels]; ++c) {
        fused.filling[c - first] =
            static_cast<uint8_t>(std::fmin(std::fmax(filling[filling.size() == 1 ? 0 : c] + 0.5F, 0), UINT8_MAX));
      }
      return fused;
    });
  }
  using prim::GridSample;
  const int64_t count = to.shape[0], height = to.shape[kDown], width = to.shape[kAcross];
  const Expression rows = ramp(plan, height, 0), columns = ramp(plan, width, 1);
  const auto line = [&](size_t i) {
    return columns * projection[3 * i] + (rows * projection[3 * i + 1] + projection[3 * i + 2]);
  };
  const Tensor grid = plan.temporary({count, height, width, 2}, Dtype::f32);
  const Expression divisor = line(2);
  for (const int i : {0, 1}) (line(i) / divisor).store(grid.selected(3, i));

  // Outside, the samples are zeros, so the filling is taken off before and put back after.
  const Tensor x = plan.temporary(planar(from).shape, Dtype::f32), y = plan.temporary(planar(to).shape, Dtype::f32);
  constexpr float kNone[] = {0};
  const Tensor level =
      per_channel(plan, border == Border::constant ? filling : kNone, as_image(x)).unsqueezed(1).unsqueezed(1);
  ops::map(plan, Formula::add, Dtype::f32, {planar(from), level, -1}, x);
  const GridSample sample = {static_cast<GridSample::Mode>(interpolation),
                             border == Border::constant ? GridSample::Border::zeros : GridSample::Border::clamp, true,
                             true};
  plan.add(sample, {x, *grid.viewed_as({count, height * width, 2})},
           {*y.viewed_as({count, y.shape[1], height * width})});
  store(Expression(plan, y) + Expression(plan, level), planar(to));
}

}  // namespace uncanny::dvpp
