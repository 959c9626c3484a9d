#pragma once

#include <limits>

#include "primitives/window.h"

namespace uncanny::prim {

// Winograd's F(4x4, 3x3) takes its polynomials at 0, ± these two and infinity, which gives a few times less error than
// ±1 and ±2.
inline constexpr float kWinogradNear = 0.625F, kWinogradFar = 1.5F;

// A convolution or a linear layer whose weights were packed beforehand: y = activation(x * weights + bias + residual).
// All operands are FLOAT, and none is empty. A back end need not offer it.
//
// Inputs:
//   x         [images, height, width, inputs], with contiguous channels
//   weights   [panels, points, depth, kPanel], contiguous. A panel is that many outputs, and the last ends in zeros.
//             Plain weights have one point, and their depth goes through a window's rows, columns and inputs.
//             Winograd's are each window's polynomial at the 6 by 6 points, and their depth is the inputs.
//   bias      [outputs], contiguous; optional
//   residual  as the output; optional
// The output is [images, height, width, outputs], contiguous.
struct Layer {
  static constexpr const char* kName = "layer";
  static constexpr bool kWorksInPlace = false;

  static constexpr int64_t kPanel = 64;
  static constexpr int64_t kWinogradPoints = 36;

  enum class Activation : uint8_t { none, clamp, gelu, silu };

  Window down = {}, across = {};
  Activation activation = Activation::none;
  float low = 0, high = std::numeric_limits<float>::infinity();  // of a clamp
};

}  // namespace uncanny::prim
