// What L2_DFX_PHASE_1 has said of the function that this thread is in.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "aclnn/opdev/op_dfx.h"

namespace uncanny::opdev {

// Null outside one.
const Call* current_call();

// The tensors of a parameter, which may be null; nothing if it is neither a tensor nor a list.
std::optional<std::span<const aclTensor* const>> tensors_of(const Value& parameter);

// As the source spells it.
std::string_view name_of(const Parameters& parameters, size_t index);

// Of the current call's parameter that holds the tensor, or else null.
const char* name_of(const aclTensor* tensor);

// A copy that lasts as long as the process, as the names in a plan must.
const char* lasting(std::string_view name);

}  // namespace uncanny::opdev
