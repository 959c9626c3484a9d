// Operator types that move elements and compute nothing.
#include "graph/node.h"
#include "ops/checks.h"
#include "ops/formats.h"

namespace uncanny::graph {
namespace {

using namespace ops;

void copy(Node& n) {
  require(n.in(0).count() == n.out().count(), "the input has the shape {}, and the output {}", n.in(0).shape,
          n.out().shape);
  n.plan.copy(n.plan.reshaped(n.in(0), n.out().shape), n.out());
}

// The descriptions hold the formats, so the attributes that repeat them are not read.
void trans_data(Node& n) {
  if (is_private(n.out().format)) return pack(n.plan, n.in(0), n.out());
  if (is_private(n.in(0).format)) return unpack(n.plan, n.in(0), n.out());
  const Tensor source = in_order_of(n.in(0), n.out().format);
  require_shape(n.out(), source.shape);
  n.plan.copy(source, n.out());
}

}  // namespace

UNCANNY_OP_TYPES({"Identity", copy}, {"Cast", copy}, {"TransData", trans_data});

}  // namespace uncanny::graph
