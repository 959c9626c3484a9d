// Operators that make, move or pick elements.
#include "graph/frameworks/onnx/onnx.h"

namespace uncanny::graph::onnx {
namespace {

Value constant(const Call& c) {
  if (c.has("value_int")) return number(Scalar::whole(c.integer("value_int")), Dtype::i64);
  if (c.has("value_ints")) return integers(c.ints("value_ints"));
  if (c.has("value_float")) return number(c.real("value_float"), Dtype::f32);
  if (!c.has("value_floats")) return Value(c.array("value"));
  const std::vector<float> values = c.reals("value_floats");
  return reals({values.begin(), values.end()});
}

Value constant_of_shape(const Call& c) {
  return broadcast(c.has("value") ? reshape(Value(c.array("value")), {}) : number(0, Dtype::f32), Dims(c[0].ints()));
}

Value eye_like(const Call& c) {
  c[0].require_rank(2, 2);
  const Value offsets = counting(c[0].length(1)) - unsqueeze(counting(c[0].length(0)), {1});
  return cast(equal(offsets, Scalar::whole(c.integer("k", 0))), dtype_in(c, "dtype", c[0].dtype()));
}

Value shape_of(const Call& c) {
  const int64_t rank = c[0].rank();
  const auto place = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank); };
  const int64_t start = place(c.integer("start", 0)), end = std::max(start, place(c.integer("end", rank)));
  return integers({c[0].shape().begin() + start, c[0].shape().begin() + end});
}

Value reshaped(const Call& c) {
  Dims shape(list_in(c, 1, "shape"));
  for (int axis = 0; axis < shape.size() && !c.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = c[0].length(axis);
  }
  return reshape(c[0], shape);
}

Value transposed(const Call& c) {
  List backwards = all_axes(c[0]);
  std::ranges::reverse(backwards);
  return transpose(c[0], c.ints("perm", backwards));
}

Value sliced(const Call& c) {
  const List starts = list_in(c, 1, "starts"), ends = list_in(c, 2, "ends"), axes = list_in(c, 3, "axes");
  const List steps = c.optional(4) ? c[4].ints() : List(starts.size(), 1);
  require(
      ends.size() == starts.size() && steps.size() == starts.size() && (axes.empty() || axes.size() == starts.size()),
      "the starts {}, ends {}, axes {} and steps {} differ in number", starts, ends, axes, steps);
  Value y = c[0];
  for (int64_t i = 0; i < std::ssize(starts); ++i) {
    const int64_t axis = axes.empty() ? i : axes[i];
    // Going backwards from before the start, ONNX still takes the first element.
    y = slice_between(y, axis, std::max(starts[i], -y.length(axis)), ends[i], steps[i]);
  }
  return y;
}

Values parts(const Call& c) {
  const int64_t axis = c.integer("axis", 0), all = c[0].length(axis), count = std::max(c.output_count, 1);
  List lengths = list_in(c, 1, "split");
  const int64_t each = (all + count - 1) / count;
  for (int64_t i = lengths.empty() ? 0 : count; i < count; ++i)
    lengths.push_back(std::clamp<int64_t>(all - i * each, 0, each));
  return split(c[0], axis, lengths);
}

Value padded(const Call& c) {
  const List given = list_in(c, 1, version(c) < 2 ? "paddings" : "pads"),
             axes = c.optional(3) ? c[3].ints() : all_axes(c[0]);
  require(given.size() == 2 * axes.size(), "the paddings {} are not two for each axis", given);
  List pairs(int64_t{2} * c[0].rank());
  for (size_t i = 0; i < given.size(); ++i)
    pairs[size_t{2} * c[0].axis(axes[i % axes.size()]) + i / axes.size()] = given[i];
  return pad(c[0], pairs, static_cast<Border>(c.choice("mode", {"constant", "reflect", "edge", "wrap"})),
             c.has("value") ? like(c[0], c.real("value")) : c.optional(2));
}

Value centred(const Call& c) {
  const List lengths = c[1].ints(), axes = c.ints("axes", all_axes(c[0]));
  require(lengths.size() == axes.size(), "the shape {} is not one for each axis", lengths);
  List pairs(int64_t{2} * c[0].rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t added = std::max<int64_t>(lengths[i], -1) - c[0].length(axes[i]),
                  at = int64_t{2} * c[0].axis(axes[i]);
    pairs[at] = added / 2, pairs[at + 1] = added - added / 2;
  }
  return pad(c[0], pairs);
}

Value triangle(const Call& c) {
  c[0].require_rank(2, kMostDimensions);
  const int64_t diagonal = std::clamp(c.optional(1) ? c[1].integer() : 0, -c[0].length(-2) - 1, c[0].length(-1) + 1);
  return call(c.flag("upper", true) ? "Triu" : "Tril", {c[0]}, {{"diagonal", diagonal}});
}

Value scattered(const Call& c) {
  return scatter_elements(c[0], c[1], c[2], c.integer("axis", 0), c.text("reduction", "none"));
}

Value cached(const Call& c) {
  const int64_t axis = c.integer("axis", -2);
  Value places = along(counting(c[1].length(axis)), c[0], axis);
  if (c.optional(2)) places = places + along(c[2], c[0], 0);
  if (c.choice("mode", {"linear", "circular"}) == 1) places = places % Scalar::whole(c[0].length(axis));
  return scatter_elements(c[0], broadcast(places, c[1].shape()), c[1], axis, "none");
}

Value one_hot(const Call& c) {
  const Value index = cast(c[0], Dtype::i64), depth = like(index, Scalar::whole(c[1].integer()));
  return call("OneHot", {where(index < 0, index + depth, index), depth, select(c[2], 0, 1), select(c[2], 0, 0)},
              {{"axis", c.integer("axis", -1)}});
}

Value compressed(const Call& c) {
  return gather(c.has("axis") ? c[0] : flatten(c[0], 0, c[0].rank()), flatten(nonzero(c[1]), 0, 2),
                c.integer("axis", 0));
}

Value reversed_sequences(const Call& c) {
  const int64_t time = c.integer("time_axis", 0);
  const Value steps = along(counting(c[0].length(time)), c[0], time),
              ends = along(c[1], c[0], c.integer("batch_axis", 1));
  return gather_elements(c[0], broadcast(where(steps < ends, ends - steps - 1, steps), c[0].shape()), time);
}

Values dropout(const Call& c) {
  const bool drops = c.optional(2) && c[2].integer() != 0 && (!c.optional(1) || c[1].scalar().real != 0);
  require_implemented(!drops, "dropout in training");
  return {c[0], full(c[0].shape(), 1, version(c) < 10 ? c[0].dtype() : Dtype::boolean)};
}

bool blocks_first(const Call& c) { return c.choice("mode", {"DCR", "CRD"}) == 0; }

}  // namespace

// clang-format off
UNCANNY_ONNX(
    {"Constant", constant}, {"ConstantOfShape", constant_of_shape}, {"EyeLike", eye_like},
    {"Range", [](const Call& c) { return call("Range", c.inputs); }},
    {"Identity", [](const Call& c) { return c[0]; }}, {"Dropout", dropout},
    {"OptionalGetElement", [](const Call& c) { return c[0]; }},
    {"OptionalHasElement", [](const Call& c) { return number(c.optional(0) ? 1 : 0, Dtype::boolean); }},
    {"Shape", shape_of}, {"Size", [](const Call& c) { return number(Scalar::whole(c[0].count()), Dtype::i64); }},
    {"Reshape", reshaped}, {"Flatten", [](const Call& c) { return call("Flatten", {c[0]}, {{"axis", c.integer("axis", 1)}}); }},
    {"Squeeze", [](const Call& c) { return c.optional(1) && c[1].count() == 0 ? c[0] : squeeze(c[0], list_in(c, 1, "axes")); }},
    {"Unsqueeze", [](const Call& c) { return unsqueeze(c[0], list_in(c, 1, "axes")); }},
    {"Transpose", transposed}, {"Expand", [](const Call& c) { return call("Expand", c.inputs); }},
    {"Tile", [](const Call& c) { return call("Tile", c.inputs); }},
    {"Concat", [](const Call& c) { return concat(c.inputs, c.integer("axis", 1)); }},
    {"Slice", sliced}, {"Split", parts}, {"Pad", padded}, {"CenterCropPad", centred}, {"Trilu", triangle},
    {"DepthToSpace", [](const Call& c) { return depth_to_space(c[0], c.integer("blocksize"), blocks_first(c)); }},
    {"SpaceToDepth", [](const Call& c) { return space_to_depth(c[0], c.integer("blocksize"), blocks_first(c)); }},
    {"Gather", [](const Call& c) { return gather(c[0], c[1], c.integer("axis", 0)); }},
    {"GatherElements", [](const Call& c) { return gather_elements(c[0], c[1], c.integer("axis", 0)); }},
    {"GatherND", [](const Call& c) { return gather_nd(c[0], c[1], c.integer("batch_dims", 0)); }},
    {"Scatter", scattered}, {"ScatterElements", scattered}, {"TensorScatter", cached},
    {"ScatterND", [](const Call& c) { return scatter_nd(c[0], c[1], c[2], c.text("reduction", "none")); }},
    {"OneHot", one_hot}, {"Compress", compressed}, {"ReverseSequence", reversed_sequences},
    {"NonZero", [](const Call& c) { return moved(nonzero(c[0]), 0, 1); }},
    {"Unique", [](const Call& c) { return unique(c.has("axis") ? c[0] : flatten(c[0], 0, c[0].rank()), c.integer("axis", 0), c.flag("sorted", true)); }});
// clang-format on

}  // namespace uncanny::graph::onnx
