// Attention for inference.
#include <vector>

#include "ops/attention/heads.h"
#include "ops/contiguous_rows.h"

namespace uncanny::ops {
namespace {

// One query has a row for each batch, whatever the sparse mode.
Tensor mask_of_one_query(const Tensor& mask) {
  if (!mask) return mask;
  require(mask.rank() == 2 || mask.shape[-2] == 1, "{} has the shape {}; for one query it must have one row", mask.name,
          mask.shape);
  Tensor view = mask;
  while (view.rank() < 4) view = view.unsqueezed(1);
  return view;
}

int64_t length_in(Ints lengths, const char* name, int64_t batch, int64_t batches, int64_t most) {
  if (lengths.empty()) return most;
  require(lengths.size() == 1 || std::ssize(lengths) >= batches, "{} has {} lengths for {} batches", name,
          lengths.size(), batches);
  const int64_t length = lengths[lengths.size() == 1 ? 0 : batch];
  require(length >= 0 && length <= most, "{} holds {}; it must be 0 to {}", name, length, most);
  return length;
}

}  // namespace

ACLNN(FusedInferAttentionScoreV2, fused_infer_attention_score_v2)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv, const Optional& deq_scale1,
 const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& block_table,
 const Optional& query_padding_size, const Optional& kv_padding_size, const Optional& key_antiquant_scale,
 const Optional& key_antiquant_offset, const Optional& value_antiquant_scale, const Optional& value_antiquant_offset,
 const Optional& key_shared_prefix, const Optional& value_shared_prefix, OptionalInts actual_shared_prefix_len,
 int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens, Text input_layout,
 int64_t num_key_value_heads, int64_t sparse_mode, int64_t inner_precise, int64_t /*block_size*/,
 int64_t /*antiquant_mode*/, bool softmax_lse_flag, int64_t /*key_antiquant_mode*/, int64_t /*value_antiquant_mode*/,
 const Out& attention_out, const OptionalOut& softmax_lse) {
  require(!is_310p(), "the 310P does not have this operator");
  for (const Tensor* lacking :
       {&deq_scale1, &quant_scale1, &deq_scale2, &quant_scale2, &quant_offset2, &antiquant_scale, &antiquant_offset,
        &block_table, &query_padding_size, &kv_padding_size, &key_antiquant_scale, &key_antiquant_offset,
        &value_antiquant_scale, &value_antiquant_offset, &key_shared_prefix, &value_shared_prefix}) {
    require_implemented(!*lacking, "attention with {}", lacking->name);
  }
  require_implemented(actual_shared_prefix_len.empty(), "attention with actualSharedPrefixLen");
  require_dtype(query, {Dtype::f16, Dtype::bf16});
  require_same_dtype(pse_shift, query);
  require_same_dtype(attention_out, query);
  require_dtype(atten_mask, {Dtype::boolean, Dtype::i8, Dtype::u8});
  require_rank(pse_shift, 4, 4);
  require_rank(atten_mask, 2, 4);
  require(inner_precise >= 0 && inner_precise <= 3, "innerPrecise is {}; it must be 0 to 3", inner_precise);
  const bool transposes = input_layout == "BNSD_BSND";
  const Text layout = transposes ? "BNSD" : input_layout;
  require(layout == "BSH" || layout == "BSND" || layout == "BNSD",
          "inputLayout is {}; it must be BSH, BSND, BNSD or BNSD_BSND", layout);
  const int64_t key_heads = num_key_value_heads != 0 ? num_key_value_heads : num_heads;
  require_groups(num_heads, key_heads);

  const Tensor queries = by_heads(with_contiguous_rows(plan, query), layout, num_heads);
  const Tensor out =
      by_heads(output_with_contiguous_rows(plan, attention_out), transposes ? "BSND" : layout, num_heads);
  const int64_t batches = queries.shape[0], positions = queries.shape[2];
  require(key.size() == value.size() && (key.size() == 1 || std::ssize(key) == batches),
          "key and value hold {} and {} tensors; both must hold one, or one for each batch", key.size(), value.size());
  Tensor lse;
  if (softmax_lse_flag) {
    uncanny::require(bool{softmax_lse}, Status::op_null_parameter, "softmaxLse is null");
    require_dtype(softmax_lse, {Dtype::f32});
    require_shape(softmax_lse, queries.shape.with(3, 1));
    lse = softmax_lse.selected(3, 0);
  }

  prim::Attention attention{.scale = static_cast<float>(scale_value)};
  require(positions == 1 || (sparse_mode >= default_mask && sparse_mode <= band), "sparseMode is {}; it must be 0 to 4",
          sparse_mode);
  const Tensor mask = positions == 1 ? mask_of_one_query(atten_mask)
                                     : apply_sparse_mode(attention, sparse_mode, atten_mask, pre_tokens, next_tokens);
  const Ints query_lengths = positions == 1 ? Ints{} : actual_seq_lengths;

  const int64_t count = key.size() == 1 ? batches : 1;
  for (int64_t first = 0; first < std::ssize(key); ++first) {
    const auto part = [&](const Tensor& whole) {
      if (!whole || key.size() == 1) return whole;
      require(whole.shape[0] == batches, "{} has {} batches of {}", whole.name, whole.shape[0], batches);
      return whole.sliced(0, first, 1);
    };
    const Cache cache(plan, key[first], value[first], layout, key_heads, part(queries), part(out));
    Tensor lengths;
    if (!query_lengths.empty() || !actual_seq_lengths_kv.empty()) {
      std::vector<int64_t> pairs;
      for (int64_t batch = first; batch < first + count; ++batch) {
        pairs.push_back(length_in(query_lengths, "actualSeqLengths", batch, batches, positions));
        pairs.push_back(length_in(actual_seq_lengths_kv, "actualSeqLengthsKv", batch, batches, cache.scores[3]));
      }
      lengths = plan.constant(pairs).restrided({count, 2}, {2, 1});
    }
    const Dims scores = cache.scores.with(0, batches);
    plan.add(attention,
             {part(queries), cache.key, cache.value, part(over_scores(plan, pse_shift, scores)),
              part(over_scores(plan, mask, scores)), lengths},
             {part(out), part(lse), Tensor{}, Tensor{}});
  }
}

ACLNN(PromptFlashAttentionV3, prompt_flash_attention_v3)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& pse_shift,
 const Optional& atten_mask, OptionalInts actual_seq_lengths, OptionalInts actual_seq_lengths_kv,
 const Optional& deq_scale1, const Optional& quant_scale1, const Optional& deq_scale2, const Optional& quant_scale2,
 const Optional& quant_offset2, int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens,
 Text input_layout, int64_t num_key_value_heads, int64_t sparse_mode, int64_t inner_precise, const Out& attention_out) {
  FusedInferAttentionScoreV2(plan, query, {&key, 1}, {&value, 1}, pse_shift, atten_mask, actual_seq_lengths,
                             actual_seq_lengths_kv, deq_scale1, quant_scale1, deq_scale2, quant_scale2, quant_offset2,
                             {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, num_heads, scale_value, pre_tokens,
                             next_tokens, input_layout, num_key_value_heads, sparse_mode, inner_precise, 0, 0, false, 0,
                             0, attention_out, {});
}

ACLNN(IncreFlashAttentionV4, incre_flash_attention_v4)
(Plan& plan, const Tensor& query, Tensors key, Tensors value, const Optional& pse_shift, const Optional& atten_mask,
 OptionalInts actual_seq_lengths, const Optional& dequant_scale1, const Optional& quant_scale1,
 const Optional& dequant_scale2, const Optional& quant_scale2, const Optional& quant_offset2,
 const Optional& antiquant_scale, const Optional& antiquant_offset, const Optional& blocktable,
 const Optional& kv_padding_size, int64_t num_heads, double scale_value, Text input_layout, int64_t num_key_value_heads,
 int64_t block_size, int64_t inner_precise, const Out& attention_out) {
  FusedInferAttentionScoreV2(plan, query, key, value, pse_shift, atten_mask, {}, actual_seq_lengths, dequant_scale1,
                             quant_scale1, dequant_scale2, quant_scale2, quant_offset2, antiquant_scale,
                             antiquant_offset, blocktable, {}, kv_padding_size, {}, {}, {}, {}, {}, {}, {}, num_heads,
                             scale_value, INT32_MAX, INT32_MAX, input_layout, num_key_value_heads, default_mask,
                             inner_precise, block_size, 0, false, 0, 0, attention_out, {});
}

}  // namespace uncanny::ops
