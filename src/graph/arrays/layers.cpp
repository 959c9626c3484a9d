#include "graph/arrays/layers.h"

#include "ops/windows.h"

namespace uncanny::graph {
namespace {

Value convolution(const Value& x, const Value& weights, const Value& bias, Sliding sliding, int64_t groups,
                  bool is_transposed) {
  weights.require_rank(x.rank(), x.rank());
  x.require_rank(3, 5);
  sliding.sizes = list_of(weights.shape().last(x.rank() - 2));
  List extra;
  for (size_t side = 1; is_transposed && side < sliding.pads.size(); side += 2) {
    extra.push_back(-std::clamp<int64_t>(sliding.pads[side], -INT32_MAX, 0));
    sliding.pads[side] += extra.back();
  }
  sliding.complete(x);
  extra.resize(sliding.sizes.size());
  require(groups > 0 && groups <= INT32_MAX, "there are {} groups", groups);
  Attributes attributes = sliding.written();
  attributes.insert({{"groups", groups}, {"transposed", is_transposed}, {"output_padding", extra}});
  const Value flat = bias ? reshape(bias, {bias.count()}) : bias;
  return emit("uncanny::Convolution", {x, weights, cast(flat, x.dtype()), {}}, std::move(attributes));
}

Value norm(const Value& x, int64_t first, bool centres, double epsilon) {
  if (kFloats.has(x.dtype()) && x.count() != 0) {
    return emit("uncanny::Norm", {x, {}, {}}, {{"axis", x.axis(first)}, {"centres", centres}, {"epsilon", epsilon}});
  }
  const List axes = all_axes(x, x.axis(first));
  const Value centred = centres ? x - mean(x, axes, true) : x;
  return centred / sqrt(mean(centred * centred, axes, true) + epsilon);
}

Value affine(Value x, const Value& scale, const Value& shift) {
  if (scale) x = x * cast(scale, x.dtype());
  return shift ? x + cast(shift, x.dtype()) : x;
}

}  // namespace

void Sliding::complete(const Value& images) {
  images.require_rank(3, 5);
  const size_t axes = images.rank() - 2;
  const auto settle = [](List& list, const char* name, size_t count, int64_t least) {
    if (list.empty()) list.assign(count, least);
    require(list.size() == count && std::ranges::min(list) >= least && std::ranges::max(list) <= 1 << 24,
            "the {} are {}; there must be {}, each from {} to 2^24", name, list, count, least);
  };
  settle(sizes, "windows' sizes", axes, 1);
  settle(strides, "strides", axes, 1);
  settle(dilations, "dilations", axes, 1);
  settle(pads, "paddings", 2 * axes, 0);
}

void Sliding::pad_to_same(const Value& images, bool at_start) {
  pads.clear();
  complete(images);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t length = images.length(static_cast<int64_t>(axis) + 2);
    const int64_t total = std::max<int64_t>((length - 1) / strides[axis] * strides[axis] + span(axis) - length, 0);
    pads[2 * axis] = at_start ? total - total / 2 : total / 2;
    pads[2 * axis + 1] = total - pads[2 * axis];
  }
}

Sliding Sliding::read(const AttributeReader& given) {
  return {given.ints("sizes"), given.ints("strides"), given.ints("dilations"), given.ints("pads"),
          given.flag("rounds_up")};
}

Attributes Sliding::written() const {
  return {{"sizes", sizes}, {"strides", strides}, {"dilations", dilations}, {"pads", pads}, {"rounds_up", rounds_up}};
}

prim::Windows Sliding::windows() const {
  prim::Windows all;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    all[3 - sizes.size() + axis] = {sizes[axis], strides[axis], dilations[axis], pads[2 * axis], pads[2 * axis + 1]};
  }
  return all;
}

Value convolve(const Value& x, const Value& weights, const Value& bias, Sliding sliding, int64_t groups) {
  return convolution(x, weights, bias, std::move(sliding), groups, false);
}

Value convolve_transposed(const Value& x, const Value& weights, const Value& bias, Sliding sliding, int64_t groups) {
  return convolution(x, weights, bias, std::move(sliding), groups, true);
}

Value pool(const Value& x, prim::Pool::Kind kind, Sliding sliding, int64_t divisor) {
  if (bytes_of(x.dtype()) == 1) return cast(pool(cast(x, Dtype::f32), kind, std::move(sliding), divisor), x.dtype());
  sliding.complete(x);
  for (size_t side = 0; side < sliding.pads.size(); ++side) {
    require(sliding.pads[side] < sliding.span(side / 2), "the paddings {} are no smaller than the windows",
            sliding.pads);
  }
  Attributes attributes = sliding.written();
  attributes.insert({{"kind", fmt::underlying(kind)}, {"divisor", divisor}});
  return emit("uncanny::Pool", {x}, std::move(attributes));
}

Value places_of_maxima(const Value& x, Sliding sliding) {
  sliding.complete(x);
  return emit_all("uncanny::Maxima", {cast(x, Dtype::f32)}, sliding.written())[1];
}

Value batch_norm(const Value& x, const Value& scale, const Value& shift, const Value& mean, const Value& variance,
                 double epsilon, int64_t axis) {
  const Dtype dtype = x.dtype() == Dtype::f64 ? Dtype::f64 : Dtype::f32;
  const auto given = [&](const Value& vector, double usual) {
    return vector ? along(cast(vector, dtype), x, axis) : number(usual, dtype);
  };
  const Value factor = variance ? given(scale, 1) / sqrt(given(variance, 1) + epsilon) : given(scale, 1);
  return cast(cast(x, dtype) * factor + (given(shift, 0) - given(mean, 0) * factor), x.dtype());
}

Value layer_norm(const Value& x, int64_t first, const Value& scale, const Value& shift, double epsilon) {
  return affine(norm(x, first, /*centres=*/true, epsilon), scale, shift);
}

Value rms_norm(const Value& x, int64_t first, const Value& scale, double epsilon) {
  return affine(norm(x, first, /*centres=*/false, epsilon), scale, {});
}

Value group_norm(const Value& x, int64_t groups, const Value& scale, const Value& shift, double epsilon) {
  require(groups > 0 && x.length(1) % groups == 0, "{} groups do not divide {} channels", groups, x.length(1));
  const Value rows = reshape(widened(x), {x.length(0), groups, x.shape().without(0).product() / groups});
  return cast(batch_norm(reshape(norm(rows, 2, true, epsilon), x.shape()), scale, shift, {}, {}, 0), x.dtype());
}

Moments moments(const Value& x, const List& axes) {
  const Value wide = widened(x), centre = mean(wide, axes, true), centred = wide - centre;
  return {centre, mean(centred * centred, axes, true)};
}

Value response_norm(const Value& x, int64_t before, int64_t after, double bias, double alpha, double beta) {
  require(before >= 0 && after >= 0 && std::max(before, after) < 1 << 20, "the window reaches {} channels", after);
  const Value wide = widened(x);
  const Value squares = reshape(wide * wide, {x.length(0), 1, x.length(1), x.shape().last(x.rank() - 2).product()});
  const Sliding channels = {.sizes = {before + after + 1, 1}, .pads = {before, after, 0, 0}};
  const Value sums = reshape(pool(squares, prim::Pool::Kind::mean, channels, 1), x.shape());
  return cast(wide * power(sums * alpha + bias, -beta), x.dtype());
}

Value attend(const Value& query, const Value& key, const Value& value, const Value& bias, double scale) {
  for (const Value& operand : {query, key, value}) {
    operand.require_rank(4, 4);
    require(operand.dtype() == query.dtype() && kFloats.has(query.dtype()) && operand.count() != 0,
            "attention takes operands of one kind of float that are not empty");
  }
  require(key.shape().first(3) == value.shape().first(3) && key.length(0) == query.length(0) &&
              key.length(3) == query.length(3) && query.length(1) % key.length(1) == 0,
          "queries {}, keys {} and values {} do not agree", query.shape(), key.shape(), value.shape());
  const Value spread = bias ? broadcast(cast(bias, query.dtype()), query.shape().with(3, key.length(2))) : bias;
  return emit("uncanny::Attention", {query, key, value, spread}, {{"scale", scale}});
}

}  // namespace uncanny::graph
