// The packing is traced like any other work on constants, and so is folded.
#include "graph/arrays/layers.h"
#include "graph/fusion.h"
#include "primitives/layer.h"
#include "primitives/offers.h"

namespace uncanny::graph {
namespace {

using prim::Layer;

// With fewer tiles, reading four times the weights costs more than the products that are saved.
constexpr int64_t kLeastWinogradTiles = 12, kLeastWinogradChannels = 16;

// From [points, depth, outputs].
Value in_panels(const Value& weights) {
  const int64_t spare = -weights.length(2) & (Layer::kPanel - 1);
  const Value padded = pad(weights, {0, 0, 0, 0, 0, spare});
  return moved(reshape(padded, padded.shape().first(2) + Dims{-1, Layer::kPanel}), 2, 0);
}

bool suits_winograd(const Sliding& sliding, const Value& weights, const Dims& result) {
  return sliding.sizes == List{3, 3} && sliding.strides == List{1, 1} && sliding.dilations == List{1, 1} &&
         std::min(weights.length(0), weights.length(1)) >= kLeastWinogradChannels &&
         result[0] * ((result[2] + 3) / 4) * ((result[3] + 3) / 4) >= kLeastWinogradTiles &&
         std::min(result[2], result[3]) >= 3;
}

Value winograd_points(const Value& weights) {
  constexpr double a = prim::kWinogradNear, b = prim::kWinogradFar;
  constexpr double kPowers[6][3] = {{1, 0, 0}, {1, a, a * a}, {1, -a, a * a}, {1, b, b * b}, {1, -b, b * b}, {0, 0, 1}};
  std::vector<double> factors;
  for (const auto& down : kPowers) {
    for (const auto& across : kPowers) {
      for (int tap = 0; tap < 9; ++tap) factors.push_back(down[tap / 3] * across[tap % 3]);
    }
  }
  const Value taps = reshape(transpose(weights, {2, 3, 1, 0}), {9, -1});
  return reshape(matmul(reshape(reals(factors), {Layer::kWinogradPoints, 9}), taps),
                 {Layer::kWinogradPoints, weights.length(1), weights.length(0)});
}

}  // namespace

void pack_weights(Operation& layer) {
  const bool is_linear = layer.type == "uncanny::Linear";
  if (!is_linear && layer.type != "uncanny::Convolution") return;
  const AttributeReader options(layer.attributes);
  const Value weights = layer.inputs[1];
  const bool is_usual = weights.dtype() == Dtype::f32 && layer.inputs[0].dtype() == Dtype::f32 && weights.rank() < 5 &&
                        options.integer("groups", 1) == 1 && !options.flag("transposed");
  const bool is_empty = weights.count() == 0 || layer.inputs[0].count() == 0;
  if (!weights.is_constant() || !is_usual || is_empty || options.flag("packed") || !prim::is_offered(Layer::kName))
    return;
  Value packed;
  if (is_linear) {
    packed = in_panels(unsqueeze(weights, {0}));
  } else if (suits_winograd(Sliding::read(options), weights, layer.results[0].shape)) {
    packed = in_panels(winograd_points(weights));
  } else {
    packed = in_panels(reshape(moved(moved(weights, 1, -1), 0, -1), {1, -1, weights.length(0)}));
  }
  // So few outputs may fill a panel that it is too large to fold.
  if (!packed.is_constant()) return;
  layer.inputs[1] = packed;
  layer.attributes.emplace("packed", true);
}

}  // namespace uncanny::graph
