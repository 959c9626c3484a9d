// Elementwise operator types.
#include "graph/arrays/arrays.h"
#include "graph/node.h"
#include "ops/declared/math/arithmetic.h"
#include "ops/declared/math/binary.h"
#include "ops/declared/math/bits.h"
#include "ops/declared/math/choose.h"
#include "ops/declared/math/compare.h"
#include "ops/declared/math/rounding.h"
#include "ops/declared/math/unary.h"
#include "ops/declared/nn/activation_gradients.h"
#include "ops/declared/nn/activations.h"
#include "ops/map.h"

namespace uncanny::graph {
namespace {

using namespace ops;

constexpr Scalar kOne = Scalar::whole(1);

// With the shape that the first inputs broadcast to.
Tensor result(Node& n, int inputs) {
  Tensor all;
  for (const Tensor& input : n.ins(0, inputs)) all.shape = broadcast_shape(all, input);
  return n.out_as(all.shape);
}

template <auto function>
void unary(Node& n) {
  function(n.plan, n.in(0), result(n, 1));
}

template <auto function, int first = 0, int second = 1>
void binary(Node& n) {
  function(n.plan, n.in(first), n.in(second), result(n, 2));
}

template <auto function>
void ternary(Node& n) {
  function(n.plan, n.in(0), n.in(1), n.in(2), result(n, 3));
}

// A base of -1 means e.
void logarithm(Node& n) {
  require_implemented(n.real("scale", 1) == 1 && n.real("shift", 0) == 0, "a scale or a shift");
  const double base = n.real("base", -1);
  require_implemented(base == -1 || base == 2 || base == 10, "the base {}", base);
  (base == 2 ? unary<Log2> : base == 10 ? unary<Log10> : unary<Log>)(n);
}

void exponential(Node& n) {
  require_implemented(n.real("base", -1) == -1 && n.real("scale", 1) == 1 && n.real("shift", 0) == 0,
                      "a base, a scale or a shift");
  unary<Exp>(n);
}

void swish(Node& n) {
  require_implemented(n.real("scale", 1) == 1, "a scale");
  n.input_count() == 1 ? unary<Silu>(n) : binary<SiluBackward>(n);
}

// Of the inputs from `first` on, with the shape that all broadcast to.
template <int first = 0>
Type common(const Call& c) {
  Type type = c[first].type();
  for (int i = 0; i < c.input_count(); ++i) {
    type.shape = broadcast_shapes(type.shape, c[i].shape());
    if (i > first) type.dtype = promoted(type.dtype, c[i].dtype());
  }
  return type;
}

Type alike(const Call& c) { return {common(c).shape, c[0].dtype()}; }
Type real(const Call& c) { return {common(c).shape, real_type(common(c).dtype)}; }
Type truth(const Call& c) { return {common(c).shape, Dtype::boolean}; }

// The last input is a number that the adapter reads.
Type scaled(const Call& c) {
  c[c.input_count() - 1].scalar();
  return common(Call(c.from(0, 1), c.attributes, 1));
}

}  // namespace

// clang-format off
UNCANNY_OP_TYPES(
    {"Abs", unary<Abs>}, {"Neg", unary<Neg>}, {"Sign", unary<Sign>}, {"Reciprocal", unary<Reciprocal>},
    {"Sqrt", unary<Sqrt>}, {"Rsqrt", unary<Rsqrt>},
    {"Square", [](Node& n) { Mul(n.plan, n.in(0), n.in(0), result(n, 1)); }},
    {"Exp", exponential}, {"Expm1", unary<Expm1>}, {"Log", logarithm}, {"Log1p", unary<Log1p>},
    {"Sin", unary<Sin>}, {"Cos", unary<Cos>}, {"Tan", unary<Tan>},
    {"Asin", unary<Asin>}, {"Acos", unary<Acos>}, {"Atan", unary<Atan>}, {"Atan2", binary<Atan2>},
    {"Sinh", unary<Sinh>}, {"Cosh", unary<Cosh>}, {"Tanh", unary<Tanh>},
    {"Asinh", unary<Asinh>}, {"Acosh", unary<Acosh>}, {"Atanh", unary<Atanh>},
    {"Erf", unary<Erf>}, {"Erfc", unary<Erfc>}, {"Erfinv", unary<Erfinv>},
    {"Floor", unary<Floor>}, {"Ceil", unary<Ceil>}, {"Trunc", unary<Trunc>},
    {"Round", [](Node& n) { RoundDecimals(n.plan, n.in(0), n.integer("decimals", 0), result(n, 1)); }},

    {"Add", [](Node& n) { Add(n.plan, n.in(0), n.in(1), kOne, result(n, 2)); }},
    {"Sub", [](Node& n) { Sub(n.plan, n.in(0), n.in(1), kOne, result(n, 2)); }},
    {"AxpyV2", [](Node& n) { Add(n.plan, n.in(0), n.in(1), n.scalar_in(2), result(n, 2)); }},
    {"Addcmul", [](Node& n) { Addcmul(n.plan, n.in(0), n.in(1), n.in(2), n.scalar_in(3), result(n, 3)); }},
    {"Addcdiv", [](Node& n) { Addcdiv(n.plan, n.in(0), n.in(1), n.in(2), n.scalar_in(3), result(n, 3)); }},
    {"Mul", binary<Mul>}, {"RealDiv", binary<Div>}, {"FloorDiv", binary<FloorDivide>},
    {"Mod", binary<FmodTensor>}, {"FloorMod", binary<RemainderTensorTensor>},
    {"Pow", binary<PowTensorTensor>}, {"Xlogy", binary<XLogYTensor>}, {"Lerp", ternary<Lerp>},
    {"Maximum", binary<Maximum>}, {"Minimum", binary<Minimum>},
    {"ClipByValue", ternary<ClampTensor>}, {"ClipByValueV2", ternary<ClampTensor>},

    {"Equal", binary<EqTensor>}, {"NotEqual", binary<NeTensor>}, {"IsFinite", unary<IsFinite>},
    {"Less", binary<LtTensor>}, {"LessEqual", binary<LeTensor>},
    {"Greater", binary<GtTensor>}, {"GreaterEqual", binary<GeTensor>},
    {"LogicalNot", unary<LogicalNot>}, {"LogicalAnd", binary<LogicalAnd>}, {"LogicalOr", binary<LogicalOr>},
    {"Invert", unary<BitwiseNot>}, {"BitwiseAnd", binary<BitwiseAndTensor>},
    {"BitwiseOr", binary<BitwiseOrTensor>}, {"BitwiseXor", binary<BitwiseXorTensor>},
    {"LeftShift", binary<LeftShift>}, {"RightShift", binary<RightShift>},
    {"Select", ternary<SWhere>}, {"SelectV2", ternary<SWhere>},
    {"MaskedFill", [](Node& n) { SWhere(n.plan, n.in(1), n.in(2), n.in(0), result(n, 3)); }},

    {"Relu", unary<Relu>},
    {"ReluGrad", [](Node& n) { ThresholdBackward(n.plan, n.in(0), n.in(1), 0, result(n, 2)); }},
    {"LeakyRelu", [](Node& n) { LeakyRelu(n.plan, n.in(0), n.real("negative_slope", 0), result(n, 1)); }},
    {"LeakyReluGrad",
     [](Node& n) { LeakyReluBackward(n.plan, n.in(0), n.in(1), n.real("negative_slope", 0), false, result(n, 2)); }},
    {"Sigmoid", unary<Sigmoid>}, {"SigmoidGrad", binary<SigmoidBackward, 1, 0>},
    {"TanhGrad", binary<TanhBackward, 1, 0>},
    {"Swish", swish}, {"SwishGrad", swish}, {"SiluGrad", binary<SiluBackward>},
    {"Gelu", unary<Gelu>}, {"GeluGrad", binary<GeluBackward>},
    {"FastGelu", unary<FastGelu>}, {"FastGeluGrad", binary<FastGeluBackward>},
    {"Mish", unary<Mish>}, {"MishGrad", binary<MishBackward>},
    {"HardSigmoid", unary<Hardsigmoid>}, {"HardSigmoidGrad", binary<HardsigmoidBackward>},
    {"HardSwish", unary<Hardswish>}, {"HardSwishGrad", binary<HardswishBackward>},
    {"TruncateDiv", [](Node& n) { DivMod(n.plan, n.in(0), n.in(1), 1, result(n, 2)); }},
    {"Elu", [](Node& n) { Elu(n.plan, n.in(0), n.real("alpha", 1), n.real("scale", 1), n.real("input_scale", 1), result(n, 1)); }},
    {"SoftplusV2", [](Node& n) { Softplus(n.plan, n.in(0), n.real("beta", 1), n.real("threshold", 20), result(n, 1)); }},
    {"LogSigmoid", unary<LogSigmoid>}, {"uncanny::LogAddExp", binary<LogAddExp>},
    {"uncanny::TanhGelu", [](Node& n) { GeluV2(n.plan, n.in(0), 1, result(n, 1)); }});

UNCANNY_INFERENCES(elementwise,
    {"Abs", alike}, {"Neg", alike}, {"Sign", alike}, {"Reciprocal", real}, {"Sqrt", real}, {"Rsqrt", real},
    {"Square", alike}, {"Exp", real}, {"Expm1", real}, {"Log", real}, {"Log1p", real},
    {"Sin", real}, {"Cos", real}, {"Tan", real}, {"Asin", real}, {"Acos", real}, {"Atan", real}, {"Atan2", real},
    {"Sinh", real}, {"Cosh", real}, {"Tanh", real}, {"Asinh", real}, {"Acosh", real}, {"Atanh", real},
    {"Erf", real}, {"Erfc", real}, {"Erfinv", real},
    {"Floor", alike}, {"Ceil", alike}, {"Trunc", alike}, {"Round", alike},
    {"Add", common<>}, {"Sub", common<>}, {"AxpyV2", scaled}, {"Addcmul", scaled}, {"Addcdiv", scaled},
    {"Mul", common<>}, {"RealDiv", real}, {"FloorDiv", common<>}, {"TruncateDiv", common<>},
    {"Mod", common<>}, {"FloorMod", common<>}, {"Pow", common<>}, {"Xlogy", real}, {"Lerp", common<>},
    {"Maximum", common<>}, {"Minimum", common<>}, {"ClipByValue", alike}, {"ClipByValueV2", alike},
    {"Equal", truth}, {"NotEqual", truth}, {"IsFinite", truth}, {"Less", truth}, {"LessEqual", truth},
    {"Greater", truth}, {"GreaterEqual", truth}, {"LogicalNot", truth}, {"LogicalAnd", truth}, {"LogicalOr", truth},
    {"Invert", alike}, {"BitwiseAnd", common<>}, {"BitwiseOr", common<>}, {"BitwiseXor", common<>},
    {"LeftShift", alike}, {"RightShift", alike}, {"SelectV2", common<1>},
    {"Relu", alike}, {"ReluGrad", alike}, {"LeakyRelu", alike}, {"LeakyReluGrad", alike},
    {"Sigmoid", real}, {"SigmoidGrad", alike}, {"TanhGrad", alike}, {"Swish", alike}, {"SwishGrad", alike},
    {"SiluGrad", alike}, {"Gelu", alike}, {"GeluGrad", alike}, {"FastGelu", alike}, {"FastGeluGrad", alike},
    {"Mish", alike}, {"MishGrad", alike}, {"HardSwish", alike}, {"HardSwishGrad", alike}, {"Elu", alike},
    {"SoftplusV2", alike}, {"LogSigmoid", alike}, {"uncanny::LogAddExp", real}, {"uncanny::TanhGelu", alike},
    {"Cast", [](const Call& c) { return Type{c[0].shape(), c.dtype("dst_type")}; }});
// clang-format on

}  // namespace uncanny::graph
