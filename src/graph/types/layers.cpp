// The engine's own types for layers, which arrays/layers.h has checked. Images keep their channels last in memory where
// that is faster.
#include "graph/arrays/layers.h"

#include "graph/node.h"
#include "ops/declared/cv/upsample.h"
#include "ops/declared/matmul/matmul.h"
#include "ops/declared/nn/convolution.h"
#include "ops/map.h"
#include "ops/windows.h"
#include "primitives/attention.h"
#include "primitives/layer.h"
#include "primitives/row_norm.h"

namespace uncanny::graph {
namespace {

using prim::Formula;
using prim::Layer;

Dims channels_last_order(int rank) {
  Dims order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order.without(1) + Dims{1};
}

bool has_channels_last(const Tensor& x) { return !x.is_contiguous() && x.moved(1, -1).is_contiguous(); }
Tensor with_rows(Plan& plan, const Tensor& x) { return !x || x.has_contiguous_rows() ? x : plan.contiguous(x); }

Layer layer_of(const Node& n) {
  return {.activation = static_cast<Layer::Activation>(n.integer("activation", 0)),
          .low = static_cast<float>(n.real("low", 0)),
          .high = static_cast<float>(n.real("high", 0))};
}

// For a layer that is not packed.
void finish_in_steps(Node& n) {
  const Tensor& y = n.out();
  if (n.optional(3)) ops::map(n.plan, Formula::add, y.dtype, {y, n.in(3), 1}, y);
  const Layer layer = layer_of(n);
  if (layer.activation == Layer::Activation::clamp) {
    ops::map(n.plan, Formula::clamp, y.dtype, {y, layer.low, layer.high}, y);
  } else if (layer.activation != Layer::Activation::none) {
    ops::map(n.plan, layer.activation == Layer::Activation::gelu ? Formula::gelu : Formula::silu, y.dtype, {y}, y);
  }
}

// `as_pixels` gives each operand the primitive's four dimensions.
void add_packed(Node& n, const Layer& layer, const auto& as_pixels) {
  const Tensor residual = n.optional(3) ? n.plan.contiguous(as_pixels(n.in(3))) : Tensor();
  n.plan.add(layer, {with_rows(n.plan, as_pixels(n.in(0))), n.in(1), n.plan.contiguous(n.optional(2)), residual},
             {n.plan.contiguous_output(as_pixels(n.out()))});
}

void linear(Node& n) {
  const auto as_rows = [&](const Tensor& x) {
    return n.plan.reshaped(x, {x.shape.without(-1).product(), x.shape[-1]});
  };
  if (n.flag("packed")) {
    return add_packed(n, layer_of(n), [&](const Tensor& x) { return as_rows(x).unsqueezed(0).unsqueezed(0); });
  }
  if (n.optional(2)) {
    ops::Addmm(n.plan, n.in(2), as_rows(n.in(0)), n.in(1), 1, 1, as_rows(n.out()), kCubeMath);
  } else {
    ops::Matmul(n.plan, as_rows(n.in(0)), n.in(1), as_rows(n.out()), kCubeMath);
  }
  finish_in_steps(n);
}

Dims windowed(const Call& c) {
  const Sliding sliding = Sliding::read(c);
  return ops::windowed_shape({.shape = c[0].shape(), .name = "the input"}, sliding.windows(), c[0].rank() - 2,
                             sliding.rounds_up);
}

Type convolved(const Call& c) {
  const int64_t groups = c.integer("groups"), grouped = Dims{c[1].length(1), groups}.product();
  const bool is_transposed = c.flag("transposed");
  const int64_t outputs = is_transposed ? grouped : c[1].length(0);
  require(c[0].length(1) == (is_transposed ? c[1].length(0) : grouped) && c[0].dtype() == c[1].dtype(),
          "{} weights of shape {} in {} groups do not fit a {} input of shape {}", c[1].dtype(), c[1].shape(), groups,
          c[0].dtype(), c[0].shape());
  require(!c.optional(2) || c[2].count() == outputs, "the bias does not have {} elements", outputs);
  if (!is_transposed) return {windowed(c).with(1, outputs), c[0].dtype()};
  const Sliding sliding = Sliding::read(c);
  Dims shape = c[0].shape().with(1, outputs);
  for (size_t axis = 0; axis < sliding.sizes.size(); ++axis) {
    int64_t& length = shape[static_cast<int64_t>(axis) + 2];
    length = Dims{length - 1, sliding.strides[axis]}.product() + sliding.span(axis) - sliding.pads[2 * axis] -
             sliding.pads[2 * axis + 1] + c.ints("output_padding")[axis];
  }
  return {shape, c[0].dtype()};
}

void convolution(Node& n) {
  const Sliding sliding = Sliding::read(n);
  const Tensor& x = n.in(0);
  if (n.flag("packed") || has_channels_last(x)) n.prefer_order(channels_last_order(x.rank()));
  if (n.flag("packed")) {
    Layer layer = layer_of(n);
    layer.down = sliding.windows()[1];
    layer.across = sliding.windows()[2];
    return add_packed(n, layer, [](const Tensor& images) {
      return (images.rank() == 3 ? images.unsqueezed(2) : images).moved(1, -1);
    });
  }
  ops::Convolution(n.plan, x, n.in(1), n.optional(2), sliding.strides, sliding.pads, sliding.dilations,
                   n.flag("transposed"), n.ints("output_padding"), n.integer("groups"), n.out(), kCubeMath);
  finish_in_steps(n);
}

void pool(Node& n) {
  const Tensor& x = n.in(0);
  ops::require_dtype(x, kFloats);
  prim::Pool pool = {static_cast<prim::Pool::Kind>(n.integer("kind")), Sliding::read(n).windows(),
                     n.integer("divisor")};
  if (x.rank() == 4 && has_channels_last(x)) {
    // The channels are one more dimension, with windows of one.
    n.prefer_order(channels_last_order(4));
    pool.windows = {pool.windows[1], pool.windows[2], {}};
    return n.plan.add(pool, {x.moved(1, -1)}, {n.plan.contiguous_output(n.out().moved(1, -1))});
  }
  n.plan.add(pool, {ops::as_planes(n.plan.contiguous(x), x.rank() - 2)},
             {ops::as_planes(n.plan.contiguous_output(n.out()), x.rank() - 2)});
}

void maxima(Node& n) {
  const int dimensions = n.in(0).rank() - 2;
  require_implemented(n.in(0).shape.last(dimensions).product() <= INT32_MAX, "a pool over planes of 2^31 elements");
  prim::Maxima maxima;
  for (int axis = 0; axis < 3; ++axis) maxima.axes[axis].window = Sliding::read(n).windows()[axis];
  n.plan.add(maxima, {ops::as_planes(n.plan.contiguous(n.in(0)), dimensions)},
             {ops::as_planes(n.out(0), dimensions), ops::as_planes(n.out(1), dimensions)});
}

void norm(Node& n) {
  const prim::RowNorm norm = {n.flag("centres") ? prim::RowNorm::Kind::layer : prim::RowNorm::Kind::rms,
                              static_cast<int>(n.integer("axis")), static_cast<float>(n.real("epsilon"))};
  Plan& plan = n.plan;
  plan.add(norm, {plan.contiguous(n.in(0)), Tensor(), plan.contiguous(n.optional(1)), plan.contiguous(n.optional(2))},
           {n.out(), Tensor(), Tensor(), Tensor()});
}

// The heads are usually joined next, which then moves nothing.
void attention(Node& n) {
  n.prefer_order({0, 2, 1, 3});
  const auto in = [&](int index) { return with_rows(n.plan, n.optional(index)); };
  n.plan.add(prim::Attention{.scale = static_cast<float>(n.real("scale"))},
             {in(0), in(1), in(2), in(3), Tensor(), Tensor()}, {n.out(), Tensor(), Tensor(), Tensor()});
}

void bilinear(Node& n) {
  ops::UpsampleBilinear2d(n.plan, n.in(0), n.ints("size"), n.flag("align_corners"), 0, 0, n.out());
}

}  // namespace

UNCANNY_OP_TYPES({"uncanny::Linear", linear}, {"uncanny::Convolution", convolution}, {"uncanny::Pool", pool},
                 {"uncanny::Maxima", maxima}, {"uncanny::Norm", norm}, {"uncanny::Attention", attention},
                 {"uncanny::Bilinear", bilinear});

// clang-format off
UNCANNY_INFERENCES(other,
    {"uncanny::Linear", [](const Call& c) { return Type{c[0].shape().with(-1, c[1].length(1)), c[0].dtype()}; }},
    {"uncanny::Convolution", convolved},
    {"uncanny::Pool", [](const Call& c) { return Type{windowed(c), c[0].dtype()}; }},
    {"uncanny::Maxima", [](const Call& c) { return Types{{windowed(c), c[0].dtype()}, {windowed(c), Dtype::i32}}; }},
    {"uncanny::Norm", [](const Call& c) { return c[0].type(); }},
    {"uncanny::Attention", [](const Call& c) { return Type{c[0].shape().with(3, c[2].length(3)), c[0].dtype()}; }},
    {"uncanny::Bilinear", [](const Call& c) { return Type{c[0].shape().first(2) + Dims(c.ints("size")), c[0].dtype()}; }});
// clang-format on

}  // namespace uncanny::graph
