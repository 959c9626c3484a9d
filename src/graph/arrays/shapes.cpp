#include "graph/arrays/arrays.h"
#include "ops/checks.h"

namespace uncanny::graph {
namespace {

// Where position `at` of a padded line reads.
int64_t source_of(int64_t at, int64_t length, Border border) {
  if (border == Border::edge || length == 1) return std::clamp<int64_t>(at, 0, length - 1);
  const int64_t period = border == Border::wrap ? length : border == Border::reflect ? 2 * length - 2 : 2 * length;
  const int64_t phase = (at % period + period) % period;
  return phase < length ? phase : period - phase - (border == Border::symmetric ? 1 : 0);
}

void require_block(const Value& x, int64_t block) {
  x.require_rank(4, 4);
  require(block > 0 && block < 1 << 16, "the block size is {}", block);
}

}  // namespace

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  return ops::broadcast_shape({.shape = a, .name = "one input"}, {.shape = b, .name = "another"});
}

Value broadcast(const Value& x, const Dims& shape) {
  return x.shape() == shape ? x : emit("BroadcastTo", {x, integers(list_of(shape))});
}

Value reshape(const Value& x, Dims shape) {
  if (int64_t* open = std::ranges::find(shape, -1); open != shape.end()) {
    const int64_t rest = -shape.product();
    require(rest > 0, "the shape {} does not say how long its open dimension is", shape);
    *open = x.count() / rest;
  }
  if (x.shape() == shape) return x;
  Type{shape, x.dtype()}.validate();
  require(shape.product() == x.count(), "a tensor of shape {} cannot take the shape {}", x.shape(), shape);
  return emit("uncanny::Reshape", {x}, {{"shape", list_of(shape)}});
}

Value flatten(const Value& x, int first, int end) {
  require(first >= 0 && first <= end && end <= x.rank(), "the shape {} has no axes from {} to {}", x.shape(), first,
          end);
  const Dims& shape = x.shape();
  return reshape(x,
                 shape.first(first) + Dims{shape.first(end).last(end - first).product()} + shape.last(x.rank() - end));
}

Value unsqueeze(const Value& x, const List& axes) {
  List places;
  for (const int64_t axis : Dims(axes)) places.push_back(x.axis(axis, static_cast<int>(axes.size())));
  std::ranges::sort(places);
  require(std::ranges::adjacent_find(places) == places.end(), "the axes {} name one twice", axes);
  Dims shape = x.shape();
  for (const int64_t place : places) shape = shape.inserted(static_cast<int>(place), 1);
  return reshape(x, shape);
}

Value squeeze(const Value& x, const List& axes) {
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_named = std::ranges::any_of(axes, [&](int64_t each) { return x.axis(each) == axis; });
    require(!is_named || x.shape()[axis] == 1, "axis {} of the shape {} cannot be squeezed", axis, x.shape());
    if (axes.empty() ? x.shape()[axis] != 1 : !is_named) shape.push_back(x.shape()[axis]);
  }
  return reshape(x, shape);
}

Value along(const Value& vector, const Value& model, int64_t axis) {
  return reshape(vector, Dims::filled(model.rank() - model.axis(axis), 1).with(0, vector.count()));
}

Value transpose(const Value& x, const List& order) {
  return order == all_axes(x) ? x : emit("Transpose", {x, integers(order)});
}

Value moved(const Value& x, int64_t from, int64_t to) {
  return transpose(x, list_of(Dims(all_axes(x)).without(x.axis(from)).inserted(x.axis(to), x.axis(from))));
}

Value slice(const Value& x, int64_t axis, int64_t start, int64_t length, int64_t step) {
  if (length == 0) start = 0;
  if (length == 0 || length == 1) step = 1;
  const int64_t all = x.length(axis);
  require(
      start >= 0 && length >= 0 && step > 0 && (length == 0 || (start < all && length - 1 <= (all - 1 - start) / step)),
      "axis {} of the shape {} has no {} elements from {}", axis, x.shape(), length, start);
  if (length == all) return x;
  return emit("uncanny::Part", {x}, {{"part", List{x.axis(axis), start, length, step}}});
}

Value slice_between(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a step is 0");
  const int64_t all = x.length(axis), back = step < 0 ? 1 : 0;
  const auto place = [&](int64_t at) { return std::clamp(at < 0 ? at + all : at, -back, all - back); };
  const int64_t stride = std::abs(std::clamp(step, -all - 1, all + 1));
  const int64_t span = step > 0 ? place(end) - place(start) : place(start) - place(end);
  const int64_t length = span > 0 ? (span - 1) / stride + 1 : 0;
  if (step > 0 || length <= 1) return slice(x, axis, place(start), length, stride);
  return flip(slice(x, axis, place(start) - (length - 1) * stride, length, stride), {axis});
}

Value select(const Value& x, int64_t axis, int64_t index) {
  return reshape(slice(x, axis, index < 0 ? index + x.length(axis) : index, 1), x.shape().without(x.axis(axis)));
}

Value flip(const Value& x, const List& axes) { return emit("ReverseV2", {x, integers(axes)}); }

Value concat(const Values& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : emit("ConcatD", parts, {{"concat_dim", axis}});
}

Value stack(const Values& parts, int64_t axis) {
  Values slices;
  for (const Value& part : parts) slices.push_back(unsqueeze(part, {axis}));
  return concat(slices, axis);
}

Values split(const Value& x, int64_t axis, List lengths) {
  int64_t left = x.length(axis);
  for (const int64_t length : lengths) left -= std::clamp<int64_t>(length, 0, x.length(axis) + 1);
  if (const auto open = std::ranges::find(lengths, -1); open != lengths.end()) *open = std::exchange(left, 0);
  require(left == 0, "the lengths {} do not add up to axis {} of the shape {}", lengths, axis, x.shape());
  Values parts;
  for (int64_t start = 0; const int64_t length : lengths) {
    parts.push_back(slice(x, axis, std::exchange(start, start + length), length));
  }
  return parts;
}

Values split_evenly(const Value& x, int64_t axis, int64_t count) {
  require(count > 0 && count <= Graph::kMostOutputsOfNode, "a tensor cannot be split in {}", count);
  return split(x, axis, List(count, x.length(axis) / count));
}

Value repeat_each(const Value& x, int64_t axis, int64_t times) {
  const int at = x.axis(axis);
  return times == 1 ? x : flatten(broadcast(unsqueeze(x, {at + 1}), x.shape().inserted(at + 1, times)), at, at + 2);
}

Value pad(const Value& x, const List& pairs, Border border, const Value& filling) {
  require(std::ssize(pairs) == int64_t{2} * x.rank(), "the paddings {} are not two for each dimension", pairs);
  Value y = x;
  List added = pairs;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    int64_t &before = added[2 * axis], &after = added[2 * axis + 1];
    require(std::min(before, after) > -INT32_MAX && std::max(before, after) < INT32_MAX, "the paddings are {}", pairs);
    const int64_t old = x.length(axis), total = before + old + after;
    require(total >= 0, "the shape {} cannot be padded by {}", x.shape(), pairs);
    const int64_t first = std::clamp<int64_t>(-before, 0, old), length = std::clamp(old + after, first, old) - first;
    y = slice(y, axis, first, length);
    before = std::clamp<int64_t>(before, 0, total - length), after = total - length - before;
    if (border == Border::constant || before + after == 0) continue;
    require(length > 0 && before + length + after <= Array::kMostListed, "the shape {} cannot be padded by {}",
            x.shape(), pairs);
    List sources;
    for (int64_t at = -before; at < length + after; ++at) sources.push_back(source_of(at, length, border));
    y = gather(y, integers(sources), axis);
  }
  if (border != Border::constant || std::ranges::count(added, 0) == std::ssize(added)) return y;
  return emit("PadV3", {y, integers(added), filling ? reshape(cast(filling, x.dtype()), {}) : filling});
}

Value depth_to_space(const Value& x, int64_t block, bool blocks_first) {
  require_block(x, block);
  const int64_t n = x.length(0), c = x.length(1) / (block * block), h = x.length(2), w = x.length(3);
  const Value spread = blocks_first ? transpose(reshape(x, {n, block, block, c, h, w}), {0, 3, 4, 1, 5, 2})
                                    : transpose(reshape(x, {n, c, block, block, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(spread, {n, c, h * block, w * block});
}

Value space_to_depth(const Value& x, int64_t block, bool blocks_first) {
  require_block(x, block);
  const int64_t n = x.length(0), c = x.length(1), h = x.length(2) / block, w = x.length(3) / block;
  const List order = blocks_first ? List{0, 3, 5, 1, 2, 4} : List{0, 1, 3, 5, 2, 4};
  return flatten(transpose(reshape(x, {n, c, h, block, w, block}), order), 1, 4);
}

}  // namespace uncanny::graph
