// Tokens to their experts' rows and back, by each token's list of experts.
#include "ops/moe/rows.h"

namespace uncanny::ops {
namespace {

void require_unpadded(bool padded_mode) { require(!padded_mode, "paddedMode is true; it must be false"); }

// The list of places, with a line for each token.
Tensor places_by_token(Plan& plan, const Tensor& list, int64_t tokens, int64_t k) {
  require_dtype(list, {Dtype::i32});
  require_shape(list, {Dims{tokens, k}.product()});
  return plan.reshaped(list, {tokens, k});
}

// The bits of dropPadMode.
constexpr int64_t kWithCapacity = 1, kByToken = 2;

struct Finalizing {
  Tensor rows, places, x1 = {}, x2 = {}, bias = {}, scales = {}, experts = {};
  int64_t mode = 0, k = 1;
};

void finalize(Plan& plan, const Finalizing& given, const Out& out) {
  require(given.mode >= 0 && given.mode <= 3, "dropPadMode is {}; it must be 0 to 3", given.mode);
  const bool has_capacity = (given.mode & kWithCapacity) != 0, is_by_token = (given.mode & kByToken) != 0;
  require_dtype(given.rows, kFloats);
  require_rank(given.rows, has_capacity ? 3 : 2, has_capacity ? 3 : 2);
  require_dtype(given.scales, kFloats);
  require_rank(given.scales, 2, 2);
  require(given.scales || given.k > 0, "k is {}; with no scales it must be positive", given.k);
  const int64_t k = given.scales ? given.scales.shape[1] : given.k, width = given.rows.shape[-1];
  const int64_t tokens = given.scales ? given.scales.shape[0] : given.places.count() / k;
  for (const Tensor* matrix : {&given.x1, &given.x2, &out}) {
    require_same_dtype(*matrix, given.rows);
    require_shape(*matrix, {tokens, width});
  }
  if (given.bias) {
    require(static_cast<bool>(given.experts), "{} is given, so {} must be", given.bias.name, given.experts.name);
    require_same_dtype(given.bias, given.rows);
    require_rank(given.bias, 2, 2);
    require_shape(given.bias, {given.bias.shape[0], width});
    require_dtype(given.experts, {Dtype::i32});
    require_shape(given.experts, {tokens, k});
  }
  const Tensor places = is_by_token ? places_by_token(plan, given.places, tokens, k)
                                    : places_by_token(plan, given.places, k, tokens).transposed(0, 1);
  const Tensor rows = plan.reshaped(given.rows, {given.rows.shape.without(-1).product(), width});
  combine_rows(plan, {rows, places, given.scales, given.x1, given.x2, given.bias, given.experts}, out);
}

}  // namespace

ACLNN(MoeTokenPermute, moe_token_permute)
(Plan& plan, const Tensor& tokens, const Tensor& indices, int64_t num_out_tokens, bool padded_mode,
 const Out& permute_tokens_out, const Out& sorted_indices_out) {
  require_unpadded(padded_mode);
  require_dtype(tokens, kFloats | Dtypes{Dtype::i8});
  require_rank(tokens, 2, 2);
  require_dtype(indices, kIndices);
  require_rank(indices, 1, 2);
  require_shape(indices, indices.shape.with(0, tokens.shape[0]));
  const int64_t pairs = indices.count(), k = indices.rank() == 2 ? indices.shape[1] : 1;
  const int64_t rows =
      num_out_tokens > 0 ? std::min(num_out_tokens, pairs) : std::max<int64_t>(pairs + num_out_tokens, 0);
  require_same_dtype(permute_tokens_out, tokens);
  require_shape(permute_tokens_out, {rows, tokens.shape[1]});
  require_dtype(sorted_indices_out, {Dtype::i32});
  require_shape(sorted_indices_out, {pairs});
  sort_by_expert(plan, {}, indices, {.places = sorted_indices_out});
  spread_rows(plan, tokens, places_by_token(plan, sorted_indices_out, tokens.shape[0], k), permute_tokens_out);
}

ACLNN(MoeTokenPermuteGrad, moe_token_permute_grad)
(Plan& plan, const Tensor& permuted_output_grad, const Tensor& sorted_indices, int64_t num_topk, bool padded_mode,
 const Out& out) {
  require_unpadded(padded_mode);
  require(num_topk > 0, "numTopk is {}; it must be positive", num_topk);
  finalize(plan, {.rows = permuted_output_grad, .places = sorted_indices, .mode = kByToken, .k = num_topk}, out);
}

// The shape to restore is for the padded mode alone.
ACLNN(MoeTokenUnpermute, moe_token_unpermute)
(Plan& plan, const Tensor& permuted_tokens, const Tensor& sorted_indices, const Optional& probs_optional,
 bool padded_mode, OptionalInts /*restore_shape_optional*/, const Out& out) {
  require_unpadded(padded_mode);
  finalize(plan, {.rows = permuted_tokens, .places = sorted_indices, .scales = probs_optional, .mode = kByToken}, out);
}

ACLNN(MoeTokenUnpermuteGrad, moe_token_unpermute_grad)
(Plan& plan, const Optional& permuted_tokens, const Tensor& unpermuted_tokens_grad, const Tensor& sorted_indices,
 const Optional& probs_optional, bool padded_mode, OptionalInts /*restore_shape_optional*/,
 const Out& permuted_tokens_grad_out, const OptionalOut& probs_grad_out) {
  require_unpadded(padded_mode);
  require(permuted_tokens || !probs_optional, "probsOptional is given, so permutedTokens must be");
  const Tensor& rows = permuted_tokens ? permuted_tokens : permuted_tokens_grad_out;
  require_dtype(rows, kFloats);
  require_dtype(probs_optional, kFloats);
  for (const Tensor* matrix : {&rows, &probs_optional}) require_rank(*matrix, 2, 2);
  const Dims pairs = probs_optional ? probs_optional.shape : Dims{sorted_indices.count(), 1};
  const Combination terms = {rows, places_by_token(plan, sorted_indices, pairs[0], pairs[1]), probs_optional};
  for (const Tensor* matrix : {&unpermuted_tokens_grad, &permuted_tokens_grad_out}) require_same_dtype(*matrix, rows);
  require_shape(unpermuted_tokens_grad, {pairs[0], rows.shape[1]});
  require_shape(permuted_tokens_grad_out, rows.shape);
  // Clients pass a tensor of any shape when no result is due.
  const OptionalOut weights_gradient = probs_optional ? probs_grad_out : OptionalOut();
  require_dtype(weights_gradient, kFloats);
  require_shape(weights_gradient, probs_optional.shape);
  differentiate_combination(plan, terms, unpermuted_tokens_grad, permuted_tokens_grad_out, weights_gradient);
}

ACLNN(MoeFinalizeRouting, moe_finalize_routing)
(Plan& plan, const Tensor& expanded_x, const Tensor& x1, const Optional& x2_optional, const Tensor& bias,
 const Tensor& scales, const Tensor& expanded_row_idx, const Tensor& expanded_expert_idx, const Out& out) {
  finalize(plan, {expanded_x, expanded_row_idx, x1, x2_optional, bias, scales, expanded_expert_idx}, out);
}

ACLNN(MoeFinalizeRoutingV2, moe_finalize_routing_v2)
(Plan& plan, const Tensor& expanded_x, const Tensor& expanded_row_idx, const Optional& x1_optional,
 const Optional& x2_optional, const Optional& bias_optional, const Optional& scales_optional,
 const Optional& expert_idx_optional, int64_t drop_pad_mode, const Out& out) {
  finalize(plan,
           {expanded_x, expanded_row_idx, x1_optional, x2_optional, bias_optional, scales_optional, expert_idx_optional,
            drop_pad_mode},
           out);
}

// Clients pass null for four tensors and three lists, and no usable source says what those are.
ACLNN(MoeFinalizeRoutingV4, moe_finalize_routing_v4)
(Plan& plan, const Tensor& expanded_x, const Tensor& expanded_row_idx, const Optional& x1_optional,
 const Optional& x2_optional, const Optional& bias_optional, const Optional& scales_optional,
 const Optional& expert_idx_optional, const Optional& extra1, const Optional& extra2, const Optional& extra3,
 const Optional& extra4, int64_t drop_pad_mode, OptionalInts list1, OptionalInts list2, OptionalInts list3, int64_t k,
 const Out& out) {
  require_implemented(!extra1 && !extra2 && !extra3 && !extra4, "any of the four tensors after expertIdxOptional");
  require_implemented(list1.empty() && list2.empty() && list3.empty(), "any of the three lists after dropPadMode");
  finalize(plan,
           {expanded_x, expanded_row_idx, x1_optional, x2_optional, bias_optional, scales_optional, expert_idx_optional,
            drop_pad_mode, k},
           out);
}

}  // namespace uncanny::ops
