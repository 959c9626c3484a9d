// AIPP turns images of bytes into a model's input: it crops, converts colours, normalises and pads.
#pragma once

#include "graph/ir.h"

namespace uncanny::graph {

// The settings for one image. A model holds them as a row of DOUBLE, so the order is part of its format.
struct Aipp {
  enum Format : uint8_t { yuv420sp = 1, xrgb8888 = 2, rgb888 = 3, yuv400 = 4 };

  static Aipp from(const Attributes& configured);
  // Of a model's input.
  enum class Mode : uint8_t { none, fixed, dynamic };
  static Mode mode_of(const Graph& graph, size_t input);
  // The rows of a fixed one, or the index of the input that takes a dynamic one's.
  static Aipp fixed_in(const Graph& graph, size_t input);
  static size_t settings_input(const Graph& graph, size_t input);

  double format = 0, width = 0, height = 0;
  double crops = 0, crop_left = 0, crop_top = 0, crop_width = 0, crop_height = 0;
  double pads = 0, pad_left = 0, pad_right = 0, pad_top = 0, pad_bottom = 0, pad_value = 0;
  double converts = 0, swaps_colours = 0, swaps_alpha = 0;
  double matrix[3][3] = {}, output_bias[3] = {}, input_bias[3] = {};
  double mean[4] = {}, least[4] = {}, factor[4] = {1, 1, 1, 1};
};

inline constexpr int64_t kAippFields = sizeof(Aipp) / sizeof(double);
inline constexpr const char* kAippSettingsName = "ascend_dynamic_aipp_data";

// Puts each of the configuration's operators before its input, which then takes bytes.
void insert_aipp(Graph& graph, const std::vector<Attributes>& configuration);

}  // namespace uncanny::graph
