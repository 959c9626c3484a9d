// What composite types are written in: functions on traced values, in the manner of NumPy. Each checks its arguments.
// An axis may count from the end.
#pragma once

#include "graph/call.h"

namespace uncanny::graph {

// ---- Constants

Value number(const Scalar& value, Dtype dtype);
inline Value like(const Value& model, const Scalar& value) { return number(value, model.dtype()); }
Value integers(const List& values, Dtype dtype = Dtype::i64);
Value reals(const std::vector<double>& values, Dtype dtype = Dtype::f32);
Value full(const Dims& shape, const Scalar& value, Dtype dtype);
Value ramp(int64_t count, const Scalar& start, const Scalar& step, Dtype dtype);
inline Value counting(int64_t count) { return ramp(count, 0, 1, Dtype::i64); }
Value range(const Scalar& start, const Scalar& limit, const Scalar& step, Dtype dtype);

// ---- Elementwise. Operands broadcast, and a number takes the other's dtype.

// As `call`, for any integers: the device's operators lack the wide unsigned ones.
Value binary(const char* type, const Value& a, const Value& b);

#define UNCANNY_OPERATOR(symbol, type)                                                                  \
  inline Value operator symbol(const Value& a, const Value& b) { return binary(type, a, b); }           \
  inline Value operator symbol(const Value& a, const Scalar& b) { return binary(type, a, like(a, b)); } \
  inline Value operator symbol(const Scalar& a, const Value& b) { return binary(type, like(b, a), b); }
UNCANNY_OPERATOR(+, "Add")
UNCANNY_OPERATOR(-, "Sub")
UNCANNY_OPERATOR(*, "Mul")
UNCANNY_OPERATOR(/, "Div")
UNCANNY_OPERATOR(%, "FloorMod")
UNCANNY_OPERATOR(<, "Less")
UNCANNY_OPERATOR(>, "Greater")
UNCANNY_OPERATOR(<=, "LessEqual")
UNCANNY_OPERATOR(>=, "GreaterEqual")
#undef UNCANNY_OPERATOR

inline Value operator-(const Value& x) { return call("Neg", {x}); }
inline Value equal(const Value& a, const Value& b) { return binary("Equal", a, b); }
inline Value equal(const Value& a, const Scalar& b) { return equal(a, like(a, b)); }
inline Value both(const Value& a, const Value& b) { return call("LogicalAnd", {a, b}); }
inline Value negation(const Value& x) { return call("LogicalNot", {x}); }
inline Value where(const Value& condition, const Value& a, const Value& b) {
  return call("SelectV2", {condition, a, b});
}
inline Value maximum(const Value& a, const Value& b) { return binary("Maximum", a, b); }
inline Value minimum(const Value& a, const Value& b) { return binary("Minimum", a, b); }
inline Value exp(const Value& x) { return call("Exp", {x}); }
inline Value log(const Value& x) { return call("Log", {x}); }
inline Value sqrt(const Value& x) { return call("Sqrt", {x}); }
inline Value abs(const Value& x) { return call("Abs", {x}); }
inline Value tanh(const Value& x) { return call("Tanh", {x}); }
inline Value sigmoid(const Value& x) { return call("Sigmoid", {x}); }
inline Value power(const Value& x, double exponent) { return call("Pow", {x, like(x, exponent)}); }
Value clip(const Value& x, double low, double high);
// An absent value stays so.
Value cast(const Value& x, Dtype dtype);
// Short floats become FLOAT, so that a formula rounds once.
Value widened(const Value& x);
// Between dtypes of one size.
Value bits_as(const Value& x, Dtype dtype);
Value fold(const char* type, const Values& values);

// ---- Shapes

Dims broadcast_shapes(const Dims& a, const Dims& b);
Value broadcast(const Value& x, const Dims& shape);
// One length may be -1.
Value reshape(const Value& x, Dims shape);
// The axes from `first` to before `end` become one.
Value flatten(const Value& x, int first, int end);
Value unsqueeze(const Value& x, const List& axes);
// With no axes, all of length 1.
Value squeeze(const Value& x, const List& axes);
// A vector, shaped to broadcast along one axis of the model.
Value along(const Value& vector, const Value& model, int64_t axis);
Value transpose(const Value& x, const List& order);
Value moved(const Value& x, int64_t from, int64_t to);
Value slice(const Value& x, int64_t axis, int64_t start, int64_t length, int64_t step = 1);
// As Python does.
Value slice_between(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
Value select(const Value& x, int64_t axis, int64_t index);
Value flip(const Value& x, const List& axes);
Value concat(const Values& parts, int64_t axis);
Value stack(const Values& parts, int64_t axis);
// One length may be -1.
Values split(const Value& x, int64_t axis, List lengths);
Values split_evenly(const Value& x, int64_t axis, int64_t count);
// Each slice so many times in a row.
Value repeat_each(const Value& x, int64_t axis, int64_t times);

enum class Border : uint8_t { constant, reflect, edge, wrap, symmetric };
// A pair for each axis, of which a negative one cuts. An absent filling is 0.
Value pad(const Value& x, const List& pairs, Border border = Border::constant, const Value& filling = {});

// Of [images, channels, height, width]. With `blocks_first`, the place in a block counts for more than the channel.
Value depth_to_space(const Value& x, int64_t block, bool blocks_first);
Value space_to_depth(const Value& x, int64_t block, bool blocks_first);

// ---- Indices. A negative one counts from the end, and one out of range is a fault.

Value wrapped(const Value& index, int64_t length);
Value gather(const Value& x, const Value& index, int64_t axis, int64_t batch_axes = 0);
Value gather_elements(const Value& x, const Value& index, int64_t axis);
Value gather_nd(const Value& x, const Value& index, int64_t batch_axes = 0);
// The reduction is "none", "add", "mul", "max", "min" or "mean".
Value scatter_elements(const Value& x, const Value& index, const Value& updates, int64_t axis,
                       const std::string& reduction);
Value scatter_nd(const Value& x, const Value& index, const Value& updates, const std::string& reduction);
// [found, axes]. It reads the data.
Value nonzero(const Value& x);
// Of the slices along an axis: the distinct ones, where each comes first, which one each slice is, and their counts.
Values unique(const Value& x, int64_t axis, bool is_sorted);

// ---- Reductions and products

List all_axes(const Value& x, int first = 0);
// The type is one such as ReduceSum. With no axes nothing is reduced.
Value reduce(const std::string& type, const Value& x, const List& axes, bool keeps);
inline Value sum(const Value& x, const List& axes, bool keeps) { return reduce("ReduceSum", x, axes, keeps); }
inline Value mean(const Value& x, const List& axes, bool keeps) { return reduce("ReduceMean", x, axes, keeps); }
Value log_sum_exp(const Value& x, const List& axes, bool keeps);
Value softmax(const Value& x, int64_t axis);
Value log_softmax(const Value& x, int64_t axis);
Value matmul(const Value& a, const Value& b);
Value einsum(std::string equation, const Values& operands);

}  // namespace uncanny::graph
