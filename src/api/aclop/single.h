// Single operators that atc has compiled. A model only records a call, and aclopExecuteV2 makes no other.
#pragma once

#include "api/aclop/objects.h"
#include "graph/ir.h"

namespace uncanny::api {

// From the JSON that `atc --singleop` takes. Each graph is named for its file.
std::vector<graph::Graph> single_operators(const std::string& description);

// Throws unless a loaded model is for such a call.
void require_single_model(const char* type, std::span<const aclTensorDesc* const> inputs,
                          std::span<const aclTensorDesc* const> outputs, const graph::Attributes& attributes);

}  // namespace uncanny::api
