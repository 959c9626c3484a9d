#include "primitives/delta_rule.h"

#include "ops/contiguous_rows.h"

namespace uncanny::ops {

ACLNN(RecurrentGatedDeltaRule, recurrent_gated_delta_rule)
(Plan& plan, const Tensor& query, const Tensor& key, const Tensor& value, const Optional& beta, const InOut& state_ref,
 const Tensor& actual_seq_lengths, const Tensor& ssm_state_indices, const Optional& g, const Optional& gk,
 const Optional& num_accepted_tokens, float scale_value, const Out& out) {
  const Tensor& states = state_ref.in;
  for (const Tensor* each : {&query, &key, &value, &beta, &states, &out}) require_dtype(*each, {Dtype::bf16});
  for (const Tensor* each : {&g, &gk}) require_dtype(*each, {Dtype::f32});
  for (const Tensor* each : {&actual_seq_lengths, &ssm_state_indices, &num_accepted_tokens}) {
    require_dtype(*each, {Dtype::i32});
  }
  require_rank(query, 3, 3);
  require_rank(states, 4, 4);
  require_rank(actual_seq_lengths, 1, 1);
  const int64_t tokens = query.shape[0], key_heads = query.shape[1], key_width = query.shape[2];
  const int64_t heads = states.shape[1];
  require(key_heads != 0 && heads % key_heads == 0, "stateRef has {} heads; that must be a multiple of query's {}",
          heads, key_heads);
  require_shape(key, query.shape);
  require_shape(states, states.shape.with(3, key_width));
  require_shape(value, {tokens, heads, states.shape[2]});
  require_shape(out, value.shape);
  require_shape(beta, {tokens, heads});
  require_shape(g, {tokens, heads});
  require_shape(gk, {tokens, heads, key_width});
  require_shape(ssm_state_indices, {tokens});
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

}  // namespace uncanny::ops
