// LSTMs and GRUs of several layers and two directions. Lists hold a tensor for each direction of each layer in turn.
#include "ops/contiguous_rows.h"
#include "ops/declared/math/reduce.h"
#include "ops/map.h"
#include "ops/recurrence.h"
#include "primitives/cell.h"
#include "primitives/patterns.h"

namespace uncanny::ops {
namespace {

struct Options {
  bool is_lstm;
  const Tensor& batch_sizes;
  bool has_biases;
  int64_t layers;
  bool drops_out, is_bidirectional, has_batch_first;
};

// Each is [layers * directions, batch, width], or absent.
struct States {
  Tensor h, c;
};

States states_in(Tensors list) {
  require(list.empty() || list.size() == 2, "hx holds {} tensors; it must hold 2", list.size());
  return list.empty() ? States{} : States{list[0], list[1]};
}

struct Trails {
  Tensors h, c;
  std::array<Tensors, 4> gates;
  Tensors tanh_c;
};

class Network : Options {
 public:
  Network(Plan& plan, const Options& options, const Tensor& input, Tensors params)
      : Options(options), plan_(plan), params_(params), directions_(is_bidirectional ? 2 : 1) {
    require(layers > 0 && layers <= std::ssize(params), "numLayers is {}, and params holds {} tensors", layers,
            params.size());
    require_implemented(!drops_out || layers == 1, "dropout between layers");
    require_params(params);
    require_rank(params[1], 2, 2);
    width_ = params[1].shape[1];
    if (batch_sizes && !batch_sizes.is_empty()) {
      require_dtype(batch_sizes, kIndices);
      require_rank(batch_sizes, 1, 1);
      packed_steps_ = batch_sizes.shape[0];
    }
    x_ = by_time(input);
    if (packed_steps_ == 0) return;
    const Tensor members = plan.temporary({x_.shape[1]}, Dtype::i64);
    plan.add(prim::Ramp{Scalar::whole(0), Scalar::whole(1)}, {}, {members});
    active_ = plan.temporary(x_.shape.with(2, 1), Dtype::boolean);
    map(plan, Formula::less, Dtype::i64, {members, batch_sizes.unsqueezed(1)}, active_.selected(2, 0));
  }

  void run(const States& first, const Tensor& output, const States& last, const Trails& trails) const {
    Tensor x = x_;
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Tensor y = layer + 1 == layers ? checked_result(output) : new_result();
      for (int64_t i = layer * directions_; i < (layer + 1) * directions_; ++i) {
        recurrence(i).run(plan_, inputs_of(i, x, params_, first), outputs_of(i, y, last), trail_of(i, trails));
      }
      x = y;
    }
  }

  void differentiate(const States& first, const Trails& trails, const Tensor& dy, const States& of_last,
                     const Tensor& dx, const States& of_first, Tensors of_params) const {
    if (!of_params.empty()) require_params(of_params);
    require_shape(by_time(dx), x_.shape);
    Tensor feedback = checked_result(dy);
    for (int64_t layer = layers - 1; layer >= 0; --layer) {
      const Tensor x = layer == 0 ? x_ : saved_result(layer - 1, trails);
      const Tensor of_x = layer == 0 ? by_time(dx) : new_result();
      Tensor parts[2] = {of_x};
      for (int64_t direction = 0; direction < directions_; ++direction) {
        const int64_t i = layer * directions_ + direction;
        if (of_x && is_bidirectional) parts[direction] = plan_.temporary(x.shape, Dtype::f32);
        recurrence(i).differentiate(plan_, inputs_of(i, x, params_, first), trail_of(i, trails),
                                    outputs_of(i, feedback, of_last),
                                    inputs_of(i, parts[direction], of_params, of_first));
      }
      require_dtype(of_x, kFloats);
      if (parts[1]) map(plan_, Formula::add, Dtype::f32, {parts[0], parts[1], 1.0}, of_x);
      feedback = of_x;
    }
  }

 private:
  int64_t count() const { return layers * directions_; }
  int64_t params_each() const { return has_biases ? 4 : 2; }

  void require_params(Tensors list) const {
    require(std::ssize(list) == count() * params_each() && std::ranges::all_of(list, &Tensor::operator bool),
            "{} must hold {} tensors, none of them null; it holds {}", list[0].name, count() * params_each(),
            list.size());
  }

  // With batch sizes, every step still has a row for each sequence, and the first two dimensions may be one.
  Tensor by_time(const Tensor& tensor) const {
    if (!tensor) return tensor;
    if (packed_steps_ != 0 && tensor.rank() == 2) {
      require(tensor.shape[0] % packed_steps_ == 0, "{} has {} rows, which {} steps do not share equally", tensor.name,
              tensor.shape[0], packed_steps_);
      return with_split_rows(tensor.transposed(0, 1), packed_steps_).moved(0, 2);
    }
    require_rank(tensor, 3, 3);
    const Tensor view = has_batch_first ? tensor.transposed(0, 1) : tensor;
    if (packed_steps_ != 0) require_shape(view, view.shape.with(0, packed_steps_));
    return view;
  }

  Tensor new_result() const { return plan_.temporary(x_.shape.with(2, directions_ * width_), Dtype::f32); }
  Tensor checked_result(const Tensor& given) const {
    const Tensor view = by_time(given);
    require_shape(view, x_.shape.with(2, directions_ * width_));
    return view;
  }
  Tensor saved_result(int64_t layer, const Trails& trails) const {
    const Tensor y = new_result();
    for (int64_t i = layer * directions_; i < (layer + 1) * directions_; ++i) {
      const Tensor h = member(trails.h, i), part = outputs_of(i, y, {}).y;
      require(bool{h}, "a saved state is null");
      require_shape(h, part.shape);
      plan_.copy(h, part);
    }
    return y;
  }

  Tensor member(Tensors list, int64_t index) const {
    if (list.empty()) return {};
    require(std::ssize(list) == count(), "{} holds {} tensors; it must hold {}", list[0].name, list.size(), count());
    return list[index];
  }
  Tensor member(const Tensor& states, int64_t index) const {
    require_shape(states, {count(), x_.shape[1], width_});
    return states ? states.selected(0, index) : states;
  }

  Recurrence recurrence(int64_t i) const { return {is_lstm, i % directions_ == 1, active_}; }
  LayerInputs inputs_of(int64_t i, const Tensor& x, Tensors params, const States& first) const {
    const auto param = [&](int64_t k) {
      return k < params_each() && !params.empty() ? params[i * params_each() + k] : Tensor{};
    };
    return {x, param(0), param(1), param(2), param(3), member(first.h, i), member(first.c, i)};
  }
  LayerOutputs outputs_of(int64_t i, const Tensor& y, const States& last) const {
    return {y ? y.sliced(2, i % directions_ * width_, width_) : y, member(last.h, i), member(last.c, i)};
  }
  Trail trail_of(int64_t i, const Trails& all) const {
    Trail trail = {member(all.h, i), member(all.c, i), {}, member(all.tanh_c, i)};
    std::ranges::transform(all.gates, trail.gates.begin(), [&](Tensors list) { return member(list, i); });
    return trail;
  }

  Plan& plan_;
  Tensors params_;
  int64_t directions_, width_, packed_steps_ = 0;
  Tensor x_, active_;
};

// Returns the shape of the four gates side by side.
Dims check_cell(const Tensor& cx, std::initializer_list<const Tensor*> alike) {
  require_rank(cx, 2, 2);
  require_dtype(cx, kFloats);
  for (const Tensor* each : alike) require_same_dtype(*each, cx), require_shape(*each, cx.shape);
  return cx.shape.with(1, 4 * cx.shape[1]);
}

std::array<Tensor, 4> quarters(const Tensor& gates) {
  const Tensor parts = with_split_rows(gates, 4);
  return {parts.selected(1, 0), parts.selected(1, 1), parts.selected(1, 2), parts.selected(1, 3)};
}

}  // namespace

// Its j is PyTorch's g.
ACLNN(LSTM, lstm)
(Plan& plan, const Tensor& input, Tensors params, OptionalTensors hx, const Optional& batch_sizes, bool has_biases,
 int64_t num_layers, double dropout, bool train, bool bidirectional, bool batch_first, const Out& output, const Out& hy,
 const Out& cy, OptionalOutTensors i_out, OptionalOutTensors j_out, OptionalOutTensors f_out, OptionalOutTensors o_out,
 OptionalOutTensors h_out, OptionalOutTensors c_out, OptionalOutTensors tanh_c_out) {
  Network(plan, {true, batch_sizes, has_biases, num_layers, train && dropout != 0, bidirectional, batch_first}, input,
          params)
      .run(states_in(hx), output, {hy, cy},
           train ? Trails{h_out, c_out, {i_out, f_out, j_out, o_out}, tanh_c_out} : Trails{});
}

// Every gradient that has a tensor is computed, whatever the mask.
ACLNN(LstmBackward, lstm_backward)
(Plan& plan, const Tensor& input, OptionalTensors hx, Tensors params, const Optional& dy, const Optional& dh,
 const Optional& dc, Tensors i, Tensors j, Tensors f, Tensors o, Tensors h, Tensors c, Tensors tanhc,
 const Optional& batch_sizes, bool has_biases, int64_t num_layers, double dropout, bool train, bool bidirectional,
 bool batch_first, OptionalBools /*output_mask*/, const OptionalOut& dx_out, const OptionalOut& dh_prev_out,
 const OptionalOut& dc_prev_out, OptionalOutTensors dparams_out) {
  Network(plan, {true, batch_sizes, has_biases, num_layers, train && dropout != 0, bidirectional, batch_first}, input,
          params)
      .differentiate(states_in(hx), {h, c, {i, f, j, o}, tanhc}, dy, {dh, dc}, dx_out, {dh_prev_out, dc_prev_out},
                     dparams_out);
}

ACLNN(GRU, gru)
(Plan& plan, const Tensor& input, Tensors params, const Optional& hx, const Optional& batch_sizes, bool has_biases,
 int64_t num_layers, double dropout, bool train, bool bidirectional, bool batch_first, const Out& output, const Out& hy,
 OptionalOutTensors r_out, OptionalOutTensors z_out, OptionalOutTensors n_out, OptionalOutTensors hn_out,
 OptionalOutTensors h_out) {
  Network(plan, {false, batch_sizes, has_biases, num_layers, train && dropout != 0, bidirectional, batch_first}, input,
          params)
      .run({hx, {}}, output, {hy, {}}, train ? Trails{h_out, {}, {r_out, z_out, n_out, hn_out}, {}} : Trails{});
}

ACLNN(GRUBackward, gru_backward)
(Plan& plan, const Tensor& input, Tensors params, const Optional& hx, const Tensor& dy, const Tensor& dh, Tensors r,
 Tensors z, Tensors n, Tensors hn, Tensors h, const Optional& batch_sizes, bool has_biases, int64_t num_layers,
 bool bidirectional, bool batch_first, const Out& dx_out, const Out& dh_prev_out, OutTensors dparams_out) {
  Network(plan, {false, batch_sizes, has_biases, num_layers, false, bidirectional, batch_first}, input, params)
      .differentiate({hx, {}}, {h, {}, {r, z, n, hn}, {}}, dy, {dh, {}}, dx_out, {dh_prev_out, {}}, dparams_out);
}

ACLNN(ThnnFusedLstmCell, thnn_fused_lstm_cell)
(Plan& plan, const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& cx, const Optional& input_bias,
 const Optional& hidden_bias, const Out& hy_out, const Out& cy_out, const Out& storage_out) {
  const Dims shape = check_cell(cx, {&hy_out, &cy_out});
  for (const Tensor* each : {&input_gates, &hidden_gates, &storage_out})
    require_same_dtype(*each, cx), require_shape(*each, shape);
  const auto with_bias = [&](const Tensor& gates, const Tensor& bias) {
    require_same_dtype(bias, cx);
    require_shape(bias, shape.last(1));
    if (!bias) return quarters(cell_input(plan, gates));
    const Tensor sums = plan.temporary(shape, Dtype::f32);
    map(plan, Formula::add, Dtype::f32, {gates, bias, 1.0}, sums);
    return quarters(sums);
  };
  const auto x = with_bias(input_gates, input_bias), h = with_bias(hidden_gates, hidden_bias);
  const auto [i, f, g, o] = quarters(cell_output(plan, storage_out));
  plan.add(prim::Cell{prim::Cell::Kind::lstm}, {x[0], x[1], x[2], x[3], h[0], h[1], h[2], h[3], cell_input(plan, cx)},
           {cell_output(plan, hy_out), cell_output(plan, cy_out), i, f, g, o, Tensor{}});
}

ACLNN(ThnnFusedLstmCellBackward, thnn_fused_lstm_cell_backward)
(Plan& plan, const Optional& grad_hy, const Optional& grad_c, const Tensor& cx, const Tensor& cy, const Tensor& storage,
 bool has_bias, const Out& grad_gates_out, const Out& grad_cx_out, const OptionalOut& grad_bias_out) {
  const Dims shape = check_cell(cx, {&grad_hy, &grad_c, &cy, &grad_cx_out});
  for (const Tensor* each : {&storage, &grad_gates_out}) require_same_dtype(*each, cx), require_shape(*each, shape);
  const Tensor tanh_c = plan.temporary(cy.shape, Dtype::f32), slopes = cell_output(plan, grad_gates_out);
  map(plan, Formula::tanh, Dtype::f32, {cy}, tanh_c);
  const auto [i, f, g, o] = quarters(cell_input(plan, storage));
  const auto [di, df, dg, d_o] = quarters(slopes);
  plan.add(prim::Cell{prim::Cell::Kind::lstm_gradient},
           {cell_input(plan, grad_hy), Tensor{}, cell_input(plan, grad_c), cell_input(plan, cx), i, f, g, o, tanh_c},
           {di, df, dg, d_o, cell_output(plan, grad_cx_out)});
  if (!has_bias || !grad_bias_out) return;
  require_same_dtype(grad_bias_out, cx);
  ReduceSum(plan, slopes, Dims{0}, false, Dtype::f32, grad_bias_out);
}

}  // namespace uncanny::ops
