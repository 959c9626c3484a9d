// Sorting tokens into their experts' rows, with the counts that a grouped product needs.
#include "ops/fill.h"
#include "ops/lists.h"
#include "ops/map.h"
#include "ops/moe/arguments.h"
#include "ops/moe/rows.h"
#include "ops/quant/rows.h"
#include "primitives/intervals.h"
#include "primitives/patterns.h"
#include "primitives/scan.h"

namespace uncanny::ops {
namespace {

constexpr Dtypes kTokenDtypes = kFloats | Dtypes{Dtype::i8};

enum class Quantizing : int8_t { none = -1, fixed, dynamic };

// What the forms share. The rest is checked by each.
struct Routing {
  Tensor x, ids, scale = {}, offset = {};
  int64_t active_rows, capacity, experts, drop_pad_mode;
  Quantizing quantizing = Quantizing::none;
  Tensor rows, row_scales = {};
};

// Returns the shape of the pairs.
Dims check_pairs(const Tensor& x, const Tensor& ids) {
  require_dtype(x, kTokenDtypes);
  require_rank(x, 2, 2);
  require_dtype(ids, {Dtype::i32});
  require_rank(ids, 1, 2);
  require_shape(ids, ids.shape.with(0, x.shape[0]));
  return {x.shape[0], ids.rank() == 2 ? ids.shape[1] : 1};
}

// Returns the leading dimensions of the rows.
Dims check_rows(const Routing& routing, prim::SortByExpert& sort) {
  require_flag("dropPadMode", routing.drop_pad_mode);
  const int64_t pairs = routing.ids.count();
  Dims lines = {routing.active_rows > 0 ? std::min(routing.active_rows, pairs) : pairs};
  if (routing.drop_pad_mode == 1) {
    require(routing.capacity > 0 && routing.capacity <= INT32_MAX, "expertCapacity is {}; it must be 1 to {}",
            routing.capacity, INT32_MAX);
    require(sort.kept == routing.experts && sort.kept > 0,
            "expertNum is {}; with a dropPadMode of 1 it must be positive, and all must be active", routing.experts);
    sort.capacity = static_cast<int32_t>(routing.capacity);
    lines = {routing.experts, routing.capacity};
  }
  if (routing.quantizing != Quantizing::none) require_dtype(routing.x, kFloats);
  require_dtype(routing.rows, {routing.quantizing == Quantizing::none ? routing.x.dtype : Dtype::i8});
  require_shape(routing.rows, lines + routing.x.shape.last(1));
  return lines;
}

// A smoothing for each expert comes after the move. Rows that no pair has are zeros, or past the last group.
void spread_and_quantize(Plan& plan, const Routing& routing, const prim::SortByExpert& sort, const Tensor& places,
                         const Tensor& ends) {
  const Dims shape = {routing.row_scales.count(), routing.x.shape[1]};
  const Tensor wide = plan.temporary(shape, routing.x.dtype), group_ends = plan.temporary({sort.kept}, Dtype::i64);
  spread_rows(plan, routing.x, places, wide, {.clears_the_rest = sort.capacity != 0});
  if (sort.capacity != 0) {
    plan.add(prim::Ramp{Scalar::whole(sort.capacity), Scalar::whole(sort.capacity)}, {}, {group_ends});
  } else {
    map(plan, Formula::minimum, Dtype::i64, {ends, Scalar::whole(shape[0])}, group_ends);
  }
  const Tensor values = plan.contiguous_output(routing.rows).restrided(shape, dense_strides(shape));
  quantize_rows(plan, wide, {values, routing.row_scales}, routing.scale, {group_ends});
}

void route(Plan& plan, const Routing& routing, prim::SortByExpert sort, SortedPairs sorted) {
  const Tensor &x = routing.x, &scale = routing.scale;
  const Dims pairs = check_pairs(x, routing.ids);
  const int64_t rows = check_rows(routing, sort).product();
  for (const Tensor* list : {&sorted.places, &sorted.order}) require_list(*list, {Dtype::i32}, pairs.product());
  for (const Tensor* list : {&sorted.counts, &sorted.ends}) require_list(*list, kIndices, sort.kept);
  require_dtype(scale, {Dtype::f32});
  const bool is_dynamic = routing.quantizing == Quantizing::dynamic;
  require(routing.row_scales || !is_dynamic, "{} is null, but quantMode is 1", routing.row_scales.name);
  const bool smooths_by_expert = is_dynamic && scale && scale.rank() == 2 && scale.shape[0] != 1;
  const bool has_scales = is_dynamic || (routing.quantizing == Quantizing::none && scale && routing.row_scales);
  if (has_scales) require_list(routing.row_scales, {Dtype::f32}, rows);
  if (is_dynamic) require_shape(scale, {smooths_by_expert ? sort.kept : 1, x.shape[1]});

  if (!sorted.places) sorted.places = plan.temporary({pairs.product()}, Dtype::i32);
  if (!sorted.ends && smooths_by_expert) sorted.ends = plan.temporary({sort.kept}, Dtype::i32);
  sort_by_expert(plan, sort, routing.ids, sorted);
  const Tensor places = plan.reshaped(sorted.places, pairs);
  if (smooths_by_expert) return spread_and_quantize(plan, routing, sort, places, sorted.ends);

  // Otherwise a token is quantised once, however many experts it has.
  Quantized tokens = {x, scale};
  if (routing.quantizing != Quantizing::none) tokens.values = plan.temporary(x.shape, Dtype::i8);
  if (is_dynamic) {
    tokens.scales = plan.temporary({x.shape[0]}, Dtype::f32);
    quantize_rows(plan, x, tokens, scale);
  } else if (routing.quantizing == Quantizing::fixed) {
    require(static_cast<bool>(scale), "{} is null, but quantMode is 0", scale.name);
    for (const Tensor* each : {&scale, &routing.offset}) require_single(*each, {Dtype::f32});
    add_chain(plan, {.x = x, .factors = scale, .offsets = routing.offset, .quantized = {tokens.values}});
  }
  const prim::SpreadRows spread = {.clears_the_rest = sort.capacity != 0};
  spread_rows(plan, tokens.values, places, routing.rows, spread);
  if (!has_scales) return;
  require_shape(tokens.scales, {x.shape[0]});
  spread_rows(plan, tokens.scales, places, routing.row_scales, spread);
}

// Clients pass a tensor of any shape for counts that are not due.
void route_v2(Plan& plan, const Routing& routing, int64_t count_flag, bool counts_before_capacity, const Out& places,
              const OptionalOut& counts, const OptionalOut& before_capacity) {
  require(count_flag >= 0 && count_flag <= 2, "expertTokensCountOrCumsumFlag is {}; it must be 0 to 2", count_flag);
  SortedPairs sorted = {.places = places};
  if (routing.drop_pad_mode == 1 && counts_before_capacity) sorted.counts = before_capacity;
  if (routing.drop_pad_mode == 0 && count_flag != 0) (count_flag == 1 ? sorted.ends : sorted.counts) = counts;
  route(plan, routing, {.experts = checked_experts("expertNum", routing.experts, 0)}, sorted);
}

// Each token's expert, where the counts of [ranks, experts] say how many in turn have each. A token after those is a
// stray.
Tensor experts_of_runs(Plan& plan, const Tensor& counts, int64_t tokens) {
  const int64_t runs = counts.count();
  const Tensor lengths = plan.reshaped(plan.contiguous(counts, Dtype::i64), {runs});
  const Tensor ends = plan.temporary({runs}, Dtype::i64), run = plan.temporary({tokens}, Dtype::i64);
  // A gather checks that no count is negative, or so large that the sums could overflow.
  gathered(plan, number(plan, 0, Dtype::i8).broadcast_to({INT32_MAX}), lengths);
  plan.add(prim::Scan{0}, {lengths}, {ends});
  plan.add(prim::Search{.passes_equals = true}, {ends, counting(plan, tokens)}, {run});
  const Tensor table = plan.temporary({runs + 1}, Dtype::i32);
  plan.copy(counting(plan, counts.shape[1]), table.restrided(counts.shape, dense_strides(counts.shape)));
  fill(plan, table.sliced(0, runs, 1), -1);
  return gathered(plan, table, run);
}

}  // namespace

// rowIdx numbers the pairs, with token t's at t, t + tokens and so on.
ACLNN(MoeInitRouting, moe_init_routing)
(Plan& plan, const Tensor& x, const Tensor& row_idx, const Tensor& expert_idx, int64_t active_num,
 const Out& expanded_x_out, const Out& expanded_row_idx_out, const Out& expanded_expert_idx_out) {
  const Dims pairs = check_pairs(x, expert_idx), list = {pairs.product()};
  require_dtype(row_idx, {Dtype::i32});
  require_shape(row_idx, expert_idx.shape);
  require(active_num >= 0, "activeNum is {}; it must not be negative", active_num);
  require_same_dtype(expanded_x_out, x);
  require_shape(expanded_x_out, {std::min(active_num, pairs[0]) * pairs[1], x.shape[1]});
  for (const Tensor* out : {&expanded_row_idx_out, &expanded_expert_idx_out}) require_list(*out, {Dtype::i32}, list[0]);
  const SortedPairs sorted = {plan.temporary(list, Dtype::i32), plan.temporary(list, Dtype::i32)};
  sort_by_expert(plan, {}, expert_idx, sorted);
  Places::of_slices(plan.reshaped(expert_idx, list), 0, sorted.order).gather(plan, expanded_expert_idx_out);
  fill(plan, expanded_row_idx_out, -1);
  Places::of_slices(expanded_row_idx_out, 0, plan.reshaped(row_idx, list)).scatter(plan, Update::assign, sorted.places);
  spread_rows(plan, x, plan.reshaped(expanded_row_idx_out, {pairs[1], pairs[0]}).transposed(0, 1), expanded_x_out);
}

ACLNN(MoeInitRoutingV2, moe_init_routing_v2)
(Plan& plan, const Tensor& x, const Tensor& expert_idx, int64_t active_num, int64_t expert_capacity, int64_t expert_num,
 int64_t drop_pad_mode, int64_t expert_tokens_count_or_cumsum_flag, bool expert_tokens_before_capacity_flag,
 const Out& expanded_x_out, const Out& expanded_row_idx_out, const OptionalOut& expert_tokens_count_or_cumsum,
 const OptionalOut& expert_tokens_before_capacity) {
  route_v2(
      plan,
      {x, expert_idx, {}, {}, active_num, expert_capacity, expert_num, drop_pad_mode, Quantizing::none, expanded_x_out},
      expert_tokens_count_or_cumsum_flag, expert_tokens_before_capacity_flag, expanded_row_idx_out,
      expert_tokens_count_or_cumsum, expert_tokens_before_capacity);
}

ACLNN(MoeInitRoutingQuantV2, moe_init_routing_quant_v2)
(Plan& plan, const Tensor& x, const Tensor& expert_idx, const Optional& scale_optional, const Optional& offset_optional,
 int64_t active_num, int64_t expert_capacity, int64_t expert_num, int64_t drop_pad_mode,
 int64_t expert_tokens_count_or_cumsum_flag, bool expert_tokens_before_capacity_flag, int64_t quant_mode,
 const Out& expanded_x_out, const Out& expanded_row_idx_out, const OptionalOut& expert_tokens_count_or_cumsum,
 const OptionalOut& expert_tokens_before_capacity, const OptionalOut& dynamic_quant_scale_out_optional) {
  require_flag("quantMode", quant_mode);
  route_v2(plan,
           {x, expert_idx, scale_optional, offset_optional, active_num, expert_capacity, expert_num, drop_pad_mode,
            static_cast<Quantizing>(quant_mode), expanded_x_out, dynamic_quant_scale_out_optional},
           expert_tokens_count_or_cumsum_flag, expert_tokens_before_capacity_flag, expanded_row_idx_out,
           expert_tokens_count_or_cumsum, expert_tokens_before_capacity);
}

ACLNN(MoeInitRoutingV3, moe_init_routing_v3)
(Plan& plan, const Tensor& x, const Tensor& expert_idx, const Optional& scale_optional, const Optional& offset_optional,
 int64_t active_num, int64_t expert_capacity, int64_t expert_num, int64_t drop_pad_mode, int64_t expert_tokens_num_type,
 bool expert_tokens_num_flag, int64_t quant_mode, OptionalInts active_expert_range_optional, int64_t row_idx_type,
 const Out& expanded_x_out, const Out& expanded_row_idx_out, const OptionalOut& expert_tokens_count_or_cumsum_out,
 const OptionalOut& expanded_scale_out) {
  require_implemented(quant_mode <= 1, "a quantMode of {}, which is the Ascend 950's,", quant_mode);
  require(quant_mode >= -1, "quantMode is {}; it must be -1 to 1", quant_mode);
  require(row_idx_type == 0 || (row_idx_type == 1 && drop_pad_mode != 1),
          "rowIdxType is {}; it must be 0, or 1 with a dropPadMode of 0", row_idx_type);
  require(expert_tokens_num_type >= 0 && expert_tokens_num_type <= 2, "expertTokensNumType is {}; it must be 0 to 2",
          expert_tokens_num_type);
  const Ints range = active_expert_range_optional;
  if (!range.empty()) require_length("activeExpertRangeOptional", range.size(), 2);
  const int32_t experts = checked_experts("expertNum", expert_num > 0 || range.empty() ? expert_num : range[1], 1);
  require(range.empty() || (range[0] >= 0 && range[0] < range[1] && range[1] <= experts),
          "activeExpertRangeOptional is {}; it must rise, from 0 or more to {} at most", range, experts);
  const auto first = static_cast<int32_t>(range.empty() ? 0 : range[0]);
  const auto end = static_cast<int32_t>(range.empty() ? experts : range[1]);

  SortedPairs sorted;
  (row_idx_type == 0 ? sorted.places : sorted.order) = expanded_row_idx_out;
  if (expert_tokens_num_flag) {
    Tensor* const forms[] = {&sorted.ends, &sorted.counts, &sorted.listing};
    *forms[expert_tokens_num_type] = expert_tokens_count_or_cumsum_out;
  }
  require_dtype(sorted.listing, kIndices);
  require_shape(sorted.listing, {experts, 2});
  route(plan,
        {x, expert_idx, scale_optional, offset_optional, active_num, expert_capacity, experts, drop_pad_mode,
         static_cast<Quantizing>(quant_mode), expanded_x_out, expanded_scale_out},
        {.first_expert = first, .experts = experts - first, .kept = end - first}, sorted);
}

ACLNN(MoeComputeExpertTokens, moe_compute_expert_tokens)
(Plan& plan, const Tensor& sorted_experts, int64_t num_experts, const Out& out) {
  require_dtype(sorted_experts, {Dtype::i32});
  require_rank(sorted_experts, 1, 1);
  const int32_t experts = checked_experts("numExperts", num_experts, 1);
  require_list(out, {Dtype::i32}, experts);
  sort_by_expert(plan, {.experts = experts}, sorted_experts, {.ends = out});
}

// From the order of ranks, and of experts within each, to the order of experts.
ACLNN(MoeReRouting, moe_re_routing)
(Plan& plan, const Tensor& tokens, const Tensor& expert_token_num_per_rank, const Optional& per_token_scales_optional,
 int64_t expert_token_num_type, int64_t idx_type, const Out& permute_tokens_out,
 const OptionalOut& permute_per_token_scales_out, const Out& permute_token_idx_out, const Out& expert_token_num_out) {
  require_dtype(tokens, kTokenDtypes);
  require_dtype(expert_token_num_per_rank, kIndices);
  for (const Tensor* matrix : {&tokens, &expert_token_num_per_rank}) require_rank(*matrix, 2, 2);
  require(!expert_token_num_per_rank.is_empty(), "expertTokenNumPerRank has the shape {}; it must not be empty",
          expert_token_num_per_rank.shape);
  const int32_t experts = checked_experts("the number of experts", expert_token_num_per_rank.shape[1], 1);
  require_flag("expertTokenNumType", expert_token_num_type);
  require_flag("idxType", idx_type);
  const int64_t count = tokens.shape[0];
  require_same_dtype(permute_tokens_out, tokens);
  require_shape(permute_tokens_out, tokens.shape);
  require_list(permute_token_idx_out, {Dtype::i32}, count);
  require_list(expert_token_num_out, kIndices, experts);

  SortedPairs sorted = {.order = idx_type == 0 ? permute_token_idx_out : plan.temporary({count}, Dtype::i32)};
  if (idx_type == 1) sorted.places = permute_token_idx_out;
  (expert_token_num_type == 0 ? sorted.ends : sorted.counts) = expert_token_num_out;
  sort_by_expert(plan, {.experts = experts}, experts_of_runs(plan, expert_token_num_per_rank, count), sorted);
  Places::of_slices(tokens, 0, sorted.order).gather(plan, permute_tokens_out);
  if (!per_token_scales_optional || !permute_per_token_scales_out) return;
  for (const Tensor* list : {&per_token_scales_optional, &permute_per_token_scales_out}) {
    require_list(*list, {Dtype::f32}, count);
  }
  Places::of_slices(per_token_scales_optional, 0, sorted.order).gather(plan, permute_per_token_scales_out);
}

}  // namespace uncanny::ops
