// The products of all inputs are taken at once. Each step is then one product and one cell.
#include "ops/recurrence.h"

#include "ops/contiguous_rows.h"
#include "ops/declared/math/reduce.h"
#include "ops/declared/matmul/matmul.h"
#include "ops/fill.h"
#include "ops/map.h"
#include "ops/matmul/factors.h"
#include "primitives/cell.h"
#include "primitives/matmul.h"

namespace uncanny::ops {
namespace {

using Kind = prim::Cell::Kind;

Tensor at(const Tensor& steps, int64_t step) { return steps ? steps.selected(0, step) : steps; }

void check(const Tensor& tensor, const Dims& shape) {
  require_dtype(tensor, kFloats);
  require_shape(tensor, shape);
}

class Layer {
 public:
  Layer(Plan& plan, const Recurrence& recurrence, const LayerInputs& inputs, const LayerOutputs& outputs,
        const Trail& trail)
      : plan_(plan),
        is_lstm_(recurrence.is_lstm),
        is_reversed_(recurrence.is_reversed),
        active_(recurrence.active),
        given_(inputs) {
    require(inputs.x && inputs.input_weight && inputs.state_weight, "a layer's input or one of its weights is null");
    require_rank(inputs.x, 3, 3);
    require_rank(inputs.state_weight, 2, 2);
    steps_ = inputs.x.shape[0];
    width_ = inputs.state_weight.shape[1];
    require(steps_ > 0, "{} has the shape {}, with no step", inputs.x.name, inputs.x.shape);
    states_ = inputs.x.shape.with(2, width_);
    sums_ = states_.with(2, (is_lstm_ ? 4 : 3) * width_);
    check_inputs(inputs);
    for (const Tensor* each : {&outputs.y, &trail.h, &trail.c, &trail.tanh_c}) check(*each, states_);
    for (const Tensor& gate : trail.gates) check(gate, states_);
    for (const Tensor* each : {&outputs.last_h, &outputs.last_c}) check(*each, states_.last(2));
    require_shape(active_, states_.with(2, 1));
  }

  void run(const LayerOutputs& outputs, Trail trail) const {
    const bool computes_y = !trail.h && !active_;
    for (Tensor* each : {&trail.h, &trail.c, &trail.tanh_c}) *each = cell_output(plan_, *each);
    for (Tensor& gate : trail.gates) gate = cell_output(plan_, gate);
    if (computes_y) trail.h = cell_output(plan_, outputs.y);
    if (!trail.h) trail.h = floats(states_);
    if (!trail.c && is_lstm_) trail.c = floats(states_);

    const Tensor from_input = sums_from_input(), sums = floats(sums_.last(2)),
                 weight = stepping(given_.state_weight.transposed(0, 1));
    const Tensor bias = is_lstm_ || !given_.state_bias ? Tensor{} : given_.state_bias.broadcast_to(sums.shape);
    const auto [first, second, third, fourth] = gates_of(sums);
    Tensor h = first_state(given_.first_h), c = is_lstm_ ? first_state(given_.first_c) : Tensor{};
    for (int64_t count = 0; count < steps_; ++count) {
      const int64_t t = is_reversed_ ? steps_ - 1 - count : count;
      const auto kept = [&](int gate) { return at(trail.gates[gate], t); };
      const Tensor next_h = at(trail.h, t), next_c = at(trail.c, t);
      const auto own = gates_of(at(from_input, t));
      multiply(h, weight, bias, sums);
      if (is_lstm_) {
        plan_.add(prim::Cell{Kind::lstm}, {own[0], own[1], own[2], own[3], first, second, third, fourth, c},
                  {next_h, next_c, kept(0), kept(1), kept(2), kept(3), at(trail.tanh_c, t)});
      } else {
        plan_.add(prim::Cell{Kind::gru}, {own[0], own[1], own[2], first, second, third, h},
                  {next_h, kept(0), kept(1), kept(2), kept(3)});
      }
      unless_active(t, next_h, std::exchange(h, next_h));
      unless_active(t, next_c, std::exchange(c, next_c));
    }
    if (outputs.y && active_) map(plan_, Formula::select, Dtype::f32, {active_, trail.h, 0.0}, outputs.y);
    if (outputs.y && !active_ && !computes_y) plan_.copy(trail.h, outputs.y);
    if (outputs.last_h) plan_.copy(h, outputs.last_h);
    if (outputs.last_c) plan_.copy(c, outputs.last_c);
  }

  void differentiate(Trail trail, const LayerOutputs& feedback, const LayerInputs& gradients) const {
    check_inputs(gradients);
    require(
        trail.h && (!is_lstm_ || (trail.c && trail.tanh_c)) && std::ranges::all_of(trail.gates, &Tensor::operator bool),
        "a saved state or gate is null");
    for (Tensor* each : {&trail.c, &trail.tanh_c}) *each = cell_input(plan_, *each);
    for (Tensor& gate : trail.gates) gate = cell_input(plan_, gate);
    const Tensor dy = cell_input(plan_, feedback.y), first_c = cell_input(plan_, given_.first_c),
                 earlier_h = floats(states_);
    plan_.copy(first_state(given_.first_h), at(earlier_h, is_reversed_ ? steps_ - 1 : 0));
    plan_.copy(trail.h.sliced(0, is_reversed_ ? 1 : 0, steps_ - 1),
               earlier_h.sliced(0, is_reversed_ ? 0 : 1, steps_ - 1));

    const Tensor for_input = floats(sums_), for_state = is_lstm_ ? for_input : floats(sums_),
                 weight = stepping(given_.state_weight);
    const Tensor spare_h = floats(states_.with(0, 2)), spare_c = floats(spare_h.shape);
    Tensor dh = first_state(feedback.last_h), dc = is_lstm_ ? first_state(feedback.last_c) : Tensor{};
    for (int64_t count = steps_ - 1; count >= 0; --count) {
      const int64_t t = is_reversed_ ? steps_ - 1 - count : count;
      const auto kept = [&](int gate) { return at(trail.gates[gate], t); };
      const Tensor next_dh = at(spare_h, t % 2), direct = at(spare_c, t % 2);
      const auto d = gates_of(at(for_input, t));
      if (is_lstm_) {
        const Tensor earlier_c = count == 0 ? first_c : at(trail.c, is_reversed_ ? t + 1 : t - 1);
        plan_.add(prim::Cell{Kind::lstm_gradient},
                  {at(dy, t), dh, dc, earlier_c, kept(0), kept(1), kept(2), kept(3), at(trail.tanh_c, t)},
                  {d[0], d[1], d[2], d[3], direct});
        unless_active(t, direct, std::exchange(dc, direct));
      } else {
        const auto e = gates_of(at(for_state, t));
        plan_.add(prim::Cell{Kind::gru_gradient}, {at(dy, t), dh, at(earlier_h, t), kept(0), kept(1), kept(2), kept(3)},
                  {d[0], d[1], d[2], e[0], e[1], e[2], direct});
      }
      multiply(at(for_state, t), weight, is_lstm_ ? Tensor{} : direct, next_dh);
      unless_active(t, next_dh, std::exchange(dh, next_dh));
    }
    if (gradients.first_h) plan_.copy(dh, gradients.first_h);
    if (gradients.first_c) plan_.copy(dc, gradients.first_c);
    if (active_) map(plan_, Formula::select, Dtype::f32, {active_, for_input, 0.0}, for_input);
    if (active_ && !is_lstm_) map(plan_, Formula::select, Dtype::f32, {active_, for_state, 0.0}, for_state);
    if (gradients.x) Matmul(plan_, for_input, given_.input_weight, gradients.x, kAnyMathType);
    write_gradients(for_input, given_.x, gradients.input_weight, gradients.input_bias);
    write_gradients(for_state, earlier_h, gradients.state_weight, gradients.state_bias);
  }

 private:
  static constexpr int8_t kAnyMathType = 1;

  void check_inputs(const LayerInputs& inputs) const {
    check(inputs.x, given_.x.shape);
    check(inputs.state_weight, {sums_[2], width_});
    check(inputs.input_weight, {sums_[2], given_.x.shape[2]});
    for (const Tensor* bias : {&inputs.input_bias, &inputs.state_bias}) check(*bias, sums_.last(1));
    for (const Tensor* state : {&inputs.first_h, &inputs.first_c}) check(*state, states_.last(2));
  }

  Tensor floats(const Dims& shape) const { return plan_.temporary(shape, Dtype::f32); }

  Tensor first_state(const Tensor& given) const {
    if (given) return cell_input(plan_, given);
    const Tensor zeros = floats(states_.last(2));
    fill(plan_, zeros, 0);
    return zeros;
  }

  Tensor by_rows(const Tensor& steps) const {
    return plan_.reshaped(steps, {steps.shape.first(2).product(), steps.shape[2]});
  }

  static Tensor in_strips(const Tensor& matrix, int64_t count) {
    return matrix ? with_split_rows(matrix, count).transposed(0, 1) : matrix;
  }

  // A weight that every step reads. With many rows, a product would transpose its columns each time, and one that is
  // not too deep is read where it lies if it is cut into strips.
  Tensor stepping(const Tensor& weight) const {
    constexpr int64_t kStrip = 64, kMostDepth = 256;
    if (steps_ <= 2 || states_[1] <= 8) return as_factor(plan_, weight);
    const bool is_cut = weight.shape[0] <= kMostDepth && weight.shape[1] > kStrip && weight.shape[1] % kStrip == 0;
    return plan_.contiguous(is_cut ? in_strips(weight, weight.shape[1] / kStrip) : weight);
  }

  void multiply(const Tensor& rows, const Tensor& weight, const Tensor& addend, const Tensor& out) const {
    if (weight.rank() == 2) return plan_.add(prim::Matmul{}, {rows, weight, addend}, {out});
    const int64_t count = weight.shape[0];
    plan_.add(prim::Matmul{}, {rows.broadcast_to(Dims{count} + rows.shape), weight, in_strips(addend, count)},
              {in_strips(out, count)});
  }

  // A GRU has no fourth.
  std::array<Tensor, 4> gates_of(const Tensor& sums) const {
    const auto gate = [&](int64_t index) { return sums.sliced(1, index * width_, width_); };
    return {gate(0), gate(1), gate(2), is_lstm_ ? gate(3) : Tensor{}};
  }

  // An LSTM's two biases count only as their sum.
  Tensor sums_from_input() const {
    Tensor bias = given_.input_bias;
    if (is_lstm_ && given_.state_bias) {
      bias = floats(sums_.last(1));
      map(plan_, Formula::add, Dtype::f32,
          {given_.state_bias, given_.input_bias ? Term(given_.input_bias) : Term(0.0), 1.0}, bias);
    }
    const Tensor sums = floats(sums_), rows = by_rows(sums);
    plan_.add(prim::Matmul{},
              {as_factor(plan_, by_rows(given_.x)), as_factor(plan_, given_.input_weight.transposed(0, 1)),
               bias ? bias.broadcast_to(rows.shape) : bias},
              {rows});
    return sums;
  }

  void unless_active(int64_t step, const Tensor& state, const Tensor& earlier) const {
    if (active_ && state) map(plan_, Formula::select, Dtype::f32, {at(active_, step), state, earlier}, state);
  }

  void write_gradients(const Tensor& of_sums, const Tensor& factor, const Tensor& of_weight,
                       const Tensor& of_bias) const {
    if (of_weight) Mm(plan_, by_rows(of_sums).transposed(0, 1), by_rows(factor), of_weight, kAnyMathType);
    if (of_bias) ReduceSum(plan_, of_sums, Dims{0, 1}, false, Dtype::f32, of_bias);
  }

  Plan& plan_;
  bool is_lstm_, is_reversed_;
  const Tensor& active_;
  const LayerInputs& given_;
  int64_t steps_, width_;
  Dims states_, sums_;
};

}  // namespace

void Recurrence::run(Plan& plan, const LayerInputs& inputs, const LayerOutputs& outputs, const Trail& trail) const {
  Layer(plan, *this, inputs, outputs, trail).run(outputs, trail);
}

void Recurrence::differentiate(Plan& plan, const LayerInputs& inputs, const Trail& trail, const LayerOutputs& feedback,
                               const LayerInputs& gradients) const {
  Layer(plan, *this, inputs, feedback, trail).differentiate(trail, feedback, gradients);
}

Tensor cell_input(Plan& plan, const Tensor& tensor) {
  return with_contiguous_rows(plan, plan.cast(tensor, Dtype::f32));
}

Tensor cell_output(Plan& plan, const Tensor& tensor) {
  return tensor.dtype == Dtype::f32 ? output_with_contiguous_rows(plan, tensor)
                                    : plan.contiguous_output(tensor, Dtype::f32);
}

}  // namespace uncanny::ops
