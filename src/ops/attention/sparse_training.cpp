// Attention for training over blocks of keys that flags or lists choose, and its gradients.
#include <cmath>

#include "ops/attention/selected.h"
#include "ops/contiguous_rows.h"
#include "ops/fill.h"

namespace uncanny::ops {
namespace {

class SparseAttention : public selected::QueriesAndKeys {
 public:
  SparseAttention(Plan& plan, Text layout, const Tensor& given_query, const Tensor& given_key,
                  const Tensor& given_value, double scale, const Tensor& query_rope = {}, const Tensor& key_rope = {})
      : QueriesAndKeys(plan, layout, given_query, given_key, query_rope, key_rope),
        plan_(plan),
        attention_{{}, static_cast<float>(scale)} {
    require_same_dtype(given_value, given_query);
    value_ = by_positions(given_value, layout);
    require_by_heads(value_, key.shape.with(3, value_.shape[3]));
    value_ = with_contiguous_rows(plan, value_);
  }

  void place(std::span<const prim::Span> spans) {
    spans_ = constant_spans(plan_, spans);
    int64_t used = 0;
    for (const prim::Span& span : spans) used += span.queries;
    may_have_spare_queries_ = used != query.shape[0] * query.shape[2];
  }
  void place(const Tensor& query_lengths, const Tensor& key_lengths) {
    spans_ = locate(plan_, query_lengths, key_lengths);
    may_have_spare_queries_ = static_cast<bool>(query_lengths);
  }

  void choose_by_lists(const Tensor& indices, int64_t block, bool is_causal) {
    require(block > 0, "a block has {} keys; it must have at least one", block);
    lists_ = lists(plan_, indices);
    attention_.choice = {.key_block = block, .is_causal = is_causal};
  }
  void choose_by_flags(const Tensor& flags, int64_t query_block, int64_t key_block) {
    flags_ = with_contiguous_rows(plan_, flags);
    attention_.choice = {query_block, key_block};
  }

  // The statistics are [batch, heads, positions].
  void attend(const Tensor& out, const Tensor& logarithms, const Tensor& peaks, const Tensor& totals) const {
    const Tensor result = output_with_contiguous_rows(plan_, as_result(out)), none;
    if (may_have_spare_queries_) {
      for (const Tensor& each : {result, totals}) fill(plan_, each, 0);
      for (const Tensor& each : {logarithms, peaks}) fill(plan_, each, -INFINITY);
    }
    plan_.add(attention_, {spans_, none, lists_, flags_, query, key, value_, none, none, none},
              {result, logarithms, peaks, totals});
  }

  // Without totals, the peaks are the log-sum-exp.
  void differentiate(const Tensor& result, const Tensor& dy, const Tensor& peaks, const Tensor& totals,
                     const RopeGradient& dq, const RopeGradient& dk, const RopeGradient& dv) const {
    const auto view = [&](const RopeGradient& gradient) { return by_positions(gradient.rows(), layout); };
    const Tensor saved = with_contiguous_rows(plan_, as_result(result));
    const Tensor feedback = with_contiguous_rows(plan_, as_result(dy));
    if (may_have_spare_queries_) fill(plan_, dq.rows(), 0);
    plan_.add(prim::SelectedAttentionGradient{attention_},
              {spans_, Tensor{}, lists_, flags_, query, key, value_, saved, feedback, peaks, totals},
              {view(dq), view(dk), view(dv)});
    dq.deliver(plan_);
    dk.deliver(plan_);
  }

  // Of a statistic in the queries' layout, with so many copies of each number.
  Tensor first_copies(const Tensor& statistic, int64_t copies) const {
    require_dtype(statistic, {Dtype::f32});
    const Tensor view = by_positions(statistic, layout);
    require_by_heads(view, query.shape.with(3, copies));
    return view.selected(3, 0);
  }

 private:
  Tensor as_result(const Tensor& tensor) const {
    require_same_dtype(tensor, query);
    const Tensor view = by_positions(tensor, layout);
    require_by_heads(view, query.shape.with(3, value_.shape[3]));
    return view;
  }

  Plan& plan_;
  prim::SelectedAttention attention_;
  Tensor value_, spans_, lists_, flags_;
  bool may_have_spare_queries_ = false;
};

RopeGradient plain_gradient(Plan& plan, const Tensor& of, const Tensor& out) { return {plan, of, {}, out, {}}; }

struct BlockOptions {
  const Tensor &flags, &mask;
  Ints block_shape, query_lengths, key_lengths;
  Text query_layout, key_layout;
  int64_t key_heads, mask_type;
  double scale;
};

SparseAttention by_blocks(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value,
                          const BlockOptions& given) {
  selected::require_layout(given.query_layout, "BNSD");
  require(given.key_layout == given.query_layout, "kvInputLayout is {}; it must be {}, as qInputLayout is",
          given.key_layout, given.query_layout);
  require_implemented(!given.mask && given.mask_type == 0, "block-sparse attention with attenMask or a maskType");
  require(given.block_shape.size() >= 2 && given.block_shape[0] > 0 && given.block_shape[1] > 0,
          "blockShape is {}; it must hold two positive numbers", given.block_shape);
  SparseAttention sparse(plan, given.query_layout, query, key, value, given.scale);
  const Dims &queries = sparse.query.shape, &keys = sparse.key.shape;
  require(keys[1] == given.key_heads, "numKeyValueHeads is {}, and key has {} heads", given.key_heads, keys[1]);
  require(!sparse.is_packed() || !given.query_lengths.empty(), "the layout TND needs actualSeqLengths");
  const std::vector<prim::Span> spans =
      spans_of({given.query_lengths, "actualSeqLengths", queries[2], sparse.is_packed()},
               {given.key_lengths, "actualSeqLengthsKv", keys[2], sparse.is_packed()},
               sparse.is_packed() ? std::ssize(given.query_lengths) : queries[0]);
  sparse.place(spans);

  const int64_t height = std::clamp<int64_t>(queries[2], 1, given.block_shape[0]);
  const int64_t width = std::clamp<int64_t>(keys[2], 1, given.block_shape[1]);
  require_dtype(given.flags, {Dtype::i8, Dtype::u8, Dtype::boolean});
  require_rank(given.flags, 4, 4);
  Dims needed = given.flags.shape.with(0, std::ssize(spans)).with(1, queries[1]);
  for (const prim::Span& span : spans) {
    needed[2] = std::max(needed[2], (span.queries + height - 1) / height);
    needed[3] = std::max(needed[3], (span.keys + width - 1) / width);
  }
  require_shape(given.flags, needed);
  sparse.choose_by_flags(given.flags, height, width);
  return sparse;
}

struct NsaOptions {
  const Tensor &indices, &mask;
  Ints query_ends, key_ends;
  double scale;
  int64_t heads;
  Text layout;
  int64_t sparse_mode, block_size, block_count;
};

SparseAttention by_nsa(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value,
                       const NsaOptions& given) {
  require(given.layout == "TND", "inputLayout is {}; it must be TND", given.layout);
  require(given.sparse_mode == default_mask || given.sparse_mode == left_up_causal,
          "sparseMode is {}; it must be 0 or 2", given.sparse_mode);
  require_implemented(!given.mask || given.sparse_mode == left_up_causal, "selected attention with a mask in mode 0");
  require_dtype(given.mask, {Dtype::boolean, Dtype::u8});
  SparseAttention sparse(plan, given.layout, query, key, value, given.scale);
  require(query.shape[1] == given.heads, "headNum is {}, and query has {} heads", given.heads, query.shape[1]);
  require_shape(given.indices, {query.shape[0], key.shape[1], given.block_count});
  std::vector<prim::Span> spans = spans_from_ends(given.query_ends, query.shape[0], given.key_ends, key.shape[0]);
  if (given.mask) {
    for (prim::Span& span : spans) {
      require_implemented(span.keys >= span.queries, "causal selected attention with fewer keys than queries");
      span.keys = span.queries;  // no query sees the rest
    }
  }
  sparse.place(spans);
  sparse.choose_by_lists(given.indices, given.block_size, static_cast<bool>(given.mask));
  return sparse;
}

}  // namespace

ACLNN(BlockSparseAttention, block_sparse_attention)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& block_sparse_mask,
 const Optional& atten_mask, Ints block_shape, OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv,
 const Optional& block_table, Text q_input_layout, Text kv_input_layout, int64_t num_key_value_heads, int64_t mask_type,
 double scale_value, int64_t /*inner_precise*/, int64_t /*block_size*/, int64_t /*pre_tokens*/, int64_t /*next_tokens*/,
 int64_t softmax_lse_flag, const Out& attention_out, const OptionalOut& softmax_lse) {
  require_implemented(!block_table, "block-sparse attention with blockTable");
  require(softmax_lse_flag == 0 || softmax_lse_flag == 1, "softmaxLseFlag is {}; it must be 0 or 1", softmax_lse_flag);
  uncanny::require(softmax_lse || softmax_lse_flag == 0, Status::op_null_parameter, "softmaxLse is null");
  const SparseAttention sparse =
      by_blocks(plan, query, key, value,
                {block_sparse_mask, atten_mask, block_shape, actual_seq_lengths, actual_seq_lengths_kv, q_input_layout,
                 kv_input_layout, num_key_value_heads, mask_type, scale_value});
  sparse.attend(attention_out, softmax_lse_flag == 1 ? sparse.first_copies(softmax_lse, 1) : Tensor{}, {}, {});
}

ACLNN(BlockSparseAttentionGrad, block_sparse_attention_grad)
(Plan& plan, const Tensor& dout, const Tensor& query, const Tensor& key, const Tensor& value,
 const Tensor& attention_out, const Tensor& softmax_lse, const Tensor& block_sparse_mask, const Optional& atten_mask,
 Ints block_shape, OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, Text q_input_layout,
 Text kv_input_layout, int64_t num_key_value_heads, int64_t mask_type, double scale_value, int64_t /*pre_tokens*/,
 int64_t /*next_tokens*/, const Out& dq, const Out& dk, const Out& dv) {
  const SparseAttention sparse =
      by_blocks(plan, query, key, value,
                {block_sparse_mask, atten_mask, block_shape, actual_seq_lengths, actual_seq_lengths_kv, q_input_layout,
                 kv_input_layout, num_key_value_heads, mask_type, scale_value});
  sparse.differentiate(attention_out, dout, sparse.first_copies(softmax_lse, 1), {}, plain_gradient(plan, query, dq),
                       plain_gradient(plan, key, dk), plain_gradient(plan, value, dv));
}

ACLNN(NsaSelectedAttention, nsa_selected_attention)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& topk_indices,
 const Optional& atten_mask, Ints actual_seq_q_len, Ints actual_seq_kv_len, double scale_value, int64_t head_num,
 Text input_layout, int64_t sparse_mode, int64_t selected_block_size, int64_t selected_block_count,
 const Out& softmax_max_out, const Out& softmax_sum_out, const Out& attention_out) {
  const SparseAttention sparse =
      by_nsa(plan, query, key, value,
             {topk_indices, atten_mask, actual_seq_q_len, actual_seq_kv_len, scale_value, head_num, input_layout,
              sparse_mode, selected_block_size, selected_block_count});
  const Dims shape = query.shape.first(2);
  require_statistic(softmax_max_out, shape);
  require_statistic(softmax_sum_out, shape);
  const Tensor peaks = plan.temporary(shape, Dtype::f32), totals = plan.temporary(shape, Dtype::f32);
  sparse.attend(attention_out, {}, sparse.numbers(peaks), sparse.numbers(totals));
  plan.copy(peaks.unsqueezed(-1), softmax_max_out);
  plan.copy(totals.unsqueezed(-1), softmax_sum_out);
}

ACLNN(NsaSelectedAttentionGrad, nsa_selected_attention_grad)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& attention_out,
 const Tensor& attention_out_grad, const Tensor& softmax_max, const Tensor& softmax_sum, const Tensor& topk_indices,
 Ints actual_seq_q_len, Ints actual_seq_kv_len, const Optional& atten_mask, double scale_value,
 int64_t selected_block_size, int64_t selected_block_count, int64_t head_num, Text input_layout, int64_t sparse_mode,
 const Out& dq_out, const Out& dk_out, const Out& dv_out) {
  const SparseAttention sparse =
      by_nsa(plan, query, key, value,
             {topk_indices, atten_mask, actual_seq_q_len, actual_seq_kv_len, scale_value, head_num, input_layout,
              sparse_mode, selected_block_size, selected_block_count});
  sparse.differentiate(attention_out, attention_out_grad, sparse.first_copies(softmax_max, kStatisticCopies),
                       sparse.first_copies(softmax_sum, kStatisticCopies), plain_gradient(plan, query, dq_out),
                       plain_gradient(plan, key, dk_out), plain_gradient(plan, value, dv_out));
}

ACLNN(SparseFlashAttentionGrad, sparse_flash_attention_grad)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& sparse_indices,
 const Tensor& d_out, const Tensor& out, const Tensor& softmax_max, const Tensor& softmax_sum,
 const Optional& actual_seq_lengths_query, const Optional& actual_seq_lengths_kv, const Optional& query_rope,
 const Optional& key_rope, double scale_value, int64_t sparse_block_size, Text layout, int64_t sparse_mode,
 int64_t /*pre_tokens*/, int64_t /*next_tokens*/, bool /*deterministic*/, const Out& d_query, const Out& d_key,
 const Out& d_value, const OptionalOut& d_query_rope, const OptionalOut& d_key_rope) {
  selected::require_layout(layout);
  SparseAttention sparse(plan, layout, query, key, value, scale_value, query_rope, key_rope);
  sparse.place(actual_seq_lengths_query, actual_seq_lengths_kv);
  sparse.choose_by_lists(sparse_indices, sparse_block_size, selected::is_causal(sparse_mode));
  sparse.differentiate(out, d_out, sparse.ungrouped(plan, softmax_max), sparse.ungrouped(plan, softmax_sum),
                       {plan, query, query_rope, d_query, d_query_rope}, {plan, key, key_rope, d_key, d_key_rope},
                       plain_gradient(plan, value, d_value));
}

}  // namespace uncanny::ops
