// The patches of a deformable convolution: a grid sample at each tap's own offset, times its own factor.
#include "graph/node.h"
#include "ops/declared/math/reduce.h"
#include "ops/map.h"
#include "ops/windows.h"
#include "primitives/patterns.h"
#include "primitives/sample.h"

namespace uncanny::graph {
namespace {

using namespace ops;

constexpr prim::GridSample kSampling = {prim::GridSample::Mode::linear, prim::GridSample::Border::zeros, true, true};

// Each group of channels counts as an image.
class Deformation {
 public:
  Deformation(Node& n, const Tensor& x, const Tensor& offsets, const Tensor& patches)
      : plan_(n.plan), has_channels_last_(n.text("data_format", "NCHW") == "NHWC") {
    require_implemented(n.flag("modulated", true), "a deformable convolution that is not modulated");
    for (const Tensor* tensor : {&x, &offsets, &patches}) {
      require_dtype(*tensor, kFloats);
      require_rank(*tensor, 4, 4);
    }
    const auto spatial = [&](const char* name) {
      const std::vector<int64_t> values = n.ints(name, {{1, 1, 1, 1}});
      require(values.size() == 4, "{} is {}; it must have 4 elements", name, values);
      return Dims(Ints(values).subspan(has_channels_last_ ? 1 : 2, 2));
    };
    prim::Windows windows;
    set_windows(windows, 2, &prim::Window::size, n.ints("ksize"), "ksize");
    set_windows(windows, 2, &prim::Window::stride, spatial("strides"), "strides");
    set_windows(windows, 2, &prim::Window::dilation, spatial("dilations"), "dilations");
    set_padding(windows, 2, n.ints("pads"), "pads");
    const Dims shape = windowed_shape(planar(x), windows, 2);
    const int64_t groups = n.integer("deformable_groups", 1), down = windows[1].size, across = windows[2].size;
    require(groups > 0 && shape[1] % groups == 0, "deformable_groups is {}; it must divide {}", groups, shape[1]);
    require_implemented(planar(x).shape.last(2).product() <= INT32_MAX, "sampling images of 2^31 pixels");
    require_shape(planar(offsets), shape.with(1, Dims{3, groups, down, across}.product()));
    require_shape(planar(patches), {shape[0], shape[1], shape[2] * down, shape[3] * across});
    shape_ = {shape[0], groups, shape[1] / groups, shape[2], down, shape[3], across};

    const Tensor dense = plan_.contiguous(planar(x), Dtype::f32);
    images_ = plan_.reshaped(dense, Dims{shape[0] * groups, shape_[2]} + dense.shape.last(2));
    const Tensor grid = plan_.temporary(shape_.with(2, 1) + Dims{2}, Dtype::f32);
    for (const int axis : {0, 1}) {
      const prim::Window& window = windows[2 - axis];
      const Tensor starts = ramp(shape[3 - axis], -window.before, window.stride),
                   places = plan_.temporary({shape[3 - axis], window.size}, Dtype::f32);
      map(plan_, Formula::add, Dtype::f32, {starts.unsqueezed(1), ramp(window.size, 0, window.dilation), 1.0}, places);
      map(plan_, Formula::add, Dtype::f32,
          {field(offsets, axis), axis == 0 ? places : places.unsqueezed(2).unsqueezed(2), 1.0},
          grid.selected(-1, axis));
    }
    grid_ = plan_.reshaped(grid, {shape[0] * groups, shape_.last(4).product(), 2});
    samples_ = plan_.temporary(shape_, Dtype::f32);
    plan_.add(kSampling, {images_, grid_}, {flat(samples_)});
    factors_ = field(offsets, 2);
  }

  void write(const Tensor& patches) const {
    map(plan_, Formula::multiply, Dtype::f32, {samples_, factors_}, split(patches));
  }

  void differentiate(const Tensor& gradient, const Tensor& dx, const Tensor& doffsets) const {
    const Tensor products = plan_.temporary(shape_, Dtype::f32);
    map(plan_, Formula::multiply, Dtype::f32, {split(gradient), samples_}, products);
    ReduceSum(plan_, products, Dims{2}, true, doffsets.dtype, field(doffsets, 2));
    map(plan_, Formula::multiply, Dtype::f32, {split(gradient), factors_}, products);
    const Tensor dimages = plan_.temporary(images_.shape, Dtype::f32), dgrid = plan_.temporary(grid_.shape, Dtype::f32);
    plan_.add(prim::GridSampleGradient{kSampling}, {images_, grid_, flat(products)}, {dimages, dgrid});
    plan_.copy(plan_.reshaped(dimages, planar(dx).shape), planar(dx));
    for (const int axis : {0, 1})
      plan_.copy(plan_.reshaped(dgrid, shape_.with(2, 1) + Dims{2}).selected(-1, axis), field(doffsets, axis));
  }

 private:
  Tensor planar(const Tensor& tensor) const { return has_channels_last_ ? tensor.moved(3, 1) : tensor; }
  Tensor split(const Tensor& patches) const { return planar(patches).viewed_as(shape_).value(); }
  Tensor flat(const Tensor& samples) const {
    return plan_.reshaped(samples, images_.shape.first(2) + Dims{grid_.shape[1]});
  }

  // The offsets across, the offsets down, or the factors, as one channel of `shape_`.
  Tensor field(const Tensor& offsets, int index) const {
    const Tensor all =
        planar(offsets).viewed_as({shape_[0], 3, shape_[1], shape_[4], shape_[6], shape_[3], shape_[5]}).value();
    return all.sliced(1, index, 1).permuted({0, 2, 1, 5, 3, 6, 4});
  }

  Tensor ramp(int64_t length, int64_t start, int64_t step) const {
    const Tensor values = plan_.temporary({length}, Dtype::f32);
    plan_.add(prim::Ramp{Scalar::whole(start), Scalar::whole(step)}, {}, {values});
    return values;
  }

  Plan& plan_;
  bool has_channels_last_;
  Dims shape_;  // images, groups, channels, rows, taps down, columns, taps across
  Tensor images_, grid_, samples_, factors_;
};

void deform(Node& n) { Deformation(n, n.in(0), n.in(1), n.out()).write(n.out()); }

void deform_gradient(Node& n) {
  for (const int i : {0, 1}) require_alike(n.in(1 + i), kFloats, n.out(i));
  Deformation(n, n.in(1), n.in(2), n.in(0)).differentiate(n.in(0), n.out(0), n.out(1));
}

}  // namespace

UNCANNY_OP_TYPES({"DeformableOffsets", deform}, {"DeformableOffsetsGrad", deform_gradient});

}  // namespace uncanny::graph
