// Elementwise operator types.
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
    {"HardSwish", unary<Hardswish>}, {"HardSwishGrad", binary<HardswishBackward>});
// clang-format on

}  // namespace uncanny::graph
