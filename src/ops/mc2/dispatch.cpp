// Sends each token to the ranks that hold its experts.
#include "ops/fill.h"
#include "ops/mc2/routes.h"
#include "ops/moe/rows.h"
#include "ops/quant/rows.h"

namespace uncanny::ops {
namespace {

enum QuantMode : int8_t { unquantized, by_given_scales, dynamic };

// Sorted by expert. `scales` has an element for each row, if the rows are quantised.
struct Cargo {
  Tensor rows, scales = {};
};

Tensor spread(Plan& plan, const Tensor& tokens, const Tensor& places) {
  const Tensor rows = plan.temporary(tokens.shape.with(0, places.count()), tokens.dtype);
  spread_rows(plan, tokens, places, rows);
  return rows;
}

Cargo quantized(Plan& plan, const Tensor& x, bool is_dynamic, const Optional& factors = {}, const Tensor& ends = {}) {
  const Cargo cargo = {plan.temporary(x.shape, Dtype::i8),
                       is_dynamic ? plan.temporary({x.shape[0], 1}, Dtype::f32) : Tensor{}};
  quantize_rows(plan, x, {cargo.rows, cargo.scales}, factors, {ends});
  return cargo;
}

Cargo load(Plan& plan, const Routes& routes, const Tensor& x, const Optional& scales, int64_t quant_mode) {
  require(quant_mode >= unquantized, "quantMode is {}; it must be 0, 1 or 2", quant_mode);
  require_implemented(quant_mode <= dynamic, "a quantMode of {}", quant_mode);
  require_dtype(scales, {Dtype::f32});
  const auto spread_both = [&](const Cargo& tokens) {
    return Cargo{spread(plan, tokens.rows, routes.places), spread(plan, tokens.scales, routes.places)};
  };
  if (x.dtype == Dtype::i32) {
    require(quant_mode == unquantized && scales, "x is INT32, so quantMode must be 0 and scalesOptional must be given");
    require_shape(scales, {routes.tokens});
    return spread_both({x, scales.unsqueezed(1)});
  }
  if (!scales) {
    require(quant_mode != by_given_scales, "quantMode is 1, but scalesOptional is null");
    return quant_mode == dynamic ? spread_both(quantized(plan, x, true)) : Cargo{spread(plan, x, routes.places)};
  }
  require(quant_mode != unquantized, "scalesOptional is given, but quantMode is 0");
  require_shape(scales, {routes.expert_ends.count(), x.shape[1]});
  return quantized(plan, spread(plan, x, routes.places), quant_mode == dynamic, scales, routes.expert_ends);
}

// A card passes the rows through the communicator's buffer. This is the least that the manual asks on any chip.
void require_buffer(const Exchanges& exchanges, const Routes& routes, const Tensor& x) {
  constexpr int64_t kMegabyte = 1 << 20;
  const int64_t rows = routes.tokens * routes.layout.ranks * std::min(routes.layout.per_rank(), routes.k);
  const int64_t needed = 2 * Dims{rows, x.shape[1], bytes_of(x.dtype)}.product();
  require(needed <= exchanges.buffer_bytes(), "HCCL_BUFFSIZE is {} MB, but a card needs over {} MB for these tokens",
          exchanges.buffer_bytes() / kMegabyte, needed / kMegabyte);
}

// Some outputs have room for what other algorithms keep. That part is cleared.
Tensor front_of(Plan& plan, const Tensor& output, int64_t length) {
  require_integers(output, length);
  fill(plan, output.sliced(0, length, output.count() - length), 0);
  return output.sliced(0, 0, length);
}

}  // namespace

ACLNN(MoeDistributeDispatchV4, moe_distribute_dispatch_v4)(
    Plan& plan, const Tensor& x, const Tensor& expert_ids, const Optional& scales_optional,
    const Optional& x_active_mask_optional, const Optional& expert_scales_optional,
    const Optional& elastic_info_optional, const Optional& performance_info_optional, Text group_ep,
    int64_t ep_world_size, int64_t ep_rank_id, int64_t moe_expert_num, Text /*group_tp*/, int64_t tp_world_size,
    int64_t /*tp_rank_id*/, int64_t expert_shard_type, int64_t shared_expert_num, int64_t shared_expert_rank_num,
    int64_t quant_mode, int64_t global_bs, int64_t expert_token_nums_type, Text /*comm_alg*/, int64_t zero_expert_num,
    int64_t copy_expert_num, int64_t const_expert_num, const Out& expand_x_out, const OptionalOut& dynamic_scales_out,
    const Out& assist_info_for_combine_out, const Out& expert_token_nums_out, const Out& ep_recv_counts_out,
    const OptionalOut& tp_recv_counts_out, const OptionalOut& expand_scales_out) {
  const ExpertGroup group = {group_ep,
                             {ep_world_size, ep_rank_id, moe_expert_num, shared_expert_num, shared_expert_rank_num,
                              zero_expert_num, copy_expert_num, const_expert_num},
                             tp_world_size,
                             expert_shard_type,
                             global_bs,
                             expert_ids,
                             x_active_mask_optional};
  require_implemented(!elastic_info_optional, "elasticInfoOptional");
  require_implemented(!performance_info_optional, "performanceInfoOptional");
  require(expert_token_nums_type == 0 || expert_token_nums_type == 1, "expertTokenNumsType is {}; it must be 0 or 1",
          expert_token_nums_type);
  Exchanges exchanges(plan, group.name);
  const Routes routes(plan, exchanges, group);
  require_dtype(x, {Dtype::f16, Dtype::bf16, Dtype::i32});
  require_rank(x, 2, 2);
  require_shape(x, x.shape.with(0, routes.tokens));
  require_buffer(exchanges, routes, x);

  const Tensor counts = plan.temporary(routes.counts.shape, Dtype::i32);
  exchanges.all_to_all(routes.counts.unsqueezed(1), counts.unsqueezed(1), Timing::in_background);
  const Cargo cargo = load(plan, routes, x, scales_optional, quant_mode);
  exchanges.wait();

  require_dtype(expert_token_nums_out, {Dtype::i64});
  require_shape(expert_token_nums_out, {routes.layout.local()});
  const Tensor run_ends = plan.temporary({routes.layout.local() * exchanges.ranks()}, Dtype::i32);
  tally_arrivals(plan, counts, expert_token_nums_type == 0, run_ends, expert_token_nums_out);
  const auto send = [&](const Tensor& rows, const Tensor& out, const Dims& row_shape) {
    require_same_dtype(out, rows);
    require_rank(out, row_shape.size() + 1, row_shape.size() + 1);
    require_shape(out, out.shape.first(1) + row_shape);
    // Rows past those that arrive keep their values.
    const Tensor dense = plan.contiguous(out);
    exchanges.shuffle({rows, routes.rank_ends}, {dense, run_ends});
    if (!out.is_contiguous()) plan.copy(dense, out);
  };
  send(cargo.rows, expand_x_out, {x.shape[1]});
  if (cargo.scales) {
    uncanny::require(static_cast<bool>(dynamic_scales_out), Status::op_null_parameter, "dynamicScalesOut is null");
    send(cargo.scales, dynamic_scales_out, {});
  }
  if (expert_scales_optional && expand_scales_out) {
    const Tensor weights = plan.reshaped(weights_of_pairs(plan, routes, expert_scales_optional), {routes.most_rows, 1});
    send(spread(plan, weights, plan.reshaped(routes.places, weights.shape)), expand_scales_out, {});
  }

  plan.copy(run_ends, front_of(plan, ep_recv_counts_out, run_ends.count()));
  plan.copy(plan.reshaped(routes.turns, {routes.turns.count()}),
            front_of(plan, assist_info_for_combine_out, routes.turns.count()));
  if (tp_recv_counts_out) fill(plan, tp_recv_counts_out, 0);
}

ACLNN(MoeDistributeDispatchV3, moe_distribute_dispatch_v3)(
    Plan& plan, const Tensor& x, const Tensor& expert_ids, const Optional& scales_optional,
    const Optional& x_active_mask_optional, const Optional& expert_scales_optional,
    const Optional& elastic_info_optional, Text group_ep, int64_t ep_world_size, int64_t ep_rank_id,
    int64_t moe_expert_num, Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
    int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t quant_mode, int64_t global_bs,
    int64_t expert_token_nums_type, Text comm_alg, int64_t zero_expert_num, int64_t copy_expert_num,
    int64_t const_expert_num, const Out& expand_x_out, const OptionalOut& dynamic_scales_out,
    const Out& assist_info_for_combine_out, const Out& expert_token_nums_out, const Out& ep_recv_counts_out,
    const OptionalOut& tp_recv_counts_out, const OptionalOut& expand_scales_out) {
  MoeDistributeDispatchV4(plan, x, expert_ids, scales_optional, x_active_mask_optional, expert_scales_optional,
                          elastic_info_optional, {}, group_ep, ep_world_size, ep_rank_id, moe_expert_num, group_tp,
                          tp_world_size, tp_rank_id, expert_shard_type, shared_expert_num, shared_expert_rank_num,
                          quant_mode, global_bs, expert_token_nums_type, comm_alg, zero_expert_num, copy_expert_num,
                          const_expert_num, expand_x_out, dynamic_scales_out, assist_info_for_combine_out,
                          expert_token_nums_out, ep_recv_counts_out, tp_recv_counts_out, expand_scales_out);
}

ACLNN(MoeDistributeDispatchV2, moe_distribute_dispatch_v2)(
    Plan& plan, const Tensor& x, const Tensor& expert_ids, const Optional& scales_optional,
    const Optional& x_active_mask_optional, const Optional& expert_scales_optional, Text group_ep,
    int64_t ep_world_size, int64_t ep_rank_id, int64_t moe_expert_num, Text group_tp, int64_t tp_world_size,
    int64_t tp_rank_id, int64_t expert_shard_type, int64_t shared_expert_num, int64_t shared_expert_rank_num,
    int64_t quant_mode, int64_t global_bs, int64_t expert_token_nums_type, Text comm_alg, const Out& expand_x_out,
    const OptionalOut& dynamic_scales_out, const Out& assist_info_for_combine_out, const Out& expert_token_nums_out,
    const Out& ep_recv_counts_out, const OptionalOut& tp_recv_counts_out, const OptionalOut& expand_scales_out) {
  MoeDistributeDispatchV4(plan, x, expert_ids, scales_optional, x_active_mask_optional, expert_scales_optional, {}, {},
                          group_ep, ep_world_size, ep_rank_id, moe_expert_num, group_tp, tp_world_size, tp_rank_id,
                          expert_shard_type, shared_expert_num, shared_expert_rank_num, quant_mode, global_bs,
                          expert_token_nums_type, comm_alg, 0, 0, 0, expand_x_out, dynamic_scales_out,
                          assist_info_for_combine_out, expert_token_nums_out, ep_recv_counts_out, tp_recv_counts_out,
                          expand_scales_out);
}

ACLNN(MoeDistributeDispatch,
      moe_distribute_dispatch)(Plan& plan, const Tensor& x, const Tensor& expert_ids, const Optional& scales_optional,
                               const Optional& x_active_mask_optional, const Optional& expert_scales_optional,
                               Text group_ep, int64_t ep_world_size, int64_t ep_rank_id, int64_t moe_expert_num,
                               Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
                               int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t quant_mode,
                               int64_t global_bs, int64_t expert_token_nums_type, const Out& expand_x_out,
                               const OptionalOut& dynamic_scales_out, const Out& expand_idx_out,
                               const Out& expert_token_nums_out, const Out& ep_recv_counts_out,
                               const OptionalOut& tp_recv_counts_out, const OptionalOut& expand_scales_out) {
  MoeDistributeDispatchV4(plan, x, expert_ids, scales_optional, x_active_mask_optional, expert_scales_optional, {}, {},
                          group_ep, ep_world_size, ep_rank_id, moe_expert_num, group_tp, tp_world_size, tp_rank_id,
                          expert_shard_type, shared_expert_num, shared_expert_rank_num, quant_mode, global_bs,
                          expert_token_nums_type, "", 0, 0, 0, expand_x_out, dynamic_scales_out, expand_idx_out,
                          expert_token_nums_out, ep_recv_counts_out, tp_recv_counts_out, expand_scales_out);
}

}  // namespace uncanny::ops
