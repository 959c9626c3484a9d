// The few input shapes that a model was built for, of which a program chooses one before each run.
#pragma once

#include "graph/ir.h"

namespace uncanny::graph {

struct Gears {
  enum class Kind : uint8_t { none, batch, image, dims };

  static Gears of(const Graph& graph);
  void store_in(Graph& graph) const;

  // A gear's numbers fill the inputs' open lengths in turn. Those of a batch or an image start again for each input.
  std::vector<Type> input_types(const Graph& graph, const List& gear) const;

  Kind kind = Kind::none;
  std::vector<List> all = {};
};

inline constexpr const char* kGearInputName = "ascend_mbatch_shape_data";

}  // namespace uncanny::graph
