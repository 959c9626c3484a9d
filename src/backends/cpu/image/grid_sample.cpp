// Vectors along the positions find each one's corners. Vectors along the channels then read them, so none is gathered.
#include "backends/cpu/image/pixels.h"
#include "backends/cpu/image/tiling.h"
#include "backends/cpu/kernel.h"
#include "primitives/sample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/image/grid_sample.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/float_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::cpu::HWY_NAMESPACE::grid {
namespace {

using namespace float_rows;
using Indices = hn::RebindToSigned<Floats>;
using Few = hn::Full128<float>;

constexpr int64_t kChunk = 128;  // positions
constexpr int kMostCorners = 16;

#define UNCANNY_LANE_FUNCTION HWY_INLINE
#include "backends/formulas/rows/grid-inl.h"

struct AxisTaps {
  HWY_INLINE AxisTaps(const GridSample& sample, Vector coordinate, int64_t pixels) {
    const auto length = static_cast<float>(pixels);
    list_taps(sample, coordinate, length, [&](Vector place, Varying weight) UNCANNY_IN_LOOP {
      const auto is_inside = hn::And(hn::Ge(place, all(0)), hn::Le(place, all(length - 1)));
      const auto whole = hn::ConvertTo(Indices(), hn::IfThenElse(is_inside, place, all(-1)));
      places[count] = hn::Min(whole, hn::Set(Indices(), static_cast<int32_t>(pixels - 1)));
      weights[count++] = weight;
    });
  }

  int count = 0;
  hn::Vec<Indices> places[4];  // negative outside the image
  Varying weights[4];
};

// For a chunk of positions.
struct Corners {
  Corners(const GridSample& sample, const Dims& lengths, const Tensor& grid, int64_t image, int64_t first,
          bool has_slopes)
      : positions(std::min(kChunk, grid.shape[1] - first)) {
    const int axes = static_cast<int>(grid.shape[2]);
    const int64_t size = bytes_of(grid.dtype);
    HWY_ALIGN float coordinates[3 * kChunk];
    load_run(coordinates, grid.data + (image * grid.shape[1] + first) * axes * size, grid.dtype, size,
             axes * positions);
    std::fill(coordinates + axes * positions, coordinates + axes * in_whole_vectors(positions), 0.0F);
    const auto outside = hn::Set(Indices(), static_cast<int32_t>(lengths.last(axes).product()));
    for (int64_t i = 0; i < positions; i += kLanes) {
      Vector x, y, z = all(0);
      axes == 2 ? hn::LoadInterleaved2(Floats(), coordinates + 2 * i, x, y)
                : hn::LoadInterleaved3(Floats(), coordinates + 3 * i, x, y, z);
      const AxisTaps across(sample, x, lengths[-1]), down(sample, y, lengths[-2]);
      const AxisTaps deep = axes == 3 ? AxisTaps(sample, z, lengths[-3])
                                      : AxisTaps({GridSample::Mode::nearest, GridSample::Border::zeros, true}, z, 1);
      count = 0;
      for (int a = 0; a < deep.count; ++a) {
        for (int b = 0; b < down.count; ++b) {
          const auto row =
              hn::MulAdd(deep.places[a], hn::Set(Indices(), static_cast<int32_t>(lengths[-2])), down.places[b]);
          const Varying &front = deep.weights[a], &top = down.weights[b];
          const Vector weight = hn::Mul(front.value, top.value);
          for (int c = 0; c < across.count; ++c, ++count) {
            const auto pixel = hn::MulAdd(row, hn::Set(Indices(), static_cast<int32_t>(lengths[-1])), across.places[c]);
            const auto signs = hn::Or3(deep.places[a], down.places[b], across.places[c]);
            const Varying& left = across.weights[c];
            hn::Store(hn::IfNegativeThenElse(signs, outside, pixel), Indices(), pixels[count] + i);
            store(hn::Mul(weight, left.value), weights[count] + i);
            if (!has_slopes) continue;
            store(hn::Mul(weight, left.slope), slopes[count][0] + i);
            store(hn::Mul(hn::Mul(front.value, top.slope), left.value), slopes[count][1] + i);
            store(hn::Mul(hn::Mul(front.slope, top.value), left.value), slopes[count][2] + i);
          }
        }
      }
    }
  }

  HWY_ALIGN int32_t pixels[kMostCorners][kChunk];
  HWY_ALIGN float weights[kMostCorners][kChunk], slopes[kMostCorners][3][kChunk];
  int64_t positions;
  int count = 0;
};

template <class D>
HWY_INLINE void read_corners(const Corners& corners, const float* image, float* to) {
  constexpr int64_t n = hn::MaxLanes(D());
  const auto read = [&](int count) UNCANNY_IN_LOOP {
    HWY_UNROLL(1)
    for (int64_t i = 0, end = corners.positions; i < end; ++i) {
      auto sum = hn::Zero(D());
      for (int k = 0; k < count; ++k) {
        sum = hn::MulAdd(hn::Set(D(), corners.weights[k][i]), hn::Load(D(), image + corners.pixels[k][i] * n), sum);
      }
      hn::Store(sum, D(), to + i * n);
    }
  };
  corners.count == 4 ? read(4) : read(corners.count);
}

template <class D>
void sample_in(const GridSample& sample, const Tensor& x, const Tensor& grid, const Tensor& out) {
  constexpr int64_t n = hn::MaxLanes(D());
  const int64_t groups = ceiling_of(x.shape[1], n), positions = grid.shape[1],
                area = x.count() / x.shape[0] / x.shape[1];
  // With few of these, threads share each one instead.
  const int64_t tasks = x.shape[0] * groups, cost = tasks >= 2 * thread_count() ? (area + positions) * 128 : 0;
  parallel_for(tasks, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Pixels pixels(area, n);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t image = task / groups, channel = task % groups * n;
      pixels.load(x, {image, channel});
      parallel_for(ceiling_of(positions, kChunk), kChunk * 16 * n, [&](int64_t from, int64_t to) HWY_ATTR {
        const Pixels results(kChunk, n);
        for (int64_t first = from * kChunk; first < to * kChunk; first += kChunk) {
          read_corners<D>(Corners(sample, x.shape, grid, image, first, false), pixels.data(), results.data());
          results.store(out, {image, channel, first});
        }
      });
    }
  });
}

template <class D>
HWY_INLINE void spread_to_corners(const Corners& corners, const float* gradients, float* image) {
  constexpr int64_t n = hn::MaxLanes(D());
  for (int k = 0; k < corners.count; ++k) {
    HWY_UNROLL(1)
    for (int64_t i = 0, end = corners.positions; i < end; ++i) {
      float* pixel = image + corners.pixels[k][i] * n;
      hn::Store(hn::MulAdd(hn::Set(D(), corners.weights[k][i]), hn::Load(D(), gradients + i * n), hn::Load(D(), pixel)),
                D(), pixel);
    }
  }
}

template <class D>
HWY_INLINE void add_slopes(const Corners& corners, const float* gradients, const float* image, int64_t axes,
                           float* to) {
  constexpr int64_t n = hn::MaxLanes(D());
  HWY_UNROLL(1)
  for (int64_t i = 0; i < corners.positions; ++i, to += axes) {
    hn::Vec<D> sums[3] = {hn::Zero(D()), hn::Zero(D()), hn::Zero(D())};
    HWY_UNROLL(1)
    for (int k = 0; k < corners.count; ++k) {
      const auto pixel = hn::Load(D(), image + corners.pixels[k][i] * n);
      for (int axis = 0; axis < 3; ++axis)
        sums[axis] = hn::MulAdd(hn::Set(D(), corners.slopes[k][axis][i]), pixel, sums[axis]);
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (axis < axes) to[axis] += hn::ReduceSum(D(), hn::Mul(sums[axis], hn::Load(D(), gradients + i * n)));
    }
  }
}

template <class D>
void differentiate_in(const GridSample& sample, Operands inputs, const Tensor& dx, const Tensor& dgrid) {
  constexpr int64_t n = hn::MaxLanes(D());
  const Tensor &x = inputs[0], &grid = inputs[1];
  const int64_t positions = grid.shape[1], axes = grid.shape[2], area = x.shape.last(x.rank() - 2).product();
  parallel_for(x.shape[0], (area + positions) * x.shape[1] * 64, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Pixels pixels(dgrid ? area : 0, n), sums(dx ? area : 0, n), gradients(kChunk, n);
    const int64_t coordinates = dgrid ? positions * axes : 0, size = bytes_of(grid.dtype);
    const Scratch slopes(coordinates * sizeof(float));
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(slopes.as<float>(), coordinates, 0.0F);
      for (int64_t channel = 0; channel < x.shape[1]; channel += n) {
        if (dgrid) pixels.load(x, {image, channel});
        sums.clear();
        for (int64_t first = 0; first < positions; first += kChunk) {
          const Corners corners(sample, x.shape, grid, image, first, static_cast<bool>(dgrid));
          gradients.load(inputs[2], {image, channel, first});
          if (dx) spread_to_corners<D>(corners, gradients.data(), sums.data());
          if (dgrid) add_slopes<D>(corners, gradients.data(), pixels.data(), axes, slopes.as<float>() + first * axes);
        }
        if (dx) sums.store(dx, {image, channel});
      }
      if (dgrid) store_run(dgrid.data + image * coordinates * size, grid.dtype, size, slopes.as<float>(), coordinates);
    }
  });
}

void sample(const GridSample& sample, const Tensor& x, const Tensor& grid, const Tensor& out) {
  // NOLINTNEXTLINE(misc-redundant-expression): they are one type where vectors have 128 bits
  x.shape[1] <= 4 ? sample_in<Few>(sample, x, grid, out) : sample_in<Floats>(sample, x, grid, out);
}

void differentiate(const GridSample& sample, Operands inputs, const Tensor& dx, const Tensor& dgrid) {
  inputs[0].shape[1] <= 4 ? differentiate_in<Few>(sample, inputs, dx, dgrid)
                          : differentiate_in<Floats>(sample, inputs, dx, dgrid);
}

}  // namespace
}  // namespace uncanny::cpu::HWY_NAMESPACE::grid
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::cpu {
namespace {

HWY_EXPORT_T(samplers, grid::sample);
HWY_EXPORT_T(differentiators, grid::differentiate);

void run(const prim::GridSample& sample, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(samplers)(sample, inputs[0], inputs[1], outputs[0]);
}

void run(const prim::GridSampleGradient& gradient, Operands inputs, Operands outputs) {
  HWY_DYNAMIC_DISPATCH_T(differentiators)(gradient.sample, inputs, outputs[0], outputs[1]);
}

}  // namespace

UNCANNY_IMPLEMENT(GridSample);
UNCANNY_IMPLEMENT(GridSampleGradient);

}  // namespace uncanny::cpu
#endif
