// Normalisations that torch_npu calls by their graph names.
#include "graph/node.h"
#include "ops/checks.h"
#include "ops/declared/nn/norm.h"

namespace uncanny::graph {
namespace {

using namespace ops;

void layer_norm(Node& n) {
  const Tensor& x = n.in(0);
  const int first = axis_of(n.integer("begin_norm_axis", 0), x, "begin_norm_axis");
  require_implemented(axis_of(n.integer("begin_params_axis", 0), x, "begin_params_axis") == first,
                      "a begin_params_axis that differs from begin_norm_axis");
  const std::vector<int64_t> normalized(x.shape.begin() + first, x.shape.end());
  LayerNorm(n.plan, x, normalized, n.in(1), n.in(2), n.real("epsilon", 1e-5), n.out(), n.out(1), n.out(2));
}

}  // namespace

UNCANNY_OP_TYPES({"LayerNormV3", layer_norm});

}  // namespace uncanny::graph
