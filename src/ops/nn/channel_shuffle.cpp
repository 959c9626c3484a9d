#include "ops/checks.h"

namespace uncanny::ops {

ACLNN(ChannelShuffle, channel_shuffle)(Plan& plan, const Tensor& self, int64_t groups, const Out& out) {
  require_dtype(self, kAnyDtype);
  require_same_dtype(out, self);
  require_rank(self, 3, kMostDimensions);
  require_shape(out, self.shape);
  require(groups > 0 && self.shape[1] % groups == 0, "groups is {}; it must divide the {} channels", groups,
          self.shape[1]);
  if (self.is_empty()) return;
  const Tensor from = self.viewed_as(self.shape.with(1, self.shape[1] / groups).inserted(1, groups))->transposed(1, 2);
  plan.copy(from, *out.viewed_as(from.shape));
}

}  // namespace uncanny::ops
