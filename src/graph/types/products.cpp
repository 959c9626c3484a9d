// Operator types of the cube unit: matrix products and convolutions.
#include "graph/arrays/arrays.h"
#include "graph/node.h"
#include "ops/checks.h"
#include "ops/declared/math/arithmetic.h"
#include "ops/declared/math/reduce.h"
#include "ops/declared/matmul/matmul.h"
#include "ops/declared/nn/convolution.h"

namespace uncanny::graph {
namespace {

using namespace ops;

void product(Node& n, const char* transposes_left, const char* transposes_right) {
  const auto factor = [&](int index, const char* flag) {
    require_rank(n.in(index), 2, kMostDimensions);
    return n.flag(flag) ? n.in(index).transposed(-1, -2) : n.in(index);
  };
  const Tensor left = factor(0, transposes_left);
  const Tensor right = factor(1, transposes_right);
  const auto batch = [](const Tensor& matrix) { return Tensor{.shape = matrix.shape.first(matrix.rank() - 2)}; };
  const Tensor out = n.out_as(broadcast_shape(batch(left), batch(right)) + Dims{left.shape[-2], right.shape[-1]});
  if (n.optional(2) && out.rank() == 2) return Addmm(n.plan, n.in(2), left, right, 1, 1, out, kCubeMath);
  Matmul(n.plan, left, right, out, kCubeMath);
  if (n.optional(2)) Add(n.plan, out, n.in(2), 1, out);
}

void matmul(Node& n) { product(n, "transpose_x1", "transpose_x2"); }
void batch_matmul(Node& n) { product(n, "adj_x1", "adj_x2"); }

// The attributes have entries for the batch and the channels too, and a padding for each side.
struct Geometry {
  explicit Geometry(const Node& n) : groups(n.integer("groups", 1)) {
    const std::string format = n.text("data_format", "NHWC");
    require_implemented(format == "NCHW" || format == "NCDHW", "the format {}", format);
    const int axes = static_cast<int>(format.size()) - 2;
    const auto of_image = [&](const char* name, int64_t usual) {
      const Dims all(n.ints(name, std::vector<int64_t>(format.size(), usual)));
      require(all.size() == axes + 2, "{} is {}, not one for each of {}", name, all, format);
      return all.last(axes);
    };
    strides = of_image("strides", 1);
    dilations = of_image("dilations", 1);
    output_padding = of_image("output_padding", 0);
    const std::vector<int64_t> pads = n.ints("pads");
    require(std::ssize(pads) == int64_t{2} * axes, "pads is {}, not two for each dimension of an image", pads);
    for (size_t side = 0; side < pads.size(); side += 2) {
      require_implemented(pads[side] == pads[side + 1], "the uneven padding {}", pads);
      padding.push_back(pads[side]);
    }
  }

  Dims strides, padding, dilations, output_padding;
  int64_t groups;
};

void convolve(Node& n, int first, bool is_transposed) {
  const Geometry g(n);
  Convolution(n.plan, n.in(first), n.in(first + 1), n.optional(first + 2), g.strides, g.padding, g.dilations,
              is_transposed, g.output_padding, g.groups, n.out(), kCubeMath);
}

void convolution(Node& n) { convolve(n, 0, false); }
void transposed_convolution(Node& n) { convolve(n, 1, true); }

// The operand whose gradient is wanted only gives its shape, so the output stands in for it.
template <bool of_filter>
void convolution_gradient(Node& n) {
  const Geometry g(n);
  const bool wanted[] = {!of_filter, of_filter, false};
  const Tensor none;
  ConvolutionBackward(n.plan, n.in(2), of_filter ? n.in(0) : n.out(), of_filter ? n.out() : n.in(1), {}, g.strides,
                      g.padding, g.dilations, false, {}, static_cast<int>(g.groups), wanted, kCubeMath,
                      of_filter ? none : n.out(), of_filter ? n.out() : none, none);
}

void bias_gradient(Node& n) {
  const Tensor& grad = n.in(0);
  require_rank(grad, 2, kMostDimensions);
  const int channels = n.text("data_format", "NHWC").starts_with("NC") ? 1 : grad.rank() - 1;
  Dims axes;
  for (int axis = 0; axis < grad.rank(); ++axis) axes.push_back(axis);
  ReduceSum(n.plan, grad, axes.without(channels), false, n.out().dtype, n.out_as({grad.shape[channels]}));
}

// arrays.h has checked the factors, and transposed them.
Type multiplied(const Call& c) {
  const auto batch = [](const Value& matrices) { return matrices.shape().first(matrices.rank() - 2); };
  return {broadcast_shapes(batch(c[0]), batch(c[1])) + Dims{c[0].length(-2), c[1].length(-1)}, c[0].dtype()};
}

}  // namespace

UNCANNY_INFERENCES(other, {"BatchMatMul", multiplied});

// clang-format off
UNCANNY_OP_TYPES(
    {"MatMul", matmul}, {"MatMulV2", matmul}, {"BatchMatMul", batch_matmul}, {"BatchMatMulV2", batch_matmul},
    {"Conv2D", convolution}, {"Conv2DTranspose", transposed_convolution},
    {"Conv2DBackpropInput", convolution_gradient<false>}, {"Conv2DBackpropFilter", convolution_gradient<true>},
    {"Conv3D", convolution}, {"Conv3DTranspose", transposed_convolution},
    {"Conv3DBackpropInput", convolution_gradient<false>}, {"Conv3DBackpropFilter", convolution_gradient<true>},
    {"BiasAddGrad", bias_gradient});
// clang-format on

}  // namespace uncanny::graph
