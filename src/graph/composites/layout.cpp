// The Ascend IR's types that make, move or pick elements.
#include "graph/arrays/arrays.h"

namespace uncanny::graph {
namespace {

Value same(const Call& c) { return c[0]; }
Value stored(const Call& c) { return Value(c.array("value")); }
Value shape_of(const Call& c, const Value& x) { return integers(list_of(x.shape()), c.dtype("dtype")); }

Values shapes(const Call& c) {
  Values all;
  for (const Value& input : c.inputs) all.push_back(shape_of(c, input));
  return all;
}

// As in Caffe, the shape may replace only some of the axes, and a 0 keeps a length.
Value reshape_axes(const Call& c) {
  const Value& x = c[0];
  const int first = x.axis(c.integer("axis"), 1);
  const int64_t count = c.integer("num_axes") == -1 ? x.rank() - first : c.integer("num_axes");
  require(count >= 0 && count <= x.rank() - first, "the shape {} has no {} axes from {}", x.shape(), count, first);
  Dims middle(c[1].ints());
  for (int i = 0; i < middle.size() && first + i < x.rank() && x.count() != 0; ++i) {
    if (middle[i] == 0) middle[i] = x.length(first + i);
  }
  return reshape(x, x.shape().first(first) + middle + x.shape().last(x.rank() - first - static_cast<int>(count)));
}

Value as_matrix(const Call& c) {
  const int axis = c.integer("axis") == c[0].rank() ? c[0].rank() : c[0].axis(c.integer("axis"));
  return reshape(c[0], {c[0].shape().first(axis).product(), c[0].shape().last(c[0].rank() - axis).product()});
}

// The axes that it leaves out follow, in their order.
Value permute(const Call& c) {
  List order = c.ints("order");
  for (const int64_t axis : all_axes(c[0])) {
    if (std::ssize(order) < c[0].rank() && std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return transpose(c[0], order);
}

// A length of -1 keeps the input's.
Value expand(const Call& c) {
  Dims shape(c[1].ints());
  std::ranges::replace(shape, -1, 1);
  return broadcast(c[0], broadcast_shapes(c[0].shape(), shape));
}

Value part(Value x, const List& starts, const List& lengths) {
  require(std::ssize(starts) == x.rank() && starts.size() == lengths.size(), "the shape {} has no part at {}",
          x.shape(), starts);
  for (int axis = 0; axis < x.rank(); ++axis) {
    x = slice(x, axis, starts[axis], lengths[axis] == -1 ? x.length(axis) - starts[axis] : lengths[axis]);
  }
  return x;
}

Value strided_slice(const Call& c, const List& axes, const List& steps) {
  const List begins = c[1].ints(), ends = c[2].ints();
  const auto count = static_cast<int>(begins.size());
  require(ends.size() == begins.size() && steps.size() == begins.size() && count < 32 &&
              (axes.empty() || axes.size() == begins.size()),
          "a slice from {} to {} by {}", begins, ends, steps);
  const auto is_set = [&](const char* mask, int i) { return (c.integer(mask) >> i & 1) != 0; };
  Value y = c[0];
  for (int64_t i = 0, axis = 0; i < count; ++i) {
    const auto entry = static_cast<int>(i);
    if (!axes.empty()) axis = c[0].axis(axes[i]) - (c[0].rank() - y.rank());
    if (is_set("ellipsis_mask", entry)) {
      axis = y.rank();
      for (int later = entry + 1; later < count; ++later) axis -= is_set("new_axis_mask", later) ? 0 : 1;
    } else if (is_set("new_axis_mask", entry)) {
      y = unsqueeze(y, {axis++});
    } else if (is_set("shrink_axis_mask", entry)) {
      y = select(y, axis, begins[i]);
    } else {
      const int64_t all = y.length(axis), low = -all - 1;
      y = slice_between(y, axis++, is_set("begin_mask", entry) ? (steps[i] > 0 ? 0 : all) : begins[i],
                        is_set("end_mask", entry) ? (steps[i] > 0 ? all : low) : ends[i], steps[i]);
    }
  }
  return y;
}

Value strided_slice_v2(const Call& c) {
  return strided_slice(c, c.optional(3) ? c[3].ints() : List(),
                       c.optional(4) ? c[4].ints() : List(c[1].ints().size(), 1));
}

Value pad_v3(const Call& c) {
  const List given = c[1].ints();
  List pairs = given;
  for (size_t i = 0; !c.flag("paddings_contiguous") && given.size() % 2 == 0 && i < given.size(); ++i) {
    pairs[i] = given[i / 2 + i % 2 * given.size() / 2];
  }
  return pad(c[0], pairs,
             static_cast<Border>(c.choice("mode", {"constant", "reflect", "edge", "circular", "symmetric"})),
             c.optional(2));
}

Value tile(const Call& c) {
  const Dims times(c[1].ints());
  require(times.size() >= c[0].rank(), "{} are too few multiples for the shape {}", times, c[0].shape());
  Value y = reshape(c[0], Dims::filled(times.size() - c[0].rank(), 1) + c[0].shape());
  for (int axis = 0; axis < times.size(); ++axis) {
    if (times[axis] != 1)
      y = flatten(broadcast(unsqueeze(y, {axis}), y.shape().inserted(axis, times[axis])), axis, axis + 2);
  }
  return y;
}

Values unpack(const Call& c) {
  Values parts = split_evenly(c[0], c.integer("axis"), c[0].length(c.integer("axis")));
  for (Value& each : parts) each = squeeze(each, {c.integer("axis")});
  return parts;
}

Value one_hot(const Call& c, int64_t depth, int on) {
  const Value index = unsqueeze(cast(c[0], Dtype::i64), {c.integer("axis")});
  return where(equal(index, along(counting(depth), index, c.integer("axis"))), c[on], c[on + 1]);
}

// As a subscript of PyTorch's. The mask says which axes have an index.
Value index_by_tensors(const Call& c) {
  const List mask = c.ints("indices_mask");
  const Values given = c.from(1);
  List chosen, others;
  for (const int64_t axis : all_axes(c[0])) {
    const bool has_index = mask.empty() ? axis < std::ssize(given) : axis < std::ssize(mask) && mask[axis] != 0;
    (has_index ? chosen : others).push_back(axis);
  }
  require(!given.empty() && chosen.size() == given.size(), "the mask {} does not fit {} indices", mask, given.size());
  Dims shape;
  for (const Value& index : given) shape = broadcast_shapes(shape, index.shape());
  Values indices;
  for (const Value& index : given) indices.push_back(broadcast(cast(index, Dtype::i64), shape));
  Value y = gather_nd(transpose(c[0], list_of(Dims(chosen) + Dims(others))), stack(indices, -1));
  const bool are_together = chosen.back() - chosen[0] + 1 == std::ssize(chosen);
  for (int64_t i = 0; are_together && i < chosen[0]; ++i) y = moved(y, shape.size() + i, i);
  return y;
}

Value in_channels_first(const Call& c, const auto& work) {
  return c.text("data_format") == "NHWC" ? moved(work(moved(c[0], -1, 1)), 1, -1) : work(c[0]);
}

Value space_to_batch(const Call& c) {
  const List blocks = c[1].ints();
  List pairs = c[2].ints();
  pairs.insert(pairs.begin(), 2, 0);
  pairs.resize(std::max<size_t>(pairs.size(), int64_t{2} * c[0].rank()));
  Value y = pad(c[0], pairs);
  for (int axis = static_cast<int>(blocks.size()); axis > 0; --axis) {
    const Dims cut = y.shape().with(y.axis(axis), -1).inserted(axis + 1, blocks[axis - 1]);
    y = flatten(moved(reshape(y, cut), axis + 1, 0), 0, 2);
  }
  return y;
}

Value batch_to_space(const Call& c) {
  const List blocks = c[1].ints();
  List pairs = {0, 0};
  for (const int64_t cut : c[2].ints()) pairs.push_back(-std::max<int64_t>(cut, 0));
  pairs.resize(std::max<size_t>(pairs.size(), int64_t{2} * c[0].rank()));
  Value y = c[0];
  for (int axis = 1; axis <= std::ssize(blocks); ++axis) {
    y = flatten(moved(reshape(y, y.shape().with(y.axis(0), -1).inserted(0, blocks[axis - 1])), 0, axis + 1), axis,
                axis + 2);
  }
  return pad(y, pairs);
}

// Each batch's updates go along the axis from its own index, as into a cache of keys.
Value scatter_runs(const Call& c) {
  require_implemented(c.text("reduce") == "update" && c[1].rank() == 1, "a Scatter other than an update from a vector");
  const int64_t axis = c.integer("axis");
  const Value places = along(cast(c[1], Dtype::i64), c[0], 0) + along(counting(c[2].length(axis)), c[0], axis);
  return scatter_elements(c[0], broadcast(places, c[2].shape()), c[2], axis, "none");
}

}  // namespace

// clang-format off
UNCANNY_EXPANSIONS("",
    {"Const", stored}, {"Constant", stored}, {"Identity", same}, {"TensorMove", same}, {"StopGradient", same},
    {"IdentityN", [](const Call& c) { return c.inputs; }}, {"NoOp", [](const Call&) { return Values(); }},
    {"Assign", [](const Call& c) { return broadcast(cast(c[1], c[0].dtype()), c[0].shape()); }},
    {"AssignAdd", [](const Call& c) { return broadcast(cast(c[0] + c[1], c[0].dtype()), c[0].shape()); }},
    {"AssignSub", [](const Call& c) { return broadcast(cast(c[0] - c[1], c[0].dtype()), c[0].shape()); }},
    {"Shape", [](const Call& c) { return shape_of(c, c[0]); }}, {"ShapeN", shapes},
    {"Size", [](const Call& c) { return number(Scalar::whole(c[0].count()), c.dtype("dtype")); }},
    {"Rank", [](const Call& c) { return number(c[0].rank(), Dtype::i32); }},
    {"Fill", [](const Call& c) { return broadcast(reshape(c[1], {}), Dims(c[0].ints())); }},
    {"Empty", [](const Call& c) { return full(Dims(c[0].ints()), 0, c.dtype("dtype")); }},
    {"ZerosLike", [](const Call& c) { return full(c[0].shape(), 0, c[0].dtype()); }},
    {"OnesLike", [](const Call& c) { return full(c[0].shape(), 1, c[0].dtype()); }},
    {"Range", [](const Call& c) { return range(c[0].scalar(), c[1].scalar(), c[2].scalar(), c[0].dtype()); }},

    {"Reshape", reshape_axes}, {"Flatten", as_matrix},
    {"FlattenV2", [](const Call& c) { return flatten(c[0], c[0].axis(c.integer("axis")), c[0].axis(c.integer("end_axis")) + 1); }},
    {"Squeeze", [](const Call& c) { return squeeze(c[0], c.ints("axis")); }},
    {"SqueezeV2", [](const Call& c) { return squeeze(c[0], c.ints("axis")); }},
    {"Unsqueeze", [](const Call& c) { return unsqueeze(c[0], c.ints("axes")); }},
    {"UnsqueezeV2", [](const Call& c) { return unsqueeze(c[0], c.ints("axis")); }},
    {"ExpandDims", [](const Call& c) { return unsqueeze(c[0], c[1].ints()); }},
    {"Transpose", [](const Call& c) { return transpose(c[0], c[1].ints()); }},
    {"TransposeD", [](const Call& c) { return transpose(c[0], c.ints("perm")); }},
    {"Permute", permute}, {"BroadcastTo", expand}, {"Expand", expand}, {"Tile", tile},
    {"Slice", [](const Call& c) { return part(c[0], c[1].ints(), c[2].ints()); }},
    {"SliceD", [](const Call& c) { return part(c[0], c.ints("offsets"), c.ints("size")); }},
    {"StridedSlice", [](const Call& c) { return strided_slice(c, {}, c[3].ints()); }}, {"StridedSliceV2", strided_slice_v2},
    {"Pad", [](const Call& c) { return pad(c[0], c[1].ints()); }},
    {"PadV2", [](const Call& c) { return pad(c[0], c[1].ints(), Border::constant, c[2]); }}, {"PadV3", pad_v3},
    {"MirrorPad", [](const Call& c) { return pad(c[0], c[1].ints(), c.choice("mode", {"REFLECT", "SYMMETRIC"}) == 0 ? Border::reflect : Border::symmetric); }},
    {"Concat", [](const Call& c) { return concat(c.from(1), c[0].integer()); }},
    {"ConcatV2", [](const Call& c) { return concat(c.from(0, 1), c[c.input_count() - 1].integer()); }},
    {"Pack", [](const Call& c) { return stack(c.inputs, c.integer("axis")); }}, {"Unpack", unpack},
    {"Split", [](const Call& c) { return split_evenly(c[1], c[0].integer(), c.integer("num_split")); }},
    {"SplitD", [](const Call& c) { return split_evenly(c[0], c.integer("split_dim"), c.integer("num_split")); }},
    {"SplitV", [](const Call& c) { return split(c[0], c[2].integer(), c[1].ints()); }},
    {"SplitVD", [](const Call& c) { return split(c[0], c.integer("split_dim"), c.ints("size_splits")); }},
    {"SpaceToDepth", [](const Call& c) { return in_channels_first(c, [&](const Value& x) { return space_to_depth(x, c.integer("block_size"), true); }); }},
    {"DepthToSpace", [](const Call& c) { return in_channels_first(c, [&](const Value& x) { return depth_to_space(x, c.integer("block_size"), c.choice("mode", {"DCR", "CRD"}) == 0); }); }},
    {"SpaceToBatchND", space_to_batch}, {"BatchToSpaceND", batch_to_space},

    {"Gather", [](const Call& c) { return gather(c[0], c[1], c.integer("batch_dims"), c.integer("batch_dims")); }},
    {"GatherV2", [](const Call& c) { return gather(c[0], c[1], c[2].integer(), c.integer("batch_dims")); }},
    {"GatherNd", [](const Call& c) { return gather_nd(c[0], c[1]); }},
    {"GatherElements", [](const Call& c) { return gather_elements(c[0], c[1], c.integer("dim")); }},
    {"IndexByTensor", index_by_tensors}, {"Scatter", scatter_runs},
    {"ScatterElements", [](const Call& c) { return scatter_elements(c[0], c[1], c[2], c.integer("axis"), c.text("reduction")); }},
    {"TensorScatterUpdate", [](const Call& c) { return scatter_nd(c[0], c[1], c[2], "none"); }},
    {"TensorScatterAdd", [](const Call& c) { return scatter_nd(c[0], c[1], c[2], "add"); }},
    {"ScatterNdUpdate", [](const Call& c) { return scatter_nd(c[0], c[1], c[2], "none"); }},
    {"OneHot", [](const Call& c) { return one_hot(c, c[1].integer(), 2); }},
    {"OneHotD", [](const Call& c) { return one_hot(c, c.integer("depth"), 1); }},
    {"NonZero", [](const Call& c) { const Value found = cast(nonzero(c[0]), c.dtype("dtype")); return c.flag("transpose") ? moved(found, 0, 1) : found; }},
    {"Unique", [](const Call& c) { const Values found = unique(c[0], 0, false); return Values{found[0], cast(found[2], c.dtype("out_idx"))}; }});
// clang-format on

}  // namespace uncanny::graph
