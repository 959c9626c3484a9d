// The forms of FusedInferAttentionScore, PromptFlashAttention and IncreFlashAttention.
#include "ops/attention/inference.h"

namespace uncanny::ops {

// The manual reserves keyRopeAntiquantScale. The start indices are for a bias that is made from slopes.
ACLNN(FusedInferAttentionScoreV5, fused_infer_attention_score_v5)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, const Optional& deq_scale1,
 const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& block_table,
 const Optional& query_padding_size, const Optional& kv_padding_size, const Optional& key_antiquant_scale,
 const Optional& key_antiquant_offset, const Optional& value_antiquant_scale, const Optional& value_antiquant_offset,
 const Optional& key_shared_prefix, const Optional& value_shared_prefix, OptionalInts actual_shared_prefix_len,
 const Optional& query_rope, const Optional& key_rope, const Optional& /*key_rope_antiquant_scale*/,
 const Optional& dequant_scale_query, const Optional& learnable_sink, OptionalInts /*q_start_idx*/,
 OptionalInts /*kv_start_idx*/, int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens,
 Text input_layout, int64_t num_key_value_heads, int64_t sparse_mode, int64_t inner_precise, int64_t block_size,
 int64_t antiquant_mode, bool softmax_lse_flag, int64_t key_antiquant_mode, int64_t value_antiquant_mode,
 int64_t query_quant_mode, int64_t pse_type, const Out& attention_out, const OptionalOut& softmax_lse) {
  constexpr int64_t kPerTokenAndHead = 3;
  require(inner_precise >= 0 && inner_precise <= 3, "innerPrecise is {}; it must be 0 to 3", inner_precise);
  require_implemented(pse_type == 0, "pseType {}", pse_type);
  require(!dequant_scale_query || query_quant_mode == kPerTokenAndHead, "queryQuantMode is {}; it must be 3",
          query_quant_mode);
  uncanny::require(softmax_lse || !softmax_lse_flag, Status::op_null_parameter, "softmaxLse is null");
  const Tensor none;
  infer(plan, {.query = query,
               .keys = key,
               .values = value,
               .bias = pse_shift,
               .mask = atten_mask,
               .sinks = learnable_sink,
               .query_lengths = actual_seq_lengths,
               .key_lengths = actual_seq_lengths_kv,
               .query_padding = query_padding_size,
               .key_padding = kv_padding_size,
               .query_rope = query_rope,
               .key_rope = key_rope,
               .key_prefix = key_shared_prefix,
               .value_prefix = value_shared_prefix,
               .prefix_length = actual_shared_prefix_len,
               .table = block_table,
               .block_size = block_size,
               .both = {antiquant_scale, antiquant_offset, antiquant_mode},
               .of_keys = {key_antiquant_scale, key_antiquant_offset, key_antiquant_mode},
               .of_values = {value_antiquant_scale, value_antiquant_offset, value_antiquant_mode},
               .query_scales = dequant_scale_query,
               .score_scale = deq_scale1,
               .weight_scale = quant_scale1,
               .sum_scale = deq_scale2,
               .out_scale = quant_scale2,
               .out_offset = quant_offset2,
               .heads = num_heads,
               .key_heads = num_key_value_heads != 0 ? num_key_value_heads : num_heads,
               .scale = scale_value,
               .layout = input_layout,
               .sparse_mode = sparse_mode,
               .before = pre_tokens,
               .after = next_tokens,
               .out = attention_out,
               .log_sum_exp = softmax_lse_flag ? softmax_lse : none});
}

ACLNN(FusedInferAttentionScoreV4, fused_infer_attention_score_v4)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, const Optional& deq_scale1,
 const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& block_table,
 const Optional& query_padding_size, const Optional& kv_padding_size, const Optional& key_antiquant_scale,
 const Optional& key_antiquant_offset, const Optional& value_antiquant_scale, const Optional& value_antiquant_offset,
 const Optional& key_shared_prefix, const Optional& value_shared_prefix, OptionalInts actual_shared_prefix_len,
 const Optional& query_rope, const Optional& key_rope, const Optional& key_rope_antiquant_scale,
 const Optional& dequant_scale_query, const Optional& learnable_sink, int64_t num_heads, double scale_value,
 int64_t pre_tokens, int64_t next_tokens, Text input_layout, int64_t num_key_value_heads, int64_t sparse_mode,
 int64_t inner_precise, int64_t block_size, int64_t antiquant_mode, bool softmax_lse_flag, int64_t key_antiquant_mode,
 int64_t value_antiquant_mode, int64_t query_quant_mode, const Out& attention_out, const OptionalOut& softmax_lse) {
  FusedInferAttentionScoreV5(
      plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv, deq_scale1,
      quant_scale1, deq_scale2, quant_scale2, quant_offset2, antiquant_scale, antiquant_offset, block_table,
      query_padding_size, kv_padding_size, key_antiquant_scale, key_antiquant_offset, value_antiquant_scale,
      value_antiquant_offset, key_shared_prefix, value_shared_prefix, actual_shared_prefix_len, query_rope, key_rope,
      key_rope_antiquant_scale, dequant_scale_query, learnable_sink, {}, {}, num_heads, scale_value, pre_tokens,
      next_tokens, input_layout, num_key_value_heads, sparse_mode, inner_precise, block_size, antiquant_mode,
      softmax_lse_flag, key_antiquant_mode, value_antiquant_mode, query_quant_mode, 0, attention_out, softmax_lse);
}

ACLNN(FusedInferAttentionScoreV3, fused_infer_attention_score_v3)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, const Optional& deq_scale1,
 const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& block_table,
 const Optional& query_padding_size, const Optional& kv_padding_size, const Optional& key_antiquant_scale,
 const Optional& key_antiquant_offset, const Optional& value_antiquant_scale, const Optional& value_antiquant_offset,
 const Optional& key_shared_prefix, const Optional& value_shared_prefix, OptionalInts actual_shared_prefix_len,
 const Optional& query_rope, const Optional& key_rope, const Optional& key_rope_antiquant_scale, int64_t num_heads,
 double scale_value, int64_t pre_tokens, int64_t next_tokens, Text input_layout, int64_t num_key_value_heads,
 int64_t sparse_mode, int64_t inner_precise, int64_t block_size, int64_t antiquant_mode, bool softmax_lse_flag,
 int64_t key_antiquant_mode, int64_t value_antiquant_mode, const Out& attention_out, const OptionalOut& softmax_lse) {
  FusedInferAttentionScoreV4(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv,
                             deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2, antiquant_scale,
                             antiquant_offset, block_table, query_padding_size, kv_padding_size, key_antiquant_scale,
                             key_antiquant_offset, value_antiquant_scale, value_antiquant_offset, key_shared_prefix,
                             value_shared_prefix, actual_shared_prefix_len, query_rope, key_rope,
                             key_rope_antiquant_scale, {}, {}, num_heads, scale_value, pre_tokens, next_tokens,
                             input_layout, num_key_value_heads, sparse_mode, inner_precise, block_size, antiquant_mode,
                             softmax_lse_flag, key_antiquant_mode, value_antiquant_mode, 0, attention_out, softmax_lse);
}

ACLNN(FusedInferAttentionScoreV2, fused_infer_attention_score_v2)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, const Optional& deq_scale1,
 const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& block_table,
 const Optional& query_padding_size, const Optional& kv_padding_size, const Optional& key_antiquant_scale,
 const Optional& key_antiquant_offset, const Optional& value_antiquant_scale, const Optional& value_antiquant_offset,
 const Optional& key_shared_prefix, const Optional& value_shared_prefix, OptionalInts actual_shared_prefix_len,
 int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens, Text input_layout,
 int64_t num_key_value_heads, int64_t sparse_mode, int64_t inner_precise, int64_t block_size, int64_t antiquant_mode,
 bool softmax_lse_flag, int64_t key_antiquant_mode, int64_t value_antiquant_mode, const Out& attention_out,
 const OptionalOut& softmax_lse) {
  FusedInferAttentionScoreV3(
      plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv, deq_scale1,
      quant_scale1, deq_scale2, quant_scale2, quant_offset2, antiquant_scale, antiquant_offset, block_table,
      query_padding_size, kv_padding_size, key_antiquant_scale, key_antiquant_offset, value_antiquant_scale,
      value_antiquant_offset, key_shared_prefix, value_shared_prefix, actual_shared_prefix_len, {}, {}, {}, num_heads,
      scale_value, pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode, inner_precise, block_size,
      antiquant_mode, softmax_lse_flag, key_antiquant_mode, value_antiquant_mode, attention_out, softmax_lse);
}

ACLNN(FusedInferAttentionScore, fused_infer_attention_score)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, const Optional& deq_scale1,
 const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& block_table,
 const Optional& query_padding_size, const Optional& kv_padding_size, int64_t num_heads, double scale_value,
 int64_t pre_tokens, int64_t next_tokens, Text input_layout, int64_t num_key_value_heads, int64_t sparse_mode,
 int64_t inner_precise, int64_t block_size, int64_t antiquant_mode, bool softmax_lse_flag, const Out& attention_out,
 const OptionalOut& softmax_lse) {
  FusedInferAttentionScoreV2(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv,
                             deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2, antiquant_scale,
                             antiquant_offset, block_table, query_padding_size, kv_padding_size, {}, {}, {}, {}, {}, {},
                             {}, num_heads, scale_value, pre_tokens, next_tokens, input_layout, num_key_value_heads,
                             sparse_mode, inner_precise, block_size, antiquant_mode, softmax_lse_flag, 0, 0,
                             attention_out, softmax_lse);
}

ACLNN(PromptFlashAttentionV3, prompt_flash_attention_v3)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& pse_shift,
 const Optional& atten_mask, OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv,
 const Optional& deq_scale1, const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2,
 const Optional& quant_offset2, int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens,
 Text input_layout, int64_t num_key_value_heads, int64_t sparse_mode, int64_t inner_precise, const Out& attention_out) {
  FusedInferAttentionScore(plan, query, {&key, 1}, {&value, 1}, pse_shift, atten_mask, actual_seq_lengths,
                           actual_seq_lengths_kv, deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2, {},
                           {}, {}, {}, {}, num_heads, scale_value, pre_tokens, next_tokens, input_layout,
                           num_key_value_heads, sparse_mode, inner_precise, 0, 0, false, attention_out, {});
}

ACLNN(PromptFlashAttentionV2, prompt_flash_attention_v2)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& pse_shift,
 const Optional& atten_mask, OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv,
 const Optional& deq_scale1, const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2,
 const Optional& quant_offset2, int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens,
 Text input_layout, int64_t num_key_value_heads, int64_t sparse_mode, const Out& attention_out) {
  PromptFlashAttentionV3(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, actual_seq_lengths_kv,
                         deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2, num_heads, scale_value,
                         pre_tokens, next_tokens, input_layout, num_key_value_heads, sparse_mode, 0, attention_out);
}

ACLNN(PromptFlashAttention, prompt_flash_attention)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& pse_shift,
 const Optional& atten_mask, OptionalInts actual_seq_lengths, int64_t num_heads, double scale_value, int64_t pre_tokens,
 int64_t next_tokens, Text input_layout, int64_t num_key_value_heads, const Out& attention_out) {
  PromptFlashAttentionV2(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, {}, {}, {}, {}, {}, {},
                         num_heads, scale_value, pre_tokens, next_tokens, input_layout, num_key_value_heads, 0,
                         attention_out);
}

ACLNN(IncreFlashAttentionV4, incre_flash_attention_v4)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, const Optional& dequant_scale1, const Optional& quant_scale1,
 const Optional& dequant_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& blocktable,
 const Optional& kv_padding_size, int64_t num_heads, double scale_value, Text input_layout, int64_t num_key_value_heads,
 int64_t block_size, int64_t inner_precise, const Out& attention_out) {
  FusedInferAttentionScore(plan, query, key, value, pse_shift, atten_mask, {}, actual_seq_lengths, dequant_scale1,
                           quant_scale1, dequant_scale2, quant_scale2, quant_offset2, antiquant_scale, antiquant_offset,
                           blocktable, {}, kv_padding_size, num_heads, scale_value, INT32_MAX, INT32_MAX, input_layout,
                           num_key_value_heads, 0, inner_precise, block_size, 0, false, attention_out, {});
}

ACLNN(IncreFlashAttentionV3, incre_flash_attention_v3)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, const Optional& dequant_scale1, const Optional& quant_scale1,
 const Optional& dequant_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& blocktable, int64_t num_heads,
 double scale_value, Text input_layout, int64_t num_key_value_heads, int64_t block_size, int64_t inner_precise,
 const Out& attention_out) {
  IncreFlashAttentionV4(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, dequant_scale1,
                        quant_scale1, dequant_scale2, quant_scale2, quant_offset2, antiquant_scale, antiquant_offset,
                        blocktable, {}, num_heads, scale_value, input_layout, num_key_value_heads, block_size,
                        inner_precise, attention_out);
}

ACLNN(IncreFlashAttentionV2, incre_flash_attention_v2)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, const Optional& dequant_scale1, const Optional& quant_scale1,
 const Optional& dequant_scale2, const Optional& quant_scale2, const Optional& quant_offset2, int64_t num_heads,
 double scale_value, Text input_layout, int64_t num_key_value_heads, const Out& attention_out) {
  IncreFlashAttentionV3(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, dequant_scale1,
                        quant_scale1, dequant_scale2, quant_scale2, quant_offset2, {}, {}, {}, num_heads, scale_value,
                        input_layout, num_key_value_heads, 0, 0, attention_out);
}

ACLNN(IncreFlashAttention, incre_flash_attention)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, int64_t num_heads, double scale_value, Text input_layout, int64_t num_key_value_heads,
 const Out& attention_out) {
  IncreFlashAttentionV2(plan, query, key, value, pse_shift, atten_mask, actual_seq_lengths, {}, {}, {}, {}, {},
                        num_heads, scale_value, input_layout, num_key_value_heads, attention_out);
}

}  // namespace uncanny::ops
