// Types that read images at given places, choose boxes, or take determinants.
#include "graph/call.h"
#include "graph/node.h"
#include "ops/declared/cv/boxes.h"
#include "ops/declared/cv/grid.h"
#include "ops/declared/math/linalg.h"
#include "ops/declared/nn/pool.h"

namespace uncanny::graph {
namespace {

void grid_sample(Node& n) {
  (n.in(0).rank() == 5 ? ops::GridSampler3D : ops::GridSampler2D)(
      n.plan, n.in(0), n.in(1), n.choice("interpolation_mode", {"bilinear", "nearest", "bicubic"}),
      n.choice("padding_mode", {"zeros", "border", "reflection"}), n.flag("align_corners"), n.out());
}

Type sampled(const Call& c) {
  c[0].require_rank(4, 5);
  c[1].require_rank(c[0].rank(), c[0].rank());
  require_implemented(c.text("data_format", "NCDHW") == "NCDHW", "sampling with the channels last");
  return {c[0].shape().first(2) + c[1].shape().without(0).without(-1), c[0].dtype()};
}

void roi_align(Node& n) {
  ops::ROIAlign(n.plan, n.in(0), n.in(1), static_cast<float>(n.real("spatial_scale")), n.integer("pooled_height"),
                n.integer("pooled_width"), n.integer("sample_num", 2), n.integer("roi_end_mode", 1), n.out());
}

void roi_maximum(Node& n) {
  ops::RoiAlign(n.plan, n.in(0), n.in(1), n.in(2), "max", static_cast<int>(n.integer("pooled_height")),
                static_cast<int>(n.integer("pooled_width")), static_cast<int>(n.integer("sample_num")),
                static_cast<float>(n.real("spatial_scale")), n.out());
}

Type aligned(const Call& c) {
  return {{c[1].length(0), c[0].length(1), c.integer("pooled_height"), c.integer("pooled_width")}, c[0].dtype()};
}

// Rows of -1 follow those that are chosen.
void suppress(Node& n) {
  ops::NonMaxSuppression(n.plan, n.in(0), n.in(1), n.ints("most"), n.reals("overlap"), n.reals("score"),
                         n.flag("has_centres") ? 1 : 0, n.out());
}

Type suppressed(const Call& c) {
  return {{Dims{c[1].length(0), c[1].length(1), std::min(c[1].length(2), c.ints("most")[0])}.product(), 3}, Dtype::i64};
}

Type adapted(const Call& c) {
  c[0].require_rank(3, 4);
  return {c[0].shape().first(c[0].rank() - 2) + Dims(c.ints("output_size")), c[0].dtype()};
}

Types sign_and_logarithm(const Call& c) {
  c[0].require_rank(2, kMostDimensions);
  return Types(2, {c[0].shape().first(c[0].rank() - 2), c[0].dtype()});
}

}  // namespace

UNCANNY_OP_TYPES({"GridSampler2D", grid_sample}, {"GridSampler3D", grid_sample}, {"ROIAlign", roi_align},
                 {"uncanny::RoiMaximum", roi_maximum}, {"uncanny::Suppress", suppress},
                 {"AdaptiveAvgPool2d",
                  [](Node& n) { ops::AdaptiveAvgPool2d(n.plan, n.in(0), n.ints("output_size"), n.out()); }},
                 {"LogMatrixDeterminant", [](Node& n) { ops::Slogdet(n.plan, n.in(0), n.out(0), n.out(1)); }});

UNCANNY_INFERENCES(other, {"GridSampler2D", sampled}, {"GridSampler3D", sampled}, {"ROIAlign", aligned},
                   {"uncanny::RoiMaximum", aligned}, {"uncanny::Suppress", suppressed}, {"AdaptiveAvgPool2d", adapted},
                   {"LogMatrixDeterminant", sign_and_logarithm});

}  // namespace uncanny::graph
