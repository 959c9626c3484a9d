// The updates of training, each in one pass. Unless they are single numbers, operands are contiguous and have one
// count and one dtype: f32, f16 or bf16. A single number may have any dtype.
#pragma once

#include <cstdint>

namespace uncanny::prim {

// Inputs: weights, first moments, second moments, the highest second moments so far (optional), gradients; and then
// single numbers, which are either the count of steps done, or the seven settings in their order (the decay is
// optional). Outputs: the first four, of which the last is optional.
struct Adam {
  static constexpr const char* kName = "adam";
  static constexpr bool kWorksInPlace = true;

  enum class Form : uint8_t {
    decoupled,  // PyTorch's AdamW. The powers are those of the steps before this one.
    plain,      // TensorFlow's Adam, which adds epsilon before it corrects for bias. The powers include this step.
    nesterov,   // the same, with a look ahead
  };

  struct Settings {
    double beta1_power, beta2_power, rate, weight_decay, beta1, beta2, epsilon;
  };

  Form form = Form::decoupled;
  bool maximizes = false;
  Settings settings = {};  // with a count of steps, from which the powers come
};

// As PyTorch's SGD.
//
// Inputs: weights, momenta (optional), gradients, a single number that divides the gradients (optional).
// Outputs: weights, momenta (with their input), the divided gradients (with that number).
struct Sgd {
  static constexpr const char* kName = "sgd";
  static constexpr bool kWorksInPlace = true;

  float rate, weight_decay, momentum, dampening;
  bool nesterov, maximizes;
  bool is_first_step;  // the momenta hold nothing yet, and their input may be absent
};

// Inputs: gradients, a single number that multiplies them.
// Outputs: the products; one f32 that is set to 1 if a gradient is not finite, and otherwise keeps its value.
struct Unscale {
  static constexpr const char* kName = "unscale";
  static constexpr bool kWorksInPlace = true;
};

}  // namespace uncanny::prim
