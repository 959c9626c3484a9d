// Attention for training, and its gradient.
#include "ops/attention/heads.h"
#include "ops/contiguous_rows.h"
#include "ops/declared/math/arithmetic.h"
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"

namespace uncanny::ops {
namespace {

// Whether the bias is added after the scale, or before it. The other two types make a bias from slopes.
enum BiasType : uint8_t { unscaled_bias, scaled_bias, last_bias_type = 3 };

// What both directions are given.
struct Arguments {
  const Tensor &query, &key, &value, &bias, &kept, &padding, &mask, &sinks;
  double scale, keep_prob;
  int64_t before, after, heads;
  Text layout;
  int64_t sparse_mode, bias_type;
};

void check(const Arguments& given) {
  require(!is_310p(), "the 310P does not have this operator");
  require_implemented(!given.padding, "attention with {}", given.padding.name);
  require(given.sparse_mode >= 0 && given.sparse_mode <= 8, "sparseMode is {}; it must be 0 to 8", given.sparse_mode);
  require_implemented(given.sparse_mode <= band, "sparseMode {}", given.sparse_mode);
  require(given.bias_type >= 0 && given.bias_type <= last_bias_type, "pseType is {}; it must be 0 to 3",
          given.bias_type);
  require_implemented(given.bias_type <= scaled_bias, "pseType {}", given.bias_type);
  require(given.keep_prob >= 0 && given.keep_prob <= 1, "keepProb is {}; it must be 0 to 1", given.keep_prob);
  require(given.kept || given.keep_prob == 1, "keepProb is {}, which needs {}", given.keep_prob, given.kept.name);
  require_dtype(given.query, kFloats);
  require_same_dtype(given.bias, given.query);
  require_dtype(given.mask, {Dtype::boolean, Dtype::u8});
  require_dtype(given.kept, {Dtype::u8});
  require_dtype(given.sinks, {Dtype::f32});
  require_rank(given.bias, 4, 4);
  require_rank(given.mask, 2, 4);
  require_rank(given.key, given.query.rank(), given.query.rank());
  require(given.layout == "BSH" || given.layout == "SBH" || given.layout == "BSND" || given.layout == "BNSD",
          "inputLayout is {}; it must be BSH, SBH, BSND or BNSD", given.layout);
  require(given.heads > 0, "headNum is {}; it must be positive", given.heads);
  require_shape(given.sinks, {given.heads});
}

// The operands as the primitives take them. `output` has contiguous rows.
struct Problem {
  Problem(Plan& plan, const Arguments& given, const Tensor& output) {
    check(given);
    require_same_dtype(output, given.query);
    query = by_heads(with_contiguous_rows(plan, given.query), given.layout, given.heads);
    result = by_heads(output, given.layout, given.heads);
    const int64_t key_heads = given.key.rank() == 3 ? given.key.shape[2] / std::max<int64_t>(query.shape[3], 1)
                                                    : given.key.shape[given.layout.find('N')];
    require_groups(given.heads, key_heads);
    const Cache cache(plan, given.key, given.value, given.layout, key_heads, query, result);
    key = cache.key;
    value = cache.value;
    scores = cache.scores;

    prim::Attention& attention = training.attention;
    attention.scale = static_cast<float>(given.scale);
    attention.bias_scale = given.bias_type == scaled_bias ? attention.scale : 1;
    bias = given.bias;
    if (bias && bias.shape[2] == 1) bias = bias.broadcast_to(bias.shape.with(2, scores[2]));
    require_implemented(!bias || bias.shape[2] != 1024 || scores[2] <= 1024, "a compressed {}", bias.name);
    bias = over_scores(plan, bias, scores);
    if (given.mask) {
      mask = over_scores(plan, apply_sparse_mode(attention, given.sparse_mode, given.mask, given.before, given.after),
                         scores);
    }

    if (given.keep_prob == 1) return;
    require(given.kept.count() * 8 >= scores.product(), "{} has {} bytes, which are too few for scores of shape {}",
            given.kept.name, given.kept.count(), scores);
    kept = plan.reshaped(plan.contiguous(given.kept), {given.kept.count()});
    training.kept_scale = given.keep_prob == 0 ? 0 : static_cast<float>(1 / given.keep_prob);
  }

  // Each number fills a block of the vector unit.
  void require_statistic(const Tensor& statistic) const {
    require_dtype(statistic, {Dtype::f32});
    require_shape(statistic, scores.with(3, 8));
  }

  prim::TrainingAttention training;
  Tensor query, key, value, bias, mask, kept, result;
  Dims scores;
};

// PyTorch gives an empty tensor for a gradient that has no argument.
bool is_wanted(const Tensor& gradient, const Tensor& argument) {
  if (!argument || !gradient || gradient.is_empty()) return false;
  require_same_dtype(gradient, argument);
  require_shape(gradient, argument.shape);
  return true;
}

// Sums over the dimensions along which a bias was broadcast.
void write_bias_gradient(Plan& plan, Tensor slopes, float scale, const Tensor& out) {
  Dims axes;
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (out.shape[axis] != slopes.shape[axis]) axes.push_back(axis);
  }
  if (!axes.empty()) {
    const Tensor sums = plan.temporary(out.shape, Dtype::f32);
    ReduceSum(plan, slopes, axes, true, Dtype::f32, sums);
    slopes = sums;
  }
  Muls(plan, slopes, scale, out);
}

}  // namespace

ACLNN(FlashAttentionScoreV3, flash_attention_score)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& real_shift,
 const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask, const Optional& sink,
 OptionalInts /*prefix*/, OptionalInts /*q_start_idx*/, OptionalInts /*kv_start_idx*/, double scale_value,
 double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout,
 int64_t /*inner_precise*/, int64_t sparse_mode, int64_t pse_type, const Out& softmax_max_out,
 const Out& softmax_sum_out, const OptionalOut& /*softmax_out_out*/, const Out& attention_out_out) {
  const Problem p(plan,
                  {query, key, value, real_shift, drop_mask, padding_mask, atten_mask, sink, scale_value, keep_prob,
                   pre_tokens, next_tokens, head_num, input_layout, sparse_mode, pse_type},
                  output_with_contiguous_rows(plan, attention_out_out));
  p.require_statistic(softmax_max_out);
  p.require_statistic(softmax_sum_out);
  const Tensor peak = plan.temporary(p.scores.first(3), Dtype::f32), total = plan.temporary(peak.shape, Dtype::f32);
  const Tensor none;
  if (p.kept || sink) {
    plan.add(p.training, {p.query, p.key, p.value, p.bias, p.mask, none, p.kept, sink, none},
             {p.result, none, peak, total});
  } else {
    plan.add(p.training.attention, {p.query, p.key, p.value, p.bias, p.mask, none}, {p.result, none, peak, total});
  }
  plan.copy(peak.unsqueezed(3), softmax_max_out);
  plan.copy(total.unsqueezed(3), softmax_sum_out);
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

ACLNN(FlashAttentionScoreGradV3, flash_attention_score_grad)
(Plan& plan, const Tensor& query, const Tensor& key_in, const Tensor& value, const Tensor& dy,
 const Optional& pse_shift, const Optional& drop_mask, const Optional& padding_mask, const Optional& atten_mask,
 const Tensor& softmax_max, const Tensor& softmax_sum, const Optional& /*softmax_in*/, const Tensor& attention_in,
 const Optional& sink_in, OptionalInts /*prefix*/, OptionalInts /*q_start_idx*/, OptionalInts /*kv_start_idx*/,
 double scale_value, double keep_prob, int64_t pre_tokens, int64_t next_tokens, int64_t head_num, Text input_layout,
 int64_t /*inner_precise*/, int64_t sparse_mode, int64_t pse_type, const Out& dq_out, const Out& dk_out,
 const Out& dv_out, const OptionalOut& dpse_out, const OptionalOut& dsink_out) {
  const Problem p(plan,
                  {query, key_in, value, pse_shift, drop_mask, padding_mask, atten_mask, sink_in, scale_value,
                   keep_prob, pre_tokens, next_tokens, head_num, input_layout, sparse_mode, pse_type},
                  with_contiguous_rows(plan, attention_in));
  p.require_statistic(softmax_max);
  p.require_statistic(softmax_sum);
  require_same_dtype(dy, query);
  require_shape(dy, attention_in.shape);
  const auto gradient = [&](const Tensor& out, const Tensor& argument, int64_t heads) {
    require_same_dtype(out, argument);
    require_shape(out, argument.shape);
    return by_heads(output_with_contiguous_rows(plan, out), input_layout, heads);
  };
  Tensor slopes, seen_slopes, sink_shares;
  if (is_wanted(dpse_out, pse_shift)) {
    slopes = plan.temporary(
        p.scores.first(2) + Dims{pse_shift.shape[2] == 1 ? p.scores[2] : pse_shift.shape[2], pse_shift.shape[3]},
        Dtype::f32);
    fill(plan, slopes, 0);
    seen_slopes = slopes.sliced(2, 0, p.scores[2]).sliced(3, 0, p.scores[3]);
  }
  if (is_wanted(dsink_out, sink_in)) sink_shares = plan.temporary(p.scores.first(3), Dtype::f32);
  plan.add(prim::AttentionGradient{p.training},
           {p.query, p.key, p.value, p.bias, p.mask, Tensor{}, p.kept, sink_in, Tensor{}, p.result,
            by_heads(with_contiguous_rows(plan, dy), input_layout, head_num), softmax_max.selected(3, 0),
            softmax_sum.selected(3, 0)},
           {gradient(dq_out, query, head_num), gradient(dk_out, key_in, p.key.shape[1]),
            gradient(dv_out, value, p.key.shape[1]), seen_slopes, sink_shares});
  if (slopes) write_bias_gradient(plan, slopes, p.training.attention.bias_scale, dpse_out);
  if (sink_shares) ReduceSum(plan, sink_shares, Dims{0, 2}, false, Dtype::f32, dsink_out);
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
