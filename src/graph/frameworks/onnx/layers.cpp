// Convolutions, pools, norms, operators on images, and quantisation.
#include "graph/frameworks/onnx/onnx.h"

namespace uncanny::graph::onnx {
namespace {

using Kind = prim::Pool::Kind;

enum Padding : uint8_t { kGiven, kSameUpper, kSameLower, kValid };
int padding_of(const Call& c) { return c.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}); }

Sliding given_sliding(const Call& c, const Value& x, const Value& weights = {}) {
  Sliding sliding = {c.ints("kernel_shape", List()), c.ints("strides", List()), c.ints("dilations", List())};
  if (weights && weights.rank() > 2) sliding.sizes = list_of(weights.shape().last(weights.rank() - 2));
  const List pads = padding_of(c) == kGiven ? c.ints("pads", List()) : List();
  for (size_t i = 0; i < pads.size(); ++i) sliding.pads.push_back(pads[i / 2 + i % 2 * (pads.size() / 2)]);
  sliding.rounds_up = c.flag("ceil_mode") && padding_of(c) == kGiven;
  sliding.complete(x);
  return sliding;
}

Sliding sliding_of(const Call& c, const Value& x, const Value& weights = {}) {
  Sliding sliding = given_sliding(c, x, weights);
  if (padding_of(c) == kSameUpper || padding_of(c) == kSameLower) sliding.pad_to_same(x, padding_of(c) == kSameLower);
  return sliding;
}

Value convolved(const Call& c, const Value& x, const Value& weights, const Value& bias) {
  return convolve(x, weights, bias, sliding_of(c, x, weights), c.integer("group", 1));
}

Value convolved_back(const Call& c) {
  Sliding sliding = given_sliding(c, c[0], c[1]);
  const size_t axes = sliding.sizes.size();
  const List extra = c.ints("output_padding", List(axes)), wanted = c.ints("output_shape", List());
  require(extra.size() == axes && (wanted.empty() || wanted.size() >= axes), "a list lacks an entry for each axis");
  for (size_t axis = 0; axis < axes; ++axis) {
    int64_t &before = sliding.pads[2 * axis], &after = sliding.pads[2 * axis + 1];
    if (!wanted.empty() || padding_of(c) == kSameUpper || padding_of(c) == kSameLower) {
      const int64_t stride = sliding.strides[axis],
                    spread = Dims{c[0].length(static_cast<int64_t>(axis) + 2), stride}.product();
      const int64_t length = wanted.empty() ? spread : wanted[wanted.size() - axes + axis];
      const int64_t total = spread - stride + sliding.span(axis) + extra[axis] - length;
      before = std::max<int64_t>(padding_of(c) == kSameUpper ? total / 2 : total - total / 2, 0);
      after = total - before;
    }
    after -= extra[axis];
  }
  return convolve_transposed(c[0], c[1], c.optional(2), sliding, c.integer("group", 1));
}

// Where each plane starts, if all are laid end to end.
Value plane_starts(const Value& x, int64_t plane) {
  return reshape(counting(x.length(0) * x.length(1)), x.shape().first(2) + Dims::filled(x.rank() - 2, 1)) *
         Scalar::whole(plane);
}

Values max_pool(const Call& c) {
  const Value& x = c[0];
  const Value y = pool(x, Kind::maximum, sliding_of(c, x));
  if (c.output_count < 2) return {y};
  const Dims image = x.shape().last(x.rank() - 2);
  Value places = cast(places_of_maxima(x, sliding_of(c, x)), Dtype::i64);
  if (c.flag("storage_order")) {
    Value turned = like(places, 0);
    for (int axis = image.size() - 1; axis >= 0; --axis) {
      turned = turned * Scalar::whole(image[axis]) + places % Scalar::whole(image[axis]);
      places = places / Scalar::whole(image[axis]);
    }
    places = turned;
  }
  return {y, places + plane_starts(x, image.product())};
}

Value unpooled(const Call& c) {
  const Sliding sliding = given_sliding(c, c[0]);
  Dims shape = c[0].shape();
  for (size_t axis = 0; axis < sliding.sizes.size(); ++axis) {
    int64_t& length = shape[static_cast<int64_t>(axis) + 2];
    length = Dims{length - 1, sliding.strides[axis]}.product() + sliding.sizes[axis] - sliding.pads[2 * axis] -
             sliding.pads[2 * axis + 1];
  }
  // The indices count in the shape that is given, if there is one, as they do in ONNX Runtime.
  if (c.optional(2)) shape = Dims(c[2].ints());
  const Value zeros = full({shape.product()}, 0, c[0].dtype());
  return reshape(scatter_elements(zeros, reshape(c[1], {c[1].count()}), reshape(c[0], {c[0].count()}), 0, "none"),
                 shape);
}

Value by_norm(const Call& c, const auto& add_up) {
  const auto p = static_cast<double>(c.integer("p", 2));
  return cast(power(add_up(power(abs(widened(c[0])), p)), 1 / p), c[0].dtype());
}

Values batch_normalised(const Call& c) {
  const double epsilon = c.real("epsilon", 1e-5), kept = c.real("momentum", 0.9);
  const int axis = c[0].rank() == 1 ? 0 : 1;
  if (!c.flag("training_mode")) return {batch_norm(c[0], c[1], c[2], c[3], c[4], epsilon, axis)};
  const Moments found = moments(c[0], list_of(Dims(all_axes(c[0])).without(c[0].axis(axis))));
  const auto running = [&](const Value& old, const Value& fresh) {
    return old * kept + cast(reshape(fresh, old.shape()), old.dtype()) * (1 - kept);
  };
  return {batch_norm(c[0], c[1], c[2], found.mean, found.variance, epsilon, axis), running(c[3], found.mean),
          running(c[4], found.variance)};
}

Values layer_normalised(const Call& c) {
  const int64_t axis = c.integer("axis", -1);
  const double epsilon = c.real("epsilon", 1e-5);
  const Value y = layer_norm(c[0], axis, c[1], c.optional(2), epsilon);
  if (c.output_count < 2) return {y};
  const Moments found = moments(c[0], all_axes(c[0], c[0].axis(axis)));
  const Dtype dtype = dtype_in(c, "stash_type", Dtype::f32);
  return {y, cast(found.mean, dtype), cast(call("Rsqrt", {found.variance + epsilon}), dtype)};
}

// Version 18 has weights for each group.
Value group_normalised(const Call& c) {
  const auto by_channel = [&](const Value& weights) {
    return repeat_each(weights, 0, c[0].length(1) / std::max<int64_t>(weights.count(), 1));
  };
  return group_norm(c[0], c.integer("num_groups"), by_channel(c[1]), by_channel(c[2]), c.real("epsilon", 1e-5));
}

Value unit_length(const Call& c) {
  const Value x = widened(c[0]);
  const List axes = {c.integer("axis", -1)};
  const Value size = c.integer("p", 2) == 1 ? sum(abs(x), axes, true) : sqrt(sum(x * x, axes, true));
  return cast(where(equal(size, 0), like(x, 0), x / size), c[0].dtype());
}

Value standardised(const Call& c) {
  const Moments found = moments(c[0], c.ints("axes", List{0, 2, 3}));
  return cast((widened(c[0]) - found.mean) / (sqrt(found.variance) + c.real("epsilon", 1e-9)), c[0].dtype());
}

Value response_normalised(const Call& c) {
  const int64_t size = c.integer("size");
  return response_norm(c[0], (size - 1) / 2, size / 2, c.real("bias", 1),
                       c.real("alpha", 1e-4) / static_cast<double>(size), c.real("beta", 0.75));
}

Resizing resizing_of(const Call& c) {
  const auto mode = static_cast<Resizing::Mode>(
      c.text("mode", "") == "bilinear" ? 1 : c.choice("mode", {"nearest", "linear", "cubic"}));
  if (version(c) < 11) return {mode, Resizing::Centres::asymmetric, Resizing::Rounding::down};
  const int centres = c.choice("coordinate_transformation_mode",
                               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const int rounding = c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  return {mode,
          static_cast<Resizing::Centres>(centres),
          static_cast<Resizing::Rounding>(rounding),
          c.real("cubic_coeff_a", -0.75),
          c.real("extrapolation_value", 0),
          c.flag("exclude_outside"),
          c.flag("antialias")};
}

Value resized(const Call& c) {
  const Resizing resizing = resizing_of(c);
  const List axes = c.ints("axes", all_axes(c[0])), sizes = c.optional(3) ? c[3].ints() : List();
  const auto old = [&](size_t i) { return static_cast<double>(c[0].length(axes[i])); };
  const std::vector<float> listed = c.reals("scales", std::vector<float>());
  std::vector<double> scales(listed.begin(), listed.end());
  if (sizes.empty() && listed.empty()) scales = c[version(c) < 11 ? 1 : 2].reals();
  require(scales.size() + sizes.size() == axes.size() && !axes.empty(), "it needs a scale or a size for each axis");
  for (size_t i = 0; i < sizes.size(); ++i) scales.push_back(static_cast<double>(sizes[i]) / old(i));
  const int policy = sizes.empty() ? 0 : c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != 0) scales.assign(axes.size(), policy == 1 ? std::ranges::min(scales) : std::ranges::max(scales));
  const std::vector<double> crop =
      resizing.centres == Resizing::Centres::cropped ? c[1].reals() : std::vector<double>();
  require(crop.empty() || crop.size() == 2 * axes.size(), "roi does not have two entries for each axis");
  std::vector<Resizing::Axis> all;
  for (size_t i = 0; i < axes.size(); ++i) {
    // A scale is a float, and so is its product, or 0.6 times 5 would be under 3.
    const double length = policy != 0 ? std::floor(scales[i] * old(i) + 0.5) : static_cast<float>(scales[i] * old(i));
    all.push_back({axes[i], policy == 0 && !sizes.empty() ? sizes[i] : Scalar(length).integer, scales[i]});
    if (!crop.empty()) all.back().from = crop[i], all.back().to = crop[axes.size() + i];
  }
  return resize(c[0], resizing, all);
}

Value sampled(const Call& c) {
  const std::string mode = c.text("mode", "linear");
  return call(c[0].rank() == 5 ? "GridSampler3D" : "GridSampler2D", {c[0], cast(c[1], c[0].dtype())},
              {{"interpolation_mode", mode == "linear" || mode == "cubic" ? "bi" + mode : mode},
               {"padding_mode", c.text("padding_mode", "zeros")},
               {"align_corners", c.flag("align_corners")}});
}

Value affine_grid(const Call& c) {
  const List size = c[1].ints();
  require(size.size() == 4 || size.size() == 5, "the size {} is no image's", size);
  const Dims image = Dims(size).last(static_cast<int>(size.size()) - 2);
  const Value ones = full(image, 1, c[0].dtype());
  Values coordinates;
  for (int axis = image.size() - 1; axis >= 0; --axis) {
    const auto length = static_cast<double>(image[axis]);
    const double step = 2 / (c.flag("align_corners") ? std::max(length - 1, 1.0) : length);
    const Value line = ramp(image[axis], c.flag("align_corners") ? -1 : step / 2 - 1, step, c[0].dtype());
    coordinates.push_back(broadcast(along(line, ones, axis), image));
  }
  coordinates.push_back(ones);
  const Value points = flatten(stack(coordinates, -1), 0, image.size());
  return reshape(matmul(points, moved(c[0], -1, -2)), Dims{c[0].length(0)} + image + Dims{image.size()});
}

Value aligned_regions(const Call& c) {
  const bool is_centred =
      version(c) >= 16 && c.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;
  const Attributes attributes = {{"spatial_scale", c.real("spatial_scale", 1)},
                                 {"pooled_height", c.integer("output_height", 1)},
                                 {"pooled_width", c.integer("output_width", 1)},
                                 {"sample_num", c.integer("sampling_ratio", 0)},
                                 {"roi_end_mode", is_centred ? 2 : 0}};
  if (c.choice("mode", {"avg", "max"}) == 0) {
    return call("ROIAlign", {c[0], concat({unsqueeze(cast(c[2], Dtype::f32), {1}), cast(c[1], Dtype::f32)}, 1)},
                attributes);
  }
  require_implemented(!is_centred, "RoiAlign's maximum with half_pixel");
  return emit("uncanny::RoiMaximum", {c[0], c[1], c[2]}, attributes);
}

Value suppressed(const Call& c) {
  const auto limit = [&](int input, double usual) {
    return std::vector{static_cast<float>(c.optional(input) ? c[input].scalar().real : usual)};
  };
  const Value rows = emit("uncanny::Suppress", {c[0], c[1]},
                          {{"most", List{c.optional(2) ? std::max<int64_t>(c[2].integer(), 0) : 0}},
                           {"overlap", limit(3, 0)},
                           {"score", limit(4, -HUGE_VAL)},
                           {"has_centres", c.flag("center_point_box")}});
  return slice(rows, 0, 0, nonzero(select(rows, 1, 0) >= 0).length(0));
}

// A transposed convolution puts each element of a window in its place.
Value columns_to_image(const Call& c) {
  const Dims image(c[1].ints()), block(c[2].ints());
  c[0].require_rank(3, 3);
  const Value model = full(Dims{1, 1} + image, 0, c[0].dtype());
  Sliding sliding = given_sliding(c, model, full(Dims{1, 1} + block, 0, c[0].dtype()));
  Dims windows;
  for (size_t axis = 0; axis < sliding.sizes.size(); ++axis) {
    int64_t& after = sliding.pads[2 * axis + 1];
    const int64_t room = image[static_cast<int64_t>(axis)] + sliding.pads[2 * axis] + after - sliding.span(axis);
    windows.push_back(room / sliding.strides[axis] + 1);
    after -= room % sliding.strides[axis];
  }
  const Value taps = counting(block.product());
  const Value picks = reshape(cast(equal(unsqueeze(taps, {1}), taps), c[0].dtype()), Dims{taps.count(), 1} + block);
  const Value planes = convolve_transposed(reshape(c[0], Dims{-1, taps.count()} + windows), picks, {}, sliding, 1);
  return reshape(planes, Dims{c[0].length(0), -1} + image);
}

// ---- Quantisation

// A scale or a zero point, shaped to broadcast.
Value spread(const Call& c, const Value& given) {
  const int64_t axis = c.integer("axis", 1), block = c.integer("block_size", 0);
  if (block > 0) return slice(repeat_each(given, axis, block), axis, 0, c[0].length(axis));
  return given.count() == 1 ? reshape(given, {}) : along(given, c[0], axis);
}

Value saturated(const Value& scaled, const Value& zero, Dtype dtype) {
  require_implemented((kIntegers | kWideUnsigned).has(dtype) && bits_of(dtype) <= 16, "quantising to {}", dtype);
  const double span = 1 << bits_of(dtype), low = kIntegers.has(dtype) && dtype != Dtype::u8 ? -span / 2 : 0;
  const Value whole = widened(call("Round", {scaled}));
  return cast(clip(zero ? whole + cast(zero, whole.dtype()) : whole, low, low + span - 1), dtype);
}

Value quantised(const Call& c) {
  const Dtype dtype = c.optional(2) ? c[2].dtype() : dtype_in(c, "output_dtype", Dtype::u8);
  const Dtype precision = dtype_in(c, "precision", c[1].dtype());
  return saturated(cast(c[0], precision) / cast(spread(c, c[1]), precision), c.optional(2) ? spread(c, c[2]) : Value(),
                   dtype);
}

Value less_zero(const Value& x, const Value& zero, Dtype dtype) {
  return zero ? cast(x, dtype) - cast(zero, dtype) : cast(x, dtype);
}

Value dequantised(const Call& c) {
  const Value whole = less_zero(c[0], c.optional(2) ? spread(c, c[2]) : Value(), Dtype::f32);
  return cast(whole * widened(spread(c, c[1])), dtype_in(c, "output_dtype", c[1].dtype()));
}

Values quantised_to_fit(const Call& c) {
  const Value& x = c[0];
  const Value low = minimum(reduce("ReduceMin", x, all_axes(x), false), like(x, 0));
  const Value span = maximum(reduce("ReduceMax", x, all_axes(x), false), like(x, 0)) - low;
  const Value scale = where(equal(span, 0), like(x, 1), span / 255), zero = saturated(-low / scale, {}, Dtype::u8);
  return {saturated(x / scale, zero, Dtype::u8), scale, zero};
}

Value by_row(const Value& given) {
  return given && given.rank() == 1 && given.count() > 1 ? unsqueeze(given, {1}) : given;
}

// In DOUBLE, where they are exact.
Value integer_product(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero) {
  return matmul(less_zero(a, by_row(a_zero), Dtype::f64), less_zero(b, b_zero, Dtype::f64));
}

// In FLOAT, where sums are exact up to 2^24. So the weights go in two halves of four bits.
Value integer_convolution(const Call& c, const Value& x, const Value& x_zero, const Value& w, const Value& w_zero) {
  const Value centred = less_zero(x, x_zero, Dtype::f32),
              weights = less_zero(w, w_zero ? along(w_zero, w, 0) : w_zero, Dtype::f32);
  const Value high = call("Round", {weights / 16});
  const auto exact = [&](const Value& part) {
    return cast(call("Round", {convolved(c, centred, part, {})}), Dtype::i32);
  };
  return exact(high) * 16 + exact(weights - high * 16);
}

Value requantised_product(const Call& c) {
  const Value scale = cast(by_row(c[1]) * c[4] / by_row(c[6]), Dtype::f64);
  return saturated(integer_product(c[0], c[2], c[3], c[5]) * scale, by_row(c[7]), c[7].dtype());
}

Value requantised_convolution(const Call& c) {
  Value sums = integer_convolution(c, c[0], c[2], c[3], c[5]);
  if (c.optional(8)) sums = sums + along(c[8], sums, 1);
  return saturated(cast(sums, Dtype::f32) * along(c[1] * c[4] / c[6], sums, 1), c[7], c[7].dtype());
}

}  // namespace

// clang-format off
UNCANNY_ONNX(
    {"Conv", [](const Call& c) { return convolved(c, c[0], c[1], c.optional(2)); }}, {"ConvTranspose", convolved_back},
    {"MaxPool", max_pool}, {"MaxUnpool", unpooled},
    {"AveragePool", [](const Call& c) { return pool(c[0], c.flag("count_include_pad") ? Kind::mean_with_padding : Kind::mean, sliding_of(c, c[0])); }},
    {"LpPool", [](const Call& c) { return by_norm(c, [&](const Value& x) { return pool(x, Kind::mean, sliding_of(c, x), 1); }); }},
    {"GlobalAveragePool", [](const Call& c) { return mean(c[0], all_axes(c[0], 2), true); }},
    {"GlobalMaxPool", [](const Call& c) { return reduce("ReduceMax", c[0], all_axes(c[0], 2), true); }},
    {"GlobalLpPool", [](const Call& c) { return by_norm(c, [](const Value& x) { return sum(x, all_axes(x, 2), true); }); }},
    {"BatchNormalization", batch_normalised}, {"LayerNormalization", layer_normalised}, {"GroupNormalization", group_normalised},
    {"InstanceNormalization", [](const Call& c) { return group_norm(c[0], c[0].length(1), c[1], c[2], c.real("epsilon", 1e-5)); }},
    {"RMSNormalization", [](const Call& c) { return rms_norm(c[0], c.integer("axis", -1), c[1], c.real("epsilon", 1e-5)); }},
    {"LpNormalization", unit_length}, {"MeanVarianceNormalization", standardised}, {"LRN", response_normalised},
    {"Resize", resized}, {"Upsample", resized}, {"GridSample", sampled}, {"AffineGrid", affine_grid},
    {"RoiAlign", aligned_regions}, {"NonMaxSuppression", suppressed}, {"Col2Im", columns_to_image},
    {"QuantizeLinear", quantised}, {"DequantizeLinear", dequantised}, {"DynamicQuantizeLinear", quantised_to_fit},
    {"MatMulInteger", [](const Call& c) { return cast(integer_product(c[0], c.optional(2), c[1], c.optional(3)), Dtype::i32); }},
    {"ConvInteger", [](const Call& c) { return integer_convolution(c, c[0], c.optional(2), c[1], c.optional(3)); }},
    {"QLinearMatMul", requantised_product}, {"QLinearConv", requantised_convolution});
// clang-format on

}  // namespace uncanny::graph::onnx
