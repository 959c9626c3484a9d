// Tokens to their experts' rows and back, by a mask of [tokens, experts].
//
// With dropAndPad each expert has equally many rows, and sortedIndices has each row's token. Without it each token has
// equally many marks, and sortedIndices has each mark's row.
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/moe/arguments.h"
#include "ops/moe/rows.h"
#include "primitives/masks.h"
#include "primitives/sort.h"

namespace uncanny::ops {
namespace {

void require_map(const Optional& routing_map, const Dims& shape) {
  require_dtype(routing_map, {Dtype::boolean, Dtype::i8});
  require_shape(routing_map, shape);
}

void require_matrix(const Tensor& matrix) {
  require_dtype(matrix, kFloats);
  require_rank(matrix, 2, 2);
}

// A list, with an equal share of it on each line.
Tensor in_lines(Plan& plan, const Tensor& list, int64_t lines) {
  const int64_t each = lines == 0 ? 0 : list.count() / lines;
  require(each * lines == list.count(), "{} has the shape {}, which is no multiple of {}", list.name, list.shape,
          lines);
  return plan.reshaped(list, {lines, each});
}

// For each expert's rows, their elements in a matrix of [tokens, experts].
Places by_expert(Plan& plan, const Tensor& matrix, const Tensor& row_tokens) {
  return Places::of_elements(matrix.transposed(0, 1), 1, in_lines(plan, row_tokens, matrix.shape[1]));
}

void gather_by_expert(Plan& plan, const Tensor& matrix, const Tensor& row_tokens, const Tensor& out) {
  const Places places = by_expert(plan, matrix, row_tokens);
  places.gather(plan, plan.contiguous_output(out).restrided(places.shape(), dense_strides(places.shape())));
}

void scatter_by_expert(Plan& plan, const Tensor& list, const Tensor& row_tokens, const Scalar& rest,
                       const Tensor& out) {
  fill(plan, out, rest);
  const Places places = by_expert(plan, out, row_tokens);
  places.scatter(plan, Update::assign, plan.reshaped(plan.cast(list, out.dtype), places.shape()));
}

// It is a fault unless the mask has so many marks.
Tensor marked(Plan& plan, const Tensor& matrix, const Tensor& mask, int64_t marks) {
  Tensor list = plan.temporary({marks}, matrix.dtype);
  list.name = "the list of routingMap's marks";
  plan.add(prim::Compress{}, {plan.contiguous(mask), plan.reshaped(plan.contiguous(matrix), {1, matrix.count(), 1})},
           {list, Tensor()});
  return list;
}

void put_at_marks(Plan& plan, const Tensor& list, const Tensor& mask, const Tensor& out) {
  const Tensor matrix = plan.contiguous_output(out);
  fill(plan, matrix, 0);
  plan.add(prim::Spread{}, {plan.contiguous(mask), plan.contiguous(list, out.dtype)}, {matrix});
}

// Returns the shape that the tokens have once they are restored.
Dims check_unpermuting(const Tensor& rows, const Optional& routing_map, const Optional& probs, bool drop_and_pad,
                       Ints restore_shape, const Tensor& restored) {
  for (const Tensor* matrix : {&rows, &restored, &probs}) require_matrix(*matrix);
  require_same_dtype(restored, rows);
  const Dims shape = {restored.shape[0], rows.shape[1]};
  require_shape(restored, shape);
  require(restore_shape.empty() || std::ranges::equal(restore_shape, shape),
          "restoreShapeOptional is {}; it must be {}", restore_shape, shape);
  if (!probs) return shape;
  require_shape(probs, probs.shape.with(0, shape[0]));
  require(routing_map || drop_and_pad, "probsOptional is given, so routingMapOptional must be");
  require_map(routing_map, probs.shape);
  return shape;
}

}  // namespace

ACLNN(MoeTokenPermuteWithRoutingMap, moe_token_permute_with_routing_map)
(Plan& plan, const Tensor& tokens, const Tensor& routing_map, const Optional& probs_optional, int64_t num_out_tokens,
 bool drop_and_pad, const Out& permute_tokens_out, const OptionalOut& permute_probs_out_optional,
 const Out& sorted_indices_out) {
  for (const Tensor* matrix : {&tokens, &probs_optional}) require_matrix(*matrix);
  require_rank(routing_map, 2, 2);
  const int64_t count = tokens.shape[0], experts = routing_map.shape[1];
  require_map(routing_map, {count, experts});
  require_shape(probs_optional, routing_map.shape);
  require(num_out_tokens >= 0 && num_out_tokens <= routing_map.count(), "numOutTokens is {}; it must be 0 to {}",
          num_out_tokens, routing_map.count());
  require(routing_map.count() <= INT32_MAX, "routingMap of shape {} is too large for INT32 indices", routing_map.shape);
  const int64_t lines = drop_and_pad ? experts : count, each = num_out_tokens / std::max<int64_t>(lines, 1);
  const int64_t rows = lines * each;
  require_same_dtype(permute_tokens_out, tokens);
  require_shape(permute_tokens_out, {rows, tokens.shape[1]});
  require_list(sorted_indices_out, {Dtype::i32}, rows);
  const OptionalOut row_probs = probs_optional ? permute_probs_out_optional : OptionalOut();
  require_same_dtype(row_probs, probs_optional);
  require_shape(row_probs, {rows});

  if (drop_and_pad) {
    // An expert that has too few tokens is padded with the first of the others.
    const Tensor chosen = plan.temporary({rows}, Dtype::i64);
    plan.add(prim::Sort{true}, {plan.contiguous(routing_map.transposed(0, 1), Dtype::i32)},
             {Tensor(), in_lines(plan, chosen, experts)});
    plan.copy(chosen, sorted_indices_out);
    if (row_probs) gather_by_expert(plan, probs_optional, chosen, row_probs);
    return Places::of_slices(tokens, 0, chosen).gather(plan, permute_tokens_out);
  }
  const Tensor marks = plan.temporary({2, rows}, Dtype::i64), order = plan.temporary({rows}, Dtype::i32);
  plan.add(prim::Locate{.by_axis = true}, {plan.contiguous(routing_map)}, {marks, Tensor()});
  sort_by_expert(plan, {}, marks.selected(0, 1), {.places = sorted_indices_out, .order = order});
  Places::of_slices(tokens, 0, gathered(plan, marks.selected(0, 0), order)).gather(plan, permute_tokens_out);
  if (row_probs) Places::of_slices(marked(plan, probs_optional, routing_map, rows), 0, order).gather(plan, row_probs);
}

ACLNN(MoeTokenPermuteWithRoutingMapGrad, moe_token_permute_with_routing_map_grad)
(Plan& plan, const Tensor& permuted_token_output_grad, const Optional& permuted_probs_output_grad_optional,
 const Tensor& sorted_indices, const Optional& routing_map_optional, int64_t experts_num, int64_t tokens_num,
 bool drop_and_pad, const Out& tokens_grad_out, const OptionalOut& probs_grad_out_optional) {
  const Tensor &rows = permuted_token_output_grad, &row_probs = permuted_probs_output_grad_optional;
  require_matrix(rows);
  require_list(sorted_indices, {Dtype::i32}, rows.shape[0]);
  require_list(row_probs, kFloats, rows.shape[0]);
  require_same_dtype(tokens_grad_out, rows);
  require_shape(tokens_grad_out, {tokens_num, rows.shape[1]});
  if (drop_and_pad) {
    add_rows_to_tokens(plan, rows, sorted_indices, {}, {}, tokens_grad_out);
  } else {
    combine_rows(plan, {rows, in_lines(plan, sorted_indices, tokens_num)}, tokens_grad_out);
  }

  if (!row_probs || !probs_grad_out_optional) return;
  require_dtype(probs_grad_out_optional, kFloats);
  require_shape(probs_grad_out_optional, {tokens_num, experts_num});
  if (drop_and_pad) return scatter_by_expert(plan, row_probs, sorted_indices, 0, probs_grad_out_optional);
  require(static_cast<bool>(routing_map_optional), "{} is given, so routingMapOptional must be", row_probs.name);
  require_map(routing_map_optional, {tokens_num, experts_num});
  put_at_marks(plan, gathered(plan, row_probs, sorted_indices), routing_map_optional, probs_grad_out_optional);
}

// outIndex has the rows' numbers, sorted by token, and permuteTokenId has their tokens.
ACLNN(MoeTokenUnpermuteWithRoutingMap, moe_token_unpermute_with_routing_map)
(Plan& plan, const Tensor& permuted_tokens, const Tensor& sorted_indices, const Optional& routing_map_optional,
 const Optional& probs_optional, bool drop_and_pad, OptionalInts restore_shape_optional, const Out& unpermuted_tokens,
 const Out& out_index, const Out& permute_token_id, const OptionalOut& permute_probs) {
  const int64_t tokens = check_unpermuting(permuted_tokens, routing_map_optional, probs_optional, drop_and_pad,
                                           restore_shape_optional, unpermuted_tokens)[0];
  const int64_t rows = permuted_tokens.shape[0];
  for (const Tensor* list : {&sorted_indices, &out_index, &permute_token_id}) require_list(*list, {Dtype::i32}, rows);
  Tensor weights;
  if (drop_and_pad) {
    if (probs_optional) {
      weights = plan.temporary({rows}, probs_optional.dtype);
      gather_by_expert(plan, probs_optional, sorted_indices, weights);
    }
    const Tensor order = add_rows_to_tokens(plan, permuted_tokens, sorted_indices, weights, {}, unpermuted_tokens);
    plan.copy(order, out_index);
    Places::of_slices(sorted_indices, 0, order).gather(plan, permute_token_id);
  } else {
    const Tensor places = in_lines(plan, sorted_indices, tokens);
    if (probs_optional) weights = marked(plan, probs_optional, routing_map_optional, rows);
    combine_rows(plan, {permuted_tokens, places, plan.reshaped(weights, places.shape)}, unpermuted_tokens);
    plan.copy(sorted_indices, out_index);
    map(plan, Formula::floor_divide, Dtype::i64, {counting(plan, rows), Scalar::whole(places.shape[1])},
        permute_token_id);
  }
  if (!weights || !permute_probs) return;
  require_list(permute_probs, kFloats, rows);
  plan.copy(weights, permute_probs);
}

// Without dropAndPad, permuteTokenId is not read.
ACLNN(MoeTokenUnpermuteWithRoutingMapGrad, moe_token_unpermute_with_routing_map_grad)
(Plan& plan, const Tensor& unpermuted_tokens_grad, const Tensor& out_index, const Tensor& permute_token_id,
 const Optional& routing_map_optional, const Optional& permuted_tokens_optional, const Optional& probs_optional,
 bool drop_and_pad, OptionalInts restore_shape_optional, const Out& permuted_tokens_grad_out,
 const OptionalOut& probs_grad_out_optional) {
  const Tensor &gradient = unpermuted_tokens_grad, &of_rows = permuted_tokens_grad_out;
  const int64_t tokens = check_unpermuting(of_rows, routing_map_optional, probs_optional, drop_and_pad,
                                           restore_shape_optional, gradient)[0];
  const int64_t rows = of_rows.shape[0];
  for (const Tensor* list : {&out_index, &permute_token_id}) require_list(*list, {Dtype::i32}, rows);
  const OptionalOut of_probs = probs_optional ? probs_grad_out_optional : OptionalOut();
  require(permuted_tokens_optional || !of_probs, "probsOptional is given, so permutedTokensOptional must be");
  require_same_dtype(permuted_tokens_optional, of_rows);
  require_shape(permuted_tokens_optional, of_rows.shape);
  require_dtype(of_probs, kFloats);
  require_shape(of_probs, probs_optional.shape);

  if (!drop_and_pad) {
    Combination terms = {permuted_tokens_optional, in_lines(plan, out_index, tokens)};
    if (probs_optional) terms.weights = marked(plan, probs_optional, routing_map_optional, rows);
    const Tensor of_weights = of_probs ? plan.temporary({rows}, Dtype::f32) : Tensor();
    differentiate_combination(plan, terms, gradient, of_rows, of_weights);
    if (of_probs) put_at_marks(plan, of_weights, routing_map_optional, of_probs);
    return;
  }
  const Tensor row_tokens = plan.temporary({rows}, Dtype::i32);
  fill(plan, row_tokens, -1);
  Places::of_slices(row_tokens, 0, out_index).scatter(plan, Update::assign, permute_token_id);
  if (!probs_optional) return Places::of_slices(gradient, 0, row_tokens).gather(plan, of_rows);
  const Tensor places = plan.temporary(probs_optional.shape, Dtype::i32);
  scatter_by_expert(plan, counting(plan, rows), row_tokens, -1, places);
  differentiate_combination(plan, {permuted_tokens_optional, places, probs_optional}, gradient, of_rows, of_probs);
}

}  // namespace uncanny::ops
