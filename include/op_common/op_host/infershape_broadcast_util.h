#pragma once

#include "op_common/common_infershape_fns.h"

namespace Ops {
namespace Base {

inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
  return opcommon::InferShape4BroadcastOp(context);
}

}  // namespace Base
}  // namespace Ops
