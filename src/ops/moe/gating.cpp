// Choosing each token's experts.
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/moe/arguments.h"
#include "ops/reduction.h"
#include "primitives/route.h"

namespace uncanny::ops {
namespace {

void route(Plan& plan, const prim::Route& route, const Tensor& x, const Optional& finished, int64_t k, const Out& y,
           const Out& experts, const OptionalOut& places, const OptionalOut& probabilities) {
  require_dtype(x, kFloats);
  require_rank(x, 2, 3);
  const int64_t count = x.shape[-1];
  require(k > 0 && k <= count, "k is {}; for x of shape {} it must be 1 to {}", k, x.shape, count);
  require_dtype(finished, kBool);
  require_shape(finished, x.shape.without(-1));
  require_same_dtype(y, x);
  for (const Tensor* indices : {&experts, &places}) require_dtype(*indices, {Dtype::i32});
  for (const Tensor* output : {&y, &experts, &places}) require_shape(*output, x.shape.with(-1, k));
  require(count <= INT32_MAX && places.count() <= INT32_MAX, "x of shape {} is too large for INT32 indices", x.shape);
  require_dtype(probabilities, {Dtype::f32});
  require_shape(probabilities, x.shape);
  plan.add(route, {dense_from(plan, x, x.rank() - 1), plan.contiguous(finished)},
           {plan.contiguous_output(y), plan.contiguous_output(experts), plan.contiguous_output(places),
            plan.contiguous_output(probabilities)});
}

prim::Gate weighing(int64_t renorm, int64_t norm_type, double scale, double epsilon) {
  require_flag("renorm", renorm);
  require(norm_type >= 0 && norm_type <= 2, "normType is {}; it must be 0 to 2", norm_type);
  return {.score = static_cast<prim::Gate::Score>(norm_type),
          .normalizes = norm_type != 0 || renorm == 1,
          .epsilon = static_cast<float>(epsilon),
          .scale = static_cast<float>(scale)};
}

Expression sums_of_rows(Plan& plan, const Expression& terms) {
  const Tensor& matrix = terms.tensor();
  const Tensor sums = plan.temporary({matrix.shape[0], 1}, Dtype::f32);
  reduce_axes(plan, {prim::Reduce::Kind::sum}, matrix, Axes::all_but(0), sums);
  return {plan, sums};
}

// Which of an expert's copies, counted from 1, each pair goes to.
Tensor choose_copies(Plan& plan, const Tensor& counts, int64_t rank, int64_t ranks, bool goes_by_token) {
  const Tensor copies = plan.temporary(counts.shape, Dtype::i64);
  if (goes_by_token) {
    map(plan, Formula::remainder, Dtype::i64, {counting(plan, counts.shape[0]).unsqueezed(1), counts}, copies);
  } else {
    // Each copy serves ceil(ranks / count) ranks in a row. Both signs are turned, to round up.
    map(plan, Formula::floor_divide, Dtype::i64, {Scalar::whole(-ranks), counts}, copies);
    map(plan, Formula::trunc_divide, Dtype::i64, {Scalar::whole(-rank), copies}, copies);
  }
  map(plan, Formula::add, Dtype::i64, {copies, 1, 1}, copies);
  return copies;
}

}  // namespace

ACLNN(MoeGatingTopKSoftmax, moe_gating_top_k_softmax)
(Plan& plan, const Tensor& x, const Optional& finished_optional, int64_t k, const Out& y_out, const Out& expert_idx_out,
 const Out& row_idx_out) {
  route(plan, {.normalizes_chosen = false}, x, finished_optional, k, y_out, expert_idx_out, row_idx_out, {});
}

ACLNN(MoeGatingTopKSoftmaxV2, moe_gating_top_k_softmax_v2)
(Plan& plan, const Tensor& x, const Optional& finished_optional, int64_t k, int64_t renorm,
 bool output_softmax_result_flag, const Out& y_out, const Out& expert_idx_out,
 const OptionalOut& softmax_result_out_optional) {
  require_flag("renorm", renorm);
  // Clients pass a tensor of any shape when no result is due.
  const bool gives_softmax = output_softmax_result_flag && renorm == 0;
  route(plan, {.normalizes_chosen = renorm == 1}, x, finished_optional, k, y_out, expert_idx_out, {},
        gives_softmax ? softmax_result_out_optional : OptionalOut{});
}

ACLNN(MoeGatingTopKV2, moe_gating_top_k_v2)
(Plan& plan, const Tensor& x, const Optional& bias_optional, const Optional& input_ids_optional,
 const Optional& tid2eid_optional, int64_t k, int64_t k_group, int64_t group_count, int64_t group_select_mode,
 int64_t renorm, int64_t norm_type, bool out_flag, double routed_scaling_factor, double eps, const Out& y_out,
 const Out& expert_idx_out, const OptionalOut& out_out) {
  require_dtype(x, kFloats);
  require_rank(x, 2, 2);
  const int64_t tokens = x.shape[0], count = x.shape[1];
  require(count <= INT32_MAX, "x of shape {} is too large for INT32 indices", x.shape);
  require_dtype(bias_optional, kFloats);
  require_shape(bias_optional, {count});
  require(group_count > 0 && count % group_count == 0, "groupCount is {}; it must divide the {} experts", group_count,
          count);
  require(k_group > 0 && k_group <= group_count, "kGroup is {}; it must be 1 to {}", k_group, group_count);
  const int64_t members = count / group_count;
  require(k > 0 && k <= k_group * members, "k is {}; it must be 1 to the {} experts in kGroup groups", k,
          k_group * members);
  require(group_select_mode == 0 || (group_select_mode == 1 && members >= 2),
          "groupSelectMode is {}; it must be 0, or 1 for groups of two or more", group_select_mode);
  require_same_dtype(y_out, x);
  require_dtype(expert_idx_out, {Dtype::i32});
  for (const Tensor* output : {&y_out, &expert_idx_out}) require_shape(*output, {tokens, k});
  const OptionalOut scores = out_flag ? out_out : OptionalOut();
  require_dtype(scores, {Dtype::f32});
  require_shape(scores, x.shape);

  require(!input_ids_optional == !tid2eid_optional, "inputIdsOptional and tid2eidOptional must be given together");
  Tensor given;
  if (input_ids_optional) {
    for (const Tensor* indices : {&input_ids_optional, &tid2eid_optional}) require_dtype(*indices, kIndices);
    require_shape(input_ids_optional, {tokens});
    require_rank(tid2eid_optional, 2, 2);
    require_shape(tid2eid_optional, {tid2eid_optional.shape[0], k});
    given = plan.cast(gathered(plan, tid2eid_optional, input_ids_optional), Dtype::i64);
  }
  prim::Gate gate = weighing(renorm, norm_type, routed_scaling_factor, eps);
  gate.groups = static_cast<int32_t>(group_count);
  gate.chosen_groups = static_cast<int32_t>(k_group);
  gate.adds_best_two = group_select_mode == 1;
  plan.add(gate, {dense_from(plan, x, 1), plan.contiguous(bias_optional, Dtype::f32), given},
           {plan.contiguous_output(y_out), plan.contiguous_output(expert_idx_out), plan.contiguous_output(scores)});
}

ACLNN(MoeGatingTopK, moe_gating_top_k)
(Plan& plan, const Tensor& x, const Optional& bias_optional, int64_t k, int64_t k_group, int64_t group_count,
 int64_t group_select_mode, int64_t renorm, int64_t norm_type, bool out_flag, double routed_scaling_factor, double eps,
 const Out& y_out, const Out& expert_idx_out, const OptionalOut& out_out) {
  MoeGatingTopKV2(plan, x, bias_optional, {}, {}, k, k_group, group_count, group_select_mode, renorm, norm_type,
                  out_flag, routed_scaling_factor, eps, y_out, expert_idx_out, out_out);
}

// vllm-ascend's form, which takes the ids in any shape.
ACLNN(MoeGatingTopKHash, moe_gating_top_k_hash)
(Plan& plan, const Tensor& x, const Optional& bias_optional, const Optional& input_ids_optional,
 const Optional& tid2eid_optional, int64_t k, int64_t k_group, int64_t group_count, double routed_scaling_factor,
 double eps, int64_t group_select_mode, int64_t renorm, int64_t norm_type, bool out_flag, const Out& y_out,
 const Out& expert_idx_out, const OptionalOut& out_out) {
  MoeGatingTopKV2(plan, x, bias_optional, plan.reshaped(input_ids_optional, {input_ids_optional.count()}),
                  tid2eid_optional, k, k_group, group_count, group_select_mode, renorm, norm_type, out_flag,
                  routed_scaling_factor, eps, y_out, expert_idx_out, out_out);
}

ACLNN(MoeGatingTopKBackward, moe_gating_top_k_backward)
(Plan& plan, const Tensor& x_norm, const Tensor& grad_y, const Tensor& expert_idx, int64_t renorm, int64_t norm_type,
 double routed_scaling_factor, double eps, const Out& out) {
  const prim::Gate gate = weighing(renorm, norm_type, routed_scaling_factor, eps);
  require_implemented(norm_type != 2, "the gradient for a normType of 2");
  require_dtype(x_norm, {Dtype::f32});
  require_dtype(grad_y, kFloats);
  for (const Tensor* matrix : {&x_norm, &grad_y}) require_rank(*matrix, 2, 2);
  require_shape(grad_y, {x_norm.shape[0], grad_y.shape[1]});
  require_dtype(expert_idx, {Dtype::i32});
  require_shape(expert_idx, grad_y.shape);
  require_same_dtype(out, grad_y);
  require_shape(out, x_norm.shape);

  const Expression chosen(plan, plan.temporary(grad_y.shape, Dtype::f32));
  Places::of_elements(x_norm, 1, expert_idx).gather(plan, chosen.tensor());
  Expression of_chosen = Expression(plan, grad_y) * gate.scale;
  if (gate.normalizes) {
    const Expression total = sums_of_rows(plan, chosen) + gate.epsilon;
    of_chosen = (of_chosen - sums_of_rows(plan, of_chosen * chosen) / total) / total;
  }
  const bool is_sigmoid = gate.score == prim::Gate::Score::sigmoid;
  const Expression terms =
      is_sigmoid ? Expression::of(Formula::sigmoid_gradient, of_chosen, chosen) : of_chosen * chosen;
  const Tensor totals = plan.contiguous_output(out, Dtype::f32);
  if (is_sigmoid) {
    fill(plan, totals, 0);
  } else {
    map(plan, Formula::multiply, Dtype::f32, {x_norm, (sums_of_rows(plan, terms) * -1.0).tensor()}, totals);
  }
  Places::of_elements(totals, 1, expert_idx).scatter(plan, Update::add, terms.tensor());
}

// A line of the table has the number of an expert's copies, and then their ids.
ACLNN(MoeUpdateExpert, moe_update_expert)
(Plan& plan, const Tensor& expert_ids, const Tensor& eplb_table, const Optional& expert_scales_optional,
 const Optional& pruning_threshold_optional, const Optional& active_mask_optional, int64_t local_rank_id,
 int64_t world_size, int64_t balance_mode, const Out& balanced_expert_ids, const Out& balanced_active_mask) {
  require_dtype(expert_ids, kIndices);
  require_dtype(eplb_table, {Dtype::i32});
  for (const Tensor* matrix : {&expert_ids, &eplb_table}) require_rank(*matrix, 2, 2);
  require(eplb_table.shape[1] >= 2, "eplbTable has the shape {}; it must have 2 columns or more", eplb_table.shape);
  require_flag("balanceMode", balance_mode);
  require(balance_mode == 1 || (local_rank_id >= 0 && local_rank_id < world_size),
          "localRankId is {}; it must be from 0 to below worldSize, which is {}", local_rank_id, world_size);
  const Dims& pairs = expert_ids.shape;
  require(!expert_scales_optional == !pruning_threshold_optional,
          "expertScalesOptional and pruningThresholdOptional must be given together");
  require_dtype(expert_scales_optional, kFloats);
  require_dtype(pruning_threshold_optional, {Dtype::f32});
  require_shape(pruning_threshold_optional, pruning_threshold_optional.rank() == 2 ? pairs.with(0, 1) : pairs.last(1));
  for (const Tensor* mask : {&active_mask_optional, &balanced_active_mask}) require_dtype(*mask, kBool);
  require_shape(active_mask_optional, pairs.first(1));
  require_same_dtype(balanced_expert_ids, expert_ids);
  for (const Tensor* each : {&expert_scales_optional, &balanced_expert_ids, &balanced_active_mask}) {
    require_shape(*each, pairs);
  }

  const Tensor lines = gathered(plan, eplb_table, expert_ids);
  const Tensor copies = choose_copies(plan, lines.selected(2, 0), local_rank_id, world_size, balance_mode == 1);
  Places{lines, copies}.gather(plan, plan.contiguous_output(balanced_expert_ids, Dtype::i32));

  Expression stays(plan, active_mask_optional ? active_mask_optional.unsqueezed(1) : number(plan, 1, Dtype::f32));
  if (expert_scales_optional) {
    const Expression scales(plan, expert_scales_optional);
    stays = where(scales < sums_of_rows(plan, scales) * Expression(plan, pruning_threshold_optional), 0.0, stays);
  }
  stays.store(balanced_active_mask);
}

}  // namespace uncanny::ops
