// What comes before latent attention: a token's queries, and its latent and rotary keys, which go to their caches.
#include "ops/declared/matmul/matmul.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/matmul/linear.h"
#include "ops/quant/rows.h"
#include "ops/transformer/caches.h"

namespace uncanny::ops {
namespace {

using Entry = prim::Placement::Entry;

constexpr prim::Rotary::Pairs kPairs = prim::Rotary::Pairs::neighbours_to_halves;

// A matrix, with a scale for each row if it is INT8.
struct Rows {
  Tensor values, scales = {};
};

Tensor projected(Plan& plan, const Rows& x, const Tensor& weight, const Optional& scales) {
  require_rank(weight, 2, 2);
  require(!x.scales == !scales, "{} must be given if and only if {} is INT8", scales.name, x.values.name);
  const Linear linear = {.weights = Weights::of(plan, weight, x.values), .scales = scales, .row_scales = x.scales};
  const Tensor products = plan.temporary({x.values.shape[0], linear.weights.n}, Dtype::bf16);
  linear.apply(plan, x.values, products);
  return products;
}

// For tokens [batch, length] of one head.
Cache cache_in_mode(Plan& plan, Text mode, const InOut& cache, const Dims& tokens, int64_t width, const Optional& index,
                    const Optional& scales) {
  Cache found = {.scales = scales};
  if (mode == "BSND" || mode == "TND") {
    require_count(cache.out, tokens + Dims{width});
    found.tokens = updated_as(plan, cache, tokens + Dims{1, width});
    found.placement = {Entry::place, std::max<int64_t>(tokens[1], 1)};
    return found;
  }
  const bool by_blocks = mode == "PA_BLK_BSND" || mode == "PA_BLK_NZ",
             in_fractals = mode == "PA_NZ" || mode == "PA_BLK_NZ";
  require(by_blocks || in_fractals || mode == "PA_BSND",
          "cacheMode is {}; it must be PA_BSND, PA_NZ, PA_BLK_BSND, PA_BLK_NZ, BSND or TND", mode);
  uncanny::require(static_cast<bool>(index), Status::op_null_parameter, "cacheMode is {}, but {} is null", mode,
                   index.name);
  require_rank(cache.out, 4, 4);
  if (cache.out.is_empty()) return {};
  found.tokens = (in_fractals ? hidden_fractal_tokens : plain_tokens)(plan, cache, 1, width);
  if (by_blocks) found.placement = {Entry::block, found.tokens.shape[1]};
  found.index = index_for(plan, index, found.placement, tokens[0], tokens[1]);
  return found;
}

// Clients pass an empty tensor, or one of one element, for an output that they do not want.
void deliver_if_wanted(Plan& plan, const Optional& from, const OptionalOut& to) {
  if (!to || to.is_empty()) return;
  if (to.count() == 1 && (!from || from.count() != 1)) return fill(plan, to, 0);
  require(static_cast<bool>(from), "{} has the shape {}, but there is nothing to put in it", to.name, to.shape);
  require_same_dtype(to, from);
  require_count(to, from.shape);
  plan.copy(plan.reshaped(from, to.shape), to);
}

}  // namespace

// This is CANN 8.3's signature; 8.5 drops queryNormFlag.
//
// The dtypes say all that the weights' and the query's modes do. An INT8 query's rotary part is divided by the scales
// of the query and of the latent cache, since attention multiplies the whole score by them.
ACLNN(MlaPrologV3WeightNz, mla_prolog_v3_weight_nz)
(Plan& plan, const Tensor& token_x, const Packed& weight_dq, const Packed& weight_uq_qr, const Tensor& weight_uk,
 const Packed& weight_dkv_kr, const Tensor& rmsnorm_gamma_cq, const Tensor& rmsnorm_gamma_ckv, const Tensor& rope_sin,
 const Tensor& rope_cos, const InOut& kv_cache_ref, const InOut& kr_cache_ref, const Optional& cache_index_optional,
 const Optional& dequant_scale_x_optional, const Optional& dequant_scale_w_dq_optional,
 const Optional& dequant_scale_w_uq_qr_optional, const Optional& dequant_scale_w_dkv_kr_optional,
 const Optional& quant_scale_ckv_optional, const Optional& quant_scale_ckr_optional,
 const Optional& smooth_scales_cq_optional, const Optional& actual_seq_len_optional,
 const Optional& /*k_nope_clip_alpha_optional*/, double rmsnorm_epsilon_cq, double rmsnorm_epsilon_ckv,
 Text cache_mode_optional, bool query_norm_flag, int64_t /*weight_quant_mode*/, int64_t kv_cache_quant_mode,
 int64_t /*query_quant_mode*/, int64_t ckvkr_repo_mode, int64_t quant_scale_repo_mode, int64_t /*tile_size*/,
 double qc_qr_scale, double kc_scale, const Out& query_out, const Out& query_rope_out,
 const OptionalOut& dequant_scale_q_nope_out_optional, const OptionalOut& query_norm_out_optional,
 const OptionalOut& dequant_scale_q_norm_out_optional) {
  require(!is_310p(), "the 310P does not have this operator");
  require_implemented(kv_cache_quant_mode != 3 && ckvkr_repo_mode == 0 && quant_scale_repo_mode == 0,
                      "a cache that is quantised by tiles");
  require_implemented(!actual_seq_len_optional || !cache_mode_optional.starts_with("PA_BLK"),
                      "packed sequences that are stored by blocks");
  require_dtype(token_x, {Dtype::bf16, Dtype::i8});
  for (const Tensor* each : {&weight_uk, &query_rope_out}) require_dtype(*each, {Dtype::bf16});
  require_dtype(query_out, {Dtype::bf16, Dtype::i8});
  require_rank(token_x, 2, 3);
  require_rank(weight_uk, 3, 3);
  const Dims leading = token_x.shape.without(-1), tokens = leading.size() == 1 ? Dims{1} + leading : leading;
  require_rank(rope_cos, token_x.rank(), token_x.rank());
  const int64_t count = tokens.product(), turned = rope_cos.shape[-1];
  const int64_t heads = weight_uk.shape[0], plain = weight_uk.shape[1], latent = weight_uk.shape[2];
  for (const Tensor* angles : {&rope_cos, &rope_sin}) require_shape(*angles, leading + Dims{turned});
  require_shape(query_out, leading + Dims{heads, latent});
  require_shape(query_rope_out, leading + Dims{heads, turned});
  require_rank(weight_dq, 2, 2);
  require_shape(weight_uq_qr, {weight_dq.shape[1], heads * (plain + turned)});
  require_shape(weight_dkv_kr, {token_x.shape[-1], latent + turned});
  const Tensor cos = plan.reshaped(rope_cos, tokens + Dims{1, turned}), sin = plan.reshaped(rope_sin, cos.shape);
  const Rows x = {plan.reshaped(token_x, {count, token_x.shape[-1]}), dequant_scale_x_optional};

  const Tensor keys = plan.reshaped(projected(plan, x, weight_dkv_kr, dequant_scale_w_dkv_kr_optional),
                                    tokens + Dims{1, latent + turned});
  const auto cache = [&](const InOut& given, int64_t width, const Tensor& scales) {
    return cache_in_mode(plan, cache_mode_optional.empty() ? "PA_BSND" : cache_mode_optional, given, tokens, width,
                         cache_index_optional, scales);
  };
  add_heads(plan, {.x = keys.sliced(3, 0, latent),
                   .gamma = rmsnorm_gamma_ckv,
                   .epsilon = rmsnorm_epsilon_ckv,
                   .gain = kc_scale,
                   .cache = cache(kv_cache_ref, latent, quant_scale_ckv_optional)});
  add_heads(plan, {.x = keys.sliced(3, latent, turned),
                   .cos = cos,
                   .sin = sin,
                   .pairs = kPairs,
                   .cache = cache(kr_cache_ref, turned, quant_scale_ckr_optional)});

  const Tensor low_rank = projected(plan, x, weight_dq, dequant_scale_w_dq_optional);
  const bool is_quantized = weight_uq_qr.dtype == Dtype::i8;
  Rows normalised = {plan.temporary(low_rank.shape, is_quantized ? Dtype::f32 : Dtype::bf16)};
  const auto as_heads = [&](const Tensor& rows) { return plan.reshaped(rows, tokens + Dims{1, rows.shape[1]}); };
  add_heads(plan, {.x = as_heads(low_rank),
                   .gamma = rmsnorm_gamma_cq,
                   .epsilon = rmsnorm_epsilon_cq,
                   .gain = qc_qr_scale,
                   .result = as_heads(normalised.values)});
  if (is_quantized) {
    const Tensor floats =
        std::exchange(normalised, {plan.temporary(low_rank.shape, Dtype::i8), plan.temporary({count}, Dtype::f32)})
            .values;
    quantize_rows(plan, floats, {normalised.values, normalised.scales}, smooth_scales_cq_optional);
  }
  normalised.values.name = weight_uq_qr.name;
  deliver_if_wanted(plan, query_norm_flag ? normalised.values : Tensor{}, query_norm_out_optional);
  deliver_if_wanted(plan, query_norm_flag ? normalised.scales : Tensor{}, dequant_scale_q_norm_out_optional);

  const Tensor queries = plan.reshaped(projected(plan, normalised, weight_uq_qr, dequant_scale_w_uq_qr_optional),
                                       {count, heads, plain + turned});
  const Tensor out = output_as(plan, query_out, {count, heads, latent}),
               rope = output_as(plan, query_rope_out, tokens + Dims{heads, turned});
  const Tensor absorbed = out.dtype == Dtype::i8 ? plan.temporary(out.shape, Dtype::bf16) : out;
  BatchMatMul(plan, queries.sliced(2, 0, plain).transposed(0, 1), weight_uk, absorbed.transposed(0, 1), 0);
  add_heads(plan, {.x = plan.reshaped(queries, tokens + queries.shape.last(2)).sliced(3, plain, turned),
                   .cos = cos,
                   .sin = sin,
                   .pairs = kPairs,
                   .result = rope});
  Tensor scales;
  if (out.dtype == Dtype::i8) {
    require(quant_scale_ckv_optional && dequant_scale_q_nope_out_optional,
            "queryOut is INT8, which needs quantScaleCkvOptional and dequantScaleQNopeOutOptional");
    scales = plan.temporary(tokens + Dims{heads, 1}, Dtype::f32);
    quantize_rows(plan, absorbed, {out, scales});
    const Expression step = max(Expression(plan, scales), std::numeric_limits<float>::min());
    require_count(quant_scale_ckv_optional, {1});
    map(plan, Formula::multiply, Dtype::f32,
        {rope, (Expression(plan, quant_scale_ckv_optional.restrided({}, {})) / step).tensor()}, rope);
  }
  deliver_if_wanted(plan, scales, dequant_scale_q_nope_out_optional);
}

ACLNN(MlaPrologV2WeightNz, mla_prolog_v2_weight_nz)
(Plan& plan, const Tensor& token_x, const Packed& weight_dq, const Packed& weight_uq_qr, const Tensor& weight_uk,
 const Packed& weight_dkv_kr, const Tensor& rmsnorm_gamma_cq, const Tensor& rmsnorm_gamma_ckv, const Tensor& rope_sin,
 const Tensor& rope_cos, const Tensor& cache_index, const InOut& kv_cache_ref, const InOut& kr_cache_ref,
 const Optional& dequant_scale_x_optional, const Optional& dequant_scale_w_dq_optional,
 const Optional& dequant_scale_w_uq_qr_optional, const Optional& dequant_scale_w_dkv_kr_optional,
 const Optional& quant_scale_ckv_optional, const Optional& quant_scale_ckr_optional,
 const Optional& smooth_scales_cq_optional, double rmsnorm_epsilon_cq, double rmsnorm_epsilon_ckv,
 Text cache_mode_optional, const Out& query_out, const Out& query_rope_out,
 const OptionalOut& dequant_scale_q_nope_out_optional) {
  MlaPrologV3WeightNz(plan, token_x, weight_dq, weight_uq_qr, weight_uk, weight_dkv_kr, rmsnorm_gamma_cq,
                      rmsnorm_gamma_ckv, rope_sin, rope_cos, kv_cache_ref, kr_cache_ref, cache_index,
                      dequant_scale_x_optional, dequant_scale_w_dq_optional, dequant_scale_w_uq_qr_optional,
                      dequant_scale_w_dkv_kr_optional, quant_scale_ckv_optional, quant_scale_ckr_optional,
                      smooth_scales_cq_optional, {}, {}, rmsnorm_epsilon_cq, rmsnorm_epsilon_ckv, cache_mode_optional,
                      false, 0, 0, 0, 0, 0, 0, 1, 1, query_out, query_rope_out, dequant_scale_q_nope_out_optional, {},
                      {});
}

ACLNN(MlaProlog, mla_prolog)
(Plan& plan, const Tensor& token_x, const Packed& weight_dq, const Packed& weight_uq_qr, const Tensor& weight_uk,
 const Packed& weight_dkv_kr, const Tensor& rmsnorm_gamma_cq, const Tensor& rmsnorm_gamma_ckv, const Tensor& rope_sin,
 const Tensor& rope_cos, const Tensor& cache_index, const InOut& kv_cache_ref, const InOut& kr_cache_ref,
 const Optional& dequant_scale_x_optional, const Optional& dequant_scale_w_dq_optional,
 const Optional& dequant_scale_w_uq_qr_optional, const Optional& dequant_scale_w_dkv_kr_optional,
 const Optional& quant_scale_ckv_optional, const Optional& quant_scale_ckr_optional,
 const Optional& smooth_scales_cq_optional, double rmsnorm_epsilon_cq, double rmsnorm_epsilon_ckv,
 Text cache_mode_optional, const Out& query_out, const Out& query_rope_out) {
  MlaPrologV2WeightNz(plan, token_x, weight_dq, weight_uq_qr, weight_uk, weight_dkv_kr, rmsnorm_gamma_cq,
                      rmsnorm_gamma_ckv, rope_sin, rope_cos, cache_index, kv_cache_ref, kr_cache_ref,
                      dequant_scale_x_optional, dequant_scale_w_dq_optional, dequant_scale_w_uq_qr_optional,
                      dequant_scale_w_dkv_kr_optional, quant_scale_ckv_optional, quant_scale_ckr_optional,
                      smooth_scales_cq_optional, rmsnorm_epsilon_cq, rmsnorm_epsilon_ckv, cache_mode_optional,
                      query_out, query_rope_out, {});
}

}  // namespace uncanny::ops
