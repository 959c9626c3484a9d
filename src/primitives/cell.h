#pragma once

#include <cstdint>

namespace uncanny::prim {

// What a recurrent network does to each element in one step, after its products. All operands are FLOAT, of one shape
// [batch, width], with contiguous rows. An absent input is zeros, and any output but the first may be absent.
// A gate's name in capitals is its sum before the activation, and d marks a gradient.
struct Cell {
  static constexpr const char* kName = "cell";
  static constexpr bool kWorksInPlace = true;

  enum class Kind : uint8_t {
    // I, F, G, O from the input, I, F, G, O from the state, the earlier c  ->  h, c, i, f, g, o, tanh c
    lstm,
    // two parts of dh, dc, the earlier c, i, f, g, o, tanh c  ->  dI, dF, dG, dO, the earlier dc
    lstm_gradient,
    // R, Z, N from the input, R, Z, N from the state, the earlier h  ->  h, r, z, n, N from the state
    gru,
    // two parts of dh, the earlier h, r, z, n, N from the state
    //   ->  dR, dZ, dN for the input, dR, dZ, dN for the state, what the earlier dh has beside the product
    gru_gradient,
  };

  Kind kind;
};

}  // namespace uncanny::prim
