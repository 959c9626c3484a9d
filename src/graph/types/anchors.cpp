// Operator types that relate boxes to a detector's anchors. They follow MMDetection's coders and assigners.
#include <cmath>
#include <numbers>

#include "graph/node.h"
#include "ops/declared/math/reduce.h"
#include "ops/expression.h"
#include "ops/places.h"

namespace uncanny::graph {
namespace {

using namespace ops;

Expression log(const Expression& x) { return Expression::of(Formula::log, x); }
Expression exp(const Expression& x) { return Expression::of(Formula::exp, x); }
Expression clamp(const Expression& x, double low, double high) { return Expression::of(Formula::clamp, x, low, high); }

// Two inputs and an output of one shape, whose second dimension holds each box's numbers.
class Coder {
 public:
  Coder(Node& node, int numbers) : n_(node), numbers_(numbers) {
    require_dtype(n_.in(0), kFloats);
    require_rank(n_.in(0), 2, 3);
    require(n_.in(0).shape[1] == numbers, "a box has {} numbers, not {}", n_.in(0).shape[1], numbers);
    require_shape(n_.in(1), n_.in(0).shape);
    require_shape(n_.out(), n_.in(0).shape);
  }

  Expression at(int input, int index) const { return {n_.plan, n_.in(input).selected(1, index)}; }
  // Along x for the axis 0, and y for 1.
  Expression size(int input, int axis) const { return at(input, axis + 2) - at(input, axis); }
  Expression centre(int input, int axis) const { return (at(input, axis) + at(input, axis + 2)) / 2; }
  void store(int index, const Expression& value) const { value.store(n_.out().selected(1, index)); }

  std::vector<float> factors(const char* name, float usual) const {
    std::vector<float> values = n_.reals(name, std::vector<float>(numbers_, usual));
    require(std::ssize(values) == numbers_, "{} has {} numbers, not {}", name, values.size(), numbers_);
    return values;
  }

 private:
  Node& n_;
  int numbers_;
};

// These two count both edges of a box as pixels.
void encode(Node& n) {
  const Coder c(n, 4);
  const std::vector<float> means = c.factors("means", 0);
  const std::vector<float> stds = c.factors("stds", 1);
  for (int axis = 0; axis < 2; ++axis) {
    const Expression size = c.size(0, axis) + 1;
    c.store(axis, ((c.centre(1, axis) - c.centre(0, axis)) / size - means[axis]) / stds[axis]);
    c.store(axis + 2, (log((c.size(1, axis) + 1) / size) - means[axis + 2]) / stds[axis + 2]);
  }
}

void decode(Node& n) {
  const Coder c(n, 4);
  const std::vector<float> means = c.factors("means", 0);
  const std::vector<float> stds = c.factors("stds", 1);
  const std::vector<int64_t> image = n.ints("max_shape");
  require(image.size() == 2, "max_shape is {}, not a height and a width", image);
  const double most = std::abs(std::log(n.real("wh_ratio_clip", 0.016)));
  const auto delta = [&](int index) { return c.at(1, index) * stds[index] + means[index]; };
  for (int axis = 0; axis < 2; ++axis) {
    const Expression size = c.size(0, axis) + 1;
    const Expression centre = c.centre(0, axis) + size * delta(axis);
    const Expression half = (size * exp(clamp(delta(axis + 2), -most, most)) - 1) / 2;
    c.store(axis, clamp(centre - half, 0, static_cast<double>(image[1 - axis] - 1)));
    c.store(axis + 2, clamp(centre + half, 0, static_cast<double>(image[1 - axis] - 1)));
  }
}

// A rotated box has its corners and an angle in degrees, and is at least 1 wide and high.
constexpr double kDegree = std::numbers::pi / 180;

Expression slope(const Coder& c, int input) { return Expression::of(Formula::tan, c.at(input, 4) * kDegree); }

void encode_rotated(Node& n) {
  const Coder c(n, 5);
  const std::vector<float> weight = c.factors("weight", 1);
  for (int axis = 0; axis < 2; ++axis) {
    const Expression size = max(c.size(0, axis), 1);
    const Expression true_size = max(c.size(1, axis), 1);
    c.store(axis, (c.at(1, axis) - c.at(0, axis) + (true_size - size) / 2) / size * weight[axis]);
    c.store(axis + 2, log(true_size / size) * weight[axis + 2]);
  }
  c.store(4, (slope(c, 1) - slope(c, 0)) * weight[4]);
}

void decode_rotated(Node& n) {
  const Coder c(n, 5);
  const std::vector<float> weight = c.factors("weight", 1);
  const auto delta = [&](int index) { return c.at(1, index) / weight[index]; };
  for (int axis = 0; axis < 2; ++axis) {
    const Expression size = max(c.size(0, axis), 1);
    const Expression centre = c.at(0, axis) + size * (delta(axis) + 0.5);
    const Expression half = size * exp(delta(axis + 2)) / 2;
    c.store(axis, centre - half);
    c.store(axis + 2, centre + half);
  }
  c.store(4, Expression::of(Formula::atan, slope(c, 0) + delta(4)) / kDegree);
}

void encode_for_yolo(Node& n) {
  constexpr double kTiny = 1e-6;
  const Coder c(n, 4);
  const Expression stride(n.plan, n.in(2));
  for (int axis = 0; axis < 2; ++axis) {
    c.store(axis, clamp((c.centre(1, axis) - c.centre(0, axis)) / stride + 0.5, kTiny, 1 - kTiny));
    c.store(axis + 2, log(max(c.size(1, axis) / c.size(0, axis), kTiny)));
  }
}

Expression numbered_rows(Plan& plan, int64_t count) { return {plan, counting(plan, count).unsqueezed(1)}; }

Expression greatest_along(Plan& plan, const Expression& values, int64_t axis) {
  const Tensor out = plan.temporary(values.tensor().shape.with(axis, 1), Dtype::f32);
  Amax(plan, values.tensor(), {&axis, 1}, true, out);
  return {plan, out};
}

// 1 for each anchor of a cell that holds the centre of a box.
void response_flags(Node& n) {
  const Tensor& boxes = n.in(0);
  const std::vector<int64_t> grid = n.ints("featmap_size");
  const std::vector<int64_t> strides = n.ints("strides");
  require(boxes.rank() == 2 && boxes.shape[1] == 4, "the boxes have the shape {}, not [N, 4]", boxes.shape);
  require(grid.size() == 2 && strides.size() == 2, "featmap_size {} and strides {} must be pairs", grid, strides);
  const Tensor out = n.out_as({Dims(grid).product(), n.integer("num_base_anchors")});
  const auto cell = [&](int axis) {
    const Expression twice =
        Expression(n.plan, boxes.selected(1, axis)) + Expression(n.plan, boxes.selected(1, axis + 2));
    return Expression::of(Formula::floor, twice / (2 * static_cast<double>(strides[axis])));
  };
  const Expression place = cell(1) * static_cast<double>(grid[1]) + cell(0);
  greatest_along(n.plan, Expression::of(Formula::equal, place, numbered_rows(n.plan, out.shape[0])), 1).store(out);
}

// Gives responsible anchors the number, from 1, of the box that they overlap enough, or best of all anchors.
void assign_positive(Node& n) {
  require_rank(n.in(1), 2, 2);
  const auto input = [&](int index) { return Expression(n.plan, n.in(index)); };
  const auto column = [&](int index) {
    return Expression(n.plan, n.plan.reshaped(n.in(index), {n.in(index).count(), 1}));
  };
  const Expression boxes = numbered_rows(n.plan, n.in(1).shape[0]);
  const Expression anchors(n.plan, counting(n.plan, n.in(1).shape[1]));
  const Expression is_best = n.flag("gt_max_assign_all") ? Expression::of(Formula::equal, input(1), column(5))
                                                         : Expression::of(Formula::equal, anchors, column(6));
  const Expression counts = (column(5) > n.real("min_pos_iou")) * (boxes < input(7));
  const Expression best = greatest_along(n.plan, is_best * counts * (boxes + 1), 0);
  const Expression enough = where(input(3) > n.real("pos_iou_thr"), input(4) + 1, input(0));
  where(input(2), where(best, best, enough), input(0)).store(n.out_as({1, n.in(1).shape[1]}));
}

}  // namespace

// clang-format off
UNCANNY_OP_TYPES(
    {"BoundingBoxEncode", encode}, {"BoundingBoxDecode", decode},
    {"RotatedBoxEncode", encode_rotated}, {"RotatedBoxDecode", decode_rotated},
    {"YoloBoxesEncode", encode_for_yolo},
    {"AnchorResponseFlags", response_flags}, {"GridAssignPositive", assign_positive});
// clang-format on

}  // namespace uncanny::graph
