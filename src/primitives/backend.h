// What runs primitives. A back end is a library of its own, loaded when the first operator is planned.
//
// A primitive is a small, trivially copyable struct with
//   static constexpr const char* kName;
//   static constexpr bool kWorksInPlace;   whether an input may be the very same view as an output
// Its comment says what its operands are. It is never run if all its outputs are empty. An operand that it does without
// is absent, and so false. It touches no byte outside its operands.
#pragma once

#include <span>
#include <string_view>

#include "primitives/tensor.h"

namespace uncanny::prim {

using Operands = std::span<const Tensor>;

// Throws for a fault that only the data show, such as an index out of range.
using Kernel = void (*)(const void* primitive, Operands inputs, Operands outputs);

// Throws if the back end lacks it.
Kernel kernel_named(std::string_view name);

}  // namespace uncanny::prim

// Each back end exports this. Null for a primitive that it lacks.
extern "C" [[gnu::visibility("default")]] uncanny::prim::Kernel uncanny_backend_kernel(const char* name);
