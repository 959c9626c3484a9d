// Recurrent layers, CTC and distances.
#include <cmath>

#include "graph/node.h"
#include "ops/declared/math/distances.h"
#include "ops/declared/nn/ctc.h"
#include "ops/recurrence.h"

namespace uncanny::graph {
namespace {

using namespace ops;

// PyTorch gives a tensor of no dimensions for lengths that it lacks, and otherwise a mask of the states' shape.
Recurrence recurrence_of(Node& n, bool is_lstm, int lengths) {
  const std::string order = n.text("gate_order", is_lstm ? "ijfo" : "zrh"),
                    direction = n.text("direction", "UNIDIRECTIONAL");
  require_implemented(order == "ifjo" || order == "ifco" || order == "rzh", "the gate order {}", order);
  require_implemented(direction == "UNIDIRECTIONAL" || direction == "REDIRECTIONAL", "the direction {}", direction);
  require_implemented(n.flag("time_major", true) && n.flag("reset_after", true) && !n.flag("use_peephole") &&
                          n.real("cell_clip", -1) < 0 && n.real("forget_bias", 0) == 0 &&
                          n.integer("num_proj", 0) == 0 && std::abs(n.real("keep_prob", 1)) == 1 &&
                          n.text("activation", "tanh") == "tanh",
                      "a cell other than PyTorch's");
  const Tensor& mask = n.optional(lengths);
  require_implemented(mask.rank() == 0 || mask.rank() == 3, "lengths of shape {}", mask.shape);
  return {is_lstm, direction == "REDIRECTIONAL",
          mask.rank() == 3 && !mask.is_empty() ? mask.sliced(2, 0, 1) : Tensor{}};
}

// Each may have one more dimension, of length 1, in front.
Tensor state(const Tensor& given) { return given.rank() == 3 && given.shape[0] == 1 ? given.selected(0, 0) : given; }
Tensor steps(const Tensor& given) { return given.rank() == 2 ? given.unsqueezed(0) : given; }

Tensor turned(const Tensor& weight) {
  require_rank(weight, 2, 2);
  return weight.transposed(0, 1);
}

// One matrix holds the input's weights above the state's.
LayerInputs with_joined_weights(const Tensor& x, const Tensor& weights, const Tensor& bias, const Tensor& h,
                                const Tensor& c) {
  require_rank(x, 3, 3);
  const Tensor both = turned(weights);
  const int64_t features = x.shape[2], width = both.shape[0] / 4;
  require_shape(weights, {features + width, 4 * width});
  return {x, both.sliced(1, 0, features), both.sliced(1, features, width), bias, {}, state(h), state(c)};
}

// The IR lists the gates as i, j, f, o, and a GRU's as z, r, n.
Trail lstm_trail(const auto& get, int h, int i) {
  return {get(h), get(h + 1), {get(i), get(i + 2), get(i + 1), get(i + 3)}, get(i + 4)};
}
Trail gru_trail(const auto& get, int h, int z) {
  return {get(h), {}, {get(z + 1), get(z), get(z + 2), get(z + 3)}, {}};
}

auto ins(Node& n) {
  return [&n](int index) { return steps(n.in(index)); };
}
auto outs(Node& n) {
  return [&n](int index) { return n.out(index); };
}

void lstm(Node& n) {
  recurrence_of(n, true, 3)
      .run(n.plan, with_joined_weights(n.in(0), n.in(1), n.in(2), n.optional(4), n.optional(5)), {n.out(0), {}, {}},
           lstm_trail(outs(n), 1, 3));
}

void lstm_gradient(Node& n) {
  recurrence_of(n, true, 16)
      .differentiate(n.plan, with_joined_weights(n.in(0), n.in(1), n.in(2), n.in(4), n.in(5)),
                     lstm_trail(ins(n), 6, 11), {n.in(8), state(n.in(9)), state(n.in(10))},
                     with_joined_weights(n.out(2), n.out(0), n.out(1), n.out(3), n.out(4)));
}

void lstm_v2(Node& n) {
  recurrence_of(n, true, 4)
      .run(n.plan,
           {n.in(0), turned(n.in(1)), turned(n.in(2)), n.optional(3), {}, state(n.optional(5)), state(n.optional(6))},
           {n.out(0), {}, {}}, lstm_trail(outs(n), 1, 3));
}

void lstm_v2_gradient(Node& n) {
  recurrence_of(n, true, 16)
      .differentiate(
          n.plan, {steps(n.in(0)), turned(n.in(1)), turned(n.in(2)), {}, {}, state(n.in(4)), state(n.in(5))},
          lstm_trail(ins(n), 6, 11), {n.in(8), state(n.in(9)), state(n.in(10))},
          {steps(n.out(3)), turned(n.out(0)), turned(n.out(1)), n.out(2), {}, state(n.out(4)), state(n.out(5))});
}

void gru(Node& n) {
  recurrence_of(n, false, 5)
      .run(n.plan, {n.in(0), turned(n.in(1)), turned(n.in(2)), n.optional(3), n.optional(4), state(n.optional(6)), {}},
           {n.out(0), {}, {}}, gru_trail(outs(n), 1, 2));
}

void gru_gradient(Node& n) {
  recurrence_of(n, false, 12)
      .differentiate(n.plan, {n.in(0), turned(n.in(1)), turned(n.in(2)), {}, {}, state(n.in(4)), {}},
                     gru_trail(ins(n), 5, 8), {n.in(6), state(n.in(7)), {}},
                     {n.out(4), turned(n.out(0)), turned(n.out(1)), n.out(2), n.out(3), state(n.out(5)), {}});
}

// PyTorch adds a multiple of the classes to the blank, to tell the compiler the longest target.
void ctc_loss(Node& n) {
  require_rank(n.in(0), 2, 3);
  const int64_t blank = n.integer("blank", 0) % std::max<int64_t>(n.in(0).shape[-1], 1);
  CtcLoss(n.plan, n.in(0), n.in(1), n.ints_in(2), n.ints_in(3), blank, n.flag("zero_infinity"), n.out(0), n.out(1));
}

// The operands of a distance come broadcast to [..., points of x1, points of x2, width].
Tensor unrepeated(const Tensor& tensor, int axis) {
  require_rank(tensor, 3, kMostDimensions);
  require_implemented(tensor.shape[axis] != 0, "a distance's operand of shape {}", tensor.shape);
  return tensor.selected(axis, 0);
}

float norm_of(Node& n) {
  const double p = n.real("p", 2);
  return p == -1 ? INFINITY : static_cast<float>(p);
}

void cdist(Node& n) { Cdist(n.plan, unrepeated(n.in(0), -2), unrepeated(n.in(1), -3), norm_of(n), 0, n.out()); }

void cdist_gradient(Node& n) {
  CdistBackward(n.plan, unrepeated(n.in(0), -1), unrepeated(n.in(1), -2), unrepeated(n.in(2), -3),
                unrepeated(n.in(3), -1), norm_of(n), n.out());
}

void pdist(Node& n) { Pdist(n.plan, n.in(0), norm_of(n), n.out()); }

}  // namespace

UNCANNY_OP_TYPES({"DynamicRNN", lstm}, {"DynamicRNNGrad", lstm_gradient}, {"DynamicRNNV2", lstm_v2},
                 {"DynamicRNNV2Grad", lstm_v2_gradient}, {"DynamicGRUV2", gru}, {"DynamicGRUV2Grad", gru_gradient},
                 {"CTCLossV2", ctc_loss}, {"Cdist", cdist}, {"CdistGrad", cdist_gradient}, {"Pdist", pdist});

}  // namespace uncanny::graph
