#include "graph/model/gears.h"

#include "ops/operator.h"

namespace uncanny::graph {

Gears Gears::of(const Graph& graph) {
  const AttributeReader stored(graph.attributes);
  if (!stored.has("gears")) return {};
  const Gears gears = {static_cast<Kind>(std::clamp<int64_t>(stored.integer("gear_kind"), 1, 3)),
                       stored.lists("gears")};
  ops::require(!gears.all.empty() && gears.all.size() <= 100, "there are {} gears; there must be 1 to 100",
               gears.all.size());
  for (const List& gear : gears.all) {
    ops::require(!gear.empty() && std::ranges::min(gear) > 0 &&
                     (gears.kind == Kind::dims || gear.size() == fmt::underlying(gears.kind)),
                 "{} is no gear of this kind", gear);
  }
  return gears;
}

void Gears::store_in(Graph& graph) const {
  if (kind != Kind::none) graph.attributes.insert({{"gear_kind", fmt::underlying(kind)}, {"gears", all}});
}

std::vector<Type> Gears::input_types(const Graph& graph, const List& gear) const {
  std::vector<Type> types;
  size_t next = 0, filled = 0;
  for (const Port& port : graph.inputs) {
    ops::require(port.shape.has_value(), "the input \"{}\" has no shape", port.name);
    Type& type = types.emplace_back(Type{*port.shape, port.dtype});
    if (kind != Kind::dims) next = 0;
    for (int64_t& length : type.shape) {
      if (length >= 0) continue;
      ops::require(next < gear.size(), "the gear {} leaves a length of the input \"{}\" open", gear, port.name);
      length = gear[next++];
    }
    filled = std::max(filled, next);
    type.validate();
  }
  ops::require(filled == gear.size(), "the inputs have too few lengths of -1 for the gear {}", gear);
  return types;
}

}  // namespace uncanny::graph
