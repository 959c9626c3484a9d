#include "ops/attention/join.h"

#include <vector>

#include "ops/contiguous_rows.h"
#include "primitives/cached_attention.h"

namespace uncanny::ops {

void join_attentions(Plan& plan, std::span<const PartialAttention> parts, const PartialAttention& whole) {
  constexpr size_t kMost = prim::JoinAttention::kMostParts;
  if (parts.size() > kMost) {
    std::vector<PartialAttention> groups;
    for (size_t first = 0; first < parts.size(); first += kMost) {
      const Dims& shape = whole.result.shape;
      groups.push_back({plan.temporary(shape, Dtype::f32), plan.temporary(shape.first(1), Dtype::f32)});
      join_attentions(plan, parts.subspan(first, std::min(kMost, parts.size() - first)), groups.back());
    }
    return join_attentions(plan, groups, whole);
  }
  std::array<PartialAttention, kMost> all;
  std::ranges::copy(parts, all.begin());
  const auto& [a, b, c, d] = all;
  plan.add(prim::JoinAttention{},
           {a.result, a.log_sum_exp, b.result, b.log_sum_exp, c.result, c.log_sum_exp, d.result, d.log_sum_exp},
           {whole.result, whole.log_sum_exp});
}

ACLNN(AttentionUpdate, attention_update)
(Plan& plan, Tensors lse, Tensors local_out, int64_t update_type, const Out& out, const OptionalOut& lse_out) {
  require(!is_310p(), "the 310P does not have this operator");
  require(update_type == 0 || update_type == 1, "updateType is {}; it must be 0 or 1", update_type);
  require(!lse.empty() && lse.size() == local_out.size(),
          "lse and localOut hold {} and {} tensors; they must hold as many, and at least one", lse.size(),
          local_out.size());
  require_dtype(out, kFloats);
  require_rank(out, 2, 2);
  const auto require_logarithms = [&](const Tensor& tensor) {
    require_dtype(tensor, {Dtype::f32});
    require_shape(tensor, out.shape.first(1));
  };
  std::vector<PartialAttention> parts;
  for (size_t i = 0; i < lse.size(); ++i) {
    require(lse[i] && local_out[i], "lse or localOut holds a null tensor");
    require_logarithms(lse[i]);
    require_same_dtype(local_out[i], out);
    require_shape(local_out[i], out.shape);
    parts.push_back({with_contiguous_rows(plan, local_out[i]), plan.contiguous(lse[i])});
  }
  if (update_type == 1) {
    uncanny::require(bool{lse_out}, Status::op_null_parameter, "lseOut is null");
    require_logarithms(lse_out);
  }
  join_attentions(
      plan, parts,
      {output_with_contiguous_rows(plan, out), update_type == 1 ? plan.contiguous_output(lse_out) : Tensor{}});
}

}  // namespace uncanny::ops
