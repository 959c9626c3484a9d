// The grouped product, whose operands are each one tensor or a list with one for each group.
#include "ops/map.h"
#include "ops/matmul/linear.h"

namespace uncanny::ops {
namespace {

enum GroupType : int8_t { ungrouped = -1, along_m = 0, along_k = 2 };

struct Lists {
  Tensors x, weight, bias, scale, offset, antiquant_scale, antiquant_offset, per_token_scale = {};
  Tensors y = {};
};

void require_members(Tensors list, const char* name, size_t count) {
  require(list.size() == count, "{} has {} tensors; it must have {}", name, list.size(), count);
  for (const Tensor& member : list)
    uncanny::require(static_cast<bool>(member), Status::op_null_parameter, "a tensor of {} is null", name);
}

Linear linear_of(Plan& plan, const Lists& lists, size_t index, const Tensor& x) {
  for (const Tensors list : {lists.bias, lists.scale, lists.offset, lists.antiquant_scale, lists.antiquant_offset}) {
    if (if_given(list, 0)) require_members(list, list[0].name, lists.weight.size());
  }
  require_implemented(!if_given(lists.offset, 0), "a grouped product with offsetOptional");
  Linear linear = {.weights = Weights::of_experts(plan, lists.weight[index], x),
                   .bias = if_given(lists.bias, index),
                   .scales = if_given(lists.scale, index),
                   .row_scales = if_given(lists.per_token_scale, lists.x.size() > 1 ? index : 0),
                   .weight_scales = if_given(lists.antiquant_scale, index),
                   .weight_offsets = if_given(lists.antiquant_offset, index)};
  if (x.dtype == Dtype::i8 && linear.weights.dtype() == Dtype::i4) std::swap(linear.bias, linear.compensation);
  return linear;
}

// The tensors' shapes say which rows each group has.
void multiply_by_shapes(Plan& plan, const Lists& lists) {
  const size_t count = lists.weight.size();
  int64_t first = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto member = [&](Tensors list, Tensors other) {
      if (list.size() == count) return list[i];
      for (const Tensor* matrix : {list.data(), &other[i]}) require_rank(*matrix, 2, 2);
      require(first + other[i].shape[0] <= list[0].shape[0] &&
                  (i + 1 < count || first + other[i].shape[0] == list[0].shape[0]),
              "{} has {} rows, which is not the sum of those of {}", list[0].name, list[0].shape[0], other[i].name);
      return list[0].sliced(0, first, other[i].shape[0]);
    };
    const Tensor x = member(lists.x, lists.y), y = member(lists.y, lists.x);
    Linear linear = linear_of(plan, lists, i, x);
    if (linear.row_scales && lists.x.size() < count) {
      require_shape(linear.row_scales, lists.x[0].shape.first(1));
      linear.row_scales = linear.row_scales.sliced(0, first, x.shape[0]);
    }
    linear.apply(plan, x, y);
    first += x.shape[0];
  }
}

void multiply_by_ends(Plan& plan, const Lists& lists, const Tensor& ends) {
  const Tensor &x = lists.x[0], &y = lists.y[0];
  require_rank(x, 2, 2);
  // Each step leaves the other groups' rows as they are, so all must write the same matrix.
  const bool has_steps = lists.weight.size() > 1, rounds_later = has_steps && y.dtype == Dtype::i8;
  const Tensor out = rounds_later ? plan.temporary(y.shape, Dtype::f32) : has_steps ? plan.contiguous_output(y) : y;
  for (size_t i = 0; i < lists.weight.size(); ++i) {
    const Linear linear = linear_of(plan, lists, i, x);
    if (has_steps) require_rank(lists.weight[i], 2, 2);
    require_shape(ends, {has_steps ? std::ssize(lists.weight) : linear.weights.groups()});
    linear.apply(plan, x, out, {ends, static_cast<int64_t>(i)});
  }
  if (rounds_later) requantize(plan, out, {}, {}, y);
}

void multiply_along_k(Plan& plan, const Tensor& x, const Tensor& weight, const Tensor& ends, const Tensor& y) {
  require_implemented(kFloats.has(x.dtype) && weight.format != Format::fractal_nz,
                      "groups along K of quantised or packed factors");
  require_dtype(y, kFloats);
  require_same_dtype(weight, x);
  for (const Tensor* factor : {&x, &weight}) require_rank(*factor, 2, 2);
  require_same_k(x, weight);
  require_shape(y, {ends.shape[0], x.shape[0], weight.shape[1]});
  const Tensor none;
  plan.add(prim::GroupedMatmul{.splits_k = true}, {as_factor(plan, x), as_factor(plan, weight), none, ends, none, none},
           {y});
}

void multiply(Plan& plan, const Lists& lists, const Optional& ends, int64_t split_item, int64_t group_type) {
  require(split_item >= 0 && split_item <= 3, "splitItem is {}; it must be 0 to 3", split_item);
  require(group_type == ungrouped || group_type == along_m || group_type == along_k,
          "groupType is {}; it must be -1, 0 or 2", group_type);
  require(!lists.x.empty() && !lists.weight.empty(), "x and weight must each hold a tensor");
  const size_t count = lists.weight.size();
  require_members(lists.weight, "weight", group_type == along_k ? 1 : count);
  require_members(lists.x, "x", lists.x.size() == 1 && group_type != ungrouped ? 1 : count);
  require_members(lists.y, "y", split_item >= 2 ? 1 : count);
  const bool has_one_of_each = lists.x.size() == 1 && lists.y.size() == 1 && group_type != ungrouped;
  if (!has_one_of_each || (!ends && count == 1 && group_type == along_m && lists.weight[0].rank() == 2))
    return multiply_by_shapes(plan, lists);
  require(static_cast<bool>(ends), "groupListOptional is null, but x is one tensor");
  if (group_type == along_m) return multiply_by_ends(plan, lists, ends);
  require(!if_given(lists.bias, 0), "with groupType 2 there is no bias");
  multiply_along_k(plan, lists.x[0], lists.weight[0], ends, lists.y[0]);
}

}  // namespace

ACLNN(GroupedMatmul, grouped_matmul)(Plan& plan, Tensors x, PackedTensors weight, OptionalTensors bias_optional,
                                     OptionalTensors scale_optional, OptionalTensors offset_optional,
                                     OptionalTensors antiquant_scale_optional,
                                     OptionalTensors antiquant_offset_optional, OptionalInts group_list_optional,
                                     int64_t split_item, OutTensors y) {
  const bool is_split = x.size() == 1 && x[0].rank() == 2 && !group_list_optional.empty();
  const Tensor ends =
      is_split ? ends_of_groups(plan, "groupListOptional", group_list_optional, true, x[0].shape[0]) : Tensor{};
  multiply(plan,
           {x,
            weight,
            bias_optional,
            scale_optional,
            offset_optional,
            antiquant_scale_optional,
            antiquant_offset_optional,
            {},
            y},
           ends, split_item, is_split ? along_m : ungrouped);
}

ACLNN(GroupedMatmulV4,
      grouped_matmul_v4)(Plan& plan, Tensors x, PackedTensors weight, OptionalTensors bias_optional,
                         OptionalTensors scale_optional, OptionalTensors offset_optional,
                         OptionalTensors antiquant_scale_optional, OptionalTensors antiquant_offset_optional,
                         OptionalTensors per_token_scale_optional, const Optional& group_list_optional,
                         OptionalTensors activation_input_optional, OptionalTensors activation_quant_scale_optional,
                         OptionalTensors activation_quant_offset_optional, int64_t split_item, int64_t group_type,
                         int64_t group_list_type, int64_t act_type, OutTensors out,
                         OptionalOutTensors activation_feature_out_optional,
                         OptionalOutTensors dyn_quant_scale_out_optional) {
  for (const Tensors reserved :
       {activation_input_optional, activation_quant_scale_optional, activation_quant_offset_optional,
        activation_feature_out_optional, dyn_quant_scale_out_optional}) {
    if (if_given(reserved, 0)) require(false, "{} is reserved, and must be null", reserved[0].name);
  }
  require(act_type >= 0 && act_type <= 5, "actType is {}; it must be 0 to 5", act_type);
  std::vector<Tensor> products(out.begin(), out.end());
  for (Tensor& product : products) {
    if (act_type == 0) break;
    require(!x.empty() && !kFloats.has(x[0].dtype) && kFloats.has(product.dtype),
            "actType is {}, which needs a quantised x and an output of floats", act_type);
    product = plan.temporary(product.shape, Dtype::f32);
  }
  const bool has_list = group_list_optional && group_type != ungrouped;
  multiply(plan,
           {x, weight, bias_optional, scale_optional, offset_optional, antiquant_scale_optional,
            antiquant_offset_optional, per_token_scale_optional, products},
           has_list ? ends_of_groups(plan, group_list_optional, group_list_type) : Tensor{}, split_item, group_type);
  for (size_t i = 0; act_type != 0 && i < out.size(); ++i)
    activate(plan, static_cast<Activation>(act_type), products[i], out[i]);
}

ACLNN(GroupedMatmulV3,
      grouped_matmul_v3)(Plan& plan, Tensors x, PackedTensors weight, OptionalTensors bias_optional,
                         OptionalTensors scale_optional, OptionalTensors offset_optional,
                         OptionalTensors antiquant_scale_optional, OptionalTensors antiquant_offset_optional,
                         const Optional& group_list_optional, int64_t split_item, int64_t group_type, OutTensors y) {
  GroupedMatmulV4(plan, x, weight, bias_optional, scale_optional, offset_optional, antiquant_scale_optional,
                  antiquant_offset_optional, {}, group_list_optional, {}, {}, {}, split_item, group_type, 0, 0, y, {},
                  {});
}

ACLNN(GroupedMatmulV5,
      grouped_matmul_v5)(Plan& plan, Tensors x, PackedTensors weight, OptionalTensors bias_optional,
                         OptionalTensors scale_optional, OptionalTensors offset_optional,
                         OptionalTensors antiquant_scale_optional, OptionalTensors antiquant_offset_optional,
                         OptionalTensors per_token_scale_optional, const Optional& group_list_optional,
                         OptionalTensors activation_input_optional, OptionalTensors activation_quant_scale_optional,
                         OptionalTensors activation_quant_offset_optional, int64_t split_item, int64_t group_type,
                         int64_t group_list_type, int64_t act_type, OptionalInts /*tuning_config_optional*/,
                         OutTensors out, OptionalOutTensors activation_feature_out_optional,
                         OptionalOutTensors dyn_quant_scale_out_optional) {
  GroupedMatmulV4(plan, x, weight, bias_optional, scale_optional, offset_optional, antiquant_scale_optional,
                  antiquant_offset_optional, per_token_scale_optional, group_list_optional, activation_input_optional,
                  activation_quant_scale_optional, activation_quant_offset_optional, split_item, group_type,
                  group_list_type, act_type, out, activation_feature_out_optional, dyn_quant_scale_out_optional);
}

// The scales' lines say how many rows of the weights share one.
ACLNN(GroupedMatmulWeightNz, grouped_matmul_weight_nz)(
    Plan& plan, Tensors x, PackedTensors weight, OptionalTensors bias_optional, OptionalTensors scale_optional,
    OptionalTensors offset_optional, OptionalTensors antiquant_scale_optional,
    OptionalTensors antiquant_offset_optional, OptionalTensors per_token_scale_optional,
    const Optional& group_list_optional, OptionalTensors activation_input_optional,
    OptionalTensors activation_quant_scale_optional, OptionalTensors activation_quant_offset_optional,
    int64_t split_item, int64_t group_type, int64_t group_list_type, int64_t act_type,
    OptionalInts /*tuning_config_optional*/, int64_t /*quant_group_size*/, OutTensors out,
    OptionalOutTensors activation_feature_out_optional, OptionalOutTensors dyn_quant_scale_out_optional) {
  GroupedMatmulV4(plan, x, weight, bias_optional, scale_optional, offset_optional, antiquant_scale_optional,
                  antiquant_offset_optional, per_token_scale_optional, group_list_optional, activation_input_optional,
                  activation_quant_scale_optional, activation_quant_offset_optional, split_item, group_type,
                  group_list_type, act_type, out, activation_feature_out_optional, dyn_quant_scale_out_optional);
}

// It gathers the gradients of the experts' weights.
ACLNN(GroupedMatmulAddV2, grouped_matmul_add_v2)(Plan& plan, const Tensor& x, const Tensor& weight,
                                                 const Tensor& group_list, const InOut& y_ref, bool transpose_x,
                                                 bool transpose_weight, int64_t group_type, int64_t group_list_type) {
  require(group_type == along_k, "groupType is {}; it must be 2", group_type);
  require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_dtype(y_ref.in, {Dtype::f32});
  for (const Tensor* factor : {&x, &weight}) require_rank(*factor, 2, 2);
  const Tensor left = transpose_x ? x.transposed(0, 1) : x, right = transpose_weight ? weight.transposed(0, 1) : weight;
  const Tensor ends = ends_of_groups(plan, group_list, group_list_type);
  const Tensor terms = plan.temporary({ends.shape[0], left.shape[0], right.shape[1]}, Dtype::f32);
  if (y_ref.in.shape != Dims{ends.shape[0] * left.shape[0], right.shape[1]}) require_shape(y_ref.in, terms.shape);
  multiply_along_k(plan, left, right, ends, terms);
  map(plan, Formula::add, Dtype::f32, {y_ref.in, plan.reshaped(terms, y_ref.in.shape), 1}, y_ref.out);
}

ACLNN(GroupedMatmulAdd, grouped_matmul_add)(Plan& plan, const Tensor& x, const Tensor& weight, const Tensor& group_list,
                                            const InOut& y_ref, bool transpose_x, bool transpose_weight,
                                            int64_t group_type) {
  GroupedMatmulAddV2(plan, x, weight, group_list, y_ref, transpose_x, transpose_weight, group_type, 0);
}

}  // namespace uncanny::ops
