#include "primitives/delta_rule.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops {
namespace {

void require_tokens(const Tensor& query, const Tensor& key, const Tensor& value, const Optional& beta,
                    const Tensor& states, const Tensor& lengths, const Optional& g, const Out& out) {
  for (const Tensor* each : {&query, &key, &value, &beta, &out}) require_dtype(*each, {Dtype::bf16});
  require_dtype(g, {Dtype::f32});
  require_dtype(lengths, {Dtype::i32});
  require_rank(query, 3, 3);
  require_rank(states, 4, 4);
  require_rank(lengths, 1, 1);
  const int64_t tokens = query.shape[0], key_heads = query.shape[1], heads = states.shape[1];
  require(key_heads != 0 && heads % key_heads == 0, "{} has {} heads; that must be a multiple of query's {}",
          states.name, heads, key_heads);
  require_shape(key, query.shape);
  require_shape(states, states.shape.with(3, query.shape[2]));
  require_shape(value, {tokens, heads, states.shape[2]});
  require_shape(out, value.shape);
  require_shape(beta, {tokens, heads});
  require_shape(g, {tokens, heads});
}

}  // namespace

ACLNN(RecurrentGatedDeltaRule, recurrent_gated_delta_rule)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& beta, const InOut& state_ref,
 const Tensor& actual_seq_lengths, const Tensor& ssm_state_indices, const Optional& g, const Optional& gk,
 const Optional& num_accepted_tokens, float scale_value, const Out& out) {
  const Tensor& states = state_ref.in;
  require_tokens(query, key, value, beta, states, actual_seq_lengths, g, out);
  require_dtype(states, {Dtype::bf16});
  require_dtype(gk, {Dtype::f32});
  for (const Tensor* each : {&ssm_state_indices, &num_accepted_tokens}) require_dtype(*each, {Dtype::i32});
  require_shape(gk, value.shape.with(2, query.shape[2]));
  require_shape(ssm_state_indices, {query.shape[0]});
  require_shape(num_accepted_tokens, actual_seq_lengths.shape);

  const auto rows = [&](const Tensor& input) { return with_contiguous_rows(plan, input); };
  const Tensor before = rows(states);
  const bool is_direct = before.buffer == states.buffer;
  plan.add(prim::DeltaRule{scale_value},
           {rows(query), rows(key), rows(value), rows(beta), before, actual_seq_lengths, ssm_state_indices, rows(g),
            rows(gk), num_accepted_tokens},
           {output_with_contiguous_rows(plan, out), is_direct ? state_ref.out : before});
  if (!is_direct) plan.copy(before, state_ref.out);
}

ACLNN(ChunkGatedDeltaRule, chunk_gated_delta_rule)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& beta,
 const Tensor& initial_state, const Tensor& actual_seq_lengths, float scale_value, const Optional& g_optional,
 const Out& out, const Out& final_state) {
  require_tokens(query, key, value, beta, initial_state, actual_seq_lengths, g_optional, out);
  require_dtype(initial_state, {Dtype::bf16, Dtype::f32});
  require_same_dtype(final_state, initial_state);
  require_shape(final_state, initial_state.shape);
  require_shape(actual_seq_lengths, {initial_state.shape[0]});
  require(!initial_state.is_empty() || out.is_empty(), "initialState of shape {} is empty", initial_state.shape);
  const auto rows = [&](const Tensor& input) { return with_contiguous_rows(plan, input); };
  plan.add(prim::DeltaScan{scale_value},
           {rows(query), rows(key), rows(value), beta, rows(initial_state), actual_seq_lengths, g_optional},
           {output_with_contiguous_rows(plan, out), output_with_contiguous_rows(plan, final_state)});
}

}  // namespace uncanny::ops
