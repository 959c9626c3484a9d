#include "ops/checks.h"
#include "ops/windows.h"
#include "primitives/resample.h"

namespace uncanny::ops {

ACLNN(UpsampleNearest2d, upsample_nearest_2d)(Plan& plan, const Tensor& self, Ints output_size, const Out& out) {
  require_dtype(self, kFloats | Dtypes{Dtype::u8});
  require_same_dtype(out, self);
  require_rank(self, 4, 4);
  require(output_size.size() == 2 && output_size[0] > 0 && output_size[1] > 0,
          "outputSize is {}; it must have two positive elements", output_size);
  const Tensor from = channels_first(self, self.format), to = channels_first(out, self.format);
  require(from.shape[2] > 0 && from.shape[3] > 0, "self has the shape {}; its images must not be empty", self.shape);
  require_shape(to, from.shape.first(2) + output_size);
  prim::Resample nearest;
  for (int back = 1; back <= 2; ++back) {
    nearest.axes[3 - back].scale = static_cast<float>(from.shape[-back]) / static_cast<float>(to.shape[-back]);
  }
  plan.add(nearest, {as_planes(plan.contiguous(from), 2)}, {as_planes(plan.contiguous_output(to), 2)});
}

}  // namespace uncanny::ops
