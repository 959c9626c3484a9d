#include "ops/lines.h"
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
  require(renorm == 0 || renorm == 1, "renorm is {}; it must be 0 or 1", renorm);
  // Clients pass a tensor of any shape when no result is due.
  const bool gives_softmax = output_softmax_result_flag && renorm == 0;
  route(plan, {.normalizes_chosen = renorm == 1}, x, finished_optional, k, y_out, expert_idx_out, {},
        gives_softmax ? softmax_result_out_optional : OptionalOut{});
}

}  // namespace uncanny::ops
