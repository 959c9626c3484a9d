#include "ops/matmul/linear.h"

#include "ops/declared/math/scan.h"
#include "ops/declared/math/scatter.h"
#include "ops/declared/nn/activations.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/matmul/packed_scales.h"
#include "ops/quant/options.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kRunUnit = prim::IntegerMatmul::kRunUnit;

// 0 if one run has all of K.
int64_t run_of(const Linear& linear, const Tensor& scales) {
  const int64_t k = linear.weights.k, lines = scales ? scales.shape[1] : 1;
  if (linear.run != 0 || lines == 1) return linear.run;
  require(k % (lines * kRunUnit) == 0, "{} has {} lines, which do not cut the {} rows of {} into multiples of {}",
          scales.name, lines, k, linear.weights.stored.name, kRunUnit);
  return k / lines;
}

int64_t lines_for(const Linear& linear) {
  require(linear.run >= 0 && linear.run % kRunUnit == 0, "the group size is {}; it must be 0 or a multiple of {}",
          linear.run, kRunUnit);
  return linear.run != 0 ? std::max<int64_t>((linear.weights.k + linear.run - 1) / linear.run, 1) : 0;
}

void multiply_floats(Plan& plan, const Linear& linear, const Tensor& x, const Tensor& y, const RowEnds& groups) {
  for (const Tensor* unused : {&linear.scales, &linear.row_scales, &linear.zero_points, &linear.output_offsets})
    require(!*unused, "{} is given, but {} is not quantised", unused->name, x.name);
  require_same_dtype(y, x);
  require_dtype(linear.bias, kFloats);
  const bool is_quantized = linear.weights.is_quantized();
  require(is_quantized == static_cast<bool>(linear.weight_scales), "{} is {}, but scales for dequantising it are {}",
          linear.weights.stored.name, linear.weights.dtype(), is_quantized ? "missing" : "given");
  if (is_quantized) require_dtype(x, {Dtype::f16, Dtype::bf16});
  require_implemented(!is_packed(linear.weight_scales), "an {} of {}", linear.weight_scales.name,
                      linear.weight_scales.dtype);
  require_same_dtype(is_quantized ? linear.weight_scales : linear.weights.stored, x);
  require_same_dtype(linear.weight_offsets, x);

  const Weights weights = is_quantized ? linear.weights.unpacked(plan) : linear.weights;
  const Tensor scales = table_of(plan, linear.weight_scales, weights, lines_for(linear));
  const Tensor offsets = table_of(plan, linear.weight_offsets, weights, scales ? scales.shape[1] : 1);
  const int64_t given_run = run_of(linear, scales),
                run = given_run != 0 ? given_run : (weights.k / kRunUnit + 1) * kRunUnit;
  const Tensor left = as_factor(plan, x), bias = table_of(plan, linear.bias, weights);
  const Tensor addend = bias ? bias.broadcast_to(Dims{weights.groups()} + y.shape) : bias;
  if (groups.ends) {
    return plan.add(prim::GroupedMatmul{.first_group = groups.first_group, .layout = weights.layout, .run = run},
                    {left, weights.stored, addend, groups.ends, scales, offsets}, {y});
  }
  const auto only = [](const Tensor& tensor) { return tensor ? tensor.selected(0, 0) : tensor; };
  if (!is_quantized) return plan.add(prim::Matmul{weights.layout}, {left, only(weights.stored), only(addend)}, {y});
  plan.add(prim::QuantizedMatmul{run}, {left, only(weights.stored), only(addend), only(scales), only(offsets)}, {y});
}

Tensor rows_of_int8(Plan& plan, const Tensor& x) {
  if (x.dtype == Dtype::i8) return x.has_contiguous_rows() ? x : plan.contiguous(x);
  const Tensor nibbles = quantized_input(plan, x), bytes = plan.temporary(nibbles.shape, Dtype::i8);
  if (!bytes.is_empty()) add_chain(plan, {.x = nibbles, .quantized = {bytes}});
  return bytes;
}

void multiply_integers(Plan& plan, const Linear& linear, const Tensor& x, const Tensor& y, const RowEnds& groups) {
  const Weights& weights = linear.weights;
  require(weights.dtype() == Dtype::i4 || (weights.dtype() == Dtype::i8 && x.dtype == Dtype::i8),
          "{} of {} cannot be multiplied by {} of {}", x.name, x.dtype, weights.stored.name, weights.dtype());
  require(!linear.weight_scales, "{} is given, but {} is quantised too", linear.weight_scales.name, x.name);
  require_dtype(y, kFloats | Dtypes{Dtype::i8, Dtype::i32});
  require_dtype(linear.bias, y.dtype == Dtype::i32 ? Dtypes{Dtype::i32} : kFloats | Dtypes{Dtype::i32});
  require_dtype(linear.scales, kFloats | kPackedScales);
  for (const Tensor* table : {&linear.zero_points, &linear.compensation}) require_dtype(*table, kFloats);
  require_dtype(linear.row_scales, {Dtype::f32});
  require(y.dtype == Dtype::i8 || !linear.output_offsets, "{} is given, but {} is not INT8", linear.output_offsets.name,
          y.name);
  const int64_t m = x.shape[0];
  require(!linear.row_scales || linear.row_scales.count() == m || linear.row_scales.count() == 1,
          "{} has the shape {}, but {} has {} rows", linear.row_scales.name, linear.row_scales.shape, x.name, m);

  const Tensor left = rows_of_int8(plan, x), bias = table_of(plan, linear.bias, weights);
  const Tensor shifts = bias.dtype == Dtype::i32 ? plan.contiguous(bias) : Tensor{};
  prim::IntegerMatmul matmul = {.first_group = groups.first_group, .layout = weights.layout};
  if (x.dtype == Dtype::i8 && weights.dtype() == Dtype::i4) matmul.a_offset = 8;
  if (y.dtype == Dtype::i32) {
    const Tensor none;
    return plan.add(matmul, {left, weights.stored, groups.ends, shifts, none, none, none, none, none},
                    {plan.contiguous_output(y)});
  }
  require(static_cast<bool>(linear.scales), "{} is {}, but its product has no scales", y.name, y.dtype);
  const Tensor scales = table_of(plan, linear.scales, weights, lines_for(linear));
  matmul.run = run_of(linear, scales);
  const Tensor& each = linear.row_scales;
  const Tensor row_scales = each ? plan.contiguous(plan.reshaped(each, {each.count()}).broadcast_to({m})) : each;
  plan.add(matmul,
           {left, weights.stored, groups.ends, shifts, table_of(plan, linear.zero_points, weights, scales.shape[1]),
            scales, table_of(plan, linear.compensation, weights), row_scales, shifts ? Tensor{} : bias},
           {y});
}

}  // namespace

Tensor ends_of_groups(Plan& plan, const Tensor& group_list, int64_t group_list_type) {
  require(group_list_type >= 0 && group_list_type <= 2, "groupListType is {}; it must be 0, 1 or 2", group_list_type);
  require_dtype(group_list, {Dtype::i64});
  require_rank(group_list, 1 + (group_list_type == 2), 1 + (group_list_type == 2));
  if (group_list_type == 0) return group_list;
  Tensor counts = group_list;
  const Tensor ends = plan.temporary({group_list.shape[0]}, Dtype::i64);
  if (group_list_type == 2) {
    require_shape(group_list, {group_list.shape[0], 2});
    fill(plan, ends, 0);
    counts = plan.temporary(ends.shape, Dtype::i64);
    IndexAdd(plan, ends, 0, group_list.selected(1, 0), group_list.selected(1, 1), Scalar::whole(1), counts);
  }
  Cumsum(plan, counts, 0, Dtype::i64, ends);
  return ends;
}

Tensor ends_of_groups(Plan& plan, const char* name, Ints list, bool has_ends, int64_t rows) {
  std::vector<int64_t> ends;
  int64_t end = 0;
  for (const int64_t entry : list) {
    const int64_t least = has_ends ? end : 0;
    require(entry >= least && entry - least <= rows - end, "{} is {}, which does not divide {} rows", name, list, rows);
    ends.push_back(end += entry - least);
  }
  return plan.constant(ends);
}

Tensor table_of(Plan& plan, const Tensor& table, const Weights& weights, int64_t lines) {
  if (!table) return table;
  const int64_t groups = weights.groups(), n = weights.n, count = table.count(), least = std::max<int64_t>(lines, 1);
  const bool has_columns = table.rank() > 0 && (table.shape[-1] == n || table.shape == Dims{n, 1});
  Dims shape = {count == groups ? groups : 1, 1, 1};
  if (has_columns && n != 0) {
    const bool is_shared = groups == 0 || (table.rank() == 1 && count == n);
    shape = {is_shared ? 1 : groups, count / n / (is_shared ? 1 : groups), n};
  }
  require(count == 0 ? groups * n == 0 : shape.product() == count && (lines == 0 || shape[1] == lines),
          "{} has the shape {}; it must have {} numbers for each of the {} columns of {} groups", table.name,
          table.shape, least, n, groups);
  if (count == 0) shape = {groups, least, n};
  Tensor shaped = plan.reshaped(is_packed(table) ? scales_in(table) : table, shape).broadcast_to({groups, shape[1], n});
  shaped.name = table.name;
  return shaped;
}

void Linear::apply(Plan& plan, const Tensor& x, const Tensor& y, const RowEnds& groups) const {
  require_dtype(x, kFloats | kQuantizedDtypes);
  require_shape(y, x.shape.with(-1, weights.n));
  require(groups.ends || weights.groups() == 1, "{} has {} matrices, but the rows of {} are not grouped",
          weights.stored.name, weights.groups(), x.name);
  const int64_t m = x.shape.without(-1).product();
  const Tensor left = plan.reshaped(x, {m, x.shape[-1]});
  const Dims shape = {m, weights.n};
  const Tensor out = y.viewed_as(shape) ? *y.viewed_as(shape) : plan.reshaped(plan.contiguous_output(y), shape);
  if (kFloats.has(x.dtype)) return multiply_floats(plan, *this, left, out, groups);
  if (y.dtype != Dtype::i8) return multiply_integers(plan, *this, left, out, groups);
  Linear unrounded = *this;
  unrounded.output_offsets = {};
  const Tensor values = plan.temporary(shape, Dtype::f32);
  multiply_integers(plan, unrounded, left, values, groups);
  // The device's grouped products take no offsets.
  const bool has_packed_offsets = !output_offsets && is_packed(scales) && scales.count() <= weights.n && !groups.ends;
  requantize(plan, values, {}, has_packed_offsets ? offsets_in(plan, scales) : output_offsets, out);
}

void requantize(Plan& plan, const Tensor& values, const Optional& scales, const Optional& offsets, const Tensor& y) {
  require_dtype(y, {Dtype::i8});
  require_dtype(offsets, kFloats);
  const auto line = [&](const Tensor& table) { return table ? plan.reshaped(table, {table.count()}) : table; };
  Tensor whole_offsets = !offsets && is_packed(scales) ? offsets_in(plan, scales) : offsets;
  if (offsets) {
    whole_offsets = plan.temporary(offsets.shape, Dtype::f32);
    map(plan, Formula::round, Dtype::f32, {offsets}, whole_offsets);
  }
  if (y.is_empty()) return;
  add_chain(plan, {.x = values,
                   .factors = line(is_packed(scales) ? scales_in(scales) : scales),
                   .offsets = line(whole_offsets),
                   .quantized = {y}});
}

void activate(Plan& plan, Activation activation, const Tensor& x, const Tensor& y) {
  if (activation == Activation::none) return plan.copy(x, y);
  if (activation == Activation::fast_gelu) return FastGelu(plan, x, plan.contiguous_output(y, x.dtype));
  const Formula formula = activation == Activation::relu   ? Formula::relu
                          : activation == Activation::gelu ? Formula::gelu
                          : activation == Activation::silu ? Formula::silu
                                                           : Formula::tanh_gelu;
  map(plan, formula, Dtype::f32, {x}, y);
}

}  // namespace uncanny::ops
