// Attention, recurrent layers and signals.
#include <numbers>

#include "graph/frameworks/onnx/onnx.h"

namespace uncanny::graph::onnx {
namespace {

// To [batch, heads, length, width], and back.
Value in_heads(const Value& x, int64_t heads) {
  x.require_rank(3, 3);
  require(heads > 0, "there are {} heads", heads);
  return moved(reshape(x, {x.length(0), x.length(1), heads, x.length(2) / heads}), 2, 1);
}
Value joined(const Value& x) { return flatten(moved(x, 1, 2), 2, 4); }

Value for_each_query(const Value& keys, const Value& queries) {
  return repeat_each(keys, 1, queries.length(1) / std::max<int64_t>(keys.length(1), 1));
}

// Absent if every query sees every key.
Value attention_bias(const Call& c, const Value& q, int64_t keys) {
  const Value hidden = like(q, -HUGE_VAL);
  Value bias = c.optional(3);
  if (bias) {
    if (bias.dtype() == Dtype::boolean) bias = where(bias, like(q, 0), hidden);
    List pairs(int64_t{2} * bias.rank());
    pairs.at(bias.axis(-1) * 2 + 1) = keys - bias.length(-1);
    bias = pad(cast(bias, q.dtype()), pairs, Border::constant, hidden);
  }
  const auto keep = [&](const Value& seen) { bias = where(seen, bias ? bias : like(q, 0), hidden); };
  const Value lengths = c.optional(6) ? reshape(c[6], {-1, 1, 1, 1}) : Value(), key = counting(keys);
  Value query = unsqueeze(counting(q.length(2)), {1});
  if (c.optional(4)) query = query + Scalar::whole(c[4].length(2));
  if (lengths) query = query + lengths - Scalar::whole(q.length(2)), keep(key < lengths);
  if (c.flag("is_causal")) keep(key <= query);
  if (const int64_t left = c.integer("left_window_size", -1); left >= 0) keep(query - key <= Scalar::whole(left));
  if (const int64_t right = c.integer("right_window_size", -1); right >= 0) keep(key - query <= Scalar::whole(right));
  return bias;
}

Values attention(const Call& c) {
  const bool is_flat = c[0].rank() == 3;
  const auto operand = [&](int input, const char* heads, const Value& past) {
    const Value fresh = is_flat ? in_heads(c[input], c.integer(heads)) : c[input];
    return past ? concat({past, fresh}, 2) : fresh;
  };
  const Value q = operand(0, "q_num_heads", {}), k = operand(1, "kv_num_heads", c.optional(4));
  const Value v = operand(2, "kv_num_heads", c.optional(5)), bias = attention_bias(c, q, k.length(2));
  const double scale = c.real("scale", 1 / std::sqrt(static_cast<double>(q.length(3)))), cap = c.real("softcap", 0);
  const auto restored = [&](const Value& y) { return is_flat ? joined(y) : y; };
  if (c.output_count < 4 && cap <= 0 && scale > 0 && kFloats.has(q.dtype()) && v.dtype() == q.dtype()) {
    return {restored(attend(q, k, v, bias, scale)), k, v};
  }
  const Value products = matmul(widened(q), moved(for_each_query(widened(k), q), -1, -2)) * scale;
  const Value capped = cap > 0 ? tanh(products / cap) * cap : products, scores = bias ? capped + widened(bias) : capped;
  const Value sees_none = equal(reduce("ReduceMax", scores, {-1}, true), -HUGE_VAL);
  const Value weights = where(sees_none, like(scores, 0), softmax(scores, -1));
  const Value y = matmul(weights, cast(for_each_query(v, q), weights.dtype()));
  const Values stages = {products, capped, scores, weights};
  const int64_t shown = c.integer("qk_matmul_output_mode", 0);
  require(shown >= 0 && shown < 4, "qk_matmul_output_mode is {}", shown);
  return {restored(cast(y, q.dtype())), k, v, cast(stages[shown], q.dtype())};
}

Value rotary_embedding(const Call& c) {
  const Value x = c[0].rank() == 3 ? in_heads(c[0], c.integer("num_heads")) : c[0];
  const int64_t width = x.length(3),
                half = (c.integer("rotary_embedding_dim", 0) > 0 ? c.integer("rotary_embedding_dim") : width) / 2;
  const auto table = [&](int input) { return unsqueeze(c.optional(3) ? gather(c[input], c[3], 0) : c[input], {1}); };
  const Value cos = table(1), sin = table(2);
  const bool alternates = c.flag("interleaved");
  const Value a = slice(x, 3, 0, half, alternates ? 2 : 1),
              b = slice(x, 3, alternates ? 1 : half, half, alternates ? 2 : 1);
  const Value turned = flatten(stack({a * cos - b * sin, a * sin + b * cos}, alternates ? 4 : 3), 3, 5);
  const Value y = 2 * half == width ? turned : concat({turned, slice(x, 3, 2 * half, width - 2 * half)}, 3);
  return c[0].rank() == 3 ? joined(y) : y;
}

Values linear_attention(const Call& c) {
  const int rule = c.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const int64_t heads = c.integer("v_num_heads", 0) > 0 ? c.integer("v_num_heads") : c.integer("kv_num_heads");
  const Value v = in_heads(widened(c[2]), heads),
              k = for_each_query(in_heads(widened(c[1]), c.integer("kv_num_heads")), v);
  Value q = in_heads(widened(c[0]), c.integer("q_num_heads"));
  if (q.length(1) < heads) q = for_each_query(q, v);
  const Value decay = rule < 2 ? exp(in_heads(widened(c[4]), heads)) : Value();
  const Value beta = rule % 2 == 0 ? in_heads(widened(c[5]), c[5].length(-1)) : Value();
  const double scale = c.real("scale", 0) != 0 ? c.real("scale") : 1 / std::sqrt(static_cast<double>(q.length(3)));
  Value state = c.optional(3) ? widened(c[3]) : full({v.length(0), heads, k.length(3), v.length(3)}, 0, v.dtype());
  Values outputs = {full(q.shape().with(2, 0).with(3, v.length(3)), 0, v.dtype())};
  Values states = {full(state.shape().inserted(1, 0), 0, v.dtype())};
  for (int64_t t = 0; t < q.length(2); ++t) {
    const auto now = [&](const Value& x) { return slice(x, 2, t, 1); };
    if (decay) state = state * moved(now(decay), 2, 3);
    state = state + moved(now(k), 2, 3) * (beta ? now(beta) * (now(v) - matmul(now(k), state)) : now(v));
    outputs.push_back(matmul(now(q), for_each_query(state, q)) * scale);
    states.push_back(unsqueeze(state, {1}));
  }
  const Dtype kept = c.optional(3) ? c[3].dtype() : c[0].dtype();
  return {cast(joined(concat(outputs, 2)), c[0].dtype()), cast(state, kept), cast(concat(states, 1), kept)};
}

Values causal_convolution(const Call& c) {
  const Value& x = c[0];
  x.require_rank(3, 3);
  const int64_t dilation = c.integer("dilation", 1), history = Dims{c[1].length(2) - 1, dilation}.product();
  const Value all = concat({c.optional(3) ? c[3] : full(x.shape().with(2, history), 0, x.dtype()), x}, 2);
  const Value state = slice(all, 2, x.length(2), history);
  if (x.count() == 0) return {x, state};
  const Value y = convolve(widened(all), widened(c[1]), c.optional(2), {.dilations = {dilation}}, x.length(1));
  return {cast(c.choice("activation", {"none", "silu", "swish"}) == 0 ? y : call("Swish", {y}), x.dtype()), state};
}

// ---- Recurrent layers are unrolled, since their options are too many for one kernel.

class Cell {
 public:
  enum Kind : uint8_t { plain = 1, gru = 3, lstm = 4 };  // the values count the gates

  Cell(const Call& c, Kind kind, int64_t direction)
      : c_(c),
        kind_(kind),
        direction_(direction),
        state_weights_(moved(select(c[2], 0, direction), 0, 1)),
        width_(state_weights_.length(0)),
        biases_(c.optional(3) ? split_evenly(select(c[3], 0, direction), 0, 2)
                              : Values(2, full({state_weights_.length(1)}, 0, c[0].dtype()))) {}

  Value from_inputs(const Value& x) const { return matmul(x, moved(select(c_[1], 0, direction_), 0, 1)) + biases_[0]; }

  // From the hidden state, and an LSTM's cell, to the next.
  Values step(const Value& given, const Values& state) const {
    const Value& h = state[0];
    const auto from_state = [&](const Value& x, int64_t gate, int64_t count) {
      return matmul(x, slice(state_weights_, 1, gate * width_, count * width_)) +
             slice(biases_[1], 0, gate * width_, count * width_);
    };
    if (kind_ == plain) return {activated(0, given + from_state(h, 0, 1))};
    if (kind_ == gru) {
      const Values gates = split_evenly(activated(0, slice(given, 1, 0, 2 * width_) + from_state(h, 0, 2)), 1, 2);
      const Value recalled =
          c_.flag("linear_before_reset") ? gates[1] * from_state(h, 2, 1) : from_state(gates[1] * h, 2, 1);
      return {(1 - gates[0]) * activated(1, slice(given, 1, 2 * width_, width_) + recalled) + gates[0] * h};
    }
    const Values sums = split_evenly(given + from_state(h, 0, 4), 1, 4);
    const auto gate = [&](int index, const Value& cell) {
      if (!c_.optional(7)) return activated(0, sums[index]);
      return activated(0, sums[index] + cell * slice(select(c_[7], 0, direction_), 0, index * width_, width_));
    };
    const Value input = gate(0, state[1]);
    const Value cell =
        (c_.flag("input_forget") ? 1 - input : gate(2, state[1])) * state[1] + input * activated(1, sums[3]);
    return {gate(1, cell) * activated(2, cell), cell};
  }

 private:
  Value activated(size_t which, const Value& x) const {
    const std::vector<std::string> names = c_.texts("activations", std::vector<std::string>());
    require_implemented(!c_.has("activation_alpha") && !c_.has("activation_beta"), "an activation with parameters");
    const size_t place = direction_ * (kind_ == plain ? 1 : kind_ - 1) + which;
    const std::string name = place < names.size() ? names[place] : which == 0 && kind_ != plain ? "Sigmoid" : "Tanh";
    constexpr std::string_view kKnown[] = {"Sigmoid",     "Tanh", "Relu",     "LeakyRelu",
                                           "HardSigmoid", "Elu",  "Softsign", "Softplus"};
    require_implemented(std::ranges::count(kKnown, name) != 0, "the activation {}", name);
    return call("ai.onnx::" + name, {c_.has("clip") ? clip(x, -c_.real("clip"), c_.real("clip")) : x});
  }

  const Call& c_;
  Kind kind_;
  int64_t direction_;
  Value state_weights_;
  int64_t width_;
  Values biases_;
};

template <Cell::Kind kind>
Values recurrent(const Call& c) {
  const auto time_first = [&](const Value& x) { return c.flag("layout") ? moved(x, 0, 1) : x; };
  const Value x = time_first(c[0]);
  x.require_rank(3, 3);
  const int way = c.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t steps = x.length(0);
  const Value zeros = full({x.length(1), c[2].length(-1)}, 0, x.dtype());
  std::vector<Values> results(kind == Cell::lstm ? 3 : 2);
  for (int64_t direction = 0; direction < (way == 2 ? 2 : 1); ++direction) {
    const Cell cell(c, kind, direction);
    const Value given = cell.from_inputs(x);
    Values state, outputs;
    for (int i = 5; i < 4 + std::ssize(results); ++i)
      state.push_back(c.optional(i) ? select(time_first(c[i]), 0, direction) : zeros);
    const bool goes_back = way == 1 || direction == 1;
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t t = goes_back ? steps - 1 - i : i;
      const Values next = cell.step(select(given, 0, t), state);
      const Value is_active = c.optional(4) ? unsqueeze(c[4] > Scalar::whole(t), {1}) : Value();
      outputs.push_back(is_active ? where(is_active, next[0], zeros) : next[0]);
      for (size_t k = 0; k < state.size(); ++k) state[k] = is_active ? where(is_active, next[k], state[k]) : next[k];
    }
    if (goes_back) std::ranges::reverse(outputs);
    results[0].push_back(stack(outputs, 0));
    for (size_t k = 0; k < state.size(); ++k) results[k + 1].push_back(state[k]);
  }
  Values all = {c.flag("layout") ? moved(stack(results[0], 1), 2, 0) : stack(results[0], 1)};
  for (const Values& last : std::span(results).subspan(1)) all.push_back(time_first(stack(last, 0)));
  return all;
}

// ---- Signals

Value cosine_window(const Call& c, std::initializer_list<double> terms) {
  const int64_t size = c[0].integer();
  const double step = 2 * std::numbers::pi / static_cast<double>(c.flag("periodic", true) ? size : size - 1);
  Value total = number(0, Dtype::f64);
  for (double k = 0; const double term : terms)
    total = total + call("Cos", {ramp(size, 0, step * k++, Dtype::f64)}) * term;
  return cast(total, dtype_in(c, "output_datatype", Dtype::f32));
}

// As a product with the transform's matrix, of [..., points, 1 or 2 parts].
Value fourier(const Value& x, int64_t length, bool is_inverse, bool is_halved) {
  require_implemented(length > 0 && length <= 8192, "a Fourier transform of {} points", length);
  const bool is_mirrored = is_inverse && is_halved;
  const int64_t half = length / 2 + 1, inputs = std::min(x.length(-2), is_mirrored ? half : length);
  const Value from = unsqueeze(counting(inputs), {1}),
              turns = from * counting(is_halved && !is_inverse ? half : length);
  const auto n = static_cast<double>(length);
  const Value angles = cast(turns % Scalar::whole(length), Dtype::f64) * ((is_inverse ? 2 : -2) * std::numbers::pi / n);
  Value weights = like(angles, is_inverse ? 1 / n : 1);
  if (is_mirrored) weights = where(equal(from * 2 % Scalar::whole(length), 0), weights, weights * 2);
  const Value taken = slice(widened(x), -2, 0, inputs), real = select(taken, -1, 0);
  const Value cos = cast(call("Cos", {angles}) * weights, real.dtype()),
              sin = cast(call("Sin", {angles}) * weights, real.dtype());
  Values parts = {matmul(real, cos), matmul(real, sin)};
  if (x.length(-1) == 2)
    parts = {parts[0] - matmul(select(taken, -1, 1), sin), parts[1] + matmul(select(taken, -1, 1), cos)};
  if (is_mirrored) parts.pop_back();
  return cast(stack(parts, -1), x.dtype());
}

Value transform(const Call& c) {
  const int64_t axis = c[0].axis(version(c) < 20 ? c.integer("axis", 1) : c.optional(2) ? c[2].integer() : -2);
  const bool is_inverse = c.flag("inverse"), is_halved = c.flag("onesided");
  const int64_t usual = is_inverse && is_halved ? 2 * c[0].length(axis) - 2 : c[0].length(axis);
  return moved(fourier(moved(c[0], axis, -2), c.optional(1) ? c[1].integer() : usual, is_inverse, is_halved), -2, axis);
}

Value short_time_transform(const Call& c) {
  const int64_t hop = c[1].integer(), length = c.optional(3) ? c[3].integer() : c[2].count();
  require(hop > 0 && length > 0 && length <= c[0].length(1), "frames of {} every {} do not fit the signal", length,
          hop);
  const Value starts = ramp((c[0].length(1) - length) / hop + 1, 0, Scalar::whole(hop), Dtype::i64);
  const Value frames = gather(c[0], unsqueeze(starts, {1}) + counting(length), 1);
  return fourier(c.optional(2) ? frames * unsqueeze(c[2], {1}) : frames, length, false, c.flag("onesided", true));
}

}  // namespace

// clang-format off
UNCANNY_ONNX(
    {"Attention", attention}, {"RotaryEmbedding", rotary_embedding}, {"LinearAttention", linear_attention},
    {"CausalConvWithState", causal_convolution},
    {"RNN", recurrent<Cell::plain>}, {"GRU", recurrent<Cell::gru>}, {"LSTM", recurrent<Cell::lstm>},
    {"HannWindow", [](const Call& c) { return cosine_window(c, {0.5, -0.5}); }},
    {"BlackmanWindow", [](const Call& c) { return cosine_window(c, {0.42, -0.5, 0.08}); }},
    {"HammingWindow",
     [](const Call& c) {
       const double alpha = version(c) < 29 ? 25. / 46 : c.real("alpha", 0.54);
       return cosine_window(c, {alpha, version(c) < 29 ? alpha - 1 : -c.real("beta", 0.46)});
     }},
    {"DFT", transform}, {"STFT", short_time_transform});
// clang-format on

}  // namespace uncanny::graph::onnx
