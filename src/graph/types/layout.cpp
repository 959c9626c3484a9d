// Operator types that make, move or pick elements.
#include "graph/arrays/arrays.h"
#include "graph/node.h"
#include "ops/declared/math/choose.h"
#include "ops/declared/math/format_cast.h"
#include "ops/declared/math/index.h"
#include "ops/declared/math/sequences.h"
#include "ops/declared/math/shape.h"
#include "ops/expression.h"
#include "ops/fill.h"
#include "ops/places.h"

namespace uncanny::graph {
namespace {

using namespace ops;

void copy(Node& n) { n.give(n.in(0)); }

void broadcast(Node& n, const Tensor& from) {
  require_broadcasts_to(from, n.out_shape());
  n.give(from.broadcast_to(n.out_shape()));
}

Dims order_of(const Dims& shape, const List& given) {
  Dims order;
  for (const int64_t axis : given) order.push_back(axis < 0 ? axis + shape.size() : axis);
  require(std::ranges::is_permutation(order, std::views::iota(int64_t{0}, int64_t{shape.size()})),
          "{} is no order of the axes of the shape {}", given, shape);
  return order;
}

void concatenate(Node& n) {
  if (n.in(0).rank() == n.out_shape().size()) n.prefer_layout_of(n.in(0));
  Cat(n.plan, n.ins(0, n.input_count()), n.integer("concat_dim"), n.out());
}

// Inputs `first` and the next two are its shape, strides and offset.
Tensor strided_view(const Node& n, const Tensor& storage, int first) {
  const Dims shape(n.ints_in(first));
  const Dims strides(n.ints_in(first + 1));
  Tensor view = storage.restrided(shape, strides);
  const int64_t offset = n.scalar_in(first + 2).integer;
  view.offset += offset;
  const auto fits = [&](int64_t number) { return number >= 0 && number <= INT32_MAX; };
  require(shape.size() == strides.size() && std::ranges::all_of(shape, fits) && std::ranges::all_of(strides, fits) &&
              fits(offset) && (view.is_empty() || view.end_byte() <= storage.end_byte()),
          "the shape {} with the strides {} and the offset {} does not fit {}", shape, strides, offset, storage.name);
  return view;
}

// The output is the first input's memory.
void view_copy(Node& n) {
  const Tensor from = strided_view(n, n.plan.contiguous(n.in(4)), 5);
  const Tensor to = strided_view(n, n.stored_out(), 1);
  require_broadcasts_to(from, to.shape);
  n.plan.copy(from, to);
}

Tensor part_of(Tensor view, Ints starts, Ints lengths) {
  require(std::ssize(starts) == view.rank() && starts.size() == lengths.size(), "{} of shape {} has no part at {}",
          view.name, view.shape, starts);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t room = view.shape[axis] - starts[axis];
    const int64_t length = lengths[axis] == -1 ? room : lengths[axis];
    require(starts[axis] >= 0 && length >= 0 && length <= room, "dimension {} of {} has no {} elements from {}", axis,
            view.name, length, starts[axis]);
    view = view.sliced(axis, starts[axis], length);
  }
  return view;
}

void strided_slice(Node& n) {
  require_implemented(n.integer("ellipsis_mask", 0) == 0 && n.integer("new_axis_mask", 0) == 0,
                      "an ellipsis or a new axis");
  Tensor view = n.in(0);
  const Dims begins(n.ints_in(1));
  const Dims ends(n.ints_in(2));
  const Dims steps(n.ints_in(3));
  require(begins.size() <= view.rank() && ends.size() == begins.size() && steps.size() == begins.size(),
          "the slice from {} to {} by {} does not fit the shape {}", begins, ends, steps, view.shape);
  for (int axis = 0; axis < begins.size(); ++axis) {
    require_implemented(steps[axis] > 0, "a step of {}", steps[axis]);
    const int64_t length = view.shape[axis];
    const auto place = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + length : at, 0, length); };
    const auto is_set = [&](const char* mask) { return (n.integer(mask, 0) >> axis & 1) != 0; };
    const int64_t begin = is_set("begin_mask") ? 0 : place(begins[axis]);
    const int64_t end = is_set("shrink_axis_mask") ? place(begin + 1) : is_set("end_mask") ? length : place(ends[axis]);
    view =
        view.sliced(axis, begin, end > begin ? (end - begin - 1) / steps[axis] + 1 : 0, std::min(steps[axis], length));
  }
  n.give(view);
}

void pad(Node& n) {
  require_implemented(n.text("mode", "constant") == "constant" && n.flag("paddings_contiguous", true),
                      "padding with anything but a constant, in pairs");
  const std::vector<int64_t> pairs = n.ints_in(1);
  require(std::ssize(pairs) == int64_t{2} * n.in(0).rank(), "the paddings {} are not two for each dimension", pairs);
  Dims starts;
  Dims shape = n.in(0).shape;
  for (size_t axis = 0; axis < pairs.size() / 2; ++axis) {
    starts.push_back(pairs[2 * axis]);
    shape[starts.size() - 1] += pairs[2 * axis] + pairs[2 * axis + 1];
  }
  require_shape(n.out(), shape);
  n.optional(2) ? broadcast(n, n.in(2)) : fill(n.plan, n.out(), 0);
  n.plan.copy(n.in(0), part_of(n.out(), starts, n.in(0).shape));
}

void confusion_transpose(Node& n) {
  const Dims shape(n.ints("shape"));
  const Dims order(n.ints("perm"));
  if (!n.flag("transpose_first")) {
    require(shape.product() == n.in(0).count(), "the shape {} does not fit {}", shape, n.in(0).shape);
    return Permute(n.plan, n.plan.reshaped(n.in(0), shape), order, n.out());
  }
  Dims permuted;
  for (const int64_t axis : order) permuted.push_back(n.in(0).shape[axis_of(axis, n.in(0), "perm")]);
  Permute(n.plan, n.in(0), order, n.out_as(permuted));
}

// For each value in turn, and each index of the first dimension, a range along the axis.
void fill_ranges(Node& n) {
  const Tensor& out = n.out();
  require_rank(n.in(0), 2, 3);
  const int axis = axis_of(n.integer("axis"), n.in(0), "axis");
  require_implemented(axis == n.in(0).rank() - 1, "ranges along any axis but the last");
  require_rank(n.in(3), 1, 1);
  require_rank(n.in(1), 2, 2);
  require(n.in(1).shape[0] == n.in(3).count() && n.in(1).shape[1] <= n.in(0).shape[0], "there are {} starts",
          n.in(1).shape);
  require_shape(n.in(2), n.in(1).shape);
  require_shape(out, n.in(0).shape);
  n.plan.copy(n.in(0), out);
  const Tensor rows = out.sliced(0, 0, n.in(1).shape[1]);
  const Expression place(n.plan, ops::counting(n.plan, out.shape[-1]));
  for (int64_t which = 0; which < n.in(3).count(); ++which) {
    const auto bound = [&](int input) {
      return Expression(
          n.plan, n.plan.reshaped(n.in(input).selected(0, which), Dims::filled(axis + 1, 1).with(0, rows.shape[0])));
    };
    const Expression is_within = (place < bound(2)) * (1 - (place < bound(1)));
    map(n.plan, Formula::select, out.dtype, {is_within.tensor(), n.in(3).selected(0, which), rows}, rows);
  }
}

void one_hot(Node& n, int64_t depth, int on) {
  OneHot(n.plan, n.in(0), static_cast<int>(depth), n.in(on), n.in(on + 1), n.integer("axis", -1), n.out());
}

// ---- The engine's own, which arrays.h has checked

void part(Node& n) {
  const List part = n.ints("part");
  n.give(n.in(0).sliced(part[0], part[1], part[2], part[3]));
}

void bitcast(Node& n) {
  const Dtype dtype = n.dtype("type");
  Tensor view = n.in(0);
  if (bits_of(dtype) != bits_of(view.dtype)) {
    // A copy starts on an element of any size.
    view = n.plan.temporary(view.shape, view.dtype);
    n.plan.copy(n.in(0), view);
    view = view.restrided(n.out_shape(), dense_strides(n.out_shape()));
  }
  view.dtype = dtype;
  n.give(view);
}

// ---- In a graph

Type alike(const Call& c) { return c[0].type(); }
Type reshaped(const Call& c, const List& shape) { return {Dims(shape), c[0].dtype()}; }

// For a type whose adapter reads the elements of all its inputs but these.
void read_all_but(const Call& c, std::initializer_list<int> data) {
  for (int i = 0; i < c.input_count(); ++i) {
    if (std::ranges::count(data, i) == 0) c[i].read();
  }
}

Type cast_bits(const Call& c) {
  const Dtype dtype = c.dtype("type");
  const int64_t from = bytes_of(c[0].dtype()), to = bytes_of(dtype);
  if (from == to) return {c[0].shape(), dtype};
  if (from > to && !c.flag("keep_dim")) return {c[0].shape() + Dims{from / to}, dtype};
  const int64_t last = c[0].length(-1) * from;
  require(c.flag("keep_dim") ? last % to == 0 : last == to, "the shape {} holds no whole {}", c[0].shape(), dtype);
  return {c.flag("keep_dim") ? c[0].shape().with(-1, last / to) : c[0].shape().without(-1), dtype};
}

Type concatenated(const Call& c) {
  const int axis = c[0].axis(c.integer("concat_dim"));
  Type type = {c[0].shape().with(axis, 0), c[0].dtype()};
  for (const Value& input : c.inputs) {
    require(input.rank() == c[0].rank() && input.shape().without(axis) == type.shape.without(axis),
            "tensors of the shapes {} and {} cannot be joined along axis {}", c[0].shape(), input.shape(), axis);
    type = {type.shape.with(axis, type.shape[axis] + input.length(axis)), promoted(type.dtype, input.dtype())};
  }
  return type;
}

Type padded(const Call& c) {
  const List pairs = c[1].ints();
  Type type = c[0].type();
  for (size_t side = 0; side < pairs.size(); ++side) type.shape[static_cast<int64_t>(side / 2)] += pairs[side];
  return type;
}

Type transposed(const Call& c) {
  Type type = {{}, c[0].dtype()};
  for (const int64_t axis : order_of(c[0].shape(), c[1].ints())) type.shape.push_back(c[0].shape()[axis]);
  return type;
}

Type gathered(const Call& c) {
  const int axis = c[0].axis(c[2].integer());
  return {c[0].shape().first(axis) + c[1].shape() + c[0].shape().last(c[0].rank() - axis - 1), c[0].dtype()};
}

}  // namespace

// The descriptions hold the formats, dtypes and results' shapes, so what repeats them is not read.
// clang-format off
UNCANNY_OP_TYPES(
    {"Identity", copy}, {"Cast", copy}, {"TransData", [](Node& n) { NpuFormatCast(n.plan, n.in(0), n.out()); }},
    {"AsStrided", [](Node& n) { n.give(strided_view(n, n.plan.contiguous(n.in(0)), 1)); }}, {"ViewCopy", view_copy},
    {"Slice", [](Node& n) { n.give(part_of(n.in(0), n.ints_in(1), n.ints_in(2))); }},
    {"StridedSlice", strided_slice}, {"Pad", pad}, {"PadV3", pad},
    {"BroadcastTo", [](Node& n) { broadcast(n, n.in(0)); }}, {"Fill", [](Node& n) { broadcast(n, n.in(1)); }},
    {"MaskedFillRange", fill_ranges},
    {"ZerosLike", [](Node& n) { fill(n.plan, n.out(), 0); }}, {"OnesLike", [](Node& n) { fill(n.plan, n.out(), 1); }},
    {"Range", [](Node& n) { Arange(n.plan, n.scalar_in(0), n.scalar_in(1), n.scalar_in(2), n.out()); }},
    {"Transpose", [](Node& n) { n.give(n.in(0).permuted(order_of(n.in(0).shape, n.ints_in(1)))); }},
    {"ConfusionTransposeD", confusion_transpose},
    {"ConcatD", concatenate},
    {"Pack", [](Node& n) { Stack(n.plan, n.ins(0, n.input_count()), n.integer("axis", 0), n.out()); }},
    {"Tile", [](Node& n) { Repeat(n.plan, n.in(0), n.ints_in(1), n.out()); }},
    {"ReverseV2", [](Node& n) { Flip(n.plan, n.in(0), n.ints_in(1), n.out()); }},
    {"Roll", [](Node& n) { Roll(n.plan, n.in(0), n.ints("shifts"), n.ints("dims"), n.out()); }},
    {"Tril", [](Node& n) { Tril(n.plan, n.in(0), n.integer("diagonal", 0), n.out()); }},
    {"Triu", [](Node& n) { Triu(n.plan, n.in(0), n.integer("diagonal", 0), n.out()); }},
    {"GatherV2",
     [](Node& n) {
       require_implemented(n.integer("batch_dims", 0) == 0, "batch_dims");
       GatherV2(n.plan, n.in(0), n.scalar_in(2).integer, n.in(1), n.out());
     }},
    {"GatherElements", [](Node& n) { Gather(n.plan, n.in(0), n.integer("dim", 0), n.in(1), n.out()); }},
    {"OneHot", [](Node& n) { one_hot(n, n.scalar_in(1).integer, 2); }},
    {"OneHotD", [](Node& n) { one_hot(n, n.integer("depth"), 1); }},
    {"Bitcast", bitcast}, {"uncanny::Part", part},
    {"uncanny::Reshape", [](Node& n) { n.give(n.plan.reshaped(n.in(0), n.out_shape())); }});

UNCANNY_INFERENCES(other,
    {"uncanny::Reshape", [](const Call& c) { return reshaped(c, c.ints("shape")); }},
    {"uncanny::Part",
     [](const Call& c) { return Type{c[0].shape().with(c.ints("part")[0], c.ints("part")[2]), c[0].dtype()}; }},
    {"BroadcastTo",
     [](const Call& c) {
       const Type type = reshaped(c, c[1].ints());
       require_broadcasts_to({.shape = c[0].shape(), .name = "the input"}, type.shape);
       return type;
     }},
    {"AsStrided", [](const Call& c) { return read_all_but(c, {0}), reshaped(c, c[1].ints()); }},
    {"ViewCopy", [](const Call& c) { return read_all_but(c, {0, 4}), alike(c); }},
    {"ReverseV2", [](const Call& c) { return read_all_but(c, {0}), alike(c); }},
    {"Bitcast", cast_bits}, {"Transpose", transposed}, {"ConcatD", concatenated}, {"PadV3", padded},
    {"Roll", alike}, {"Tril", alike}, {"Triu", alike}, {"GatherV2", gathered},
    {"GatherElements", [](const Call& c) { return Type{c[1].shape(), c[0].dtype()}; }});
// clang-format on

}  // namespace uncanny::graph
