// Attention for inference, as the newest form of FusedInferAttentionScore takes it.
#pragma once

#include "ops/checks.h"

namespace uncanny::ops {

struct Antiquant {
  const Tensor &scale, &offset;
  int64_t mode;
};

struct Inference {
  const Tensor& query;
  Tensors keys, values;
  const Tensor &bias, &mask, &sinks;
  Ints query_lengths, key_lengths;
  const Tensor &query_padding, &key_padding;
  const Tensor &query_rope, &key_rope;
  const Tensor &key_prefix, &value_prefix;
  Ints prefix_length;
  const Tensor& table;
  int64_t block_size;
  Antiquant both, of_keys, of_values;
  // For an INT8 query: what its numbers or its scores stand for, and the scales of its weights before and after use.
  const Tensor &query_scales, &score_scale, &weight_scale, &sum_scale;
  const Tensor &out_scale, &out_offset;
  int64_t heads, key_heads;
  double scale;
  Text layout;
  int64_t sparse_mode, before, after;
  const Tensor &out, &log_sum_exp;
};

void infer(Plan& plan, const Inference& given);

}  // namespace uncanny::ops
