#pragma once

namespace uncanny::prim {

// Softmax along an axis. All operands have one dtype: f32, f16, bf16 or f64.
//
// Inputs, dense from the axis on: x; labels (optional).
// Outputs, contiguous: y; loss, if there are labels.
// Labels need the last axis. Then y is softmax(x) - labels, and loss is each row's cross entropy.
struct Softmax {
  static constexpr const char* kName = "softmax";
  static constexpr bool kWorksInPlace = true;

  int axis;
  bool gives_logarithms = false;
};

}  // namespace uncanny::prim
