// The feed-forward block: two products with an activation between them.
#include "ops/map.h"
#include "ops/matmul/linear.h"
#include "ops/quant/rows.h"

namespace uncanny::ops {
namespace {

// A gated one applies to the first half of a row, and multiplies the second.
struct Nonlinearity {
  Text name;
  Activation activation;
  bool is_gated = false;
};

Nonlinearity nonlinearity_named(Text name) {
  using enum Activation;
  static constexpr Nonlinearity kAll[] = {{"relu", relu},        {"gelu", gelu},        {"fastgelu", fast_gelu},
                                          {"silu", silu},        {"reglu", relu, true}, {"geglu", gelu, true},
                                          {"swiglu", silu, true}};
  const auto is_named = [&](const Nonlinearity& each) {
    return std::ranges::equal(each.name, name, [](char a, unsigned char b) { return a == std::tolower(b); });
  };
  const auto* found = std::ranges::find_if(kAll, is_named);
  require(found != std::end(kAll), "activation is {:?}; it must be relu, gelu, fastgelu, silu, reglu, geglu or swiglu",
          name);
  return *found;
}

Tensor activated(Plan& plan, const Nonlinearity& nonlinearity, const Tensor& x) {
  if (!nonlinearity.is_gated) return activate(plan, nonlinearity.activation, x, x), x;
  require(x.shape[1] % 2 == 0, "weight1 has {} columns, but {} needs two equal halves", x.shape[1], nonlinearity.name);
  const int64_t half = x.shape[1] / 2;
  const Tensor gate = x.sliced(1, 0, half), other = x.sliced(1, half, half), y = plan.temporary(gate.shape, x.dtype);
  if (nonlinearity.activation == Activation::silu) return map(plan, Formula::swiglu, x.dtype, {gate, other}, y), y;
  activate(plan, nonlinearity.activation, gate, y);
  map(plan, Formula::multiply, x.dtype, {y, other}, y);
  return y;
}

// The device scales FLOAT16 in FLOAT16, and one step more or less shows in every column of the next product.
Tensor quantized(Plan& plan, const Tensor& x, Weights experts, const Tensor& scales, const Optional& offsets,
                 const Optional& ends) {
  experts.n = x.shape[1];
  const auto lines = [&](const Tensor& table) { return table ? table_of(plan, table, experts).selected(1, 0) : table; };
  const Tensor values = plan.temporary(x.shape, Dtype::i8);
  RowChain chain = {
      .x = x, .groups = {ends}, .factors = lines(scales), .offsets = lines(offsets), .quantized = {values}};
  if (x.dtype == Dtype::f16) {
    chain.x = plan.temporary(x.shape, x.dtype);
    chain.factors = {};
    add_chain(plan, {.x = x,
                     .groups = {ends},
                     .dequantization = {.column_scales = lines(plan.cast(scales, x.dtype))},
                     .result = chain.x});
  }
  add_chain(plan, chain);
  return values;
}

}  // namespace

// innerPrecise lets the device compute the activation in FLOAT16. Here it is always in FLOAT.
ACLNN(FFNV2, ffn_v2)(Plan& plan, const Tensor& x, const Packed& weight1, const Packed& weight2,
                     OptionalInts expert_tokens_optional, const Optional& bias1_optional,
                     const Optional& bias2_optional, const Optional& scale_optional, const Optional& offset_optional,
                     const Optional& deq_scale1_optional, const Optional& deq_scale2_optional,
                     const Optional& antiquant_scale1_optional, const Optional& antiquant_scale2_optional,
                     const Optional& antiquant_offset1_optional, const Optional& antiquant_offset2_optional,
                     Text activation, int64_t inner_precise, bool tokens_index_flag, const Out& y) {
  const Nonlinearity nonlinearity = nonlinearity_named(activation);
  require(inner_precise == 0 || inner_precise == 1, "innerPrecise is {}; it must be 0 or 1", inner_precise);
  require_dtype(x, {Dtype::f16, Dtype::bf16, Dtype::i8});
  require_dtype(y, {Dtype::f16, Dtype::bf16});
  require_rank(x, 2, kMostDimensions);
  const bool has_experts = !expert_tokens_optional.empty(), is_quantized = x.dtype == Dtype::i8;
  require(is_quantized == static_cast<bool>(scale_optional), "scaleOptional must be given if and only if x is INT8");
  for (const Tensor* weight : {&weight1, &weight2}) {
    require_rank(*weight, 2 + has_experts, 2 + has_experts);
    if (has_experts) require_shape(*weight, weight->shape.with(0, std::ssize(expert_tokens_optional)));
  }
  const int64_t m = x.shape.without(-1).product();
  const RowEnds groups = {
      has_experts ? ends_of_groups(plan, "expertTokensOptional", expert_tokens_optional, tokens_index_flag, m)
                  : Tensor{}};

  const Linear first = {.weights = Weights::of(plan, weight1, x),
                        .bias = bias1_optional,
                        .scales = deq_scale1_optional,
                        .weight_scales = antiquant_scale1_optional,
                        .weight_offsets = antiquant_offset1_optional};
  Tensor hidden = plan.temporary({m, first.weights.n}, y.dtype);
  first.apply(plan, plan.reshaped(x, {m, x.shape[-1]}), hidden, groups);
  hidden = activated(plan, nonlinearity, hidden);
  if (is_quantized) hidden = quantized(plan, hidden, first.weights, scale_optional, offset_optional, groups.ends);
  hidden.name = "the activation";
  const Linear second = {.weights = Weights::of(plan, weight2, hidden),
                         .bias = bias2_optional,
                         .scales = deq_scale2_optional,
                         .weight_scales = antiquant_scale2_optional,
                         .weight_offsets = antiquant_offset2_optional};
  second.apply(plan, plan.reshaped(hidden, x.shape.with(-1, hidden.shape[1])), y, groups);
}

ACLNN(FFN, ffn)(Plan& plan, const Tensor& x, const Packed& weight1, const Packed& weight2,
                OptionalInts expert_tokens_optional, const Optional& bias1_optional, const Optional& bias2_optional,
                const Optional& scale_optional, const Optional& offset_optional, const Optional& deq_scale1_optional,
                const Optional& deq_scale2_optional, const Optional& antiquant_scale1_optional,
                const Optional& antiquant_scale2_optional, const Optional& antiquant_offset1_optional,
                const Optional& antiquant_offset2_optional, Text activation, int64_t inner_precise, const Out& y) {
  FFNV2(plan, x, weight1, weight2, expert_tokens_optional, bias1_optional, bias2_optional, scale_optional,
        offset_optional, deq_scale1_optional, deq_scale2_optional, antiquant_scale1_optional, antiquant_scale2_optional,
        antiquant_offset1_optional, antiquant_offset2_optional, activation, inner_precise, false, y);
}

}  // namespace uncanny::ops
