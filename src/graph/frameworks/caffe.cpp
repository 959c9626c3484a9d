// Caffe's layers. A node's attributes are the fields that its parameters set, and its last inputs are its weights.
#include "graph/arrays/layers.h"

namespace uncanny::graph {
namespace {

using Kind = prim::Pool::Kind;

int bottoms(const Call& c) {
  return c.input_count() - static_cast<int>(std::clamp<int64_t>(c.integer("_blobs"), 0, c.input_count()));
}

const Value& blob(const Call& c, int index) {
  require(bottoms(c) + index < c.input_count(), "the weights have no blob {} for it", index);
  return c[bottoms(c) + index];
}

// One for all dimensions, one for each, or a pair of fields for the height and the width.
List lengths(const Call& c, const char* name, const std::string& stem, size_t axes) {
  if (c.has(stem + "_h") || c.has(stem + "_w")) return {c.integer(stem + "_h", 0), c.integer(stem + "_w", 0)};
  if (!c.has(name)) return {};
  const auto* one = std::get_if<int64_t>(&c.attributes.find(name)->second);
  const List all = one != nullptr ? List{*one} : c.ints(name);
  return all.size() == 1 ? List(axes, all[0]) : all;
}

Sliding sliding_of(const Call& c) {
  c[0].require_rank(3, 5);
  const size_t axes = c[0].rank() - 2;
  Sliding sliding = {lengths(c, "kernel_size", "kernel", axes), lengths(c, "stride", "stride", axes),
                     lengths(c, "dilation", "dilation", axes)};
  for (const int64_t each : lengths(c, "pad", "pad", axes)) sliding.pads.insert(sliding.pads.end(), 2, each);
  sliding.complete(c[0]);
  return sliding;
}

Value bias_of(const Call& c) { return c.flag("bias_term", true) ? reshape(blob(c, 1), {-1}) : Value(); }

template <auto function>
Values convolution(const Call& c) {
  require_implemented(c.integer("axis", 1) == 1, "channels on another axis");
  const Sliding sliding = sliding_of(c);
  const Dims front = {function == convolve ? c.integer("num_output") : c[0].length(1), -1};
  Values tops;
  for (int i = 0; i < bottoms(c); ++i) {
    tops.push_back(
        function(c[i], reshape(blob(c, 0), front + Dims(sliding.sizes)), bias_of(c), sliding, c.integer("group", 1)));
  }
  return tops;
}

Value inner_product(const Call& c) {
  const int64_t outputs = c.integer("num_output");
  const Value weights =
      c.flag("transpose") ? reshape(blob(c, 0), {-1, outputs}) : moved(reshape(blob(c, 0), {outputs, -1}), 0, 1);
  const Value y = matmul(flatten(c[0], c[0].axis(c.integer("axis", 1)), c[0].rank()), weights);
  return bias_of(c) ? y + bias_of(c) : y;
}

Value pooling(const Call& c) {
  const bool takes_maximum = c.choice("pool", {"MAX", "AVE"}) == 0;
  if (c.flag("global_pooling"))
    return reduce(takes_maximum ? "ReduceMax" : "ReduceMean", c[0], all_axes(c[0], 2), true);
  Sliding sliding = sliding_of(c);
  sliding.rounds_up = c.flag("ceil_mode", c.choice("round_mode", {"CEIL", "FLOOR"}) == 0);
  return pool(c[0], takes_maximum ? Kind::maximum : Kind::mean_with_padding, sliding);
}

// The statistics are sums, and the third blob counts their terms.
Value batch_normalisation(const Call& c) {
  require_implemented(c.flag("use_global_stats", true), "a batch's own statistics");
  const double count = blob(c, 2).scalar().real, share = count == 0 ? 0 : 1 / count;
  return batch_norm(c[0], {}, {}, blob(c, 0) * share, blob(c, 1) * share, c.real("eps", 1e-5));
}

Value from_axis(const Call& c, const Value& given) {
  if (given.count() == 1) return reshape(given, {});
  const int axis = c[0].axis(c.integer("axis", 1));
  const bool is_vector = given.count() == c[0].length(axis);
  return is_vector ? along(given, c[0], axis)
                   : reshape(given, given.shape() + Dims::filled(c[0].rank() - axis - given.rank(), 1));
}

Value scale(const Call& c) {
  const Value y = c[0] * from_axis(c, c[1]);
  return c.flag("bias_term") ? y + from_axis(c, c[2]) : y;
}

Value elementwise(const Call& c) {
  const int operation = c.choice("operation", {"SUM", "PROD", "MAX"});
  const std::vector<float> factors = c.reals("coeff", std::vector<float>());
  Values terms = c.inputs;
  for (size_t i = 0; i < std::min(factors.size(), terms.size()); ++i) terms[i] = terms[i] * factors[i];
  return fold(operation == 0 ? "Add" : operation == 1 ? "Mul" : "Maximum", terms);
}

Value local_response(const Call& c) {
  const int64_t size = c.integer("local_size", 5);
  const double alpha = c.real("alpha", 1), beta = c.real("beta", 0.75);
  if (c.choice("norm_region", {"ACROSS_CHANNELS", "WITHIN_CHANNEL"}) == 0) {
    return response_norm(c[0], size / 2, size / 2, c.real("k", 1), alpha / static_cast<double>(size), beta);
  }
  const Value means = pool(c[0] * c[0], Kind::mean_with_padding, {.sizes = {size, size}, .pads = List(4, size / 2)});
  return c[0] * power(means * alpha + 1, -beta);
}

Values sliced(const Call& c) {
  const int64_t axis = c.integer("slice_dim", c.integer("axis", 1));
  List parts = c.ints("slice_point", List());
  if (parts.empty()) return split_evenly(c[0], axis, c.output_count);
  parts.push_back(c[0].length(axis));
  std::adjacent_difference(parts.begin(), parts.end(), parts.begin());
  return split(c[0], axis, parts);
}

Value cropped(const Call& c) {
  const List offsets = c.ints("offset", List{0}), axes = all_axes(c[0], c[0].axis(c.integer("axis", 2)));
  require(offsets.size() == 1 || offsets.size() == axes.size(), "the offsets {} are not one for each axis", offsets);
  Value y = c[0];
  for (size_t i = 0; i < axes.size(); ++i) y = slice(y, axes[i], offsets[i % offsets.size()], c[1].length(axes[i]));
  return y;
}

Value unit_length(const Call& c) {
  const Value squares = sum(c[0] * c[0], c.flag("across_spatial", true) ? all_axes(c[0], 1) : List{1}, true);
  return c[0] / sqrt(squares + c.real("eps", 1e-10)) * along(blob(c, 0), c[0], 1);
}

Value standardised(const Call& c) {
  const Moments found = moments(c[0], all_axes(c[0], c.flag("across_channels") ? 1 : 2));
  return c.flag("normalize_variance", true) ? (c[0] - found.mean) / (sqrt(found.variance) + c.real("eps", 1e-9))
                                            : c[0] - found.mean;
}

Value reduction(const Call& c) {
  const int operation = c.choice("operation", {"SUM", "ASUM", "SUMSQ", "MEAN"});
  const Value x = operation == 1 ? abs(c[0]) : operation == 2 ? c[0] * c[0] : c[0];
  return reduce(operation == 3 ? "ReduceMean" : "ReduceSum", x, all_axes(x, x.axis(c.integer("axis", 0))), false) *
         c.real("coeff", 1);
}

Value shuffled(const Call& c) {
  const Dims grouped = c[0].shape().with(c[0].axis(1), c.integer("group", 1)).inserted(2, -1);
  return reshape(moved(reshape(c[0], grouped), 1, 2), c[0].shape());
}

Value upsampled(const Call& c) {
  const int64_t stride = c.integer("stride", 2);
  return repeat_each(repeat_each(c[0], 2, c.integer("stride_h", stride)), 3, c.integer("stride_w", stride)) *
         c.real("scale", 1);
}

template <TypeName type>
Value as(const Call& c) {
  return call(type.text, {c[0]}, c.attributes);
}

}  // namespace

// clang-format off
UNCANNY_EXPANSIONS("caffe::",
    {"Convolution", convolution<convolve>}, {"ConvolutionDepthwise", convolution<convolve>},
    {"Deconvolution", convolution<convolve_transposed>}, {"InnerProduct", inner_product}, {"Pooling", pooling},
    {"BatchNorm", batch_normalisation}, {"Scale", scale}, {"Bias", [](const Call& c) { return c[0] + from_axis(c, c[1]); }},
    {"LRN", local_response}, {"Normalize", unit_length}, {"MVN", standardised}, {"Eltwise", elementwise}, {"Reduction", reduction},
    {"ReLU", [](const Call& c) { return c.real("negative_slope", 0) == 0 ? as<"Relu">(c) : as<"LeakyRelu">(c); }},
    {"ReLU6", as<"Relu6">}, {"PReLU", [](const Call& c) { return call("PRelu", {c[0], reshape(blob(c, 0), {-1})}); }},
    {"ELU", as<"Elu">}, {"Sigmoid", as<"Sigmoid">}, {"TanH", as<"Tanh">}, {"AbsVal", as<"Abs">}, {"BNLL", as<"Softplus">},
    {"Power", as<"Power">}, {"Exp", as<"Exp">}, {"Log", as<"Log">}, {"Dropout", as<"Identity">},
    {"Threshold", [](const Call& c) { return cast(c[0] > c.real("threshold", 0), c[0].dtype()); }},
    {"Softmax", [](const Call& c) { return softmax(c[0], c.integer("axis", 1)); }},
    {"Concat", [](const Call& c) { return concat(c.inputs, c.integer("concat_dim", c.integer("axis", 1))); }},
    {"Split", [](const Call& c) { return Values(c.output_count, c[0]); }}, {"Slice", sliced}, {"Crop", cropped},
    {"Flatten", as<"FlattenV2">}, {"Permute", as<"Permute">}, {"ShuffleChannel", shuffled}, {"Upsample", upsampled},
    {"Reshape", [](const Call& c) { return call("Reshape", {c[0], integers(c.ints("dim", List()))}, c.attributes); }},
    {"Tile", [](const Call& c) { return call("Tile", {c[0], integers(list_of(Dims::filled(c[0].rank(), 1).with(c[0].axis(c.integer("axis", 1)), c.integer("tiles"))))}); }});
// clang-format on

}  // namespace uncanny::graph
