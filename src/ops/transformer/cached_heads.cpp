// Operators that normalise and rotate the heads of a projection, and store its keys and values.
#include "ops/quant/rows.h"
#include "ops/transformer/caches.h"

namespace uncanny::ops {
namespace {

using Entry = prim::Placement::Entry;
using Pairs = prim::Rotary::Pairs;

constexpr Dtypes kShortFloats = {Dtype::f16, Dtype::bf16};

// For heads [batch, length, heads, width].
Cache cache_in_mode(Plan& plan, Text mode, const InOut& cache, const Dims& heads, const Tensor& index,
                    const Optional& scales, const Optional& offsets) {
  const bool by_blocks = mode == "PA_BLK_BNSD" || mode == "PA_BLK_NZ";
  const bool in_fractals = mode == "PA_NZ" || mode == "PA_BLK_NZ";
  Cache found = {.scales = scales, .offsets = offsets};
  require_rank(cache.out, 4, 4);
  if (mode.empty() || mode == "Norm") {
    require_shape(cache.out, {heads[0], heads[2], cache.out.shape[2], heads[3]});
    found.tokens = updated_as(plan, cache, cache.out.shape).transposed(1, 2);
    found.placement = {Entry::place};
  } else {
    require(by_blocks || in_fractals || mode == "PA" || mode == "PA_BNSD",
            "cacheMode is {}; it must be Norm, PA, PA_BNSD, PA_NZ, PA_BLK_BNSD or PA_BLK_NZ", mode);
    found.tokens = (in_fractals ? hidden_fractal_tokens : plain_tokens)(plan, cache, heads[2], heads[3]);
    if (by_blocks) found.placement = {Entry::block_start, found.tokens.shape[1]};
  }
  found.index = index_for(plan, index, found.placement, heads[0], heads[1]);
  return found;
}

// The operators' outputs for what goes to a cache are often left empty.
Tensor output_if(Plan& plan, bool is_wanted, const OptionalOut& out, const Dims& given, const Dims& heads) {
  if (!is_wanted) return {};
  require(static_cast<bool>(out), "{} is asked for, and is null", out.name);
  require_shape(out, given);
  return output_as(plan, out, heads);
}

Tensor dequantised(Plan& plan, const Tensor& x, const Optional& column_scales, const Optional& row_scales,
                   const Optional& bias) {
  require(static_cast<bool>(column_scales), "x is INT32, so weightScaleOptional must be given");
  const Tensor floats = plan.temporary(x.shape, Dtype::f32);
  add_chain(plan,
            {.x = x, .dequantization = Dequantization::of_product(column_scales, row_scales, bias), .result = floats});
  return floats;
}

}  // namespace

// Without v, a row of kv is a part to normalise, for ckvCache, and then one to rotate, for kCache. With v, which goes
// to ckvCache, all of the row is normalised, and then its first columns are rotated.
ACLNN(KvRmsNormRopeCacheV2, kv_rms_norm_rope_cache_v2)
(Plan& plan, const Tensor& kv, const Tensor& gamma, const Tensor& cos, const Tensor& sin, const Tensor& index,
 const InOut& k_cache_ref, const InOut& ckv_cache_ref, const Optional& k_rope_scale_optional,
 const Optional& ckv_scale_optional, const Optional& k_rope_offset_optional, const Optional& ckv_offset_optional,
 const Optional& v_optional, double epsilon, Text cache_mode_optional, bool is_output_kv, const OptionalOut& k_rope_out,
 const OptionalOut& ckv_out) {
  require_dtype(kv, kShortFloats);
  for (const Tensor* each : {&gamma, &cos, &sin, &v_optional}) require_same_dtype(*each, kv);
  for (const Tensor* each : {&kv, &cos, &sin, &v_optional}) require_rank(*each, 4, 4);
  require_rank(gamma, 1, 1);
  const int64_t normalised = gamma.shape[0], turned = cos.shape[3];
  require_shape(kv, kv.shape.with(3, v_optional ? normalised : normalised + turned));
  require_shape(v_optional, kv.shape.with(3, v_optional.shape[3]));
  require_broadcasts_to(cos, kv.shape.with(3, turned));
  require_shape(sin, cos.shape);

  const auto store = [&](Heads heads, const InOut& cache, const Tensor& scales, const Tensor& offsets, const Out& out) {
    if (is_output_kv) require_same_dtype(out, kv);
    if (!scales) require_same_dtype(cache.out, kv);
    heads.result = output_if(plan, is_output_kv, out, heads.x.shape, heads.x.shape).transposed(1, 2);
    heads.x = heads.x.transposed(1, 2);
    heads.epsilon = epsilon;
    heads.cache = cache_in_mode(plan, cache_mode_optional, cache, heads.x.shape, index, scales, offsets);
    add_heads(plan, heads);
  };
  store({.x = v_optional ? kv : kv.sliced(3, normalised, turned),
         .gamma = v_optional ? gamma : Tensor(),
         .cos = cos.transposed(1, 2),
         .sin = sin.transposed(1, 2),
         .pairs = Pairs::neighbours_to_halves},
        k_cache_ref, k_rope_scale_optional, k_rope_offset_optional, k_rope_out);
  store(v_optional ? Heads{v_optional} : Heads{kv.sliced(3, 0, normalised), gamma}, ckv_cache_ref, ckv_scale_optional,
        ckv_offset_optional, ckv_out);
}

ACLNN(KvRmsNormRopeCache, kv_rms_norm_rope_cache)
(Plan& plan, const Tensor& kv, const Tensor& gamma, const Tensor& cos, const Tensor& sin, const Tensor& index,
 const InOut& k_cache_ref, const InOut& ckv_cache_ref, const Optional& k_rope_scale_optional,
 const Optional& ckv_scale_optional, const Optional& k_rope_offset_optional, const Optional& ckv_offset_optional,
 double epsilon, Text cache_mode_optional, bool is_output_kv, const OptionalOut& k_rope_out,
 const OptionalOut& ckv_out) {
  KvRmsNormRopeCacheV2(plan, kv, gamma, cos, sin, index, k_cache_ref, ckv_cache_ref, k_rope_scale_optional,
                       ckv_scale_optional, k_rope_offset_optional, ckv_offset_optional, {}, epsilon,
                       cache_mode_optional, is_output_kv, k_rope_out, ckv_out);
}

// Here the scales divide. cos has a row for each token, or for each sequence.
ACLNN(QkvRmsNormRopeCache, qkv_rms_norm_rope_cache)
(Plan& plan, const Tensor& qkv, const Tensor& q_gamma, const Tensor& k_gamma, const Tensor& cos, const Tensor& sin,
 const Tensor& index, const Out& q_out, const PackedInOut& k_cache, const PackedInOut& v_cache,
 const Optional& k_scale_optional, const Optional& v_scale_optional, const Optional& k_offset_optional,
 const Optional& v_offset_optional, Ints qkv_size, Ints head_nums, double epsilon, Text cache_mode_optional,
 const OptionalOut& q_out_before_quant, const OptionalOut& k_out_before_quant, const OptionalOut& v_out_before_quant) {
  require(cache_mode_optional.empty() || cache_mode_optional == "PA_NZ", "cacheMode is {}; it must be PA_NZ",
          cache_mode_optional);
  require(qkv_size.size() == 4 && std::ranges::min(qkv_size) >= 0, "qkvSize is {}; it must be four lengths", qkv_size);
  const Dims shape = qkv_size;
  const int64_t batch = shape[0], length = shape[1], tokens = shape.first(2).product(), width = shape[3];
  require(head_nums.size() == 3 && std::ranges::min(head_nums) >= 0 && head_nums[0] <= shape[2] &&
              head_nums[1] <= shape[2] && shape[2] - head_nums[0] - head_nums[1] == head_nums[2],
          "headNums is {}; it must be three counts that add up to {}", head_nums, shape[2]);
  require_dtype(qkv, kShortFloats);
  for (const Tensor* each :
       {&q_gamma, &k_gamma, &cos, &sin, &q_out, &q_out_before_quant, &k_out_before_quant, &v_out_before_quant}) {
    require_same_dtype(*each, qkv);
  }
  require_shape(qkv, {tokens, shape.last(2).product()});
  require_rank(cos, 2, 2);
  const bool is_shared = cos.shape[0] == batch;
  require_shape(cos, {is_shared ? batch : tokens, width});
  require_shape(sin, cos.shape);

  const Tensor all = input_as(plan, qkv, shape);
  const auto part = [&](int64_t first, int64_t count, const OptionalOut& out) {
    return Heads{.x = all.sliced(2, first, count),
                 .result = output_if(plan, static_cast<bool>(out), out, {tokens, count * width}, shape.with(2, count))};
  };
  const auto turned = [&](Heads heads, const Tensor& gamma) {
    const Dims angles = {batch, is_shared ? 1 : length, 1, width};
    return Heads{heads.x,       gamma,       epsilon, 1, plan.reshaped(cos, angles), plan.reshaped(sin, angles),
                 Pairs::halves, heads.result};
  };
  const auto store = [&](Heads heads, const InOut& cache, const Tensor& scales, const Tensor& offsets) {
    if (!scales) require_same_dtype(cache.out, qkv);
    heads.cache = {fractal_tokens(plan, cache, heads.x.shape[2], width),
                   index_for(plan, index, {}, batch, length),
                   {},
                   scales,
                   offsets,
                   true};
    add_heads(plan, heads);
  };
  add_heads(plan, turned(part(0, head_nums[0], q_out), q_gamma));
  require_shape(q_out_before_quant, q_out.shape);
  if (q_out_before_quant) plan.copy(q_out, q_out_before_quant);
  store(turned(part(head_nums[0], head_nums[1], k_out_before_quant), k_gamma), k_cache, k_scale_optional,
        k_offset_optional);
  store(part(head_nums[0] + head_nums[1], head_nums[2], v_out_before_quant), v_cache, v_scale_optional,
        v_offset_optional);
}

// x is [batch, length, columns], or has one token for each sequence. A contiguous cache has a block for each sequence,
// and `indices` says where its tokens start. With pages, it has a slot for each token.
ACLNN(DequantRopeQuantKvcache, dequant_rope_quant_kvcache)
(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, const InOut& k_cache_ref, const InOut& v_cache_ref,
 const Tensor& indices, const Tensor& scale_k, const Tensor& scale_v, const Optional& offset_k_optional,
 const Optional& offset_v_optional, const Optional& weight_scale_optional, const Optional& activation_scale_optional,
 const Optional& bias_optional, Ints size_splits, Text quant_mode_optional, Text layout_optional, bool kv_output,
 Text cache_mode_optional, const Out& q_out, const OptionalOut& k_out, const OptionalOut& v_out) {
  require_implemented(quant_mode_optional.empty() || quant_mode_optional == "static", "the quantMode {}",
                      quant_mode_optional);
  require_implemented(layout_optional.empty() || layout_optional == "BSND", "the layout {}", layout_optional);
  const bool is_paged = cache_mode_optional == "page";
  require(is_paged || cache_mode_optional.empty() || cache_mode_optional == "contiguous",
          "cacheMode is {}; it must be contiguous or page", cache_mode_optional);
  require_dtype(x, kShortFloats | Dtypes{Dtype::i32});
  require_dtype(cos, kShortFloats);
  for (const Tensor* each : {&sin, &q_out}) require_same_dtype(*each, cos);
  require_rank(x, 2, 3);
  require_rank(k_cache_ref.out, 4, 4);
  const Dims leading = x.shape.without(-1);
  const int64_t batch = x.shape[0], length = x.rank() == 3 ? x.shape[1] : 1;
  const int64_t heads = k_cache_ref.out.shape[2], width = k_cache_ref.out.shape[3],
                queried = x.shape[-1] - 2 * heads * width;
  require(width != 0 && queried >= 0 && queried % width == 0 &&
              std::ranges::equal(size_splits, Dims{queried, heads * width, heads * width}),
          "sizeSplits is {}; it must divide x's {} columns into queries, and {} keys and values, all of {}",
          size_splits, x.shape[-1], heads, width);
  const Dims angles = {batch, length, 1, width};
  for (const Tensor* each : {&cos, &sin}) require_count(*each, angles);

  const Tensor floats =
      x.dtype == Dtype::i32 ? dequantised(plan, x, weight_scale_optional, activation_scale_optional, bias_optional) : x;
  const Tensor all = input_as(plan, floats, angles.with(2, x.shape[-1] / width));
  const auto part = [&](int64_t first, int64_t count, bool turns, bool is_wanted, const OptionalOut& out) {
    if (is_wanted) require_same_dtype(out, cos);
    return Heads{.x = all.sliced(2, first, count),
                 .cos = turns ? plan.reshaped(cos, angles) : Tensor(),
                 .sin = turns ? plan.reshaped(sin, angles) : Tensor(),
                 .result = output_if(plan, is_wanted, out, leading + Dims{count, width}, angles.with(2, count))};
  };
  const prim::Placement placement = is_paged ? prim::Placement{} : prim::Placement{Entry::place, length};
  const auto store = [&](Heads stored, const InOut& cache, const Tensor& scales, const Tensor& offsets) {
    stored.cache = {plain_tokens(plan, cache, heads, width), index_for(plan, indices, placement, batch, length),
                    placement, scales, offsets};
    add_heads(plan, stored);
  };
  add_heads(plan, part(0, queried / width, true, true, q_out));
  store(part(queried / width, heads, true, kv_output, k_out), k_cache_ref, scale_k, offset_k_optional);
  store(part(queried / width + heads, heads, false, kv_output, v_out), v_cache_ref, scale_v, offset_v_optional);
}

}  // namespace uncanny::ops
