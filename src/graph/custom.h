#pragma once

#include "graph/node.h"
#include "graph/value.h"
#include "oppkg/node.h"

namespace uncanny::graph {

// Whether a package that is installed, or that the process has used, has the operator.
bool is_custom(const char* type);

// To the type that the definition wants. Throws if the value is of another kind.
oppkg::AttributeValue converted(const oppkg::Attribute& wanted, const Attribute& given);

// Inputs and outputs come in the order of the operator's definition; a list takes all that the others leave.
void fill_custom(oppkg::Node& node, std::span<const Operand> inputs, std::span<const Operand> outputs,
                 const Attributes& attributes);

// In a graph. The second returns the outputs.
std::vector<Type> infer_custom(const Operation& operation, int output_count);
std::vector<Tensor> lower_custom(Plan& plan, const Operation& operation, std::vector<Operand> inputs,
                                 std::vector<Operand> outputs);

}  // namespace uncanny::graph
