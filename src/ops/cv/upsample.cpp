#include "ops/checks.h"
#include "ops/windows.h"
#include "primitives/resample.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Taps::Kind;

struct Scaling {
  prim::TapsOfAxes taps(const Dims& in, const Dims& out) const {
    prim::TapsOfAxes axes = {};
    for (int i = 0; i < dimensions; ++i) {
      const int64_t from = in[2 + i], to = out[2 + i];
      // PyTorch copies such a dimension, whatever its scale.
      if (from == to && (kind != Kind::cubic && kind != Kind::nearest_exact)) continue;
      const auto ratio = [](int64_t a, int64_t b) { return b > 0 ? static_cast<float>(a) / static_cast<float>(b) : 0; };
      const float scale = aligns_corners  ? ratio(from - 1, to - 1)
                          : scales[i] > 0 ? static_cast<float>(std::min(1 / scales[i], static_cast<double>(from)))
                                          : ratio(from, to);
      axes[3 - dimensions + i] = {.kind = kind, .aligns_corners = aligns_corners, .scale = scale};
    }
    return axes;
  }

  // Both have their channels first.
  void require_shapes(const Tensor& in, Ints output_size, const Tensor& out) const {
    require_rank(in, dimensions + 2, dimensions + 2);
    require_pixels(in, dimensions);
    require_shape(out, resized(in.shape, dimensions, output_size, "outputSize"));
  }

  Kind kind;
  int dimensions;
  std::array<double, 3> scales;  // of the output to the input; where one is not positive, the lengths give it
  bool aligns_corners = false;
};

void upsample(Plan& plan, const Scaling& scaling, const Tensor& self, Ints output_size, const Tensor& out) {
  const bool copies = scaling.kind == Kind::nearest || scaling.kind == Kind::nearest_exact;
  require_dtype(self, copies ? (scaling.kind == Kind::nearest ? kReals : kFloats) | Dtypes{Dtype::u8} : kFloats);
  require_same_dtype(out, self);
  const Tensor from = channels_first(self, self.format), to = channels_first(out, self.format);
  scaling.require_shapes(from, output_size, to);
  const prim::TapsOfAxes axes = scaling.taps(from.shape, to.shape);
  const int dimensions = scaling.dimensions;
  if (scaling.kind == Kind::nearest) {
    const prim::Resample nearest = {.axes = {{{axes[0].scale}, {axes[1].scale}, {axes[2].scale}}}};
    plan.add(nearest, {as_planes(plan.contiguous(from), dimensions)},
             {as_planes(plan.contiguous_output(to), dimensions)});
  } else {
    const Dtype dtype = self.dtype == Dtype::u8 ? Dtype::f32 : self.dtype;
    add_filter(plan, {.axes = axes}, dimensions, plan.cast(from, dtype), plan.contiguous_output(to, dtype));
  }
}

void find_gradient(Plan& plan, const Scaling& scaling, const Tensor& grad_out, Ints output_size, Ints input_size,
                   const Tensor& out) {
  const Tensor from = channels_first(grad_out, grad_out.format), to = channels_first(out, grad_out.format);
  require(std::ranges::equal(input_size, to.shape) || std::ranges::equal(input_size, out.shape),
          "inputSize is {}; {} has the shape {}", input_size, out.name, out.shape);
  scaling.require_shapes(to, output_size, from);
  add_filter(plan, {.axes = scaling.taps(to.shape, from.shape), .transposed = true}, scaling.dimensions, from, to);
}

}  // namespace

ACLNN(UpsampleNearest1d, upsample_nearest_1d)(Plan& plan, const Tensor& self, Ints output_size, const Out& out) {
  upsample(plan, {Kind::nearest, 1, {}}, self, output_size, out);
}

ACLNN(UpsampleNearest1dV2, upsample_nearest_1d_v2)(Plan& plan, const Tensor& self, Ints output_size, float scale_l,
                                                   const Out& out) {
  upsample(plan, {Kind::nearest, 1, {scale_l}}, self, output_size, out);
}

ACLNN(UpsampleNearest2d, upsample_nearest_2d)(Plan& plan, const Tensor& self, Ints output_size, const Out& out) {
  upsample(plan, {Kind::nearest, 2, {}}, self, output_size, out);
}

ACLNN(UpsampleNearest2dV2, upsample_nearest_2d_v2)(Plan& plan, const Tensor& self, Ints output_size, float scales_h,
                                                   float scales_w, const Out& out) {
  upsample(plan, {Kind::nearest, 2, {scales_h, scales_w}}, self, output_size, out);
}

ACLNN(UpsampleNearest3d, upsample_nearest_3d)(Plan& plan, const Tensor& self, Ints output_size, double scales_d,
                                              double scales_h, double scales_w, const Out& out) {
  upsample(plan, {Kind::nearest, 3, {scales_d, scales_h, scales_w}}, self, output_size, out);
}

ACLNN(UpsampleNearest1dBackward, upsample_nearest_1d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                               Ints input_size, double scales, const Out& out) {
  find_gradient(plan, {Kind::nearest, 1, {scales}}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleNearest2dBackward, upsample_nearest_2d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                               Ints input_size, double scales_h, double scales_w,
                                                               const Out& out) {
  find_gradient(plan, {Kind::nearest, 2, {scales_h, scales_w}}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleNearest3dBackward, upsample_nearest_3d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                               Ints input_size, double scales_d, double scales_h,
                                                               double scales_w, const Out& out) {
  find_gradient(plan, {Kind::nearest, 3, {scales_d, scales_h, scales_w}}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleNearestExact1d, upsample_nearest_exact1d)(Plan& plan, const Tensor& self, Ints output_size, double scales,
                                                        const Out& out) {
  upsample(plan, {Kind::nearest_exact, 1, {scales}}, self, output_size, out);
}

ACLNN(UpsampleNearestExact1dBackward, upsample_nearest_exact1d_backward)(Plan& plan, const Tensor& grad_out,
                                                                         Ints output_size, Ints input_size,
                                                                         double scales, const Out& out) {
  find_gradient(plan, {Kind::nearest_exact, 1, {scales}}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleNearestExact2d, upsample_nearest_exact2d)(Plan& plan, const Tensor& self, Ints output_size,
                                                        double scales_h, double scales_w, const Out& out) {
  upsample(plan, {Kind::nearest_exact, 2, {scales_h, scales_w}}, self, output_size, out);
}

ACLNN(UpsampleNearestExact2dBackward,
      upsample_nearest_exact2d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size, Ints input_size,
                                         double scales_h, double scales_w, const Out& out) {
  find_gradient(plan, {Kind::nearest_exact, 2, {scales_h, scales_w}}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleNearestExact3d, upsample_nearest_exact3d)(Plan& plan, const Tensor& self, Ints output_size,
                                                        double scales_d, double scales_h, double scales_w,
                                                        const Out& out) {
  upsample(plan, {Kind::nearest_exact, 3, {scales_d, scales_h, scales_w}}, self, output_size, out);
}

ACLNN(UpsampleNearestExact3dBackward,
      upsample_nearest_exact3d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size, Ints input_size,
                                         double scales_d, double scales_h, double scales_w, const Out& out) {
  find_gradient(plan, {Kind::nearest_exact, 3, {scales_d, scales_h, scales_w}}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleLinear1d, upsample_linear_1d)(Plan& plan, const Tensor& self, Ints output_size, bool align_corners,
                                            double scales, const Out& out) {
  upsample(plan, {Kind::linear, 1, {scales}, align_corners}, self, output_size, out);
}

ACLNN(UpsampleLinear1dBackward, upsample_linear_1d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                             Ints input_size, bool align_corners, double scales,
                                                             const Out& out) {
  find_gradient(plan, {Kind::linear, 1, {scales}, align_corners}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleBilinear2d, upsample_bilinear_2d)(Plan& plan, const Tensor& self, Ints output_size, bool align_corners,
                                                double scales_h, double scales_w, const Out& out) {
  upsample(plan, {Kind::linear, 2, {scales_h, scales_w}, align_corners}, self, output_size, out);
}

ACLNN(UpsampleBilinear2dBackward, upsample_bilinear_2d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                                 Ints input_size, bool align_corners, double scales_h,
                                                                 double scales_w, const Out& out) {
  find_gradient(plan, {Kind::linear, 2, {scales_h, scales_w}, align_corners}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleBilinear2dBackwardV2,
      upsample_bilinear_2d_backward_v2)(Plan& plan, const Tensor& grad_out, Ints output_size, Ints input_size,
                                        bool align_corners, double scales_h, double scales_w, const Out& out) {
  find_gradient(plan, {Kind::linear, 2, {scales_h, scales_w}, align_corners}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleTrilinear3d, upsample_trilinear_3d)(Plan& plan, const Tensor& self, Ints output_size, bool align_corners,
                                                  double scales_d, double scales_h, double scales_w, const Out& out) {
  upsample(plan, {Kind::linear, 3, {scales_d, scales_h, scales_w}, align_corners}, self, output_size, out);
}

ACLNN(UpsampleTrilinear3dBackward, upsample_trilinear_3d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                                   Ints input_size, bool align_corners, double scales_d,
                                                                   double scales_h, double scales_w, const Out& out) {
  find_gradient(plan, {Kind::linear, 3, {scales_d, scales_h, scales_w}, align_corners}, grad_out, output_size,
                input_size, out);
}

ACLNN(UpsampleBicubic2d, upsample_bicubic_2d)(Plan& plan, const Tensor& self, Ints output_size, bool align_corners,
                                              double scales_h, double scales_w, const Out& out) {
  upsample(plan, {Kind::cubic, 2, {scales_h, scales_w}, align_corners}, self, output_size, out);
}

ACLNN(UpsampleBicubic2dBackward, upsample_bicubic_2d_backward)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                               Ints input_size, bool align_corners, double scales_h,
                                                               double scales_w, const Out& out) {
  find_gradient(plan, {Kind::cubic, 2, {scales_h, scales_w}, align_corners}, grad_out, output_size, input_size, out);
}

ACLNN(UpsampleBilinear2dAA, upsample_bilinear2d_aa)(Plan& plan, const Tensor& self, Ints output_size,
                                                    bool align_corners, double scales_h, double scales_w,
                                                    const Out& out) {
  upsample(plan, {Kind::smooth_linear, 2, {scales_h, scales_w}, align_corners}, self, output_size, out);
}

ACLNN(UpsampleBilinear2dAABackward,
      upsample_bilinear2d_aa_backward)(Plan& plan, const Tensor& grad_out, Ints output_size, Ints input_size,
                                       bool align_corners, double scales_h, double scales_w, const Out& out) {
  find_gradient(plan, {Kind::smooth_linear, 2, {scales_h, scales_w}, align_corners}, grad_out, output_size, input_size,
                out);
}

ACLNN(UpsampleBicubic2dAA, upsample_bicubic2d_aa)(Plan& plan, const Tensor& self, Ints output_size, bool align_corners,
                                                  double scales_h, double scales_w, const Out& out) {
  upsample(plan, {Kind::smooth_cubic, 2, {scales_h, scales_w}, align_corners}, self, output_size, out);
}

ACLNN(UpsampleBicubic2dAAGrad, upsample_bicubic2d_aa_grad)(Plan& plan, const Tensor& grad_out, Ints output_size,
                                                           Ints input_size, bool align_corners, double scales_h,
                                                           double scales_w, const Out& out) {
  find_gradient(plan, {Kind::smooth_cubic, 2, {scales_h, scales_w}, align_corners}, grad_out, output_size, input_size,
                out);
}

}  // namespace uncanny::ops
