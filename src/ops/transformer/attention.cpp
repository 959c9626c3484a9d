#include "primitives/attention.h"

#include <vector>

#include "ops/contiguous_rows.h"

namespace uncanny::ops {
namespace {

enum SparseMode : uint8_t { default_mask, all_mask, left_up_causal, right_down_causal, band };

// The causal and band modes take a triangle of this size, which stands for the whole mask.
constexpr int64_t kCompressedMask = 2048;

// Views a tensor as [batch, heads, length, width]. In a layout, H is the heads and the width in one dimension.
Tensor by_heads(const Tensor& tensor, Text layout, int64_t heads) {
  const int rank = static_cast<int>(layout.size());
  require(tensor.rank() == rank, "{} has the shape {}, which is not in the layout {}", tensor.name, tensor.shape,
          layout);
  const Tensor split = rank == 3 ? with_split_rows(tensor, heads) : tensor;
  const Tensor view = layout == "BNSD" ? split : layout[0] == 'B' ? split.transposed(1, 2) : split.moved(0, 2);
  require(rank == 3 ? tensor.shape[-1] % heads == 0 : view.shape[1] == heads,
          "{} has the shape {}, which in the layout {} is not one of {} heads", tensor.name, tensor.shape, layout,
          heads);
  return view;
}

void require_by_heads(const Tensor& view, const Dims& shape) {
  require(view.shape == shape, "{} is {} as batch, heads, length and width; it must be {}", view.name, view.shape,
          shape);
}

void require_groups(int64_t heads, int64_t key_heads) {
  require(heads > 0 && key_heads > 0 && heads % key_heads == 0,
          "there are {} heads and {} key heads; the one must be a positive multiple of the other", heads, key_heads);
}

// Views a bias or a mask of four dimensions, which may be padded, as the scores.
Tensor over_scores(Plan& plan, const Tensor& tensor, const Dims& scores) {
  if (!tensor) return tensor;
  require(tensor.shape[2] >= scores[2] && tensor.shape[3] >= scores[3], "{} covers {} queries and {} keys of {} and {}",
          tensor.name, tensor.shape[2], tensor.shape[3], scores[2], scores[3]);
  const Tensor used = tensor.sliced(2, 0, scores[2]).sliced(3, 0, scores[3]);
  require_broadcasts_to(used, scores);
  return with_contiguous_rows(plan, used).broadcast_to(scores);
}

// Sets the band, and returns the mask that is still to be read, in four dimensions.
Tensor apply_sparse_mode(prim::Attention& attention, int64_t mode, const Tensor& mask, int64_t before, int64_t after) {
  require(mask || mode == default_mask, "sparseMode is {}, which needs {}", mode, mask.name);
  if (!mask) return mask;
  if (mode == default_mask || mode == band) {
    attention.before = before;
    attention.after = after;
  } else if (mode != all_mask) {
    attention.after = 0;
  }
  attention.aligns_ends = mode == right_down_causal || mode == band;
  if (mode >= left_up_causal) {
    require_shape(mask, Dims::filled(mask.rank() - 2, 1) + Dims{kCompressedMask, kCompressedMask});
    return {};
  }
  return mask.rank() == 4 ? mask : mask.rank() == 3 ? mask.unsqueezed(1) : mask.unsqueezed(0).unsqueezed(0);
}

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

// The keys and the values of some batches, as [batch, heads, length, width].
struct Cache {
  Cache(Plan& plan, const Tensor& given_key, const Tensor& given_value, Text layout, int64_t heads, const Tensor& query,
        const Tensor& out) {
    require(given_key && given_value, "key or value holds a null tensor");
    require_same_dtype(given_key, query);
    require_same_dtype(given_value, query);
    key = by_heads(with_contiguous_rows(plan, given_key), layout, heads);
    value = by_heads(with_contiguous_rows(plan, given_value), layout, heads);
    require_by_heads(key, {query.shape[0], heads, key.shape[2], query.shape[3]});
    require_by_heads(value, key.shape.with(3, value.shape[3]));
    require_by_heads(out, query.shape.with(3, value.shape[3]));
    scores = query.shape.with(3, key.shape[2]);
  }

  Tensor key, value;
  Dims scores;
};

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

ACLNN(FlashAttentionScore, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, OptionalInts /*prefix*/,
 double scale_value, double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout,
 int64_t /*inner_precise*/, int64_t sparse_mode, const Out& softmax_max_out, const Out& softmax_sum_out,
 const OptionalOut& /*softmax_out_out*/, const Out& attention_out_out) {
  require(!is_310p(), "the 310P does not have this operator");
  require_implemented(!drop_mask && keep_prob == 1, "attention with dropout");
  require_implemented(!padding_mask, "attention with paddingMask");
  require(sparse_mode >= 0 && sparse_mode <= 8, "sparseMode is {}; it must be 0 to 8", sparse_mode);
  require_implemented(sparse_mode <= band, "sparseMode {}", sparse_mode);
  require_dtype(query, kFloats);
  require_same_dtype(real_shift, query);
  require_same_dtype(attention_out_out, query);
  require_dtype(atten_mask, {Dtype::boolean, Dtype::u8});
  require_rank(real_shift, 4, 4);
  require_rank(atten_mask, 2, 4);
  require(input_layout == "BSH" || input_layout == "SBH" || input_layout == "BSND" || input_layout == "BNSD",
          "inputLayout is {}; it must be BSH, SBH, BSND or BNSD", input_layout);
  require(head_num > 0, "headNum is {}; it must be positive", head_num);

  const Tensor queries = by_heads(with_contiguous_rows(plan, query), input_layout, head_num);
  const Tensor out = by_heads(output_with_contiguous_rows(plan, attention_out_out), input_layout, head_num);
  require_rank(key, query.rank(), query.rank());
  const int64_t key_heads =
      key.rank() == 3 ? key.shape[2] / std::max<int64_t>(queries.shape[3], 1) : key.shape[input_layout.find('N')];
  require_groups(head_num, key_heads);
  const Cache cache(plan, key, value, input_layout, key_heads, queries, out);

  const int64_t positions = queries.shape[2];
  Tensor bias = real_shift;
  if (bias && bias.shape[2] == 1) bias = bias.broadcast_to(bias.shape.with(2, positions));
  require_implemented(!bias || bias.shape[2] != 1024 || positions <= 1024, "a compressed realShift");
  const auto scale = static_cast<float>(scale_value);
  prim::Attention attention{.scale = scale, .bias_scale = scale};
  const Tensor mask =
      atten_mask ? apply_sparse_mode(attention, sparse_mode, atten_mask, pre_tokens, next_tokens) : Tensor{};

  // Each number fills a block of the vector unit.
  const Dims statistics = queries.shape.with(3, 8);
  for (const Tensor* each : {&softmax_max_out, &softmax_sum_out}) {
    require_dtype(*each, {Dtype::f32});
    require_shape(*each, statistics);
  }
  const Tensor peak = plan.temporary(statistics.first(3), Dtype::f32), total = plan.temporary(peak.shape, Dtype::f32);
  plan.add(attention,
           {queries, cache.key, cache.value, over_scores(plan, bias, cache.scores),
            over_scores(plan, mask, cache.scores), Tensor{}},
           {out, Tensor{}, peak, total});
  plan.copy(peak.unsqueezed(3), softmax_max_out);
  plan.copy(total.unsqueezed(3), softmax_sum_out);
}

}  // namespace uncanny::ops
