#include "ops/reduction.h"

#include <cmath>
#include <numeric>

namespace uncanny::ops {
namespace {

// The innermost run of axes still to be reduced that lies before `end`. An axis of length 1 may be in any run.
std::pair<int, int> run_before(int end, const Dims& shape, const Axes& axes) {
  const auto is_due = [&](int axis) { return axes.has(axis) && shape[axis] != 1; };
  while (end > 0 && !is_due(end - 1)) --end;
  int first = end;
  for (int axis = end - 1; axis >= 0 && (is_due(axis) || shape[axis] == 1); --axis) first = is_due(axis) ? axis : first;
  return {first, end};
}

// Takes a step for each run of neighbouring axes. The outputs' shapes have been checked.
void add_steps(Plan& plan, prim::Reduce reduce, const Tensor& self, const Axes& axes, const Tensor& values,
               const Tensor& indices) {
  const Dtype total = prim::Reduce::total_of(self.dtype);
  auto [first, end] = run_before(self.rank(), self.shape, axes);
  // Gaps within the run cost a second step, which is less than a copy.
  while (first + 1 < end && !is_dense_from(self, first) && is_dense_from(self, end - 1)) ++first;
  Tensor input = dense_from(plan, self, first, widened(self.dtype));
  for (;;) {
    const auto [next_first, next_end] = run_before(first, input.shape, axes);
    if (next_end == 0) break;
    Dims shape = input.shape;
    std::fill(shape.begin() + first, shape.begin() + end, 1);
    const Tensor partial = plan.temporary(shape, total);
    plan.add(reduce.unfinished().over(first, end), {input}, {partial, Tensor{}});
    input = partial, reduce = reduce.continued(), first = next_first, end = next_end;
  }
  const Dtype written = total == Dtype::f32 && kFloats.has(values.dtype) ? values.dtype : total;
  plan.add(reduce.over(first, end), {input},
           {plan.contiguous_output(values, written), plan.contiguous_output(indices, Dtype::i64)});
}

Dims memory_order(const Tensor& tensor) {
  Dims order = tensor.shape;
  std::iota(order.begin(), order.end(), 0);
  if (tensor.is_contiguous()) return order;
  std::ranges::sort(order, {},
                    [&](int64_t axis) { return std::pair(tensor.strides[axis] != 0, -tensor.strides[axis]); });
  return order;
}

Tensor reordered(Tensor result, const Axes& axes, const Dims& order) {
  if (!result) return result;
  for (int axis = 0; result.rank() < order.size(); ++axis) {
    if (axes.has(axis)) result = result.unsqueezed(axis);
  }
  return result.permuted(order);
}

}  // namespace

Tensor checked_result(const Out& out, const Dims& shape) {
  const Tensor result = shape.empty() ? as_number(out) : out;
  require_shape(result, shape);
  return result;
}

prim::Reduce norm_of_order(const Scalar& order) {
  using Kind = prim::Reduce::Kind;
  const auto p = static_cast<float>(order.real);
  if (std::isinf(p)) return {.kind = p > 0 ? Kind::max : Kind::min, .of_magnitudes = true};
  return {.kind = Kind::sum, .of_magnitudes = true, .power = p, .root = p == 0 ? 1 : p};
}

// Reorders the axes as memory has them, so that a transposed input needs no copy.
void reduce_axes(Plan& plan, const prim::Reduce& reduce, const Tensor& self, const Axes& axes, const Tensor& values,
                 const Tensor& indices) {
  if (self.is_contiguous()) return add_steps(plan, reduce, self, axes, values, indices);
  const Dims order = memory_order(self);
  add_steps(plan, reduce, self.permuted(order), axes.permuted(order), reordered(values, axes, order),
            reordered(indices, axes, order));
}

ChannelView::ChannelView(const Tensor& model, const Axes& axes) : axes_(axes), order_(memory_order(model)) {
  if (merges(model.shape)) return;
  std::ranges::stable_partition(order_, [&](int64_t axis) { return !axes.has(static_cast<int>(axis)); });
  merges(model.shape);
}

bool ChannelView::merges(const Dims& shape) {
  shape_ = Dims::filled(4, 1);
  for (int place = order_.size() - 1, part = 3; place >= 0; --place) {
    const auto axis = static_cast<int>(order_[place]);
    if (shape[axis] == 1) continue;
    if (axes_.has(axis) != (part % 2 == 1)) --part;
    if (part < 0) return false;
    shape_[part] *= shape[axis];
  }
  return true;
}

Tensor ChannelView::input(Plan& plan, const Tensor& tensor, Dtype dtype) const {
  return plan.contiguous(tensor.permuted(order_), dtype).restrided(shape_, dense_strides(shape_));
}

Tensor ChannelView::output(Plan& plan, const Tensor& tensor) const {
  return tensor ? plan.contiguous_output(tensor.permuted(order_)).restrided(shape_, dense_strides(shape_)) : tensor;
}

Tensor ChannelView::result(Plan& plan, const Tensor& tensor, Dtype dtype) const {
  return plan.contiguous_output(tensor.rank() <= 1 ? tensor : reordered(tensor, axes_, order_), dtype);
}

}  // namespace uncanny::ops
