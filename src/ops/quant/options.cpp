#include "ops/quant/options.h"

#include "ops/recut.h"

namespace uncanny::ops {

Dtype dtype_of_code(const char* name, int64_t code, Dtypes allowed) {
  const auto value = static_cast<int32_t>(code);
  require(value >= 0 && value < 32, "{} is {}, which no operator takes", name, value);
  require_dtype(name, static_cast<Dtype>(value), allowed);
  return static_cast<Dtype>(value);
}

void require_destination(int64_t dst_type, const Tensor& y) {
  const Dtype dtype = dtype_of_code("dstType", dst_type, kQuantizedDtypes);
  require_dtype(y, dtype == Dtype::i4 ? Dtypes{Dtype::i4, Dtype::i32} : Dtypes{dtype});
}

Rounding rounding_of(Text round_mode, Rounding of_round) {
  if (round_mode == "rint") return Rounding::to_even;
  if (round_mode == "round") return of_round;
  if (round_mode == "floor") return Rounding::down;
  if (round_mode == "ceil") return Rounding::up;
  require(round_mode == "trunc", "roundMode is \"{}\"; it must be rint, round, floor, ceil or trunc", round_mode);
  return Rounding::to_zero;
}

bool is_dynamic(Text quant_mode) {
  require(quant_mode == "static" || quant_mode == "dynamic", "quantMode is \"{}\"; it must be static or dynamic",
          quant_mode);
  return quant_mode == "dynamic";
}

void require_no_type_maximum(double dst_type_max) {
  require_implemented(dst_type_max == 0, "a dstTypeMax of {}", dst_type_max);
}

Tensor quantized_input(Plan& plan, const Tensor& x) {
  require_dtype(x, kQuantizedDtypes);
  if (x.dtype != Dtype::i32) return x;
  require_rank(x, 1, kMostDimensions);
  return recut(plan.contiguous(x), -1, Dtype::i4);
}

Tensor quantized_output(Plan& plan, const Tensor& y, const Dims& shape) {
  require_dtype(y, kQuantizedDtypes);
  if (y.dtype != Dtype::i32) {
    require_shape(y, shape);
    return y;
  }
  require(!shape.empty() && shape[-1] % 8 == 0, "{} is INT32, which holds INT4 in eights, but the values' shape is {}",
          y.name, shape);
  require_shape(y, shape.with(-1, shape[-1] / 8));
  return recut(plan.contiguous_output(y), -1, Dtype::i4);
}

Tensor along_axis(Plan& plan, const Tensor& values, const Tensor& x, int64_t axis) {
  if (!values) return values;
  if (values.count() == 1) return plan.reshaped(values, {});
  const int place = axis_of(axis, x, "axis");
  require(x.rank() > 0 && values.count() == x.shape[place], "{} of shape {} does not fit axis {} of {}, of shape {}",
          values.name, values.shape, axis, x.name, x.shape);
  return plan.reshaped(values, Dims::filled(x.rank(), 1).with(place, values.count()));
}

void add_elementwise_chain(Plan& plan, RowChain chain) {
  constexpr int64_t kRow = 2048;
  Tensor &x = chain.x, &y = chain.result ? chain.result : chain.quantized.values;
  if (x.is_empty()) return;
  const std::array tables = {&chain.dequantization.shifts, &chain.dequantization.column_scales,
                             &chain.dequantization.bias, &chain.factors, &chain.offsets};
  int axis = -1;  // along which the tables vary
  for (const Tensor* table : tables) {
    for (int i = 0; i < table->rank(); ++i) axis = table->shape[i] > 1 ? i : axis;
  }
  if (axis >= 0 && axis == x.rank() - 1) return add_chain(plan, chain);

  const bool has_int4 = x.dtype == Dtype::i4 || y.dtype == Dtype::i4;
  require(!has_int4 || (x.rank() > 0 && x.shape[-1] % 2 == 0),
          "{} has the shape {}; for INT4 its last dimension must be even", x.name, x.shape);
  for (const Tensor* tensor : {&x, &y}) {
    require_implemented(tensor->dtype != Dtype::i4 || tensor->is_contiguous(), "{} of INT4 with the strides {}",
                        tensor->name, tensor->strides);
  }
  const Dims outer = x.shape.first(axis + 1), shape = {outer.product(), x.shape.last(x.rank() - axis - 1).product()};
  x = plan.reshaped(x, shape);
  y = plan.contiguous_output(y).restrided(shape, dense_strides(shape));
  if (axis >= 0) {
    for (Tensor* table : tables) {
      if (table->rank() != 0)
        *table = plan.reshaped(*table, table->shape.first(axis + 1)).broadcast_to(outer).unsqueezed(-1);
    }
    return add_chain(plan, chain);
  }
  const Tensor all_x = x, all_y = y;
  const int64_t whole = shape[1] / kRow * kRow;
  for (const auto [first, rows, length] : {std::array{int64_t{0}, whole / kRow, kRow}, {whole, 1, shape[1] - whole}}) {
    if (rows * length == 0) continue;
    x = *all_x.sliced(1, first, rows * length).viewed_as({rows, length});
    y = *all_y.sliced(1, first, rows * length).viewed_as({rows, length});
    add_chain(plan, chain);
  }
}

}  // namespace uncanny::ops
