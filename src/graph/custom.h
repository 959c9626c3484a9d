#pragma once

#include "graph/node.h"

namespace uncanny::graph {

// Whether an installed package has the operator.
bool is_custom(const char* type);

// Adds a custom operator to the plan, and gives a name for it that lasts. Its inputs and outputs come in the order of
// its definition; a list takes all that the others leave.
const char* lower_custom(Plan& plan, const char* type, std::span<const Value> inputs, std::span<const Value> outputs,
                         const Attributes& attributes, bool deterministic);

}  // namespace uncanny::graph
