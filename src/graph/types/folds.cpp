// Operator types that work along axes: reductions, sorting, softmax and losses.
#include "graph/call.h"
#include "graph/node.h"
#include "ops/declared/math/reduce.h"
#include "ops/declared/math/scan.h"
#include "ops/declared/math/sort.h"
#include "ops/declared/nn/class_losses.h"
#include "ops/declared/nn/softmax.h"
#include "ops/reduction.h"

namespace uncanny::graph {
namespace {

using namespace ops;

// With the reduced axes kept, whether or not the client's has them. No axes means all.
Tensor reduced(Node& n, Ints axes, int output = 0) {
  const Tensor& x = n.in(0);
  Dims shape = axes.empty() ? Dims::filled(x.rank(), 1) : x.shape;
  for (const int64_t axis : axes) {
    const int place = axis_of(axis, x, "an axis");
    if (x.rank() > 0) shape[place] = 1;
  }
  return n.out_as(shape, output);
}

template <auto function>
void reduction(Node& n) {
  const std::vector<int64_t> axes = n.ints_in(1);
  function(n.plan, n.in(0), axes, true, reduced(n, axes));
}

template <auto function>
void typed_reduction(Node& n) {
  const std::vector<int64_t> axes = n.ints_in(1);
  function(n.plan, n.in(0), axes, true, n.out().dtype, reduced(n, axes));
}

template <auto function>
void place_of_extreme(Node& n) {
  const int64_t axis = n.scalar_in(1).integer;
  function(n.plan, n.in(0), axis, true, reduced(n, {&axis, 1}));
}

template <auto function>
void extreme_and_place(Node& n) {
  const int64_t axis = n.integer("dimension");
  function(n.plan, n.in(0), axis, true, reduced(n, {&axis, 1}, 1), reduced(n, {&axis, 1}, 0));
}

// The operators give INT64 indices, and these types INT32.
Tensor indices(Node& n) {
  if (n.output_count() < 2) return n.plan.temporary(n.out().shape, Dtype::i64);
  return n.plan.contiguous_output(n.out(1), Dtype::i64);
}

void sort(Node& n) { Sort(n.plan, n.in(0), true, n.integer("axis", -1), n.flag("descending"), n.out(), indices(n)); }

void top_k(Node& n) {
  Topk(n.plan, n.in(0), n.scalar_in(1).integer, n.integer("dim", -1), n.flag("largest", true), true, n.out(),
       indices(n));
}

void cumsum(Node& n) {
  const int64_t axis = n.scalar_in(1).integer;
  if (!n.flag("exclusive") && !n.flag("reverse")) return Cumsum(n.plan, n.in(0), axis, n.out().dtype, n.out());
  CumsumV2(n.plan, n.in(0), axis, n.flag("exclusive"), n.flag("reverse"), n.out());
}

void product(Node& n) {
  const List axes = n.ints_in(1);
  require_dtype(n.in(0), kNumbers);
  reduce_axes(n.plan, {prim::Reduce::Kind::product}, n.in(0), Axes(n.in(0), axes), reduced(n, axes));
}

int64_t loss_reduction(const Node& n) {
  const std::string name = n.text("reduction", "mean");
  require(name == "none" || name == "mean" || name == "sum", "there is no reduction \"{}\"", name);
  return name == "none" ? 0 : name == "mean" ? 1 : 2;
}

void nll_loss(Node& n) {
  NLLLoss(n.plan, n.in(0), n.in(1), n.optional(2), loss_reduction(n), n.integer("ignore_index", -100), n.out(),
          n.out(1));
}

void nll_loss_gradient(Node& n) {
  NLLLossBackward(n.plan, n.in(1), n.in(0), n.in(2), n.optional(3), loss_reduction(n), n.integer("ignore_index", -100),
                  n.in(4), n.out());
}

Dims reduced_shape(const Value& x, const List& axes, bool keeps) {
  const Tensor described = {.shape = x.shape(), .name = "the input"};
  return Axes(described, axes, "an axis").result_shape(described, keeps);
}

Type alike(const Call& c) { return c[0].type(); }
Type folded(const Call& c) { return {reduced_shape(c[0], c[1].ints(), c.flag("keep_dims")), c[0].dtype()}; }
Type judged(const Call& c) { return {folded(c).shape, Dtype::boolean}; }
Type placed(const Call& c) { return {reduced_shape(c[0], {c[1].integer()}, false), c.dtype("dtype")}; }

Types placed_and_found(const Call& c) {
  const Dims shape = reduced_shape(c[0], {c.integer("dimension")}, c.flag("keep_dims"));
  return {{shape, Dtype::i32}, {shape, c[0].dtype()}};
}

Types chosen(const Call& c) {
  const Dims shape = c[0].shape().with(c[0].axis(c.integer("dim")), c[1].integer());
  return {{shape, c[0].dtype()}, {shape, Dtype::i32}};
}

Types losses(const Call& c) {
  return {{c.text("reduction") == "none" ? c[1].shape() : Dims(), c[0].dtype()}, {{}, c[0].dtype()}};
}

}  // namespace

// clang-format off
UNCANNY_OP_TYPES(
    {"ReduceSum", typed_reduction<ReduceSum>}, {"ReduceMean", typed_reduction<Mean>},
    {"ReduceMax", reduction<Amax>}, {"ReduceMin", reduction<Amin>},
    {"ReduceAll", reduction<All>}, {"ReduceAny", reduction<Any>},
    {"ArgMaxV2", place_of_extreme<ArgMax>}, {"ArgMin", place_of_extreme<ArgMin>},
    {"ArgMaxWithValue", extreme_and_place<MaxDim>}, {"ArgMinWithValue", extreme_and_place<MinDim>},
    {"TensorEqual", [](Node& n) { Equal(n.plan, n.in(0), n.in(1), n.out_as({1})); }},
    {"Cumsum", cumsum}, {"Sort", sort}, {"SortV2", sort}, {"TopKV2", top_k},
    {"SoftmaxV2", [](Node& n) { Softmax(n.plan, n.in(0), n.axis("axes"), n.out()); }},
    {"LogSoftmaxV2", [](Node& n) { LogSoftmax(n.plan, n.in(0), n.axis("axes"), n.out()); }},
    {"SoftmaxGrad", [](Node& n) { SoftmaxBackward(n.plan, n.in(1), n.in(0), n.axis("axes"), n.out()); }},
    {"LogSoftmaxGrad", [](Node& n) { LogSoftmaxBackward(n.plan, n.in(0), n.in(1), n.axis("axis"), n.out()); }},
    {"SoftmaxCrossEntropyWithLogits",
     [](Node& n) { SoftmaxCrossEntropyWithLogits(n.plan, n.in(0), n.in(1), n.out(), n.out(1)); }},
    {"NLLLoss", nll_loss}, {"NLLLossGrad", nll_loss_gradient}, {"ReduceProd", product},
    {"uncanny::Cumprod", [](Node& n) { Cumprod(n.plan, n.in(0), Scalar::whole(n.integer("axis")), n.out().dtype, n.out()); }});

UNCANNY_INFERENCES(other,
    {"ReduceSum", folded}, {"ReduceMean", folded}, {"ReduceMax", folded}, {"ReduceMin", folded}, {"ReduceProd", folded},
    {"ReduceAll", judged}, {"ReduceAny", judged}, {"ArgMaxV2", placed}, {"ArgMin", placed},
    {"ArgMaxWithValue", placed_and_found}, {"ArgMinWithValue", placed_and_found}, {"TopKV2", chosen},
    {"Cumsum", [](const Call& c) { return c[0].axis(c[1].integer()), c[0].type(); }}, {"uncanny::Cumprod", alike},
    {"Sort", [](const Call& c) { return Types{c[0].type(), {c[0].shape(), Dtype::i32}}; }},
    {"SoftmaxV2", alike}, {"LogSoftmaxV2", alike}, {"SoftmaxGrad", alike}, {"LogSoftmaxGrad", alike},
    {"NLLLoss", losses}, {"NLLLossGrad", alike});
// clang-format on

}  // namespace uncanny::graph
