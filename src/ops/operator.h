// How an operator is written. Its declaration is all that there is of it:
//
//   ACLNN(Abs, abs)(Plan& plan, const Tensor& self, const Out& out) { ... }
//
// The build reads this, and makes aclnnAbsGetWorkspaceSize, aclnnAbs, the header aclnnop/aclnn_abs.h, and a prototype
// for other operators to call: in "ops/declared/math/unary.h", if this is math/unary.cpp. The parameters' types are
// those below, `Tensor`, `Scalar`, `Dtype`, and C's numbers. Their names are the manual's, in snake case; messages give
// them as the manual does.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "primitives/plan.h"

#define ACLNN(name, ...) void name

namespace uncanny::ops {

using Optional = Tensor;  // absent for a null pointer
using Packed = Tensor;    // may be in FRACTAL_NZ, which no other kind may
using Out = Tensor;
using Stored = Tensor;  // may have any private format, and then has its storage's shape
using StoredOut = Tensor;
using OptionalOut = Tensor;

// One argument, as two buffers. The plan sees to it that `in` keeps its values for as long as they are read.
struct InOut {
  Tensor in, out;
};
using OptionalInOut = InOut;
using PackedInOut = InOut;

// A list of tensors may hold absent ones. An optional list is empty for a null pointer.
using Tensors = std::span<const Tensor>;
using PackedTensors = Tensors;
using OptionalTensors = Tensors;
using OutTensors = Tensors;
using OptionalOutTensors = Tensors;
using InOutTensors = std::span<const InOut>;
using Scalars = std::span<const Scalar>;
using Ints = std::span<const int64_t>;
using OptionalInts = Ints;
using Floats = std::span<const float>;
using Bools = std::span<const bool>;
using OptionalBools = Bools;
using OptionalScalar = std::optional<Scalar>;
using Text = std::string_view;

// Refuses the call with 161002.
template <typename... Args>
void require(bool condition, fmt::format_string<Args...> text, Args&&... args) {
  uncanny::require(condition, Status::op_invalid_parameter, text, std::forward<Args>(args)...);
}

// For what the device does and Uncanny does not.
template <typename... Args>
void require_implemented(bool condition, fmt::format_string<Args...> what, Args&&... args) {
  if (!condition) fail(Status::op_unsupported, "{} is not implemented", fmt::format(what, std::forward<Args>(args)...));
}

}  // namespace uncanny::ops
