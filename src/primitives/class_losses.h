// Losses whose targets are the numbers of classes. A target that is no class is a fault.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// The values are PyTorch's and CANN's.
enum class Reduction : uint8_t { none, mean, sum };

// -weight[target] x[target] at each position. Reals are f32, f16 or bf16, and all operands have any strides.
//
// Inputs: x, with the shape of the targets and then the classes; targets, i64; weight, of one dimension, or absent
// for 1. Outputs: the loss, with the targets' shape if there is no reduction; the total weight, which is then 0.
struct NllLoss {
  static constexpr const char* kName = "nll_loss";
  static constexpr bool kWorksInPlace = false;

  Reduction reduction;
  int64_t ignored;  // a target that counts for nothing
};

// Inputs: the loss's gradient, with the targets' shape; targets; weight; a number to divide by, or absent for 1.
// The output is shaped as x, and keeps what no target chooses.
struct NllLossGradient {
  static constexpr const char* kName = "nll_loss_gradient";
  static constexpr bool kWorksInPlace = false;

  int64_t ignored;
};

// For each row, the sum of max(0, 1 - x[target] + x[other]) over its targets and the classes that are not among them,
// divided by the number of classes. A negative target ends a row's list. All operands are contiguous.
//
// Inputs, both [rows, classes]: x, f32; targets, i64. Outputs, f32: the losses; like x, 1 at each target and else 0.
struct MultilabelMargin {
  static constexpr const char* kName = "multilabel_margin";
  static constexpr bool kWorksInPlace = false;
};

}  // namespace uncanny::prim
