// Brings the experts' rows back to their tokens, and sums them.
#include "ops/declared/nn/norm.h"
#include "ops/map.h"
#include "ops/mc2/routes.h"
#include "ops/moe/rows.h"

namespace uncanny::ops {
namespace {

// A constant expert gives alpha1 x + alpha2 v. Each of the three is [experts, width].
struct LocalExperts {
  Tensor x, alpha1, alpha2, v;
};

void require_operand(const Tensor& tensor, const char* name, const Tensor& rows, int64_t count) {
  uncanny::require(static_cast<bool>(tensor), Status::op_null_parameter, "{} is null, but some experts need it", name);
  require_same_dtype(tensor, rows);
  require_shape(tensor, {count, rows.shape[1]});
}

void run_local_experts(Plan& plan, const Routes& routes, const LocalExperts& experts, const Tensor& rows) {
  require_operand(experts.x, "oriXOptional", rows, routes.tokens);
  const auto block = [&](int64_t index) { return rows.sliced(0, routes.local_row(index), routes.tokens); };
  plan.copy(experts.x, block(0));
  const int64_t constants = routes.layout.constants;
  if (constants == 0) return;
  require_operand(experts.alpha1, "constExpertAlpha1Optional", rows, constants);
  require_operand(experts.alpha2, "constExpertAlpha2Optional", rows, constants);
  require_operand(experts.v, "constExpertVOptional", rows, constants);
  const Tensor offsets = plan.temporary(experts.v.shape, Dtype::f32);
  map(plan, Formula::multiply, Dtype::f32, {experts.alpha2, experts.v}, offsets);
  const Tensor blocks = rows.sliced(0, routes.local_row(1), constants * routes.tokens);
  map(plan, Formula::add_product, Dtype::f32, {offsets.unsqueezed(1), experts.alpha1.unsqueezed(1), experts.x, 1},
      plan.reshaped(blocks, Dims{constants} + experts.x.shape));
}

}  // namespace

ACLNN(MoeDistributeCombineV4, moe_distribute_combine_v4)(
    Plan& plan, const Tensor& expand_x, const Tensor& expert_ids, const Tensor& assist_info_for_combine,
    const Tensor& ep_send_counts, const Tensor& expert_scales, const Optional& /*tp_send_counts_optional*/,
    const Optional& x_active_mask_optional, const Optional& activation_scale_optional,
    const Optional& weight_scale_optional, const Optional& group_list_optional,
    const Optional& /*expand_scales_optional*/, const Optional& shared_expert_x_optional,
    const Optional& elastic_info_optional, const Optional& ori_x_optional, const Optional& const_expert_alpha1_optional,
    const Optional& const_expert_alpha2_optional, const Optional& const_expert_v_optional,
    const Optional& performance_info_optional, Text group_ep, int64_t ep_world_size, int64_t ep_rank_id,
    int64_t moe_expert_num, Text /*group_tp*/, int64_t tp_world_size, int64_t /*tp_rank_id*/, int64_t expert_shard_type,
    int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t global_bs, int64_t /*out_dtype*/,
    int64_t comm_quant_mode, int64_t /*group_list_type*/, Text /*comm_alg*/, int64_t zero_expert_num,
    int64_t copy_expert_num, int64_t const_expert_num, const Out& x_out) {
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
  require_implemented(!activation_scale_optional && !weight_scale_optional && !group_list_optional,
                      "dequantising expandX");
  require(comm_quant_mode == 0 || comm_quant_mode == 2, "commQuantMode is {}; it must be 0 or 2", comm_quant_mode);
  Exchanges exchanges(plan, group.name);
  const Routes routes(plan, exchanges, group);
  require_dtype(expand_x, {Dtype::f16, Dtype::bf16});
  require_rank(expand_x, 2, 2);
  const Dims shape = {routes.tokens, expand_x.shape[1]};
  require_same_dtype(x_out, expand_x);
  require_shape(x_out, shape);
  require_same_dtype(shared_expert_x_optional, expand_x);
  if (const Tensor& shared = shared_expert_x_optional) {
    require(shared.count() == shape.product() && shared.shape.ends_with(shape.last(1)),
            "{} has the shape {}; it must have the rows of {}", shared.name, shared.shape, shape);
  }
  const int64_t runs = routes.layout.local() * exchanges.ranks();
  require_integers(ep_send_counts, runs);
  require_integers(assist_info_for_combine, expert_ids.count());

  const bool has_local_rows = copy_expert_num + const_expert_num > 0;
  const Tensor rows =
      plan.temporary(shape.with(0, routes.local_row(has_local_rows ? const_expert_num + 1 : 0)), expand_x.dtype);
  exchanges.shuffle({plan.contiguous(expand_x), ep_send_counts.sliced(0, 0, runs)},
                    {rows.sliced(0, 0, routes.most_rows), routes.rank_ends},
                    has_local_rows ? Timing::in_background : Timing::at_once);
  if (has_local_rows) {
    run_local_experts(
        plan, routes,
        {ori_x_optional, const_expert_alpha1_optional, const_expert_alpha2_optional, const_expert_v_optional}, rows);
    exchanges.wait();
  }
  combine_rows(plan,
               {.rows = rows,
                .places = routes.local_places,
                .weights = weights_of_pairs(plan, routes, expert_scales),
                .skip = plan.reshaped(shared_expert_x_optional, shape)},
               x_out);
}

ACLNN(MoeDistributeCombineV3, moe_distribute_combine_v3)(
    Plan& plan, const Tensor& expand_x, const Tensor& expert_ids, const Tensor& assist_info_for_combine,
    const Tensor& ep_send_counts, const Tensor& expert_scales, const Optional& tp_send_counts_optional,
    const Optional& x_active_mask_optional, const Optional& activation_scale_optional,
    const Optional& weight_scale_optional, const Optional& group_list_optional, const Optional& expand_scales_optional,
    const Optional& shared_expert_x_optional, const Optional& elastic_info_optional, const Optional& ori_x_optional,
    const Optional& const_expert_alpha1_optional, const Optional& const_expert_alpha2_optional,
    const Optional& const_expert_v_optional, Text group_ep, int64_t ep_world_size, int64_t ep_rank_id,
    int64_t moe_expert_num, Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
    int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t global_bs, int64_t out_dtype,
    int64_t comm_quant_mode, int64_t group_list_type, Text comm_alg, int64_t zero_expert_num, int64_t copy_expert_num,
    int64_t const_expert_num, const Out& x_out) {
  MoeDistributeCombineV4(plan, expand_x, expert_ids, assist_info_for_combine, ep_send_counts, expert_scales,
                         tp_send_counts_optional, x_active_mask_optional, activation_scale_optional,
                         weight_scale_optional, group_list_optional, expand_scales_optional, shared_expert_x_optional,
                         elastic_info_optional, ori_x_optional, const_expert_alpha1_optional,
                         const_expert_alpha2_optional, const_expert_v_optional, {}, group_ep, ep_world_size, ep_rank_id,
                         moe_expert_num, group_tp, tp_world_size, tp_rank_id, expert_shard_type, shared_expert_num,
                         shared_expert_rank_num, global_bs, out_dtype, comm_quant_mode, group_list_type, comm_alg,
                         zero_expert_num, copy_expert_num, const_expert_num, x_out);
}

ACLNN(MoeDistributeCombineV2, moe_distribute_combine_v2)(
    Plan& plan, const Tensor& expand_x, const Tensor& expert_ids, const Tensor& assist_info_for_combine,
    const Tensor& ep_send_counts, const Tensor& expert_scales, const Optional& tp_send_counts_optional,
    const Optional& x_active_mask_optional, const Optional& activation_scale_optional,
    const Optional& weight_scale_optional, const Optional& group_list_optional, const Optional& expand_scales_optional,
    const Optional& shared_expert_x_optional, Text group_ep, int64_t ep_world_size, int64_t ep_rank_id,
    int64_t moe_expert_num, Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
    int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t global_bs, int64_t out_dtype,
    int64_t comm_quant_mode, int64_t group_list_type, Text comm_alg, const Out& x_out) {
  MoeDistributeCombineV4(plan, expand_x, expert_ids, assist_info_for_combine, ep_send_counts, expert_scales,
                         tp_send_counts_optional, x_active_mask_optional, activation_scale_optional,
                         weight_scale_optional, group_list_optional, expand_scales_optional, shared_expert_x_optional,
                         {}, {}, {}, {}, {}, {}, group_ep, ep_world_size, ep_rank_id, moe_expert_num, group_tp,
                         tp_world_size, tp_rank_id, expert_shard_type, shared_expert_num, shared_expert_rank_num,
                         global_bs, out_dtype, comm_quant_mode, group_list_type, comm_alg, 0, 0, 0, x_out);
}

ACLNN(MoeDistributeCombine,
      moe_distribute_combine)(Plan& plan, const Tensor& expand_x, const Tensor& expert_ids, const Tensor& expand_idx,
                              const Tensor& ep_send_counts, const Tensor& expert_scales,
                              const Optional& tp_send_counts_optional, const Optional& x_active_mask_optional,
                              const Optional& activation_scale_optional, const Optional& weight_scale_optional,
                              const Optional& group_list_optional, const Optional& expand_scales_optional,
                              Text group_ep, int64_t ep_world_size, int64_t ep_rank_id, int64_t moe_expert_num,
                              Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
                              int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t global_bs,
                              int64_t out_dtype, int64_t comm_quant_mode, int64_t group_list_type, const Out& x_out) {
  MoeDistributeCombineV4(plan, expand_x, expert_ids, expand_idx, ep_send_counts, expert_scales, tp_send_counts_optional,
                         x_active_mask_optional, activation_scale_optional, weight_scale_optional, group_list_optional,
                         expand_scales_optional, {}, {}, {}, {}, {}, {}, {}, group_ep, ep_world_size, ep_rank_id,
                         moe_expert_num, group_tp, tp_world_size, tp_rank_id, expert_shard_type, shared_expert_num,
                         shared_expert_rank_num, global_bs, out_dtype, comm_quant_mode, group_list_type, "", 0, 0, 0,
                         x_out);
}

ACLNN(MoeDistributeCombineAddRmsNormV2, moe_distribute_combine_add_rms_norm_v2)(
    Plan& plan, const Tensor& expand_x, const Tensor& expert_ids, const Tensor& assist_info_for_combine,
    const Tensor& ep_send_counts, const Tensor& expert_scales, const Tensor& residual_x, const Tensor& gamma,
    const Optional& tp_send_counts_optional, const Optional& x_active_mask_optional,
    const Optional& activation_scale_optional, const Optional& weight_scale_optional,
    const Optional& group_list_optional, const Optional& expand_scales_optional,
    const Optional& shared_expert_x_optional, const Optional& elastic_info_optional, const Optional& ori_x_optional,
    const Optional& const_expert_alpha1_optional, const Optional& const_expert_alpha2_optional,
    const Optional& const_expert_v_optional, Text group_ep, int64_t ep_world_size, int64_t ep_rank_id,
    int64_t moe_expert_num, Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
    int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t global_bs, int64_t out_dtype,
    int64_t comm_quant_mode, int64_t group_list_type, Text comm_alg, float norm_eps, int64_t zero_expert_num,
    int64_t copy_expert_num, int64_t const_expert_num, const Out& y_out, const Out& rstd_out, const Out& x_out) {
  require_rank(residual_x, 3, 3);
  require_shape(residual_x, residual_x.shape.with(1, 1));
  Tensor combined = plan.temporary(residual_x.shape, residual_x.dtype);
  combined.name = residual_x.name;
  MoeDistributeCombineV4(plan, expand_x, expert_ids, assist_info_for_combine, ep_send_counts, expert_scales,
                         tp_send_counts_optional, x_active_mask_optional, activation_scale_optional,
                         weight_scale_optional, group_list_optional, expand_scales_optional, shared_expert_x_optional,
                         elastic_info_optional, ori_x_optional, const_expert_alpha1_optional,
                         const_expert_alpha2_optional, const_expert_v_optional, {}, group_ep, ep_world_size, ep_rank_id,
                         moe_expert_num, group_tp, tp_world_size, tp_rank_id, expert_shard_type, shared_expert_num,
                         shared_expert_rank_num, global_bs, out_dtype, comm_quant_mode, group_list_type, comm_alg,
                         zero_expert_num, copy_expert_num, const_expert_num, combined.selected(1, 0));
  AddRmsNorm(plan, combined, residual_x, gamma, norm_eps, y_out, rstd_out, x_out);
}

ACLNN(MoeDistributeCombineAddRmsNorm, moe_distribute_combine_add_rms_norm)(
    Plan& plan, const Tensor& expand_x, const Tensor& expert_ids, const Tensor& assist_info_for_combine,
    const Tensor& ep_send_counts, const Tensor& expert_scales, const Tensor& residual_x, const Tensor& gamma,
    const Optional& tp_send_counts_optional, const Optional& x_active_mask_optional,
    const Optional& activation_scale_optional, const Optional& weight_scale_optional,
    const Optional& group_list_optional, const Optional& expand_scales_optional,
    const Optional& shared_expert_x_optional, Text group_ep, int64_t ep_world_size, int64_t ep_rank_id,
    int64_t moe_expert_num, Text group_tp, int64_t tp_world_size, int64_t tp_rank_id, int64_t expert_shard_type,
    int64_t shared_expert_num, int64_t shared_expert_rank_num, int64_t global_bs, int64_t out_dtype,
    int64_t comm_quant_mode, int64_t group_list_type, Text comm_alg, float norm_eps, const Out& y_out,
    const Out& rstd_out, const Out& x_out) {
  MoeDistributeCombineAddRmsNormV2(
      plan, expand_x, expert_ids, assist_info_for_combine, ep_send_counts, expert_scales, residual_x, gamma,
      tp_send_counts_optional, x_active_mask_optional, activation_scale_optional, weight_scale_optional,
      group_list_optional, expand_scales_optional, shared_expert_x_optional, {}, {}, {}, {}, {}, group_ep,
      ep_world_size, ep_rank_id, moe_expert_num, group_tp, tp_world_size, tp_rank_id, expert_shard_type,
      shared_expert_num, shared_expert_rank_num, global_bs, out_dtype, comm_quant_mode, group_list_type, comm_alg,
      norm_eps, 0, 0, 0, y_out, rstd_out, x_out);
}

}  // namespace uncanny::ops
