// A vector norm of any order, as two types: one adds up the powers, and the other takes the root.
#include <cmath>

#include "graph/node.h"
#include "ops/map.h"
#include "ops/reduction.h"

namespace uncanny::graph {
namespace {

using namespace ops;

// The ends of INT32's range stand for the infinities.
float order_of(Node& n) {
  const auto p = static_cast<float>(n.real("p", 2));
  return std::abs(p) >= 0x1p31F ? p * INFINITY : p;
}

void add_powers(Node& n) {
  const Tensor& x = n.in(0);
  for (const Tensor* tensor : {&x, &n.out()}) require_dtype(*tensor, kFloats);
  const std::vector<int64_t> dims = n.ints("axes", std::vector<int64_t>{});
  const Axes axes(x, dims, "axes");
  reduce_axes(n.plan, norm_of_order(order_of(n)).unfinished(), x, axes, n.out_as(axes.result_shape(x, true)));
}

void take_root(Node& n) {
  require_alike(n.in(0), kFloats, n.out());
  map(n.plan, Formula::power, Dtype::f32, {n.in(0), 1.0 / norm_of_order(order_of(n)).root}, n.out());
  map(n.plan, Formula::maximum, Dtype::f32, {n.out(), n.real("epsilon", 1e-12)}, n.out());
}

}  // namespace

UNCANNY_OP_TYPES({"LpNormReduceV2", add_powers}, {"LpNormUpdateV2", take_root});

}  // namespace uncanny::graph
