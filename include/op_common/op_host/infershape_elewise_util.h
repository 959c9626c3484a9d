#pragma once

#include "op_common/common_infershape_fns.h"

namespace Ops {
namespace Base {

inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
  return opcommon::InferShape4ElewiseOp(context);
}

}  // namespace Base
}  // namespace Ops
