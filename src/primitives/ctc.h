// Connectionist temporal classification. The real operands are all FLOAT or all DOUBLE, with contiguous rows.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// The inputs:
//   log-probabilities  [batch, time, classes]
//   labels             [count]      INT64, contiguous; one that is no class is a fault
//   extents            [batch, 3]   INT64, contiguous: a sequence's steps, its first label, and how many it has
// The outputs:
//   loss               [batch]
//   log-alpha          [batch, time, states]   at least 2 labels + 1 states; -inf where a sequence has none
struct CtcLoss {
  static constexpr const char* kName = "ctc_loss";
  static constexpr bool kWorksInPlace = false;

  int64_t blank;
};

// The inputs are those of CtcLoss, its outputs, and the loss's gradient. The output has the log-probabilities' shape.
// As in PyTorch, it is the gradient with respect to the logits from which a log-softmax made them.
struct CtcGradient {
  static constexpr const char* kName = "ctc_gradient";
  static constexpr bool kWorksInPlace = false;

  int64_t blank;
  bool zeroes_infinite;  // an infinite loss gives 0, and not NaN
};

}  // namespace uncanny::prim
