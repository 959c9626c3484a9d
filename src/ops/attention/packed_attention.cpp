// Attention for training on packed sequences, and its gradient.
#include "ops/attention/training.h"

namespace uncanny::ops {
namespace {

using training::scaled_bias;

void require_packed(Text layout) { require(layout == "TND", "inputLayout is {}; it must be TND", layout); }

}  // namespace

ACLNN(FlashAttentionVarLenScoreV5, flash_attention_score)
(Plan& plan, const Tensor& query, const Optional& query_rope, const Tensor& key, const Optional& key_rope,
 const Tensor& value, const Optional& real_shift, const Optional& drop_mask, const Optional& padding_mask,
 const Optional& atten_mask, const Optional& sink, OptionalInts prefix, Ints actual_seq_q_len, Ints actual_seq_kv_len,
 OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob, int64_t pre_tokens,
 int64_t next_tokens, int64_t head_num, Text input_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
 int64_t pse_type, Text softmax_out_layout, const Out& softmax_max_out, const Out& softmax_sum_out,
 const OptionalOut& /*softmax_out_out*/, const Out& attention_out_out) {
  require_packed(input_layout);
  training::attend(plan,
                   {query,
                    query_rope,
                    key,
                    key_rope,
                    value,
                    real_shift,
                    drop_mask,
                    padding_mask,
                    atten_mask,
                    sink,
                    prefix,
                    actual_seq_q_len,
                    actual_seq_kv_len,
                    q_start_idx,
                    kv_start_idx,
                    scale_value,
                    keep_prob,
                    pre_tokens,
                    next_tokens,
                    head_num,
                    input_layout,
                    sparse_mode,
                    pse_type,
                    softmax_out_layout},
                   {softmax_max_out, softmax_sum_out, attention_out_out});
}

ACLNN(FlashAttentionVarLenScoreV4, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, OptionalInts prefix,
 Ints actual_seq_q_len, Ints actual_seq_kv_len, double scale_value, double keep_prob, int64_t pre_tokens,
 int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise, int64_t sparse_mode,
 Text softmax_out_layout, const Out& softmax_max_out, const Out& softmax_sum_out, const OptionalOut& softmax_out_out,
 const Out& attention_out_out) {
  FlashAttentionVarLenScoreV5(plan, query, {}, key, {}, value, real_shift, drop_mask, padding_mask, atten_mask, {},
                              prefix, actual_seq_q_len, actual_seq_kv_len, {}, {}, scale_value, keep_prob, pre_tokens,
                              next_tokens, head_num, input_layout, inner_precise, sparse_mode, scaled_bias,
                              softmax_out_layout, softmax_max_out, softmax_sum_out, softmax_out_out, attention_out_out);
}

ACLNN(FlashAttentionVarLenScoreV3, flash_attention_score)
(Plan& plan, const Tensor& query, const Optional& query_rope, const Tensor& key, const Optional& key_rope,
 const Tensor& value, const Optional& real_shift, const Optional& drop_mask, const Optional& padding_mask,
 const Optional& atten_mask, OptionalInts prefix, Ints actual_seq_q_len, Ints actual_seq_kv_len,
 OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob, int64_t pre_tokens,
 int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise, int64_t sparse_mode, int64_t pse_type,
 const Out& softmax_max_out, const Out& softmax_sum_out, const OptionalOut& softmax_out_out,
 const Out& attention_out_out) {
  FlashAttentionVarLenScoreV5(plan, query, query_rope, key, key_rope, value, real_shift, drop_mask, padding_mask,
                              atten_mask, {}, prefix, actual_seq_q_len, actual_seq_kv_len, q_start_idx, kv_start_idx,
                              scale_value, keep_prob, pre_tokens, next_tokens, head_num, input_layout, inner_precise,
                              sparse_mode, pse_type, {}, softmax_max_out, softmax_sum_out, softmax_out_out,
                              attention_out_out);
}

ACLNN(FlashAttentionVarLenScoreV2, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, OptionalInts prefix,
 Ints actual_seq_q_len, Ints actual_seq_kv_len, OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value,
 double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise,
 int64_t sparse_mode, int64_t pse_type, const Out& softmax_max_out, const Out& softmax_sum_out,
 const OptionalOut& softmax_out_out, const Out& attention_out_out) {
  FlashAttentionVarLenScoreV5(plan, query, {}, key, {}, value, real_shift, drop_mask, padding_mask, atten_mask, {},
                              prefix, actual_seq_q_len, actual_seq_kv_len, q_start_idx, kv_start_idx, scale_value,
                              keep_prob, pre_tokens, next_tokens, head_num, input_layout, inner_precise, sparse_mode,
                              pse_type, {}, softmax_max_out, softmax_sum_out, softmax_out_out, attention_out_out);
}

ACLNN(FlashAttentionVarLenScore, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, OptionalInts prefix,
 Ints actual_seq_q_len, Ints actual_seq_kv_len, double scale_value, double keep_prob, int64_t pre_tokens,
 int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise, int64_t sparse_mode,
 const Out& softmax_max_out, const Out& softmax_sum_out, const OptionalOut& softmax_out_out,
 const Out& attention_out_out) {
  FlashAttentionVarLenScoreV5(plan, query, {}, key, {}, value, real_shift, drop_mask, padding_mask, atten_mask, {},
                              prefix, actual_seq_q_len, actual_seq_kv_len, {}, {}, scale_value, keep_prob, pre_tokens,
                              next_tokens, head_num, input_layout, inner_precise, sparse_mode, scaled_bias, {},
                              softmax_max_out, softmax_sum_out, softmax_out_out, attention_out_out);
}

ACLNN(FlashAttentionUnpaddingScoreGradV5, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Optional& query_rope, const Tensor& key_in, const Optional& key_in_rope,
 const Tensor& value, const Tensor& dy, const Optional& pse_shift, const Optional& drop_mask,
 const Optional& padding_mask, const Optional& atten_mask, const Tensor& softmax_max, const Tensor& softmax_sum,
 const Optional& /*softmax_in*/, const Tensor& attention_in, const Optional& sink_in, OptionalInts prefix,
 Ints actual_seq_q_len, Ints actual_seq_kv_len, OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value,
 double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout,
 int64_t /*inner_precise*/, int64_t sparse_mode, int64_t pse_type, Text softmax_in_layout, const Out& dq_out,
 const OptionalOut& dq_rope_out, const Out& dk_out, const OptionalOut& dk_rope_out, const Out& dv_out,
 const OptionalOut& dpse_out, const OptionalOut& dsink_out) {
  require_packed(input_layout);
  training::differentiate(plan,
                          {query,
                           query_rope,
                           key_in,
                           key_in_rope,
                           value,
                           pse_shift,
                           drop_mask,
                           padding_mask,
                           atten_mask,
                           sink_in,
                           prefix,
                           actual_seq_q_len,
                           actual_seq_kv_len,
                           q_start_idx,
                           kv_start_idx,
                           scale_value,
                           keep_prob,
                           pre_tokens,
                           next_tokens,
                           head_num,
                           input_layout,
                           sparse_mode,
                           pse_type,
                           softmax_in_layout},
                          {softmax_max, softmax_sum, attention_in}, dy,
                          {dq_out, dq_rope_out, dk_out, dk_rope_out, dv_out, dpse_out, dsink_out});
}

ACLNN(FlashAttentionUnpaddingScoreGradV4, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& softmax_in, const Tensor& attention_in,
 OptionalInts prefix, Ints actual_seq_q_len, Ints actual_seq_kv_len, double scale_value, double keep_prob,
 int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise,
 int64_t sparse_mode, const Out& dq_out, const Out& dk_out, const Out& dv_out, const OptionalOut& dpse_out,
 Text softmax_in_layout) {
  FlashAttentionUnpaddingScoreGradV5(plan, query, {}, key_in, {}, value, dy, pse_shift, drop_mask, padding_mask,
                                     atten_mask, softmax_max, softmax_sum, softmax_in, attention_in, {}, prefix,
                                     actual_seq_q_len, actual_seq_kv_len, {}, {}, scale_value, keep_prob, pre_tokens,
                                     next_tokens, head_num, input_layout, inner_precise, sparse_mode, scaled_bias,
                                     softmax_in_layout, dq_out, {}, dk_out, {}, dv_out, dpse_out, {});
}

ACLNN(FlashAttentionUnpaddingScoreGradV3, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Optional& query_rope, const Tensor& key_in, const Optional& key_in_rope,
 const Tensor& value, const Tensor& dy, const Optional& pse_shift, const Optional& drop_mask,
 const Optional& padding_mask, const Optional& atten_mask, const Tensor& softmax_max, const Tensor& softmax_sum,
 const Optional& softmax_in, const Tensor& attention_in, OptionalInts prefix, Ints actual_seq_q_len,
 Ints actual_seq_kv_len, OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob,
 int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise,
 int64_t sparse_mode, int64_t pse_type, const Out& dq_out, const OptionalOut& dq_rope_out, const Out& dk_out,
 const OptionalOut& dk_rope_out, const Out& dv_out, const OptionalOut& dpse_out) {
  FlashAttentionUnpaddingScoreGradV5(
      plan, query, query_rope, key_in, key_in_rope, value, dy, pse_shift, drop_mask, padding_mask, atten_mask,
      softmax_max, softmax_sum, softmax_in, attention_in, {}, prefix, actual_seq_q_len, actual_seq_kv_len, q_start_idx,
      kv_start_idx, scale_value, keep_prob, pre_tokens, next_tokens, head_num, input_layout, inner_precise, sparse_mode,
      pse_type, {}, dq_out, dq_rope_out, dk_out, dk_rope_out, dv_out, dpse_out, {});
}

ACLNN(FlashAttentionUnpaddingScoreGradV2, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& softmax_in, const Tensor& attention_in,
 OptionalInts prefix, Ints actual_seq_q_len, Ints actual_seq_kv_len, OptionalInts q_start_idx,
 OptionalInts kv_start_idx, double scale_value, double keep_prob, int64_t pre_tokens, int64_t next_tokens,
 int64_t head_num, Text input_layout, int64_t inner_precise, int64_t sparse_mode, int64_t pse_type, const Out& dq_out,
 const Out& dk_out, const Out& dv_out, const OptionalOut& dpse_out) {
  FlashAttentionUnpaddingScoreGradV5(plan, query, {}, key_in, {}, value, dy, pse_shift, drop_mask, padding_mask,
                                     atten_mask, softmax_max, softmax_sum, softmax_in, attention_in, {}, prefix,
                                     actual_seq_q_len, actual_seq_kv_len, q_start_idx, kv_start_idx, scale_value,
                                     keep_prob, pre_tokens, next_tokens, head_num, input_layout, inner_precise,
                                     sparse_mode, pse_type, {}, dq_out, {}, dk_out, {}, dv_out, dpse_out, {});
}

ACLNN(FlashAttentionUnpaddingScoreGrad, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& softmax_in, const Tensor& attention_in,
 OptionalInts prefix, Ints actual_seq_q_len, Ints actual_seq_kv_len, double scale_value, double keep_prob,
 int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise,
 int64_t sparse_mode, const Out& dq_out, const Out& dk_out, const Out& dv_out, const OptionalOut& dpse_out) {
  FlashAttentionUnpaddingScoreGradV5(plan, query, {}, key_in, {}, value, dy, pse_shift, drop_mask, padding_mask,
                                     atten_mask, softmax_max, softmax_sum, softmax_in, attention_in, {}, prefix,
                                     actual_seq_q_len, actual_seq_kv_len, {}, {}, scale_value, keep_prob, pre_tokens,
                                     next_tokens, head_num, input_layout, inner_precise, sparse_mode, scaled_bias, {},
                                     dq_out, {}, dk_out, {}, dv_out, dpse_out, {});
}

}  // namespace uncanny::ops
