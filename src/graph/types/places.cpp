// Types that find, check or write through indices.
#include "ops/places.h"

#include "graph/call.h"
#include "graph/node.h"
#include "ops/declared/math/scatter.h"
#include "primitives/masks.h"
#include "primitives/patterns.h"
#include "primitives/sort.h"

namespace uncanny::graph {
namespace {

void scatter_elements(Node& n) {
  const int reduction = n.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  ops::ScatterReduce(n.plan, n.in(0), n.integer("axis", 0), n.in(1), n.in(2), reduction, true, n.out());
}

void wrap(Node& n) { n.plan.add(prim::Subscript{n.integer("length"), 1}, {n.in(0), Tensor()}, {n.out()}); }
void locate(Node& n) { n.plan.add(prim::Locate{false}, {n.plan.contiguous(n.in(0))}, {n.out(0), n.out(1)}); }
void sort_rows(Node& n) { n.plan.add(prim::SortRows{}, {n.plan.contiguous(n.in(0))}, {n.out()}); }
void ramp(Node& n) { n.plan.add(prim::Ramp{n.scalar_in(0), n.scalar_in(1)}, {}, {n.out()}); }

}  // namespace

UNCANNY_OP_TYPES({"ScatterElements", scatter_elements}, {"uncanny::Wrap", wrap}, {"uncanny::Locate", locate},
                 {"uncanny::SortRows", sort_rows}, {"uncanny::Ramp", ramp});

// clang-format off
UNCANNY_INFERENCES(other,
    {"ScatterElements", [](const Call& c) { return c[0].type(); }},
    {"uncanny::Wrap", [](const Call& c) { return Type{c[0].shape(), Dtype::i64}; }},
    {"uncanny::Locate", [](const Call& c) { return Types{{{c[0].count(), c[0].rank()}, Dtype::i64}, {{1}, Dtype::i64}}; }},
    {"uncanny::SortRows", [](const Call& c) { return Type{{c[0].length(0)}, Dtype::i64}; }},
    {"uncanny::Ramp", [](const Call& c) { return Type{{c.integer("count")}, c.dtype("dtype")}; }});
// clang-format on

}  // namespace uncanny::graph
