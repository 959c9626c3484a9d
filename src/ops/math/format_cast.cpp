#include "ops/checks.h"
#include "ops/formats.h"

namespace uncanny::ops {

ACLNN(NpuFormatCast, npu_format_cast)(Plan& plan, const Stored& src_tensor, const StoredOut& dst_tensor) {
  require_dtype(src_tensor, kAnyDtype);
  require_same_dtype(dst_tensor, src_tensor);
  require_implemented(!is_private(src_tensor.format) || !is_private(dst_tensor.format),
                      "a cast between two private formats");
  if (is_private(dst_tensor.format)) return pack(plan, src_tensor, dst_tensor);
  if (is_private(src_tensor.format)) return unpack(plan, src_tensor, dst_tensor);
  const Tensor source = in_order_of(src_tensor, dst_tensor.format);
  require_shape(dst_tensor, source.shape);
  plan.copy(source, dst_tensor);
}

}  // namespace uncanny::ops
