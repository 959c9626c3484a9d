#include "ops/matmul/factors.h"
#include "primitives/matmul.h"

namespace uncanny::ops {
namespace {

enum GroupType : int8_t { ungrouped = -1, along_m = 0, along_n = 1, along_k = 2 };

// Clients leave a list out by passing a null pointer, no tensors, or one that is absent or empty.
bool is_given(Tensors list) { return !list.empty() && list[0] && !list[0].is_empty(); }

void require_operands(Tensors list, const char* name, size_t count, const Tensor& model) {
  require(list.size() == count, "{} has {} tensors; it must have {}", name, list.size(), count);
  for (const Tensor& member : list) {
    uncanny::require(static_cast<bool>(member), Status::op_null_parameter, "a tensor of {} is null", name);
    require_dtype(member, kFloats);
    if (model) require_same_dtype(member, model);
  }
}

void multiply_one(Plan& plan, const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& y) {
  require_rank(x, 2, 6);
  require_rank(weight, 2, 2);
  require_same_k(x, weight);
  require_shape(y, x.shape.with(-1, weight.shape[1]));
  require_shape(bias, {weight.shape[1]});
  plan.add(prim::Matmul{},
           {as_factor(plan, x), as_factor(plan, weight).broadcast_to(x.shape.first(x.rank() - 2) + weight.shape),
            bias ? bias.broadcast_to(y.shape) : bias},
           {y});
}

// The weights are [groups, k, n] and the biases [groups, n].
void multiply_row_groups(Plan& plan, const Tensor& x, const Tensor& weights, const Tensor& biases, const Tensor& ends,
                         int64_t first_group, const Tensor& y) {
  require_same_k(x, weights);
  const int64_t groups = weights.shape[0], m = x.shape[0], n = weights.shape[2];
  require_shape(y, {m, n});
  require_shape(biases, {groups, n});
  plan.add(prim::GroupedMatmul{.first_group = first_group},
           {x, as_factor(plan, weights), biases ? biases.unsqueezed(1).broadcast_to({groups, m, n}) : biases, ends},
           {y});
}

}  // namespace

ACLNN(GroupedMatmulV3,
      grouped_matmul_v3)(Plan& plan, Tensors x, Tensors weight, OptionalTensors bias_optional,
                         OptionalTensors scale_optional, OptionalTensors offset_optional,
                         OptionalTensors antiquant_scale_optional, OptionalTensors antiquant_offset_optional,
                         const Optional& group_list_optional, int64_t split_item, int64_t group_type, OutTensors y) {
  require_implemented(!is_given(scale_optional) && !is_given(offset_optional) && !is_given(antiquant_scale_optional) &&
                          !is_given(antiquant_offset_optional),
                      "a quantised grouped product");
  require(split_item >= 0 && split_item <= 3, "splitItem is {}; it must be 0 to 3", split_item);
  require(group_type == ungrouped || group_type == along_m || group_type == along_k,
          "groupType is {}; it must be -1, 0 or 2", group_type);
  require(!x.empty() && !weight.empty(), "x and weight must each hold a tensor");
  const bool has_one_output = split_item >= 2;
  const bool is_split_by_list = has_one_output && x.size() == 1 && group_type != ungrouped;
  require_operands(x, "x", is_split_by_list ? 1 : weight.size(), x[0]);
  require_operands(weight, "weight", group_type == along_k ? 1 : weight.size(), x[0]);
  require_operands(y, "y", has_one_output ? 1 : weight.size(), x[0]);
  const bool has_bias = is_given(bias_optional);
  if (has_bias) require_operands(bias_optional, "biasOptional", weight.size(), Tensor{});
  const auto bias = [&](size_t index) { return has_bias ? bias_optional[index] : Tensor{}; };

  if (!is_split_by_list) {
    require(group_type != along_k, "with groupType 2, x and y must each be one tensor");
    int64_t rows = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      if (has_one_output) {
        require_rank(x[i], 2, 2);
        require_rank(y[0], 2, 2);
        rows += x[i].shape[0];
      }
      multiply_one(plan, x[i], weight[i], bias(i),
                   has_one_output ? y[0].sliced(0, rows - x[i].shape[0], x[i].shape[0]) : y[i]);
    }
    if (has_one_output) require_shape(y[0], y[0].shape.with(0, rows));
    return;
  }

  const Tensor& ends = group_list_optional;
  require(static_cast<bool>(ends), "groupListOptional is null, but x is one tensor");
  require_dtype(ends, {Dtype::i64});
  require_rank(ends, 1, 1);
  require_rank(x[0], 2, 2);
  const Tensor left = as_factor(plan, x[0]);
  if (group_type == along_k) {
    require(!has_bias, "with groupType 2 there is no bias");
    require_rank(weight[0], 2, 2);
    require_same_k(left, weight[0]);
    require_shape(y[0], {ends.shape[0], left.shape[0], weight[0].shape[1]});
    plan.add(prim::GroupedMatmul{.splits_k = true}, {left, as_factor(plan, weight[0]), Tensor{}, ends}, {y[0]});
  } else if (weight.size() == 1 && weight[0].rank() == 3) {
    require_shape(ends, {weight[0].shape[0]});
    multiply_row_groups(plan, left, weight[0], bias(0), ends, 0, y[0]);
  } else {
    require_shape(ends, {std::ssize(weight)});
    for (int64_t i = 0; i < std::ssize(weight); ++i) {
      require_rank(weight[i], 2, 2);
      multiply_row_groups(plan, left, weight[i].unsqueezed(0), has_bias ? bias(i).unsqueezed(0) : Tensor{}, ends, i,
                          y[0]);
    }
  }
}

}  // namespace uncanny::ops
