// ONNX's operators keep their own types in a graph, and expand when it is traced, since their meaning depends on
// ranks and dtypes. Each node has the version of its operator set as an attribute.
#pragma once

#include "graph/arrays/layers.h"

#define UNCANNY_ONNX(...) UNCANNY_EXPANSIONS("ai.onnx::", __VA_ARGS__)

namespace uncanny::graph::onnx {

inline int64_t version(const Call& c) { return c.integer("_opset"); }

// From TensorProto's numbers. Throws for one that graphs do not compute in.
[[gnu::visibility("default")]] Dtype dtype_of(int64_t number);

inline Dtype dtype_in(const Call& c, const char* name, Dtype usual) {
  return c.integer(name, 0) == 0 ? usual : dtype_of(c.integer(name));
}

// What older versions have as an attribute, and newer ones as an input.
inline List list_in(const Call& c, int input, const char* name) {
  return c.optional(input) ? c[input].ints() : c.ints(name, List());
}

}  // namespace uncanny::graph::onnx
