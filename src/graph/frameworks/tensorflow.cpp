// TensorFlow's operators. The Ascend IR was modelled on them, so most keep their attributes and even their names.
#include "graph/arrays/layers.h"

namespace uncanny::graph {
namespace {

template <TypeName type>
Values as(const Call& c) {
  return call_all(type.text, c.inputs, c.attributes, c.output_count);
}

Values with(const Call& c, const char* type, Attributes more) {
  more.insert(c.attributes.begin(), c.attributes.end());
  return call_all(type, c.inputs, std::move(more), c.output_count);
}

// Their images have the channels last, and their filters are HWIO even if not.
template <TypeName type>
Values on_images(const Call& c) {
  const std::string padding = c.text("padding", "VALID"),
                    format = c.text("data_format", c.optional(1) && c[1].rank() == 5 ? "NDHWC" : "NHWC");
  List pads = c.ints("explicit_paddings", List());
  if (pads.size() == 8) pads = List(pads.begin() + (format == "NHWC" ? 2 : 4), pads.end() - (format == "NHWC" ? 2 : 0));
  const List formats = {fmt::underlying(Format::nhwc), fmt::underlying(Format::hwcn)};
  return with(c, type.text,
              {{"padding", padding == "EXPLICIT" ? "CALCULATED" : padding},
               {"pads", pads},
               {"data_format", format},
               {"_input_formats", formats}});
}

template <TypeName type>
Values typed(const Call& c) {
  return with(c, type.text,
              {{"dtype", c.integer("out_type", c.integer("output_type",
                                                         fmt::underlying(c.has("Tidx") ? Dtype::i64 : Dtype::i32)))}});
}

// The importer keeps one element of a tensor whose elements are all the same.
Value constant(const Call& c) {
  const Value value(c.array("value"));
  return c.has("_shape") ? broadcast(value, Dims(c.ints("_shape"))) : value;
}

Values matrix_product(const Call& c) {
  return with(c, "MatMul", {{"transpose_x1", c.flag("transpose_a")}, {"transpose_x2", c.flag("transpose_b")}});
}
Values batch_product(const Call& c) {
  return with(c, "BatchMatMul", {{"adj_x1", c.flag("adj_x")}, {"adj_x2", c.flag("adj_y")}});
}

}  // namespace

// clang-format off
UNCANNY_EXPANSIONS("tensorflow::",
    {"Const", constant}, {"Identity", as<"Identity">}, {"IdentityN", as<"IdentityN">}, {"NoOp", as<"NoOp">},
    {"PlaceholderWithDefault", as<"Identity">}, {"StopGradient", as<"Identity">}, {"Snapshot", as<"Identity">},
    {"EnsureShape", as<"Identity">}, {"Bitcast", as<"Bitcast">},
    {"Cast", [](const Call& c) { return cast(c[0], c.dtype("DstT")); }},
    {"Shape", typed<"Shape">}, {"ShapeN", typed<"ShapeN">}, {"Size", typed<"Size">}, {"Rank", as<"Rank">},
    {"Fill", as<"Fill">}, {"ZerosLike", as<"ZerosLike">}, {"OnesLike", as<"OnesLike">}, {"Range", as<"Range">},
    {"If", as<"If">}, {"StatelessIf", as<"If">}, {"Case", as<"Case">}, {"StatelessCase", as<"Case">},
    {"While", as<"While">}, {"StatelessWhile", as<"While">},
    {"PartitionedCall", as<"PartitionedCall">}, {"StatefulPartitionedCall", as<"PartitionedCall">},

    {"Abs", as<"Abs">}, {"Neg", as<"Neg">}, {"Sign", as<"Sign">}, {"Reciprocal", as<"Reciprocal">}, {"Square", as<"Square">},
    {"Sqrt", as<"Sqrt">}, {"Rsqrt", as<"Rsqrt">}, {"Exp", as<"Exp">}, {"Expm1", as<"Expm1">}, {"Log", as<"Log">},
    {"Log1p", as<"Log1p">}, {"Sin", as<"Sin">}, {"Cos", as<"Cos">}, {"Tan", as<"Tan">}, {"Asin", as<"Asin">},
    {"Acos", as<"Acos">}, {"Atan", as<"Atan">}, {"Atan2", as<"Atan2">}, {"Sinh", as<"Sinh">}, {"Cosh", as<"Cosh">},
    {"Tanh", as<"Tanh">}, {"Erf", as<"Erf">}, {"Erfc", as<"Erfc">}, {"Floor", as<"Floor">}, {"Ceil", as<"Ceil">},
    {"Round", as<"Round">}, {"Rint", as<"Round">}, {"IsNan", as<"IsNan">}, {"IsInf", as<"IsInf">}, {"IsFinite", as<"IsFinite">},
    {"Add", as<"Add">}, {"AddV2", as<"Add">}, {"AddN", as<"AddN">}, {"Sub", as<"Sub">}, {"Mul", as<"Mul">}, {"Div", as<"Div">},
    {"RealDiv", as<"RealDiv">}, {"FloorDiv", as<"FloorDiv">}, {"TruncateDiv", as<"TruncateDiv">}, {"FloorMod", as<"FloorMod">},
    {"Pow", as<"Pow">}, {"Maximum", as<"Maximum">}, {"Minimum", as<"Minimum">}, {"ClipByValue", as<"ClipByValue">},
    {"SquaredDifference", as<"SquaredDifference">}, {"BiasAdd", as<"BiasAdd">},
    {"DivNoNan", [](const Call& c) { return where(equal(c[1], 0), like(c[0], 0), c[0] / c[1]); }},
    {"Equal", as<"Equal">}, {"NotEqual", as<"NotEqual">}, {"Less", as<"Less">}, {"LessEqual", as<"LessEqual">},
    {"Greater", as<"Greater">}, {"GreaterEqual", as<"GreaterEqual">}, {"LogicalNot", as<"LogicalNot">},
    {"LogicalAnd", as<"LogicalAnd">}, {"LogicalOr", as<"LogicalOr">}, {"Select", as<"Select">}, {"SelectV2", as<"SelectV2">},
    {"Relu", as<"Relu">}, {"Relu6", as<"Relu6">}, {"Elu", as<"Elu">}, {"Selu", as<"Selu">}, {"Sigmoid", as<"Sigmoid">},
    {"Softplus", as<"Softplus">}, {"Softsign", as<"Softsign">}, {"Softmax", as<"SoftmaxV2">}, {"LogSoftmax", as<"LogSoftmaxV2">},
    {"LeakyRelu", [](const Call& c) { return with(c, "LeakyRelu", {{"negative_slope", c.real("alpha", 0.2)}}); }},

    {"Sum", as<"ReduceSum">}, {"Mean", as<"ReduceMean">}, {"Prod", as<"ReduceProd">}, {"Max", as<"ReduceMax">},
    {"Min", as<"ReduceMin">}, {"All", as<"ReduceAll">}, {"Any", as<"ReduceAny">}, {"ArgMax", typed<"ArgMaxV2">},
    {"ArgMin", typed<"ArgMin">}, {"Cumsum", as<"Cumsum">}, {"Cumprod", as<"Cumprod">}, {"TopKV2", as<"TopKV2">},
    {"MatMul", matrix_product}, {"BatchMatMul", batch_product}, {"BatchMatMulV2", batch_product}, {"Einsum", as<"Einsum">},

    {"Reshape", [](const Call& c) { return reshape(c[0], Dims(c[1].ints())); }},
    {"Squeeze", [](const Call& c) { return squeeze(c[0], c.ints("squeeze_dims", List())); }},
    {"ExpandDims", as<"ExpandDims">}, {"Transpose", as<"Transpose">}, {"BroadcastTo", as<"BroadcastTo">}, {"Tile", as<"Tile">},
    {"Slice", as<"Slice">}, {"StridedSlice", as<"StridedSlice">}, {"Pad", as<"Pad">}, {"PadV2", as<"PadV2">},
    {"MirrorPad", as<"MirrorPad">}, {"Concat", as<"Concat">}, {"ConcatV2", as<"ConcatV2">}, {"Pack", as<"Pack">},
    {"Unpack", as<"Unpack">}, {"Split", as<"Split">}, {"SplitV", as<"SplitV">}, {"ReverseV2", as<"ReverseV2">},
    {"SpaceToDepth", as<"SpaceToDepth">}, {"DepthToSpace", as<"DepthToSpace">}, {"SpaceToBatchND", as<"SpaceToBatchND">},
    {"BatchToSpaceND", as<"BatchToSpaceND">}, {"Gather", as<"Gather">}, {"GatherV2", as<"GatherV2">}, {"GatherNd", as<"GatherNd">},
    {"TensorScatterUpdate", as<"TensorScatterUpdate">}, {"TensorScatterAdd", as<"TensorScatterAdd">}, {"OneHot", as<"OneHot">},
    {"Where", as<"NonZero">}, {"Unique", as<"Unique">},

    {"Conv2D", on_images<"Conv2D">}, {"Conv3D", on_images<"Conv3D">}, {"DepthwiseConv2dNative", on_images<"DepthwiseConv2D">},
    {"Conv2DBackpropInput", on_images<"Conv2DBackpropInput">}, {"MaxPool", on_images<"MaxPool">}, {"AvgPool", on_images<"AvgPool">},
    {"FusedBatchNorm", as<"BatchNorm">}, {"FusedBatchNormV2", as<"BatchNorm">}, {"FusedBatchNormV3", as<"BatchNorm">},
    {"LRN", on_images<"LRN">}, {"ResizeBilinear", on_images<"ResizeBilinearV2">},
    {"ResizeNearestNeighbor", on_images<"ResizeNearestNeighborV2">});
// clang-format on

}  // namespace uncanny::graph
