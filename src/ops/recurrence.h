// One layer of an LSTM or a GRU, in one direction, with PyTorch's order of gates. Tensors may have any strides and any
// of the three float dtypes; the work is done in FLOAT. Shapes are checked here.
#pragma once

#include <array>

#include "ops/checks.h"

namespace uncanny::ops {

// These also hold their own gradients, each of which may be absent.
struct LayerInputs {
  Tensor x;                           // [time, batch, features]
  Tensor input_weight, state_weight;  // [gates * width, features or width]
  Tensor input_bias, state_bias;      // [gates * width]; optional
  Tensor first_h, first_c;            // [batch, width]; optional
};

// Each is [time, batch, width]. The forward pass takes absent ones; the backward pass needs all that its kind has.
struct Trail {
  Tensor h, c;
  std::array<Tensor, 4> gates;  // i, f, g, o; or r, z, n and the state's part of n
  Tensor tanh_c;
};

// The result and the last states, or their gradients. Each may be absent.
struct LayerOutputs {
  Tensor y;               // [time, batch, width]
  Tensor last_h, last_c;  // [batch, width]
};

struct Recurrence {
  void run(Plan& plan, const LayerInputs& inputs, const LayerOutputs& outputs, const Trail& trail) const;
  void differentiate(Plan& plan, const LayerInputs& inputs, const Trail& trail, const LayerOutputs& feedback,
                     const LayerInputs& gradients) const;

  bool is_lstm;
  bool is_reversed = false;
  // [time, batch, 1], optional. Where it is 0 a sequence has no step: its states stay, and y is 0.
  Tensor active = {};
};

// FLOAT with contiguous rows, as prim::Cell takes them. An absent tensor stays so.
Tensor cell_input(Plan& plan, const Tensor& tensor);
Tensor cell_output(Plan& plan, const Tensor& tensor);

}  // namespace uncanny::ops
