// The weights' gradient where each group has one input. Vectors go across the groups, so every window is a plain loop.
#include "backends/cpu/image/methods.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/parts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/depthwise_gradient.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::depthwise {
namespace {

using namespace float_rows;

constexpr int64_t kBandPixels = 2048;  // of x: with those of dy they stay in the second cache
constexpr int64_t kLeastGroups = 4;

struct Range {
  int64_t begin, end;

  int64_t size() const { return std::max<int64_t>(end - begin, 0); }
};

// What some windows see of a dimension of x.
Range seen_by(const prim::Window& window, Range places, int64_t length) {
  return {std::max<int64_t>(places.begin * window.stride - window.before, 0),
          std::min((places.end - 1) * window.stride - window.before + window.span(), length)};
}

// Of `count` windows, those in which a tap is inside x. The first window has it at `offset`.
Range inside(int64_t offset, int64_t stride, int64_t count, int64_t length) {
  return {std::max<int64_t>(ceiling_of(-offset, stride), 0), std::min(ceiling_of(length - offset, stride), count)};
}

// A few channels of a part of one image, with a vector for each pixel.
class Band {
 public:
  explicit Band(const Tensor& part)
      : shape_(part.shape), memory_(part.count() / part.shape[1] * kLanes * sizeof(float)) {
    Tensor turned = dense(shape_, Dtype::f32, memory_.as<void>());
    turned.strides = {0, 1, shape_[3] * pitch(), pitch(), kLanes};
    if (shape_[1] < kLanes) std::fill_n(memory_.as<float>(), shape_[2] * turned.strides[2], 0.0F);
    copy(part, turned);
  }

  int64_t length(int axis) const { return shape_[axis]; }
  int64_t pitch() const { return shape_[4] * kLanes; }
  const float* at(int64_t layer, int64_t row, int64_t column) const {
    return memory_.as<float>() + (layer * shape_[3] + row) * pitch() + column * kLanes;
  }

 private:
  Dims shape_;
  Scratch memory_;
};

// Of a rectangle of pixels of dy with those of x, whose steps are given.
HWY_INLINE Vector dot(const float* dy, int64_t dy_pitch, const float* x, int64_t x_pitch, int64_t x_step, int64_t rows,
                      int64_t columns) {
  constexpr int64_t kSums = 4;
  Vector sums[kSums];
  for (Vector& sum : sums) sum = all(0);
  for (; rows > 0; --rows, dy += dy_pitch, x += x_pitch) {
    int64_t i = 0;
    const auto add = [&](Vector& sum) UNCANNY_IN_LOOP {
      sum = hn::MulAdd(load(dy + i * kLanes), load(x + i * x_step), sum);
      ++i;
    };
    while (i + kSums <= columns) {
      for (Vector& sum : sums) add(sum);
    }
    for (int64_t k = 0; k + 1 < kSums; ++k) {
      if (i < columns) add(sums[k]);
    }
  }
  return hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
}

// Adds to a vector for each tap what some rows of one layer of dy give. The tensors have one image and a few channels.
void add_band(const prim::Windows& windows, const Tensor& x, const Tensor& dy, int64_t layer, Range rows, float* sums) {
  const auto [deep, down, across] = windows;
  const Range layers = seen_by(deep, {layer, layer + 1}, x.shape[2]), lines = seen_by(down, rows, x.shape[3]);
  if (layers.size() == 0 || lines.size() == 0) return;
  const Band in(x.sliced(2, layers.begin, layers.size()).sliced(3, lines.begin, lines.size()));
  const Band out(dy.sliced(2, layer, 1).sliced(3, rows.begin, rows.size()));
  // So many rows take all the taps while they are in the first cache.
  const int64_t most = std::max<int64_t>(128 / out.length(4), 1);
  for (int64_t first = 0; first < rows.size(); first += most) {
    float* sum = sums;
    for (int64_t i = 0; i < deep.size; ++i) {
      const int64_t z = layer * deep.stride - deep.before + i * deep.dilation - layers.begin;
      for (int64_t j = 0; j < down.size; ++j) {
        const int64_t top = (rows.begin + first) * down.stride - down.before + j * down.dilation - lines.begin;
        const Range high = inside(top, down.stride, std::min(most, rows.size() - first), in.length(3));
        for (int64_t k = 0; k < across.size; ++k, sum += kLanes) {
          const int64_t left = k * across.dilation - across.before;
          const Range wide = inside(left, across.stride, out.length(4), in.length(4));
          if (z < 0 || z >= in.length(2) || high.size() == 0 || wide.size() == 0) continue;
          const Vector more = dot(out.at(0, first + high.begin, wide.begin), out.pitch(),
                                  in.at(z, top + high.begin * down.stride, left + wide.begin * across.stride),
                                  down.stride * in.pitch(), across.stride * kLanes, high.size(), wide.size());
          store(hn::Add(load(sum), more), sum);
        }
      }
    }
  }
}

bool find_gradient(const prim::WeightGradient& gradient, const Tensor& x, const Tensor& dy, const Tensor& dw) {
  const int64_t groups = gradient.groups, each = dw.shape[0] / groups, taps = dw.count() / dw.shape[0];
  if (dw.shape[1] != 1 || groups < kLeastGroups || each > kLanes) return false;
  const int64_t depth = dy.shape[2], height = dy.shape[3];
  const int64_t row_pixels = x.shape[4] * gradient.windows[1].stride * gradient.windows[0].span();
  const int64_t bands = std::min(ceiling_of(height * row_pixels, kBandPixels), height);
  const int64_t band_cost = ceiling_of(height, bands) * dy.shape[4] * (taps + 8) * kLanes;
  const auto add = [&](int64_t first, int64_t count, const Tensor& total, bool adds) HWY_ATTR {
    parallel_for(ceiling_of(groups, kLanes) * each, count * band_cost, [&](int64_t begin, int64_t end) HWY_ATTR {
      const Scratch memory(taps * kLanes * sizeof(float));
      const Plane sums = Plane::dense(memory.as<void>(), Dtype::f32, kLanes).transposed();
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / each * kLanes, output = group * each + task % each;
        const int64_t channels = std::min(kLanes, groups - group);
        const Plane weights = Plane::dense(total.data, total.dtype, each * taps).from(group, task % each * taps);
        Tensor outputs = dy.sliced(1, output, channels);
        outputs.strides[1] *= each;
        std::fill_n(memory.as<float>(), taps * kLanes, 0.0F);
        if (adds) copy_plane(sums, weights, channels, taps);
        for (int64_t term = first; term < first + count; ++term) {
          const int64_t image = term / bands / depth, band = term % bands;
          add_band(gradient.windows, x.sliced(0, image, 1).sliced(1, group, channels), outputs.sliced(0, image, 1),
                   term / bands % depth, {height * band / bands, height * (band + 1) / bands}, memory.as<float>());
        }
        copy_plane(weights, sums, channels, taps);
      }
    });
  };
  // Many groups give work for all threads as they are.
  const int64_t terms = dy.shape[0] * depth * bands;
  sum_in_pieces(terms, groups >= 16 * kLanes ? terms : ceiling_of(terms, 16), terms, dw, add);
  return true;
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::depthwise
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {

HWY_EXPORT_T(finders, depthwise::find_gradient);
bool find_depthwise_gradient(const prim::WeightGradient& gradient, const Tensor& x, const Tensor& dy,
                             const Tensor& dw) {
  return HWY_DYNAMIC_DISPATCH_T(finders)(gradient, x, dy, dw);
}

}  // namespace uncanny::cpu
#endif
