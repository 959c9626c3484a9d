// A thread finds one position's corners, and uses them for several channels.
#include "backends/cuda/portable/operands.cuh"
#include "backends/cuda/portable/vocabulary.cuh"
#include "primitives/sample.h"

namespace uncanny::cuda::portable::grids {

#include "backends/formulas/rows/grid-inl.h"

namespace {

// Those that lie within the image.
struct AxisTaps {
  int count;
  int32_t places[4];
  Varying weights[4];
};

struct Corners {
  AxisTaps axes[3];  // across, down and deep
};

struct Grid {
  Grid(const GridSample& how, const Tensor& x, const Tensor& grid)
      : sample(how),
        coordinates(grid),
        axes(static_cast<int>(grid.shape[2])),
        channels(x.shape[1]),
        positions(grid.shape[1]),
        area(x.shape.last(axes).product()),
        lengths{x.shape[-1], x.shape[-2], x.shape[-3]} {}

  // Points are numbered through all the images.
  __device__ Corners corners_of(int64_t point) const {
    Corners corners;
    corners.axes[2] = {1, {0}, {{1, 0}}};
#pragma unroll 1
    for (int axis = 0; axis < axes; ++axis) {
      AxisTaps& taps = corners.axes[axis];
      const auto length = static_cast<float>(lengths[axis]);
      taps.count = 0;
      list_taps(sample, coordinates.get(point * axes + axis), length, [&](float place, Varying weight) {
        if (!(place >= 0 && place <= length - 1)) return;
        taps.places[taps.count] = static_cast<int32_t>(std::min(static_cast<int64_t>(place), lengths[axis] - 1));
        taps.weights[taps.count++] = weight;
      });
    }
    return corners;
  }

  // Calls `visit(pixel, across, down, deep)` with each corner's weights.
  template <typename Visit>
  __device__ void each(const Corners& corners, const Visit& visit) const {
    const AxisTaps &across = corners.axes[0], &down = corners.axes[1], &deep = corners.axes[2];
#pragma unroll 1
    for (int a = 0; a < deep.count; ++a) {
#pragma unroll 1
      for (int b = 0; b < down.count; ++b) {
        const int64_t row = (deep.places[a] * lengths[1] + down.places[b]) * lengths[0];
#pragma unroll 1
        for (int c = 0; c < across.count; ++c)
          visit(row + across.places[c], across.weights[c], down.weights[b], deep.weights[a]);
      }
    }
  }

  GridSample sample;
  Floats coordinates;
  int axes;
  int64_t channels, positions, area, lengths[3];
};

void run(Step& step, const GridSample& sample, Operands inputs, Operands outputs) {
  const Grid grid(sample, inputs[0], inputs[1]);
  const Floats x(inputs[0]), out(outputs[0]);
  const int64_t groups = stretches_in(grid.channels);
  const Divisor by_positions(grid.positions), by_groups(groups);
  for_each(step, inputs[0].shape[0] * groups * grid.positions, [=] __device__(int64_t index) {
    const Split position(index, by_positions), group(position.outer, by_groups);
    const int64_t plane = group.outer * grid.channels;
    Floats::Four sums = {};
    grid.each(grid.corners_of(group.outer * grid.positions + position.inner), [&](int64_t pixel, Varying across,
                                                                                  Varying down, Varying deep) {
      const auto values = x.get(Stretch::of(group.inner, grid.channels, plane * grid.area + pixel, grid.area));
      const float weight = deep.value * down.value * across.value;
      unrolled<Stretch::kMost>([&](int i) { sums[i] = fmaf(weight, values[i], sums[i]); });
    });
    out.put(Stretch::of(group.inner, grid.channels, plane * grid.positions + position.inner, grid.positions), sums);
  });
}

void run(Step& step, const prim::GridSampleGradient& gradient, Operands inputs, Operands outputs) {
  const Grid grid(gradient.sample, inputs[0], inputs[1]);
  const Floats x(inputs[0]), feedback(inputs[2]), dgrid(outputs[1]);
  const FloatSums sums(step, outputs[0]);
  float* dx = sums.data();
  for_each(step, inputs[0].shape[0] * grid.positions, [=] __device__(int64_t point) {
    const int64_t first_plane = point / grid.positions * grid.channels, position = point % grid.positions;
    float slopes[3] = {};
    grid.each(grid.corners_of(point), [&](int64_t pixel, Varying across, Varying down, Varying deep) {
      float pull = 0;
      for (int64_t plane = first_plane; plane < first_plane + grid.channels; ++plane) {
        const float own = feedback.get(plane * grid.positions + position);
        if (dx != nullptr) atomicAdd(dx + plane * grid.area + pixel, deep.value * down.value * across.value * own);
        if (dgrid) pull = fmaf(x.get(plane * grid.area + pixel), own, pull);
      }
      slopes[0] = fmaf(deep.value * down.value * across.slope, pull, slopes[0]);
      slopes[1] = fmaf(deep.value * down.slope * across.value, pull, slopes[1]);
      slopes[2] = fmaf(deep.slope * down.value * across.value, pull, slopes[2]);
    });
    unrolled<3>([&](int axis) {
      if (axis < grid.axes) dgrid.put(point * grid.axes + axis, slopes[axis]);
    });
  });
  sums.deliver();
}

}  // namespace

UNCANNY_IMPLEMENT(GridSample);
UNCANNY_IMPLEMENT(GridSampleGradient);

}  // namespace uncanny::cuda::portable::grids
