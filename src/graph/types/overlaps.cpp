// Operator types that measure how upright boxes overlap, and their gradients.
#include <numbers>

#include "graph/node.h"
#include "ops/expression.h"
#include "ops/fill.h"

namespace uncanny::graph {
namespace {

using namespace ops;

// A value with its slopes by the eight coordinates of a pair of boxes, so that a measure is written only once.
struct Sloped {
  Sloped(double number) : value(number), slopes(0) {}  // NOLINT(google-explicit-constructor)
  Sloped(const Expression& value, const Expression& slopes) : value(value), slopes(slopes) {}
  Expression value, slopes;
};

Sloped operator+(const Sloped& a, const Sloped& b) { return {a.value + b.value, a.slopes + b.slopes}; }
Sloped operator-(const Sloped& a, const Sloped& b) { return {a.value - b.value, a.slopes - b.slopes}; }
Sloped operator*(const Sloped& a, const Sloped& b) {
  return {a.value * b.value, a.slopes * b.value + a.value * b.slopes};
}
Sloped operator/(const Sloped& a, const Sloped& b) {
  const Expression quotient = a.value / b.value;
  return {quotient, (a.slopes - quotient * b.slopes) / b.value};
}
Sloped max(const Sloped& a, const Sloped& b) {
  return {max(a.value, b.value), where(a.value < b.value, b.slopes, a.slopes)};
}
Sloped min(const Sloped& a, const Sloped& b) {
  return {min(a.value, b.value), where(a.value > b.value, b.slopes, a.slopes)};
}

Expression atan(const Expression& x) { return Expression::of(Formula::atan, x); }
Sloped atan(const Sloped& x) { return {atan(x.value), x.slopes / (1 + x.value * x.value)}; }
Expression held_still(const Expression& x) { return x; }
Sloped held_still(const Sloped& x) { return {x.value, 0}; }

template <typename Number>
struct Box {
  // From its corners, or from its centre and size.
  template <typename Coordinate>
  static Box from(const Coordinate& at, bool is_centred) {
    if (!is_centred) return {at(0), at(1), at(2), at(3)};
    return {at(0) - at(2) / 2, at(1) - at(3) / 2, at(0) + at(2) / 2, at(1) + at(3) / 2};
  }
  Number width() const { return right - left; }
  Number height() const { return bottom - top; }

  Number left, top, right, bottom;
};

template <typename Number>
Number shared_area(const Box<Number>& a, const Box<Number>& b) {
  return max(min(a.right, b.right) - max(a.left, b.left), 0) * max(min(a.bottom, b.bottom) - max(a.top, b.top), 0);
}

template <typename Number>
Number unlikeness(const Box<Number>& a, const Box<Number>& b) {
  constexpr double kTiny = 1e-9;
  const Number angle = atan(b.width() / (b.height() + kTiny)) - atan(a.width() / (a.height() + kTiny));
  return angle * angle * (4 / (std::numbers::pi * std::numbers::pi));
}

enum class Measure : uint8_t { generalized, distance, complete };

template <typename Number>
Number measured(Measure measure, const Box<Number>& a, const Box<Number>& b) {
  constexpr double kTiny = 1e-9;
  const Number shared = shared_area(a, b);
  const Number joint = a.width() * a.height() + b.width() * b.height() - shared + kTiny;
  const Number overlap = shared / joint;
  const Box<Number> hull = {min(a.left, b.left), min(a.top, b.top), max(a.right, b.right), max(a.bottom, b.bottom)};
  const Number width = hull.width();
  const Number height = hull.height();
  if (measure == Measure::generalized) return overlap + joint / (width * height + kTiny) - 1;
  const Number across = (b.left + b.right - a.left - a.right) / 2;
  const Number down = (b.top + b.bottom - a.top - a.bottom) / 2;
  const Number distance = overlap - (across * across + down * down) / (width * width + height * height + kTiny);
  if (measure == Measure::distance) return distance;
  const Number unlike = unlikeness(a, b);
  return distance - unlike * held_still(unlike / (unlike - overlap + (1 + kTiny)));
}

const Tensor& boxes_in_columns(Node& n, int index) {
  require_implemented(n.text("mode", "iou") == "iou", "the mode {}", n.text("mode", "iou"));
  require_dtype(n.in(index), kFloats);
  require(n.in(index).rank() == 2 && n.in(index).shape[0] == 4, "{} has the shape {}, not [4, N]", n.in(index).name,
          n.in(index).shape);
  return n.in(index);
}

template <Measure measure>
void overlaps(Node& n) {
  const auto box = [&](const Tensor& boxes) {
    return Box<Expression>::from([&](int row) { return Expression(n.plan, boxes.selected(0, row)); }, n.flag("trans"));
  };
  const Box<Expression> a = box(boxes_in_columns(n, 0).unsqueezed(1));
  const Box<Expression> b = box(boxes_in_columns(n, 1).unsqueezed(n.flag("is_cross", true) ? 2 : 1));
  measured(measure, a, b).store(n.out());
  if (n.output_count() > 1) (atan(b.width() / b.height()) - atan(a.width() / a.height())).store(n.out(1));
}

template <Measure measure>
void overlaps_gradient(Node& n) {
  require_implemented(!n.flag("is_cross", true), "is_cross");
  const int64_t count = boxes_in_columns(n, 1).shape[1];
  require_shape(boxes_in_columns(n, 2), {4, count});
  require(n.in(0).count() == count, "the gradient has the shape {}, for {} boxes", n.in(0).shape, count);
  const Tensor identity = n.plan.temporary({8, 8, 1}, Dtype::f32);
  fill(n.plan, identity, 0);
  fill(n.plan, identity.restrided({8}, {9}), 1);
  const auto box = [&](int which) {
    const auto at = [&](int row) {
      return Sloped({n.plan, n.in(1 + which).selected(0, row)}, {n.plan, identity.selected(0, 4 * which + row)});
    };
    return Box<Sloped>::from(at, n.flag("trans"));
  };
  const Expression grad(n.plan, n.plan.reshaped(n.in(0), {count}));
  const Tensor slopes = (measured(measure, box(0), box(1)).slopes * grad).tensor();
  n.plan.copy(slopes.sliced(0, 0, 4), n.out_as({4, count}, 0));
  n.plan.copy(slopes.sliced(0, 4, 4), n.out_as({4, count}, 1));
}

// Of each true box with each other. As op-plugin's tests show for the 910B, `eps` widens only the boxes' own areas.
void iou(Node& n) {
  const auto box = [&](int index) {
    const Tensor& boxes = n.in(index);
    require_dtype(boxes, kFloats);
    require(boxes.rank() == 2 && boxes.shape[1] == 4, "{} has the shape {}, not [N, 4]", boxes.name, boxes.shape);
    return Box<Expression>::from([&](int at) { return Expression(n.plan, boxes.selected(1, at).unsqueezed(index)); },
                                 false);
  };
  const std::string mode = n.text("mode", "iou");
  require(mode == "iou" || mode == "iof", "there is no mode \"{}\"", mode);
  require_implemented(!n.flag("aligned"), "aligned");
  const auto area = [eps = n.real("eps", 1)](const Box<Expression>& b) {
    return (b.width() + eps) * (b.height() + eps);
  };
  const Box<Expression> boxes = box(0);
  const Box<Expression> truths = box(1);
  const Expression shared = shared_area(boxes, truths);
  (shared / (mode == "iof" ? area(truths) : area(boxes) + area(truths) - shared)).store(n.out());
}

}  // namespace

// clang-format off
UNCANNY_OP_TYPES(
    {"Iou", iou},
    {"GIoU", overlaps<Measure::generalized>}, {"GIoUGrad", overlaps_gradient<Measure::generalized>},
    {"DIoU", overlaps<Measure::distance>}, {"DIoUGrad", overlaps_gradient<Measure::distance>},
    {"CIoU", overlaps<Measure::complete>}, {"CIoUGrad", overlaps_gradient<Measure::complete>});
// clang-format on

}  // namespace uncanny::graph
