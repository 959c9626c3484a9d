// Suppression, rotated boxes and position-sensitive pooling.
#include <cmath>

#include "graph/node.h"
#include "ops/declared/math/reduce.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "primitives/gather.h"
#include "primitives/sample.h"
#include "primitives/sort.h"

namespace uncanny::graph {
namespace {

using namespace ops;

struct Ranking {
  Ranking(Plan& plan, const Tensor& given, const Dims& shape)
      : scores(plan.temporary(shape, Dtype::f32)), order(plan.temporary(shape, Dtype::i64)) {
    plan.add(prim::Sort{.descending = true}, {plan.contiguous(given, Dtype::f32)}, {scores, order});
  }

  Tensor scores, order;
};

// Ranks lists of boxes [lists, boxes, 4] by their scores [lists, boxes].
struct Suppression {
  Suppression(Plan& plan, prim::Suppress suppress, const Tensor& boxes, const Tensor& scores, const Tensor& limits = {},
              const Tensor& rows = {})
      : ranking(plan, scores, scores.shape), kept(plan.temporary(scores.shape, Dtype::boolean)) {
    require_dtype(boxes, kFloats);
    require_shape(boxes, scores.shape + Dims{4});
    suppress.most = std::clamp<int64_t>(suppress.most, 0, scores.shape[1]);
    plan.add(suppress, {plan.contiguous(boxes, Dtype::f32), ranking.scores.unsqueezed(1), ranking.order, limits},
             {rows, kept});
  }

  Ranking ranking;
  Tensor kept;
};

// From [lists, items, fields], by indices [lists, count].
Tensor picked(Plan& plan, const Tensor& table, const Tensor& indices) {
  const Tensor out = plan.temporary(indices.shape + Dims{table.shape[2]}, table.dtype);
  plan.add(prim::Gather{},
           {table.transposed(1, 2).unsqueezed(1).broadcast_to(out.shape + Dims{table.shape[1]}),
            indices.unsqueezed(2).broadcast_to(out.shape)},
           {out});
  return out;
}

void copy_to(Plan& plan, const Tensor& from, const Tensor& out) {
  require(from.count() == out.count(), "{} has the shape {}; it must have {} elements", out.name, out.shape,
          from.count());
  plan.copy(plan.reshaped(from, out.shape), out);
}

float number(const Node& n, std::string_view name) { return static_cast<float>(n.real(name)); }

void suppress_with_mask(Node& n) {
  require(n.in(0).rank() == 2 && n.in(0).shape[1] >= 5,
          "the input has the shape {}; each row must be a box and a score", n.in(0).shape);
  const Tensor rows = n.in(0).sliced(1, 0, 5).unsqueezed(0);
  const Suppression result(n.plan, {INT64_MAX, number(n, "iou_threshold"), -INFINITY, false}, rows.sliced(2, 0, 4),
                           rows.selected(2, 4));
  copy_to(n.plan, picked(n.plan, rows, result.ranking.order), n.out(0));
  copy_to(n.plan, result.ranking.order, n.out(1));
  copy_to(n.plan, result.kept, n.out(2));
}

// The indices are always padded with zeros.
void suppress_up_to(Node& n) {
  require_rank(n.in(1), 1, 1);
  const int64_t most = n.out(0).count();
  const Tensor limits = n.plan.temporary({3}, Dtype::f32), rows = n.plan.temporary({most, 3}, Dtype::i32);
  for (int i = 0; i < 3; ++i) {
    require(n.in(2 + i).count() == 1, "input {} has the shape {}; it must be one number", 2 + i, n.in(2 + i).shape);
    copy_to(n.plan, n.in(2 + i), limits.selected(0, i));
  }
  const Suppression result(n.plan, {most, 0, 0, false}, n.in(0).unsqueezed(0), n.in(1).unsqueezed(0), limits, rows);
  require_rank(n.out(0), 1, 1);
  map(n.plan, Formula::relu, Dtype::i32, {rows.selected(1, 2)}, n.out(0));
  const Tensor count = n.plan.temporary({1}, Dtype::i32);
  ReduceSum(n.plan, result.kept, Dims{1}, false, Dtype::i32, count);
  copy_to(n.plan, count, n.out(1));
}

// Each class is suppressed alone, and then the best of all are taken. The rest of each output is zero.
void suppress_classes(Node& n) {
  Plan& plan = n.plan;
  require_implemented(
      !n.flag("change_coordinate_frame") && !n.flag("transpose_box") && !n.optional(2) && !n.optional(3),
      "suppression with clip windows, counts of valid boxes, or transposed boxes");
  require_rank(n.in(0), 4, 4);
  require_rank(n.in(1), 3, 3);
  const Tensor scores = n.in(1).transposed(1, 2), given = n.in(0).transposed(1, 2);
  const int64_t images = scores.shape[0], classes = scores.shape[1], length = scores.shape[2],
                most = n.integer("max_total_size");
  require_broadcasts_to(given, scores.shape + Dims{4});
  require_shape(n.out(0), {images, most, 4});
  for (const int i : {1, 2}) require_shape(n.out(i), {images, most});
  const Tensor boxes = plan.reshaped(given.broadcast_to(scores.shape + Dims{4}), {images * classes, length, 4});
  const Suppression each(
      plan, {n.integer("max_size_per_class"), number(n, "iou_threshold"), number(n, "score_threshold"), false}, boxes,
      plan.reshaped(scores, {images * classes, length}));
  map(plan, Formula::select, Dtype::f32, {each.kept, each.ranking.scores, -HUGE_VAL}, each.ranking.scores);
  const Dims all = {images, classes * length}, best = {images, std::min(most, classes * length)};
  const Ranking top(plan, plan.reshaped(each.ranking.scores, all), best);
  const Tensor kept = picked(plan, plan.reshaped(each.kept, all + Dims{1}), top.order),
               kinds = plan.temporary(best, Dtype::i64);
  map(plan, Formula::floor_divide, Dtype::i64, {top.order, Scalar::whole(length)}, kinds);
  const Tensor results[] = {
      picked(plan, plan.reshaped(picked(plan, boxes, each.ranking.order), all + Dims{4}), top.order),
      top.scores.unsqueezed(2), kinds.unsqueezed(2)};
  for (int i = 0; i < 3; ++i) {
    const Tensor out = i == 0 ? n.out(0) : n.out(i).unsqueezed(2);
    fill(plan, out, 0);
    map(plan, Formula::select, Dtype::f32, {kept, results[i], 0.0}, out.sliced(1, 0, best[1]));
  }
  ReduceSum(plan, kept, Dims{1, 2}, false, n.out(3).dtype, n.out(3));
}

// Of boxes [batches, 5, boxes].
void overlap(Node& n, prim::RotatedOverlap::Measure measure) {
  require_implemented(n.flag("is_cross", true), "an overlap of boxes in pairs");
  for (const int i : {0, 1}) {
    require_dtype(n.in(i), kFloats);
    require_rank(n.in(i), 3, 3);
    require_shape(n.in(i), {n.in(0).shape[0], 5, n.in(i).shape[2]});
  }
  require_shape(n.out(), {n.in(0).shape[0], n.in(0).shape[2], n.in(1).shape[2]});
  const auto spread = [&](int input, int axis) {
    return n.plan.cast(n.in(input), Dtype::f32).transposed(1, 2).unsqueezed(axis).broadcast_to(n.out().shape + Dims{5});
  };
  n.plan.add(prim::RotatedOverlap{measure, !n.flag("trans")}, {spread(0, 2), spread(1, 1)},
             {n.plan.contiguous_output(n.out(), Dtype::f32)});
}

void rotated_area(Node& n) { overlap(n, prim::RotatedOverlap::Measure::area); }

void rotated_share(Node& n) {
  using enum prim::RotatedOverlap::Measure;
  const std::string mode = n.text("mode", "iou");
  require(mode == "iou" || mode == "iof", "mode is {}; it must be iou or iof", mode);
  overlap(n, mode == "iou" ? share_of_union : share_of_first);
}

// The boxes are [images, 5, boxes]. Their first field repeats the image's index, and is not read.
template <bool transposed>
void pool_by_position(Node& n) {
  const Tensor &images = transposed ? n.out() : n.in(0), &bins = transposed ? n.in(0) : n.out(), &boxes = n.in(1);
  const int64_t side = n.integer("group_size"), outputs = n.integer("output_dim");
  require_dtype(images, kFloats);
  require_same_dtype(bins, images);
  require_rank(images, 4, 4);
  require_rank(boxes, 3, 3);
  require_shape(boxes, {images.shape[0], 5, boxes.shape[2]});
  require_shape(bins, {images.shape[0] * boxes.shape[2], outputs, side, side});
  require_shape(images, images.shape.with(1, Dims{outputs, side, side}.product()));
  n.plan.add(prim::SensitivePool{number(n, "spatial_scale"), transposed},
             {n.plan.contiguous(n.in(0)), n.plan.contiguous(boxes.sliced(1, 1, 4).transposed(1, 2), Dtype::f32)},
             {n.plan.contiguous_output(n.out())});
}

}  // namespace

UNCANNY_OP_TYPES({"NMSWithMask", suppress_with_mask}, {"NonMaxSuppressionV4", suppress_up_to},
                 {"BatchMultiClassNonMaxSuppression", suppress_classes}, {"RotatedOverlaps", rotated_area},
                 {"RotatedIou", rotated_share}, {"PSROIPoolingV2", pool_by_position<false>},
                 {"PSROIPoolingGradV2D", pool_by_position<true>});

}  // namespace uncanny::graph
