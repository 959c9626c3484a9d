// Operator types that move features among the points of a cloud.
#include "graph/node.h"
#include "ops/declared/math/reduce.h"
#include "ops/map.h"
#include "ops/places.h"

namespace uncanny::graph {
namespace {

using namespace ops;

// Features [B, M, C] become [B, N, C], each a weighted sum of three.
void three_interpolate(Node& n) {
  const Tensor &features = n.in(0), &index = n.in(1), &weight = n.in(2);
  require_dtype(features, kFloats);
  require_dtype(index, kIndices);
  require_same_dtype(weight, features);
  require_rank(features, 3, 3);
  require_rank(index, 3, 3);
  require_shape(index, {features.shape[0], index.shape[1], 3});
  require_shape(weight, index.shape);
  const Dims shape = index.shape + Dims{features.shape[2]};
  const Tensor table = n.plan.cast(features, Dtype::f32).unsqueezed(2), terms = n.plan.temporary(shape, Dtype::f32);
  Places::of_elements(table.broadcast_to(shape.with(1, features.shape[1])), 1, index.unsqueezed(3).broadcast_to(shape))
      .gather(n.plan, terms);
  map(n.plan, Formula::multiply, Dtype::f32, {terms, weight.unsqueezed(3)}, terms);
  const Tensor sums = n.plan.contiguous_output(n.out_as(shape.without(2)), Dtype::f32);
  ReduceSum(n.plan, terms, std::array<int64_t, 1>{2}, false, Dtype::f32, sums);
}

// Negative ids are left out, and with check_ids so are those that are too large. Each kind goes to a spare row.
void unsorted_segment_sum(Node& n) {
  const Tensor &x = n.in(0), &ids = n.in(1), &out = n.out();
  require_dtype(x, kNumbers);
  require_dtype(ids, kIndices);
  require_same_dtype(out, x);
  require_rank(out, 1, kMostDimensions);
  const int64_t segments = out.shape[0];
  const Dims row = out.shape.without(0);
  require(ids.rank() + row.size() <= kMostDimensions, "{} and {} have too many dimensions", ids.name, out.name);
  require_shape(x, ids.shape + row);
  const bool checks = n.flag("check_ids");
  const Tensor rows = n.plan.temporary({ids.count()}, Dtype::i64);
  map(n.plan, Formula::clamp, Dtype::i64,
      {n.plan.reshaped(ids, rows.shape), -1.0, Scalar::whole(checks ? segments : INT64_MAX - 1)}, rows);
  map(n.plan, Formula::add, Dtype::i64, {rows, 1.0, 1.0}, rows);
  const Tensor totals = n.plan.temporary(out.shape.with(0, segments + (checks ? 2 : 1)), out.dtype);
  sum_slices(n.plan, {}, totals, 0, rows, n.plan.reshaped(x, rows.shape + row));
  n.plan.copy(totals.sliced(0, 1, segments), out);
}

}  // namespace

UNCANNY_OP_TYPES({"ThreeInterpolate", three_interpolate}, {"UnsortedSegmentSum", unsorted_segment_sum});

}  // namespace uncanny::graph
