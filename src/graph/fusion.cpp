// Each pattern is found from its last operation, which then takes the place of them all.
#include "graph/fusion.h"

#include <numbers>

#include "graph/arrays/layers.h"
#include "graph/evaluate.h"
#include "primitives/layer.h"

namespace uncanny::graph {
namespace {

using Activation = prim::Layer::Activation;

// The inputs of a layer and of a norm.
enum : uint8_t { kWeights = 1, kBias = 2, kResidual = 3 };

// Its maker, if that has the type and only so many read the value. No copy of the value may be alive.
const Operation* made_by(const Value& value, std::string_view type, int64_t readers = 1) {
  if (!value || value.is_constant() || value.shared().use_count() != readers) return nullptr;
  const Operation* maker = value.datum().maker.get();
  return maker != nullptr && maker->type == type && !maker->is_custom ? maker : nullptr;
}

std::optional<double> number_in(const Value& value) {
  if (!value || !value.is_constant() || value.count() != 1 || !kReals.has(value.dtype())) return {};
  return value.scalar().real;
}

bool is_near(std::optional<double> number, double wanted) { return number && std::abs(*number - wanted) < 1e-4; }

// A product, with its constant numbers gathered.
struct Product {
  explicit Product(const Value& value) { add(value, 0); }
  explicit Product(const Operation& operation) { open(operation, 0); }

  bool open(const Operation& operation, int depth) {
    const auto divisor = operation.type == "RealDiv" ? number_in(operation.inputs[1]) : std::nullopt;
    if (operation.type != "Mul" && !divisor) return false;
    add(operation.inputs[0], depth);
    divisor ? void(coefficient /= *divisor) : add(operation.inputs[1], depth);
    return true;
  }
  void add(const Value& value, int depth) {
    if (const std::optional<double> number = number_in(value)) return void(coefficient *= *number);
    const Operation* maker = made_by(value, "Mul") != nullptr ? made_by(value, "Mul") : made_by(value, "RealDiv");
    if (depth == kMostDepth || maker == nullptr || !open(*maker, depth + 1)) factors.push_back(&value);
  }

  static constexpr int kMostDepth = 3;
  double coefficient = 1;
  std::vector<const Value*> factors;
};

// Tries a pattern with two operands in either order.
Value either_way(const Value& a, const Value& b, const auto& match) {
  const Value found = match(a, b);
  return found ? found : match(b, a);
}

// x (1 + erf(x / √2)) / 2, and x sigmoid(x).
Value as_activation(const Operation& last) {
  const Product product(last);
  if (product.factors.size() != 2 || !kFloats.has(last.results[0].dtype)) return {};
  return either_way(*product.factors[0], *product.factors[1], [&](const Value& x, const Value& gate) -> Value {
    if (const Operation* curve = made_by(gate, "Sigmoid"); curve != nullptr && curve->inputs[0].is(x)) {
      return product.coefficient == 1 ? emit("Swish", {x}) : Value();
    }
    const Operation* sum = made_by(gate, "Add");
    if (sum == nullptr || !is_near(product.coefficient, 0.5)) return {};
    return either_way(sum->inputs[0], sum->inputs[1], [&](const Value& curve, const Value& one) -> Value {
      const Operation* erf = made_by(curve, "Erf");
      if (erf == nullptr || number_in(one) != 1) return {};
      const Product inner(erf->inputs[0]);
      const bool fits = inner.factors.size() == 1 && inner.factors[0]->is(x);
      return fits && is_near(inner.coefficient, 1 / std::numbers::sqrt2) ? emit("Gelu", {x}) : Value();
    });
  });
}

// What is averaged over its last axis, if the value is that mean.
const Value* averaged(const Value& value) {
  const Operation* mean = made_by(value, "ReduceMean");
  if (mean == nullptr || value.rank() != mean->inputs[0].rank()) return nullptr;
  return mean->inputs[1].ints() == List{value.rank() - 1} ? mean->inputs.data() : nullptr;
}

// d / sqrt(mean(d²) + epsilon), where d may be x - mean(x).
Value as_norm(const Operation& last) {
  const Operation* root = last.type == "RealDiv" ? made_by(last.inputs[1], "Sqrt") : nullptr;
  const Operation* sum = root != nullptr ? made_by(root->inputs[0], "Add") : nullptr;
  const Value* squares = sum != nullptr ? averaged(sum->inputs[0]) : nullptr;
  if (squares == nullptr || !number_in(sum->inputs[1]) || !kFloats.has(last.results[0].dtype)) return {};
  const Value& d = last.inputs[0];
  const Operation *power = made_by(*squares, "Pow"), *square = power != nullptr ? power : made_by(*squares, "Mul");
  if (square == nullptr || !square->inputs[0].is(d)) return {};
  if (power != nullptr ? number_in(power->inputs[1]) != 2 : !square->inputs[1].is(d)) return {};
  const double epsilon = sum->inputs[1].scalar().real;
  const Operation* difference = made_by(d, "Sub", power != nullptr ? 2 : 3);
  const Value* x = difference != nullptr ? averaged(difference->inputs[1]) : nullptr;
  return x != nullptr && x->is(difference->inputs[0]) ? layer_norm(*x, -1, {}, {}, epsilon)
                                                      : rms_norm(d, -1, {}, epsilon);
}

Value changed(const Operation& operation, int input, const Value& value) {
  Values inputs = operation.inputs;
  inputs[input] = value;
  return emit(operation.type, std::move(inputs), operation.attributes);
}

// A norm takes in the weights that follow it.
Value into_norm(const Operation& last) {
  if (last.type != "Mul" && last.type != "Add") return {};
  return either_way(last.inputs[0], last.inputs[1], [&](const Value& x, const Value& weights) -> Value {
    const Operation* norm = made_by(x, "uncanny::Norm");
    if (norm == nullptr || norm->inputs[kBias] || weights.dtype() != x.dtype()) return {};
    const AttributeReader options(norm->attributes);
    if (weights.shape() != x.shape().last(x.rank() - static_cast<int>(options.integer("axis")))) return {};
    if (last.type == "Add") return options.flag("centres") ? changed(*norm, kBias, weights) : Value();
    return norm->inputs[kWeights] ? Value() : changed(*norm, kWeights, weights);
  });
}

const Operation* layer_of(const Value& value) {
  const Operation* layer = made_by(value, "uncanny::Linear");
  if (layer == nullptr) layer = made_by(value, "uncanny::Convolution");
  return layer != nullptr && !layer->attributes.contains("activation") ? layer : nullptr;
}

// As a vector, if the value is the same for all of a layer's outputs in each channel.
Value by_channel(const Operation& layer, const Value& value) {
  const Dims& shape = layer.results[0].shape;
  const int back = layer.type == "uncanny::Linear" ? 1 : shape.size() - 1;
  const bool fits = value.count() == 1 || (value.rank() >= back && value.shape()[-back] == value.count());
  return fits ? broadcast(reshape(value, {value.count()}), {shape[-back]}) : Value();
}

// A layer takes in a bias, a constant scale or a residual.
Value into_layer(const Operation& last) {
  const auto match = [&](const Value& y, const Value& other) -> Value {
    const Operation* layer = layer_of(y);
    if (layer == nullptr || other.dtype() != y.dtype() || y.shape() != last.results[0].shape) return {};
    const Value vector = by_channel(*layer, other), &bias = layer->inputs[kBias];
    if (last.type == "Add") {
      if (vector && (!bias || other.is_constant())) return changed(*layer, kBias, bias ? bias + vector : vector);
      return other.shape() == y.shape() && !layer->inputs[kResidual] ? changed(*layer, kResidual, other) : Value();
    }
    const Value& weights = layer->inputs[kWeights];
    const bool can_scale = other.is_constant() && weights.is_constant() && y.dtype() == Dtype::f32;
    if (!vector || !can_scale || layer->inputs[kResidual] || AttributeReader(layer->attributes).flag("transposed")) {
      return {};
    }
    const Value scaled = weights * along(vector, weights, layer->type == "uncanny::Linear" ? 1 : 0);
    return emit(layer->type, {layer->inputs[0], scaled, bias ? bias * vector : bias, {}}, layer->attributes);
  };
  return last.type == "Mul" || last.type == "Add" ? either_way(last.inputs[0], last.inputs[1], match) : Value();
}

Value activation_into_layer(const Operation& last) {
  const Operation* layer = last.inputs.empty() ? nullptr : layer_of(last.inputs[0]);
  if (layer == nullptr) return {};
  const auto with = [&](Activation activation, double low = 0, double high = HUGE_VAL) {
    Attributes attributes = layer->attributes;
    attributes.insert({{"activation", fmt::underlying(activation)}, {"low", low}, {"high", high}});
    return emit(layer->type, layer->inputs, std::move(attributes));
  };
  if (last.type == "Relu") return with(Activation::clamp);
  if (last.type == "Gelu") return with(Activation::gelu);
  if (last.type == "Swish") return with(Activation::silu);
  if (last.type != "ClipByValue") return {};
  const std::optional<double> low = number_in(last.inputs[1]), high = number_in(last.inputs[2]);
  return low && high && *low <= *high ? with(Activation::clamp, *low, *high) : Value();
}

// Exporters follow a softmax with `where(isnan(p), 0, p)`, which is what attention gives a query that sees no key.
const Operation* softmax_in(const Value& weights) {
  const Operation* guard = made_by(weights, "SelectV2");
  if (guard == nullptr) return made_by(weights, "SoftmaxV2");
  const Operation* test = made_by(guard->inputs[0], "NotEqual");
  const Value& p = guard->inputs[2];
  const bool fits =
      test != nullptr && test->inputs[0].is(p) && test->inputs[1].is(p) && number_in(guard->inputs[1]) == 0;
  return fits ? made_by(p, "SoftmaxV2", 3) : nullptr;
}

// softmax(scale q k + bias) v
Value as_attention(const Operation& last) {
  const Operation* softmax = last.type == "BatchMatMul" ? softmax_in(last.inputs[0]) : nullptr;
  if (softmax == nullptr) return {};
  const Value &all = softmax->inputs[0], &v = last.inputs[1];
  if (AttributeReader(softmax->attributes).axis("axes") != all.rank() - 1 || all.rank() < 3 || all.rank() > 4)
    return {};
  const auto match = [&](const Value& scores, const Value& bias) -> Value {
    const Product outer(scores);
    const Operation* product = outer.factors.size() == 1 ? made_by(*outer.factors[0], "BatchMatMul") : nullptr;
    if (product == nullptr || product->results[0] != all.type() || !kFloats.has(all.dtype())) return {};
    double scale = outer.coefficient;
    const auto unscaled = [&](const Value& value) {
      const Product inner(value);
      if (inner.factors.size() != 1 || inner.factors[0]->type() != value.type()) return value;
      scale *= inner.coefficient;
      return *inner.factors[0];
    };
    const Value q = unscaled(product->inputs[0]), k = moved(unscaled(product->inputs[1]), -1, -2);
    const auto fits = [&](const Value& each) {
      return each.count() != 0 && each.shape().first(each.rank() - 2) == all.shape().first(all.rank() - 2);
    };
    if (!fits(q) || !fits(k) || !fits(v) || !(scale > 0)) return {};
    const auto with_heads = [](const Value& each) { return each.rank() == 3 ? unsqueeze(each, {0}) : each; };
    const Value result = attend(with_heads(q), with_heads(k), with_heads(v), bias, scale);
    return reshape(result, last.results[0].shape);
  };
  const Operation* sum = made_by(all, "Add");
  return sum != nullptr ? either_way(sum->inputs[0], sum->inputs[1], match) : match(all, {});
}

bool rewrite(Operation& last) {
  for (const auto pattern : {as_activation, as_norm, into_norm, into_layer, activation_into_layer, as_attention}) {
    const Value found = pattern(last);
    if (!found || found.type() != last.results[0]) continue;
    const Operation& maker = *found.datum().maker;
    last.type = maker.type;
    last.attributes = maker.attributes;
    last.inputs = maker.inputs;
    return true;
  }
  return false;
}

}  // namespace

void fuse(const Values& values, bool (*stops)(const Datum&)) {
  for (std::shared_ptr<Operation>& operation : schedule(values, stops)) {
    at_node(operation->source, [&] {
      // A fused form may be spelled as its parts again, as an empty tensor's norm is.
      constexpr int kMostRewrites = 8;
      for (int turn = 0; turn < kMostRewrites && operation->results.size() == 1 && !operation->is_custom; ++turn) {
        if (!rewrite(*operation)) break;
      }
    });
    operation.reset();  // so that what it has replaced no longer counts as a reader
  }
  for (const std::shared_ptr<Operation>& operation : schedule(values, stops)) {
    at_node(operation->source, [&] { pack_weights(*operation); });
  }
}

}  // namespace uncanny::graph
