#pragma once

#include "ops/operator.h"

namespace uncanny::ops {

// An attention over some of the keys: [queries, width] with contiguous rows, and [queries], contiguous, in FLOAT.
struct PartialAttention {
  Tensor result, log_sum_exp;
};

// The parts have one dtype. The whole may lack its log-sum-exp.
void join_attentions(Plan& plan, std::span<const PartialAttention> parts, const PartialAttention& whole);

}  // namespace uncanny::ops
