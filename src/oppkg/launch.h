#pragma once

#include "oppkg/node.h"
#include "primitives/plan.h"

namespace uncanny::oppkg {

// Tiles the node, and adds its kernel to the plan with any copies that it needs. The node's tensors are the plan's.
// An operator whose outputs are all empty adds nothing. Without a workspace it gets what its tiling asks for.
void plan_launch(Plan& plan, Node& node, bool deterministic, Tensor workspace = {});

}  // namespace uncanny::oppkg
