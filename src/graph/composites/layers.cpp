// The Ascend IR's convolutions, pools, norms and resizing. Their lists have entries for the batch and the channels too.
#include "graph/arrays/layers.h"

namespace uncanny::graph {
namespace {

using Kind = prim::Pool::Kind;

constexpr int64_t kDhwcn = 31;

// As a program described an input, if it did.
int64_t format_of(const Call& c, size_t input) {
  const List formats = c.ints("_input_formats", List());
  return input < formats.size() ? formats[input] : fmt::underlying(Format::nd);
}

// A convolution follows its input's description, if that names the dimensions.
bool has_channels_last(const Call& c, int input) {
  const int64_t format = format_of(c, input);
  const bool is_last = format == fmt::underlying(Format::nhwc),
             is_named = is_last || format == fmt::underlying(Format::nchw);
  return (is_named && c.has("offset_x")) || !c.has("data_format") ? is_last : c.text("data_format").ends_with('C');
}

class Images {
 public:
  explicit Images(const Call& c, int input = 0)
      : c_(c),
        has_channels_last_(has_channels_last(c, input)),
        x(has_channels_last_ ? moved(c[input], -1, 1) : c[input]) {}

  Value restored(const Value& y) const { return has_channels_last_ ? moved(y, 1, -1) : y; }

  List lengths_of(const List& all) const {
    require(std::ssize(all) == x.rank() && x.rank() > 2, "{} is not one for each axis of the shape {}", all, x.shape());
    return has_channels_last_ ? List(all.begin() + 1, all.end() - 1) : List(all.begin() + 2, all.end());
  }

  // A padding of -1, or one that is called SAME, gives a window for each stride.
  Sliding sliding(List sizes, const Value& images, const char* dilations = "dilations") const {
    Sliding sliding = {std::move(sizes), lengths_of(c_.ints("strides")),
                       c_.has(dilations) ? lengths_of(c_.ints(dilations)) : List()};
    const std::string padding = c_.text("padding", c_.text("padding_mode", "CALCULATED"));
    require(padding == "SAME" || padding == "VALID" || padding == "CALCULATED", "the padding is \"{}\"", padding);
    if (padding == "CALCULATED") sliding.pads = c_.ints("pads");
    if (padding == "SAME" || std::ranges::count(sliding.pads, -1) != 0) sliding.pad_to_same(images);
    sliding.rounds_up = c_.flag("ceil_mode");
    return sliding;
  }

  // With its two kinds of channel first. An undescribed one is as TensorFlow has it if the channels are last.
  Value filter(int input) const {
    const int64_t format = format_of(c_, input);
    const bool is_tensorflows = format == fmt::underlying(Format::hwcn) || format == kDhwcn ||
                                (format == fmt::underlying(Format::nd) && has_channels_last_);
    if (is_tensorflows) return moved(moved(c_[input], -2, 0), -1, 0);
    const bool is_last = format == fmt::underlying(Format::nhwc) || format == fmt::underlying(Format::ndhwc);
    return is_last ? moved(c_[input], -1, 1) : c_[input];
  }

 private:
  const Call& c_;
  bool has_channels_last_;

 public:
  const Value x;
};

List sizes_of(const Value& filter) {
  filter.require_rank(3, 5);
  return list_of(filter.shape().last(filter.rank() - 2));
}

Value convolution(const Call& c) {
  require_implemented(!c.optional(3) && c.integer("offset_x") == 0, "a convolution with offsets");
  const Images images(c);
  const Value filter = images.filter(1);
  // TensorFlow leaves the groups to the shapes.
  const int64_t groups =
      c.integer("groups") > 1 ? c.integer("groups") : images.x.length(1) / std::max<int64_t>(filter.length(1), 1);
  return images.restored(convolve(images.x, filter, c.optional(2), images.sliding(sizes_of(filter), images.x), groups));
}

Value depthwise_convolution(const Call& c) {
  const Images images(c);
  const Value filter = unsqueeze(flatten(moved(images.filter(1), 0, 1), 0, 2), {1});
  return images.restored(
      convolve(images.x, filter, c.optional(2), images.sliding(sizes_of(filter), images.x), images.x.length(1)));
}

Value transposed_convolution(const Call& c, int input, int weights, const Value& bias) {
  const Images images(c, input);
  const Value filter = images.filter(weights);
  const List wanted = images.lengths_of(c[0].ints());
  Sliding sliding = images.sliding(sizes_of(filter), full(Dims{1, 1} + Dims(wanted), 0, Dtype::f32));
  sliding.complete(images.x);
  const List extra = c.has("output_padding") ? images.lengths_of(c.ints("output_padding")) : List(wanted.size());
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    const int64_t whole =
        Dims{images.x.length(static_cast<int64_t>(axis) + 2) - 1, sliding.strides[axis]}.product() + sliding.span(axis);
    int64_t& after = sliding.pads[2 * axis + 1];
    after = wanted[axis] > 0 ? whole - sliding.pads[2 * axis] - wanted[axis] : after - extra[axis];
  }
  return images.restored(convolve_transposed(images.x, filter, bias, sliding, c.integer("groups")));
}

Value pooling(const Call& c, Kind kind) {
  const Images images(c);
  if (c.flag("global_pooling")) {
    return images.restored(
        reduce(kind == Kind::maximum ? "ReduceMax" : "ReduceMean", images.x, all_axes(images.x, 2), true));
  }
  return images.restored(pool(images.x, kind, images.sliding(images.lengths_of(c.ints("ksize")), images.x),
                              c.integer("divisor_override", 0)));
}

// Its lists have the channels last, though its tensors do not. The device's second output is a mask of its own.
Value pool_for_training(const Call& c) {
  const auto middle = [&](const char* name) { return list_of(Dims(c.ints(name, List(4, 1))).first(3).last(2)); };
  const List pads = middle("pads");
  return pool(c[0], Kind::maximum,
              {middle("ksize"),
               middle("strides"),
               middle("dilation"),
               {pads[0], pads[0], pads[1], pads[1]},
               c.flag("ceil_mode")});
}

Values batch_normalisation(const Call& c) {
  const Images images(c);
  Value mean = c.optional(3), variance = c.optional(4), unbiased = variance;
  if (c.flag("is_training")) {
    const Moments found = moments(images.x, list_of(Dims(all_axes(images.x)).without(images.x.axis(1))));
    const auto count = static_cast<double>(images.x.shape().without(1).product());
    mean = reshape(found.mean, {-1}), variance = reshape(found.variance, {-1});
    unbiased = variance * (count / std::max(count - 1, 1.0));
  }
  return {images.restored(batch_norm(images.x, c[1], c[2], mean, variance, c.real("epsilon"))), mean, unbiased, mean,
          variance};
}

Values normalised(const Call& c, int64_t first, const Value& scale, const Value& shift, bool gives_variance) {
  const Moments found = moments(c[0], all_axes(c[0], c[0].axis(first)));
  const Value spread = gives_variance ? found.variance : call("Rsqrt", {found.variance + c.real("epsilon")});
  const Dtype dtype = scale ? scale.dtype() : c[0].dtype();
  return {layer_norm(c[0], first, scale, shift, c.real("epsilon")), cast(found.mean, dtype), cast(spread, dtype)};
}

Values grouped_norm(const Call& c) {
  const Value y = group_norm(c[0], c.integer("num_groups"), c[1], c[2], c.real("eps"));
  const Moments found = moments(reshape(c[0], {c[0].length(0), c.integer("num_groups"), -1}), {2});
  return {y, cast(squeeze(found.mean, {2}), y.dtype()), cast(squeeze(found.variance, {2}), y.dtype())};
}

Value local_response(const Call& c) {
  require_implemented(c.text("norm_region") == "ACROSS_CHANNELS", "a norm within channels");
  const Images images(c);
  const int64_t radius = c.integer("depth_radius");
  return images.restored(response_norm(images.x, radius, radius, c.real("bias"), c.real("alpha"), c.real("beta")));
}

Value resized(const Call& c, Resizing::Mode mode) {
  using enum Resizing::Centres;
  const Images images(c);
  const List size = c[1].ints();
  require(size.size() == 2, "the size {} is no height and width", size);
  const bool is_nearest = mode == Resizing::Mode::nearest, has_corners = c.flag("align_corners");
  const Resizing resizing = {mode,
                             has_corners                     ? corners
                             : !c.flag("half_pixel_centers") ? asymmetric
                             : is_nearest                    ? tf_nearest
                                                             : half_pixel,
                             has_corners ? Resizing::Rounding::half_up : Resizing::Rounding::down};
  const auto axis = [&](int64_t index) {
    return Resizing::Axis{index + 2, size[index],
                          static_cast<double>(size[index]) / static_cast<double>(images.x.length(index + 2))};
  };
  return images.restored(
      resize(is_nearest ? images.x : cast(images.x, c.dtype("dtype")), resizing, {axis(0), axis(1)}));
}

}  // namespace

// clang-format off
UNCANNY_EXPANSIONS("",
    {"Conv2D", convolution}, {"Conv3D", convolution}, {"DepthwiseConv2D", depthwise_convolution},
    {"Conv2DTranspose", [](const Call& c) { return transposed_convolution(c, 1, 2, c.optional(3)); }},
    {"Conv2DBackpropInput", [](const Call& c) { return transposed_convolution(c, 2, 1, {}); }},
    {"MaxPool", [](const Call& c) { return pooling(c, Kind::maximum); }},
    {"MaxPoolV3", [](const Call& c) { return pooling(c, Kind::maximum); }},
    {"MaxPoolWithArgmaxV1", pool_for_training},
    {"AvgPool", [](const Call& c) { return pooling(c, Kind::mean); }},
    {"AvgPoolV2", [](const Call& c) { return pooling(c, c.flag("exclusive") ? Kind::mean : Kind::mean_with_padding); }},
    {"GlobalAveragePool", [](const Call& c) { return mean(c[0], all_axes(c[0], 2), true); }},
    {"BatchNorm", batch_normalisation},
    {"BNInfer", [](const Call& c) { const Images images(c); return images.restored(batch_norm(images.x, c[1], c[2], c[3], c[4], c.real("epsilon"))); }},
    {"LayerNorm", [](const Call& c) { return normalised(c, c.integer("begin_norm_axis"), c[1], c[2], true); }},
    {"LayerNormV3", [](const Call& c) { return normalised(c, c.integer("begin_norm_axis"), c[1], c[2], false); }},
    {"LayerNormV4", [](const Call& c) { return normalised(c, -c[1].count(), c.optional(2), c.optional(3), false); }},
    {"GroupNorm", grouped_norm}, {"LRN", local_response},
    {"ResizeBilinearV2", [](const Call& c) { return resized(c, Resizing::Mode::linear); }},
    {"ResizeNearestNeighborV2", [](const Call& c) { return resized(c, Resizing::Mode::nearest); }});
// clang-format on

}  // namespace uncanny::graph
