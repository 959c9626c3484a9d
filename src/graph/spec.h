// The specifications of the Ascend IR's operator types, which the build makes from specs.txt.
#pragma once

#include "graph/attributes.h"

namespace uncanny::graph {

struct Spec {
  enum class Arity : uint8_t { one, optional, list };
  struct Parameter {
    std::string name;
    Arity arity = Arity::one;
  };
  struct Option {
    std::string name, kind;  // as in REG_OP; or Graph, or ListGraph
    std::optional<Attribute> fallback = {};
  };

  // The one that the first output shares its name and its memory with, or -1.
  int updated_input() const {
    if (outputs.empty()) return -1;
    const auto found = std::ranges::find(inputs, outputs[0].name, &Parameter::name);
    return found == inputs.end() ? -1 : static_cast<int>(found - inputs.begin());
  }

  std::string type;
  std::vector<Parameter> inputs, outputs;
  std::vector<Option> attributes;
};

// Sorted by type.
const std::vector<Spec>& all_specs();
const Spec* find_spec(std::string_view type);
std::vector<Spec> generated_specs();

}  // namespace uncanny::graph
