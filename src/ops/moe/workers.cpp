// The two ends of a model whose attention and experts run on different devices.
#include "ops/fill.h"
#include "ops/lists.h"
#include "ops/map.h"
#include "ops/moe/arguments.h"
#include "ops/moe/rows.h"
#include "ops/moe/schedule.h"

namespace uncanny::ops {
namespace {

// Each step has one datum, and the context is its first output.
uint64_t datum_at(const void* data) { return *static_cast<const uint64_t*>(data); }

// The datum says whether to wait. There may be no rows.
void fetch_results(const void* data, prim::Operands /*inputs*/, prim::Operands outputs) {
  Schedule schedule(outputs[0]);
  if (datum_at(data) != 0) schedule.await_results();
  if (outputs[1]) schedule.fetch_results(outputs[1]);
}

void list_batches(const void* data, prim::Operands /*inputs*/, prim::Operands outputs) {
  Schedule(outputs[0]).await_and_list(static_cast<int64_t>(datum_at(data)));
}

void fetch_batches(const void* data, prim::Operands /*inputs*/, prim::Operands outputs) {
  Schedule schedule(outputs[0]);
  const Schedule::Batches batches = {outputs[1], outputs[2], outputs[3], outputs[4]};
  datum_at(data) != 0 ? schedule.await_and_fetch(batches) : schedule.fetch_listed(batches);
}

// A copy of the context would not show a request to stop.
void add_step(Plan& plan, prim::Kernel step, uint64_t datum, prim::Operands outputs) {
  const Tensor& context = outputs[0];
  require_list(context, {Dtype::i8}, Schedule::kBytes);
  require(context.is_contiguous(), "{} must be contiguous", context.name);
  plan.add_call(step, std::array{datum}, {}, outputs);
}

}  // namespace

ACLNN(InplaceAttentionWorkerScheduler, attention_worker_scheduler)(Plan& plan, const InOut& schedule_context_ref) {
  add_step(plan, fetch_results, 1, std::array{schedule_context_ref.out, Tensor()});
}

ACLNN(InplaceFfnWorkerScheduler, ffn_worker_scheduler)
(Plan& plan, const InOut& schedule_context_ref, int32_t sync_group_size, int32_t execute_mode) {
  require(sync_group_size > 0, "syncGroupSize is {}; it must be positive", sync_group_size);
  require_implemented(execute_mode == 0, "an executeMode of {}", execute_mode);
  add_step(plan, list_batches, sync_group_size, std::array{schedule_context_ref.out});
}

// Each token's last row is the shared expert's. The dtype is the output's, since clients differ on tokenDtype's codes.
ACLNN(AttentionWorkerCombine, attention_worker_combine)
(Plan& plan, const InOut& schedule_context, const Tensor& expert_scales, const Tensor& layer_id, int64_t hidden_size,
 int64_t /*token_dtype*/, int64_t need_schedule, const Out& y, const Out& next_layer_id) {
  require_flag("needSchedule", need_schedule);
  require_dtype(expert_scales, {Dtype::f32});
  require_rank(expert_scales, 2, 2);
  const int64_t tokens = expert_scales.shape[0], k = expert_scales.shape[1];
  require_dtype(y, {Dtype::f16, Dtype::bf16});
  require_shape(y, {tokens, hidden_size});
  const Tensor layer = single_number(layer_id, {Dtype::i32}), next_layer = single_number(next_layer_id, {Dtype::i32});
  if (!y.is_empty()) {
    const Tensor rows = plan.temporary({tokens, k + 1, hidden_size}, y.dtype);
    require(tokens * (k + 1) <= INT32_MAX, "expertScales of shape {} is too large", expert_scales.shape);
    add_step(plan, fetch_results, need_schedule, std::array{schedule_context.out, rows});
    const Tensor places = plan.temporary({tokens, k + 1}, Dtype::i32),
                 weights = plan.temporary(places.shape, Dtype::f32);
    plan.copy(plan.reshaped(counting(plan, places.count()), places.shape), places);
    fill(plan, weights, 1);
    plan.copy(expert_scales, weights.sliced(1, 0, k));
    combine_rows(plan, {plan.reshaped(rows, {places.count(), hidden_size}), places, weights}, y);
  }
  map(plan, Formula::add, Dtype::i32, {layer, 1, 1}, next_layer);
}

// Rows after actualTokenNum may hold anything.
ACLNN(FfnWorkerBatching, ffn_worker_batching)
(Plan& plan, const InOut& schedule_context, int64_t expert_num, Ints max_out_shape, int64_t token_dtype,
 int64_t need_schedule, int64_t layer_num, const Out& y, const Out& group_list, const Out& session_ids,
 const Out& micro_batch_ids, const Out& token_ids, const Out& expert_offsets, const Out& dynamic_scale,
 const Out& actual_token_num) {
  require_flag("needSchedule", need_schedule);
  require_implemented(layer_num == 0, "a layerNum of {}", layer_num);
  require_length("maxOutShape", max_out_shape.size(), 4);
  const Dims shape = max_out_shape;
  require(std::ranges::min(shape) > 0, "maxOutShape is {}; all must be positive", shape);
  const int32_t expert_count = checked_experts("expertNum", expert_num, 1);
  require(token_dtype >= 0 && token_dtype <= 2, "tokenDtype is {}; it must be 0 to 2", token_dtype);
  const int64_t count = shape.first(3).product();
  require_dtype(y, {std::array{Dtype::f16, Dtype::bf16, Dtype::i8}[token_dtype]});
  require_shape(y, {count, shape[3]});
  require_dtype(group_list, {Dtype::i64});
  require_shape(group_list, {expert_num, 2});
  for (const Tensor* list : {&session_ids, &micro_batch_ids, &token_ids, &expert_offsets}) {
    require_list(*list, {Dtype::i32}, count);
  }
  const Tensor total = single_number(actual_token_num, {Dtype::i64});

  const Tensor rows = plan.temporary(shape, y.dtype), experts = plan.temporary(shape.first(3), Dtype::i32);
  const Tensor scales = y.dtype == Dtype::i8 ? plan.temporary(experts.shape, Dtype::f32) : Tensor();
  const Tensor origins = plan.temporary({shape[0], 2}, Dtype::i32);
  fill(plan, experts, -1);
  fill(plan, origins, 0);
  add_step(plan, fetch_batches, need_schedule, std::array{schedule_context.out, rows, experts, scales, origins});
  const SortedPairs sorted = {.places = plan.temporary({count, 1}, Dtype::i32),
                              .order = plan.temporary({count}, Dtype::i32),
                              .ends = plan.temporary({expert_num}, Dtype::i32),
                              .listing = group_list};
  sort_by_expert(plan, {.experts = expert_count}, experts, sorted);
  plan.copy(sorted.ends.selected(0, expert_num - 1), total);
  spread_rows(plan, plan.reshaped(rows, y.shape), sorted.places, y);
  if (scales) {
    require_list(dynamic_scale, {Dtype::f32}, count);
    spread_rows(plan, plan.reshaped(scales, {count}), sorted.places, dynamic_scale);
  }
  const Tensor outer = plan.temporary({count}, Dtype::i32);
  map(plan, Formula::remainder, Dtype::i32, {sorted.order, Scalar::whole(shape[2])}, expert_offsets);
  map(plan, Formula::floor_divide, Dtype::i32, {sorted.order, Scalar::whole(shape[2])}, outer);
  map(plan, Formula::remainder, Dtype::i32, {outer, Scalar::whole(shape[1])}, token_ids);
  map(plan, Formula::floor_divide, Dtype::i32, {outer, Scalar::whole(shape[1])}, outer);
  Places::of_slices(origins.selected(1, 0), 0, outer).gather(plan, session_ids);
  Places::of_slices(origins.selected(1, 1), 0, outer).gather(plan, micro_batch_ids);
}

}  // namespace uncanny::ops
