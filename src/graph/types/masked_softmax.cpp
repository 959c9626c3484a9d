// The operator types that torch_npu calls for a scaled and masked softmax on a 910B.
#include "ops/declared/nn/masked_softmax.h"

#include "graph/node.h"

namespace uncanny::graph {
namespace {

void softmax(Node& n) {
  ops::ScaledMaskedSoftmax(n.plan, n.in(0), n.optional(1), n.real("scale", 1), n.flag("fixed_triu_mask"), n.out());
}

void gradient(Node& n) {
  ops::ScaledMaskedSoftmaxBackward(n.plan, n.in(0), n.in(1), n.optional(2), n.real("scale", 1),
                                   n.flag("fixed_triu_mask"), n.out());
}

}  // namespace

UNCANNY_OP_TYPES({"ScaledMaskedSoftmax", softmax}, {"ScaledMaskedSoftmaxGrad", gradient});

}  // namespace uncanny::graph
