// Attention for training and its gradient, of which the operators for padded and for packed sequences are forms.
#pragma once

#include "ops/operator.h"

namespace uncanny::ops::training {

// The first two say whether a bias is added after the scale, or before it. The others make one from slopes.
enum BiasType : uint8_t { unscaled_bias, scaled_bias, linear_alibi, root_alibi };

struct Seed {
  int64_t seed, offset;
};

// What both directions are given.
struct Arguments {
  const Tensor &query, &query_rope, &key, &key_rope, &value, &bias, &kept, &padding, &mask, &sinks;
  Ints prefixes, query_ends, key_ends, query_start, key_start;
  double scale, keep_prob;
  int64_t before, after, heads;
  Text layout;
  int64_t sparse_mode, bias_type;
  Text statistics_layout = {};
  std::optional<Seed> seed = {};  // for DropoutGenMask, if there is no `kept`
};

// What the one direction leaves for the other.
struct Results {
  const Tensor &peak, &total, &result;
};

struct Gradients {
  const Tensor &query, &query_rope, &key, &key_rope, &value, &bias, &sinks;
};

void attend(Plan& plan, const Arguments& given, const Results& out);
void differentiate(Plan& plan, const Arguments& given, const Results& saved, const Tensor& dy, const Gradients& out);

}  // namespace uncanny::ops::training
