// Elementwise operators, reductions and products.
#include <numbers>

#include "graph/frameworks/onnx/onnx.h"

namespace uncanny::graph::onnx {
namespace {

template <TypeName type>
Value unary(const Call& c) {
  return call(type.text, {c[0]});
}

// Before version 7, an axis says where the second operand's dimensions start.
template <TypeName type>
Value pairwise(const Call& c) {
  const int trailing = c.has("axis") ? c[0].rank() - c[0].axis(c.integer("axis")) - c[1].rank() : 0;
  return binary(type.text, c[0], reshape(c[1], c[1].shape() + Dims::filled(trailing, 1)));
}

List axes_of(const Call& c) {
  const List axes = list_in(c, 1, "axes");
  return axes.empty() && !c.flag("noop_with_empty_axes") ? all_axes(c[0]) : axes;
}

Value reduced(const char* type, const Call& c, const Value& x) {
  return reduce(type, x, axes_of(c), c.flag("keepdims", true));
}

template <TypeName type>
Value reduction(const Call& c) {
  return reduced(type.text, c, c[0]);
}

Value squares(const Call& c) {
  const Value x = widened(c[0]);
  return reduced("ReduceSum", c, x * x);
}

template <TypeName type>
Value place_of_extreme(const Call& c) {
  const int64_t axis = c.integer("axis", 0);
  const bool takes_last = c.flag("select_last_index");
  Value found = call(type.text, {takes_last ? flip(c[0], {axis}) : c[0], integers({c[0].axis(axis)})});
  if (takes_last) found = Scalar::whole(c[0].length(axis) - 1) - found;
  return c.flag("keepdims", true) ? unsqueeze(found, {axis}) : found;
}

// Before version 13, all the axes from the given one on count as one.
Value along_rows(const Call& c, Value (*work)(const Value&, int64_t)) {
  if (version(c) >= 13) return work(c[0], c.integer("axis", -1));
  return reshape(work(flatten(c[0], c[0].axis(c.integer("axis", 1)), c[0].rank()), -1), c[0].shape());
}

Value hardmax(const Value& x, int64_t axis) {
  const Value first = unsqueeze(call("ArgMaxV2", {x, integers({x.axis(axis)})}), {axis});
  return cast(equal(first, along(counting(x.length(axis)), x, axis)), x.dtype());
}

Value raised(const Call& c) {
  if (c[0].dtype() == c[1].dtype()) return call("Pow", c.inputs);
  const Dtype exact = kReals.has(c[0].dtype()) || kReals.has(c[1].dtype()) ? Dtype::f64 : Dtype::i64;
  return cast(call("Pow", {cast(c[0], exact), cast(c[1], exact)}), c[0].dtype());
}

Value shifted(const Call& c) {
  const bool is_left = c.choice("direction", {"LEFT", "RIGHT"}) == 0;
  const Value fits = both(c[1] >= 0, c[1] < Scalar::whole(bits_of(c[0].dtype())));
  const Value emptied = is_left ? like(c[0], 0) : where(c[0] < 0, like(c[0], -1), like(c[0], 0));
  return where(fits, binary(is_left ? "LeftShift" : "RightShift", c[0], c[1]), emptied);
}

Value clipped(const Call& c) {
  const auto bound = [&](int input, const char* name) {
    return c.has(name) ? like(c[0], c.real(name)) : c.optional(input);
  };
  const Value low = bound(1, "min"), high = bound(2, "max");
  if (low && high && low.is_constant() && high.is_constant() && kFloats.has(c[0].dtype()) &&
      low.scalar().real <= high.scalar().real) {
    return call("ClipByValue", {c[0], low, high});
  }
  const Value raised = low ? maximum(c[0], low) : c[0];
  return high ? minimum(raised, high) : raised;
}

Value elu(const Call& c, double alpha, double scale, double input_scale) {
  return call("Elu", {c[0]}, {{"alpha", alpha}, {"scale", scale}, {"input_scale", input_scale}});
}

Value gelu(const Call& c) { return call("GeluV2", {c[0]}, {{"approximate", c.text("approximate", "none")}}); }
Value swish(const Call& c) { return call("Swish", {c[0]}, {{"scale", c.real("alpha", 1)}}); }

Value shrunk(const Call& c) {
  const double bias = c.real("bias", 0), limit = c.real("lambd", 0.5);
  return where(c[0] < -limit, c[0] + bias, where(c[0] > limit, c[0] - bias, like(c[0], 0)));
}

Value infinite(const Call& c) {
  const auto finds = [&](const char* name, double value) {
    return both(equal(c[0], value), number(c.flag(name, true) ? 1 : 0, Dtype::boolean));
  };
  return call("LogicalOr", {finds("detect_positive", HUGE_VAL), finds("detect_negative", -HUGE_VAL)});
}

Value gemm(const Call& c) {
  const auto factor = [&](int input, const char* flag) {
    return c.flag(flag) && c[input].rank() > 1 ? moved(c[input], -1, -2) : c[input];
  };
  const auto times = [&](const Value& x, const char* name) {
    if (c.real(name, 1) == 1) return x;
    return kReals.has(x.dtype()) ? x * c.real(name) : cast(cast(x, Dtype::f64) * c.real(name), x.dtype());
  };
  const Value product = times(matmul(factor(0, "transA"), factor(1, "transB")), "alpha");
  return c.optional(2) && c.real("beta", 1) != 0 ? product + times(c[2], "beta") : product;
}

Value grouped_product(const Call& c) {
  const Value chosen = gather(c.flag("transB") ? moved(c[1], -1, -2) : c[1], c[2], 0);
  const Value product = squeeze(matmul(unsqueeze(c[0], {1, 2}), chosen), {2});
  return c.optional(3) ? product + gather(c[3], c[2], 0) : product;
}

Value running(const char* type, const Call& c) {
  return call(type, {c[0], c[1]}, {{"exclusive", c.flag("exclusive")}, {"reverse", c.flag("reverse")}});
}

// Each round doubles how far back a sum reaches.
Value running_log_sum(const Call& c) {
  const int64_t axis = c.integer("axis", 0), length = c[0].length(axis);
  Value y = widened(c[0]);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    const Value later =
        emit("uncanny::LogAddExp", {slice(y, axis, reach, length - reach), slice(y, axis, 0, length - reach)});
    y = concat({slice(y, axis, 0, reach), later}, axis);
  }
  return cast(y, c[0].dtype());
}

Values top_k(const Call& c) {
  const Value k = c.has("k") ? integers({c.integer("k")}) : c[1];
  // Flipping the top bit gives UINT64 the order of INT64.
  const Value keys = c[0].dtype() == Dtype::u64
                         ? call("BitwiseXor", {bits_as(c[0], Dtype::i64), number(Scalar::whole(INT64_MIN), Dtype::i64)})
                     : kWideUnsigned.has(c[0].dtype()) ? cast(c[0], Dtype::i64)
                                                       : c[0];
  const Values found =
      call_all("TopKV2", {keys, k}, {{"dim", c.integer("axis", -1)}, {"largest", c.flag("largest", true)}});
  const Value places = cast(found[1], Dtype::i64);
  return {keys.is(c[0]) ? found[0] : gather_elements(c[0], places, c.integer("axis", -1)), places};
}

Value likelihood_loss(const Call& c, const Value& logarithms) {
  const Value target = cast(c[1], Dtype::i64);
  const Value counts = c.has("ignore_index") ? negation(equal(target, Scalar::whole(c.integer("ignore_index"))))
                                             : full(target.shape(), 1, Dtype::boolean);
  const Value classes = where(counts, target, like(target, 0)), zero = like(logarithms, 0);
  const Value weights = where(counts, c.optional(2) ? gather(c[2], classes, 0) : like(logarithms, 1), zero);
  const Value chosen = squeeze(gather_elements(logarithms, unsqueeze(classes, {1}), 1), {1});
  Value losses = where(counts, -chosen * weights, zero);
  const int reduction = c.choice("reduction", {"mean", "sum", "none"});
  if (reduction == 2) return losses;
  const auto total = [](const Value& x) { return sum(widened(x), all_axes(x), false); };
  return cast(reduction == 1 ? total(losses) : total(losses) / total(weights), logarithms.dtype());
}

}  // namespace

Dtype dtype_of(int64_t number) {
  using enum Dtype;
  constexpr Dtype kDtypes[] = {undefined, f32, u8,  i8,  u16, i16, i32,  i64, undefined,
                               boolean,   f16, f64, u32, u64, c64, c128, bf16};
  const Dtype dtype = number > 0 && number < std::ssize(kDtypes) ? kDtypes[number] : undefined;
  require_implemented(dtype != undefined, "ONNX's data type {}", number);
  return dtype;
}

// clang-format off
UNCANNY_ONNX(
    {"Abs", unary<"Abs">}, {"Neg", unary<"Neg">}, {"Sign", unary<"Sign">}, {"Reciprocal", unary<"Reciprocal">},
    {"Sqrt", unary<"Sqrt">}, {"Exp", unary<"Exp">}, {"Expm1", unary<"Expm1">}, {"Log", unary<"Log">}, {"Log1p", unary<"Log1p">},
    {"Sin", unary<"Sin">}, {"Cos", unary<"Cos">}, {"Tan", unary<"Tan">},
    {"Asin", unary<"Asin">}, {"Acos", unary<"Acos">}, {"Atan", unary<"Atan">},
    {"Sinh", unary<"Sinh">}, {"Cosh", unary<"Cosh">}, {"Tanh", unary<"Tanh">},
    {"Asinh", unary<"Asinh">}, {"Acosh", unary<"Acosh">}, {"Atanh", unary<"Atanh">}, {"Erf", unary<"Erf">},
    {"Floor", unary<"Floor">}, {"Ceil", unary<"Ceil">}, {"Round", unary<"Round">},
    {"Not", unary<"LogicalNot">}, {"IsNaN", unary<"IsNan">}, {"IsInf", infinite},
    {"BitwiseNot", [](const Call& c) { return binary("BitwiseXor", c[0], like(c[0], Scalar::whole(-1))); }},

    {"Add", pairwise<"Add">}, {"Sub", pairwise<"Sub">}, {"Mul", pairwise<"Mul">}, {"Div", pairwise<"Div">}, {"Pow", raised},
    {"Mod", [](const Call& c) { return binary(c.flag("fmod") ? "Mod" : "FloorMod", c[0], c[1]); }},
    {"Equal", pairwise<"Equal">}, {"Less", pairwise<"Less">}, {"LessOrEqual", pairwise<"LessEqual">},
    {"Greater", pairwise<"Greater">}, {"GreaterOrEqual", pairwise<"GreaterEqual">},
    {"And", pairwise<"LogicalAnd">}, {"Or", pairwise<"LogicalOr">}, {"Xor", pairwise<"NotEqual">},
    {"BitwiseAnd", pairwise<"BitwiseAnd">}, {"BitwiseOr", pairwise<"BitwiseOr">}, {"BitwiseXor", pairwise<"BitwiseXor">},
    {"BitShift", shifted}, {"Clip", clipped}, {"Where", [](const Call& c) { return where(c[0], c[1], c[2]); }},
    {"Max", [](const Call& c) { return fold("Maximum", c.inputs); }},
    {"Min", [](const Call& c) { return fold("Minimum", c.inputs); }},
    {"Sum", [](const Call& c) { return fold("Add", c.inputs); }},
    {"Mean", [](const Call& c) { return fold("Add", c.inputs) / c.input_count(); }},
    {"Cast", [](const Call& c) { return cast(c[0], dtype_of(c.integer("to"))); }},
    {"CastLike", [](const Call& c) { return cast(c[0], c[1].dtype()); }},
    {"BitCast", [](const Call& c) { return bits_as(c[0], dtype_of(c.integer("to"))); }},

    {"Relu", unary<"Relu">}, {"Sigmoid", unary<"Sigmoid">}, {"Softplus", unary<"Softplus">}, {"Softsign", unary<"Softsign">},
    {"Mish", unary<"Mish">}, {"HardSwish", unary<"HardSwish">}, {"Gelu", gelu}, {"Swish", swish}, {"Shrink", shrunk},
    {"GeGLU", [](const Call& c) { return gelu(c) * c[1]; }}, {"SwiGLU", [](const Call& c) { return swish(c) * c[1]; }},
    {"LeakyRelu", [](const Call& c) { return call("LeakyRelu", {c[0]}, {{"negative_slope", c.real("alpha", 0.01)}}); }},
    {"PRelu", [](const Call& c) { return version(c) < 7 ? call("PRelu", c.inputs) : where(c[0] < 0, c[0] * c[1], c[0]); }},
    {"Elu", [](const Call& c) { return elu(c, c.real("alpha", 1), 1, 1); }},
    {"Selu", [](const Call& c) { return elu(c, c.real("alpha", 1.6732632423543772), c.real("gamma", 1.0507009873554805), 1); }},
    {"Celu", [](const Call& c) { return elu(c, c.real("alpha", 1), 1, 1 / c.real("alpha", 1)); }},
    {"HardSigmoid", [](const Call& c) { return clip(c[0] * c.real("alpha", 0.2) + c.real("beta", 0.5), 0, 1); }},
    {"ThresholdedRelu", [](const Call& c) { return where(c[0] > c.real("alpha", 1), c[0], like(c[0], 0)); }},
    {"Softmax", [](const Call& c) { return along_rows(c, softmax); }},
    {"LogSoftmax", [](const Call& c) { return along_rows(c, log_softmax); }},
    {"Hardmax", [](const Call& c) { return along_rows(c, hardmax); }},

    {"ReduceSum", reduction<"ReduceSum">}, {"ReduceMean", reduction<"ReduceMean">}, {"ReduceProd", reduction<"ReduceProd">},
    {"ReduceMax", reduction<"ReduceMax">}, {"ReduceMin", reduction<"ReduceMin">},
    {"ReduceL1", [](const Call& c) { return reduced("ReduceSum", c, abs(c[0])); }},
    {"ReduceL2", [](const Call& c) { return cast(sqrt(squares(c)), c[0].dtype()); }},
    {"ReduceSumSquare", [](const Call& c) { return cast(squares(c), c[0].dtype()); }},
    {"ReduceLogSum", [](const Call& c) { return cast(log(reduced("ReduceSum", c, widened(c[0]))), c[0].dtype()); }},
    {"ReduceLogSumExp", [](const Call& c) { return log_sum_exp(c[0], axes_of(c), c.flag("keepdims", true)); }},
    {"ArgMax", place_of_extreme<"ArgMaxV2">}, {"ArgMin", place_of_extreme<"ArgMin">}, {"TopK", top_k},
    {"CumSum", [](const Call& c) { return running("Cumsum", c); }},
    {"CumProd", [](const Call& c) { return running("Cumprod", c); }}, {"LogCumSumExp", running_log_sum},

    {"MatMul", [](const Call& c) { return matmul(c[0], c[1]); }}, {"Gemm", gemm}, {"GroupedMatMul", grouped_product},
    {"Einsum", [](const Call& c) { return einsum(c.text("equation"), c.inputs); }}, {"Det", unary<"MatrixDeterminant">},
    {"NegativeLogLikelihoodLoss", [](const Call& c) { return likelihood_loss(c, c[0]); }},
    {"SoftmaxCrossEntropyLoss", [](const Call& c) { const Value logarithms = log_softmax(c[0], 1); return Values{likelihood_loss(c, logarithms), logarithms}; }});
// clang-format on

}  // namespace uncanny::graph::onnx
