// Ready-made functions for SetInferShape. Each reports why it fails.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

#pragma GCC visibility push(default)

namespace opcommon {

// Every output has the first input's shape.
ge::graphStatus InferShape4ElewiseOp(gert::InferShapeContext* context);
// Every output has the shape that all the inputs broadcast to.
ge::graphStatus InferShape4BroadcastOp(gert::InferShapeContext* context);
// The second input holds the axes, on the host, and none stands for all. The first attribute says whether they stay.
ge::graphStatus InferShape4ReduceOp(gert::InferShapeContext* context);

}  // namespace opcommon

#pragma GCC visibility pop
