#include "graph/spec.h"

namespace uncanny::graph {

const std::vector<Spec>& all_specs() {
  static const auto& all = *new std::vector(generated_specs());  // streams may outlast static objects
  return all;
}

const Spec* find_spec(std::string_view type) {
  const auto found = std::ranges::lower_bound(all_specs(), type, std::less(), &Spec::type);
  return found != all_specs().end() && found->type == type ? &*found : nullptr;
}

}  // namespace uncanny::graph
