// The Ascend IR's elementwise types, reductions and products that are made of others.
#include <numbers>

#include "graph/arrays/arrays.h"

namespace uncanny::graph {
namespace {

Value scaled_and_shifted(const Call& c) {
  const Value x = c.real("scale") == 1 ? c[0] : c[0] * c.real("scale");
  return c.real("shift") == 0 ? x : x + c.real("shift");
}

// A base of -1 means e.
Value exponential(const Call& c) {
  const Value x = scaled_and_shifted(c);
  return emit("Exp", {c.real("base") == -1 ? x : x * std::log(c.real("base"))});
}

Value logarithm(const Call& c) {
  const Value y = emit("Log", {scaled_and_shifted(c)});
  return c.real("base") == -1 ? y : y / std::log(c.real("base"));
}

Value elu(const Value& x, double alpha, double scale, double input_scale) {
  return emit("Elu", {x}, {{"alpha", alpha}, {"scale", scale}, {"input_scale", input_scale}});
}

Value prelu(const Call& c) {
  const bool is_by_channel = c[1].rank() == 1 && c[0].rank() > 1;
  return where(c[0] < 0, c[0] * (is_by_channel ? along(c[1], c[0], 1) : c[1]), c[0]);
}

Value nan_to_num(const Call& c) {
  const Value& x = c[0];
  const Value finite =
      where(equal(x, HUGE_VAL), like(x, c.real("posinf")), where(equal(x, -HUGE_VAL), like(x, c.real("neginf")), x));
  return where(equal(x, x), finite, like(x, c.real("nan")));
}

// A vector of conditions chooses whole rows.
Value select_rows(const Call& c) {
  return where(c[0].rank() == 1 && c[1].rank() > 1 ? along(c[0], c[1], 0) : c[0], c[1], c[2]);
}

List axes_of(const Call& c) {
  const List axes = c.has("axes") ? c.ints("axes") : c[1].ints();
  return axes.empty() && !c.flag("noop_with_empty_axes", true) ? all_axes(c[0]) : axes;
}

Value reduction(const char* type, const Call& c) { return reduce(type, c[0], axes_of(c), c.flag("keep_dims")); }

Value cumprod(const Call& c) {
  const int64_t axis = c[0].axis(c[1].integer()), length = c[0].length(axis);
  Value x = c.flag("reverse") ? flip(c[0], {axis}) : c[0];
  if (c.flag("exclusive") && length > 0) {
    x = concat({full(x.shape().with(axis, 1), 1, x.dtype()), slice(x, axis, 0, length - 1)}, axis);
  }
  x = emit("uncanny::Cumprod", {x}, {{"axis", axis}});
  return c.flag("reverse") ? flip(x, {axis}) : x;
}

Value softmax_over(const char* type, const Call& c) {
  const List axes = c.ints("axes");
  const Value x = c.flag("half_to_float") ? widened(c[0]) : c[0];
  if (axes.size() == 1) return emit(type, {x}, {{"axes", List{x.axis(axes[0])}}});
  const Value logarithms = x - log_sum_exp(x, axes, true);
  return std::string_view(type) == "SoftmaxV2" ? exp(logarithms) : logarithms;
}

Value product(const Call& c, const char* transposes_left, const char* transposes_right) {
  require_implemented(!c.optional(3) && c.integer("offset_x", 0) == 0, "a product with offsets");
  const auto factor = [&](int index, const char* flag) { return c.flag(flag) ? moved(c[index], -1, -2) : c[index]; };
  const Value y = matmul(factor(0, transposes_left), factor(1, transposes_right));
  return c.optional(2) ? y + cast(c[2], y.dtype()) : y;
}

Value matrix_product(const Call& c) { return product(c, "transpose_x1", "transpose_x2"); }
Value batch_product(const Call& c) { return product(c, "adj_x1", "adj_x2"); }

}  // namespace

// clang-format off
UNCANNY_EXPANSIONS("",
    {"Exp", exponential}, {"Log", logarithm},
    {"Power", [](const Call& c) { return c.real("power") == 1 ? scaled_and_shifted(c) : power(scaled_and_shifted(c), c.real("power")); }},
    {"AddV2", [](const Call& c) { return c[0] + c[1]; }},
    {"AddN", [](const Call& c) { return fold("Add", c.inputs); }},
    {"Adds", [](const Call& c) { return c[0] + c.real("value"); }},
    {"Muls", [](const Call& c) { return c[0] * c.real("value"); }},
    {"Axpy", [](const Call& c) { return c[0] + c[1] * c.real("alpha"); }},
    {"AxpyV2", [](const Call& c) { return c[2].is_constant() && c[2].scalar().real == 1 ? c[0] + c[1] : c[0] + c[1] * cast(c[2], c[1].dtype()); }},
    {"Div", [](const Call& c) { return emit(kIntegers.has(c[0].dtype()) ? "TruncateDiv" : "RealDiv", c.inputs); }},
    {"SquaredDifference", [](const Call& c) { const Value gap = c[0] - c[1]; return gap * gap; }},
    {"IsNan", [](const Call& c) { return emit("NotEqual", {c[0], c[0]}); }},
    {"IsInf", [](const Call& c) { return equal(abs(c[0]), HUGE_VAL); }},
    {"NanToNum", nan_to_num}, {"Select", select_rows},
    {"MaskedFill", [](const Call& c) { return where(c[1], cast(c[2], c[0].dtype()), c[0]); }},
    {"Cast", [](const Call& c) { return cast(c[0], c.dtype("dst_type")); }},
    {"BiasAdd", [](const Call& c) { return c[0] + along(c[1], c[0], c.text("data_format").starts_with("NC") ? 1 : -1); }},

    {"Relu6", [](const Call& c) { return clip(c[0], 0, 6); }}, {"PRelu", prelu},
    {"Selu", [](const Call& c) { return elu(c[0], 1.6732632423543772, 1.0507009873554805, 1); }},
    {"Celu", [](const Call& c) { return elu(c[0], c.real("alpha1") / c.real("alpha3"), c.real("alpha3"), 1 / c.real("alpha2")); }},
    {"Softplus", [](const Call& c) { return emit("SoftplusV2", {c[0]}); }},
    {"Softsign", [](const Call& c) { return c[0] / (abs(c[0]) + 1); }},
    {"Swish", [](const Call& c) { return c.real("scale") == 1 ? emit("Swish", {c[0]}) : c[0] * sigmoid(c[0] * c.real("scale")); }},
    {"GeluV2", [](const Call& c) { return emit(c.choice("approximate", {"none", "tanh"}) == 0 ? "Gelu" : "uncanny::TanhGelu", {c[0]}); }},
    {"HardSigmoid", [](const Call& c) { return clip(c[0] * c.real("alpha") + c.real("beta"), 0, 1); }},
    {"ThresholdV2", [](const Call& c) { return where(c[0] <= c[1], c.optional(2) ? c[2] : like(c[0], 0), c[0]); }},
    {"ThresholdGradV2D", [](const Call& c) { return where(c[1] <= c.real("threshold"), like(c[0], 0), c[0]); }},
    {"GLU", [](const Call& c) { const Values halves = split_evenly(c[0], c.integer("dim"), 2); return halves[0] * sigmoid(halves[1]); }},

    {"ReduceSum", [](const Call& c) { return reduction("ReduceSum", c); }},
    {"ReduceSumD", [](const Call& c) { return reduction("ReduceSum", c); }},
    {"ReduceMean", [](const Call& c) { return reduction("ReduceMean", c); }},
    {"ReduceMeanD", [](const Call& c) { return reduction("ReduceMean", c); }},
    {"ReduceProd", [](const Call& c) { return reduction("ReduceProd", c); }},
    {"ReduceProdD", [](const Call& c) { return reduction("ReduceProd", c); }},
    {"ReduceMax", [](const Call& c) { return reduction("ReduceMax", c); }},
    {"ReduceMin", [](const Call& c) { return reduction("ReduceMin", c); }},
    {"ReduceAll", [](const Call& c) { return reduction("ReduceAll", c); }},
    {"ReduceAny", [](const Call& c) { return reduction("ReduceAny", c); }},
    {"ReduceLogSumExp", [](const Call& c) { return log_sum_exp(c[0], axes_of(c), c.flag("keep_dims")); }},
    {"Cumprod", cumprod},
    {"SoftmaxV2", [](const Call& c) { return softmax_over("SoftmaxV2", c); }},
    {"LogSoftmaxV2", [](const Call& c) { return softmax_over("LogSoftmaxV2", c); }},

    {"MatMul", matrix_product}, {"MatMulV2", matrix_product},
    {"BatchMatMul", batch_product}, {"BatchMatMulV2", batch_product},
    {"Einsum", [](const Call& c) { return einsum(c.text("equation"), c.inputs); }},
    {"MatrixDeterminant", [](const Call& c) { const Values parts = call_all("LogMatrixDeterminant", c.inputs); return parts[0] * exp(parts[1]); }});
// clang-format on

}  // namespace uncanny::graph
