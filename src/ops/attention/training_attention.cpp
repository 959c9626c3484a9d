// Attention for training on padded sequences, and its gradient. The fourth forms take packed ones too.
#include "ops/attention/training.h"

namespace uncanny::ops {
namespace {

using training::scaled_bias;

void require_padded(Text layout) { require(layout != "TND", "inputLayout is TND; it must be BSH, SBH, BSND or BNSD"); }

void require_unquantized(Plan::OperandList scales) {
  for (const auto& [scale] : scales) require_implemented(!scale, "attention in FP8, with {}", scale.name);
}

}  // namespace

ACLNN(FlashAttentionScoreV4, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, const Optional& query_rope,
 const Optional& key_rope, const Optional& d_scale_q, const Optional& d_scale_k, const Optional& d_scale_v,
 const Optional& sink, OptionalInts prefix, OptionalInts actual_seq_q_len, OptionalInts actual_seq_kv_len,
 OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob, int64_t pre_tokens,
 int64_t next_tokens, int64_t head_num, Text input_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
 int64_t /*out_dtype*/, int64_t pse_type, Text softmax_out_layout, int64_t seed, int64_t offset,
 const Out& softmax_max_out, const Out& softmax_sum_out, const OptionalOut& /*softmax_out_out*/,
 const Out& attention_out_out) {
  require_unquantized({d_scale_q, d_scale_k, d_scale_v});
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
                    softmax_out_layout,
                    training::Seed{seed, offset}},
                   {softmax_max_out, softmax_sum_out, attention_out_out});
}

ACLNN(FlashAttentionScoreV3, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, const Optional& sink,
 OptionalInts prefix, OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob,
 int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout, int64_t /*inner_precise*/,
 int64_t sparse_mode, int64_t pse_type, const Out& softmax_max_out, const Out& softmax_sum_out,
 const OptionalOut& /*softmax_out_out*/, const Out& attention_out_out) {
  require_padded(input_layout);
  training::attend(
      plan, {query,      {},         key,         {},       value,        real_shift,  drop_mask,    padding_mask,
             atten_mask, sink,       prefix,      {},       {},           q_start_idx, kv_start_idx, scale_value,
             keep_prob,  pre_tokens, next_tokens, head_num, input_layout, sparse_mode, pse_type},
      {softmax_max_out, softmax_sum_out, attention_out_out});
}

ACLNN(FlashAttentionScoreV2, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, OptionalInts prefix,
 OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob, int64_t pre_tokens,
 int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise, int64_t sparse_mode, int64_t pse_type,
 const Out& softmax_max_out, const Out& softmax_sum_out, const OptionalOut& softmax_out_out,
 const Out& attention_out_out) {
  FlashAttentionScoreV3(plan, query, key, value, real_shift, drop_mask, padding_mask, atten_mask, {}, prefix,
                        q_start_idx, kv_start_idx, scale_value, keep_prob, pre_tokens, next_tokens, head_num,
                        input_layout, inner_precise, sparse_mode, pse_type, softmax_max_out, softmax_sum_out,
                        softmax_out_out, attention_out_out);
}

ACLNN(FlashAttentionScore, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, OptionalInts prefix,
 double scale_value, double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout,
 int64_t inner_precise, int64_t sparse_mode, const Out& softmax_max_out, const Out& softmax_sum_out,
 const OptionalOut& softmax_out_out, const Out& attention_out_out) {
  FlashAttentionScoreV2(plan, query, key, value, real_shift, drop_mask, padding_mask, atten_mask, prefix, {}, {},
                        scale_value, keep_prob, pre_tokens, next_tokens, head_num, input_layout, inner_precise,
                        sparse_mode, scaled_bias, softmax_max_out, softmax_sum_out, softmax_out_out, attention_out_out);
}

ACLNN(FlashAttentionScoreGradV4, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& /*softmax_in*/, const Tensor& attention_in,
 const Optional& sink_in, const Optional& query_rope, const Optional& key_rope, const Optional& d_scale_q,
 const Optional& d_scale_k, const Optional& d_scale_v, const Optional& d_scale_dy, const Optional& d_scale_o,
 OptionalInts prefix, OptionalInts actual_seq_q_len, OptionalInts actual_seq_kv_len, OptionalInts q_start_idx,
 OptionalInts kv_start_idx, double scale_value, double keep_prob, int64_t pre_tokens, int64_t next_tokens,
 int64_t head_num, Text input_layout, Text softmax_in_layout, int64_t /*inner_precise*/, int64_t sparse_mode,
 int64_t pse_type, int64_t seed, int64_t offset, int64_t /*out_dtype*/, const Out& dq_out, const Out& dk_out,
 const Out& dv_out, const OptionalOut& dq_rope_out, const OptionalOut& dk_rope_out, const OptionalOut& dpse_out,
 const OptionalOut& dsink_out) {
  require_unquantized({d_scale_q, d_scale_k, d_scale_v, d_scale_dy, d_scale_o});
  training::differentiate(plan,
                          {query,
                           query_rope,
                           key_in,
                           key_rope,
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
                           softmax_in_layout,
                           training::Seed{seed, offset}},
                          {softmax_max, softmax_sum, attention_in}, dy,
                          {dq_out, dq_rope_out, dk_out, dk_rope_out, dv_out, dpse_out, dsink_out});
}

ACLNN(FlashAttentionScoreGradV3, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& /*softmax_in*/, const Tensor& attention_in,
 const Optional& sink_in, OptionalInts prefix, OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value,
 double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout,
 int64_t /*inner_precise*/, int64_t sparse_mode, int64_t pse_type, const Out& dq_out, const Out& dk_out,
 const Out& dv_out, const OptionalOut& dpse_out, const OptionalOut& dsink_out) {
  require_padded(input_layout);
  training::differentiate(
      plan, {query,      {},         key_in,      {},       value,        pse_shift,   drop_mask,    padding_mask,
             atten_mask, sink_in,    prefix,      {},       {},           q_start_idx, kv_start_idx, scale_value,
             keep_prob,  pre_tokens, next_tokens, head_num, input_layout, sparse_mode, pse_type},
      {softmax_max, softmax_sum, attention_in}, dy, {dq_out, {}, dk_out, {}, dv_out, dpse_out, dsink_out});
}

ACLNN(FlashAttentionScoreGradV2, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& softmax_in, const Tensor& attention_in,
 OptionalInts prefix, OptionalInts q_start_idx, OptionalInts kv_start_idx, double scale_value, double keep_prob,
 int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout, int64_t inner_precise,
 int64_t sparse_mode, int64_t pse_type, const Out& dq_out, const Out& dk_out, const Out& dv_out,
 const OptionalOut& dpse_out) {
  FlashAttentionScoreGradV3(plan, query, key_in, value, dy, pse_shift, drop_mask, padding_mask, atten_mask, softmax_max,
                            softmax_sum, softmax_in, attention_in, {}, prefix, q_start_idx, kv_start_idx, scale_value,
                            keep_prob, pre_tokens, next_tokens, head_num, input_layout, inner_precise, sparse_mode,
                            pse_type, dq_out, dk_out, dv_out, dpse_out, {});
}

ACLNN(FlashAttentionScoreGrad, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& softmax_in, const Tensor& attention_in,
 OptionalInts prefix, double scale_value, double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num,
 Text input_layout, int64_t inner_precise, int64_t sparse_mode, const Out& dq_out, const Out& dk_out, const Out& dv_out,
 const OptionalOut& dpse_out) {
  FlashAttentionScoreGradV2(plan, query, key_in, value, dy, pse_shift, drop_mask, padding_mask, atten_mask, softmax_max,
                            softmax_sum, softmax_in, attention_in, prefix, {}, {}, scale_value, keep_prob, pre_tokens,
                            next_tokens, head_num, input_layout, inner_precise, sparse_mode, scaled_bias, dq_out,
                            dk_out, dv_out, dpse_out);
}

}  // namespace uncanny::ops
