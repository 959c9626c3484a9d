#pragma once

#include "op_common/common_infershape_fns.h"

namespace Ops {
namespace Base {

inline ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
  return opcommon::InferShape4ReduceOp(context);
}

}  // namespace Base
}  // namespace Ops
