#include "graph/attributes.h"

#include "ops/operator.h"

namespace uncanny::graph {

template <typename T>
T AttributeReader::attribute(std::string_view name, std::optional<T> fallback) const {
  const auto found = attributes.find(name);
  if (found == attributes.end()) {
    if (!fallback) fail(Status::op_invalid_parameter, "the attribute {} is missing", name);
    return *std::move(fallback);
  }
  if (const T* value = std::get_if<T>(&found->second)) return *value;
  // Not every format says what an empty list is of.
  const List* list = std::get_if<List>(&found->second);
  ops::require(std::ranges::range<T> && list != nullptr && list->empty(), "the attribute {} has the wrong type", name);
  return {};
}

int64_t AttributeReader::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return attribute(name, fallback);
}
double AttributeReader::real(std::string_view name, std::optional<double> fallback) const {
  return attribute(name, fallback);
}
std::string AttributeReader::text(std::string_view name, std::optional<std::string> fallback) const {
  return attribute(name, std::move(fallback));
}
List AttributeReader::ints(std::string_view name, std::optional<List> fallback) const {
  return attribute(name, std::move(fallback));
}
int64_t AttributeReader::axis(std::string_view name) const {
  const List axes = ints(name, List{-1});
  ops::require_implemented(axes.size() == 1, "{} with more than one axis", name);
  return axes[0];
}
std::vector<float> AttributeReader::reals(std::string_view name, std::optional<std::vector<float>> fallback) const {
  return attribute(name, std::move(fallback));
}
std::vector<List> AttributeReader::lists(std::string_view name) const { return attribute<std::vector<List>>(name, {}); }
std::vector<std::string> AttributeReader::texts(std::string_view name,
                                                std::optional<std::vector<std::string>> fallback) const {
  return attribute(name, std::move(fallback));
}
Dtype AttributeReader::dtype(std::string_view name) const { return dtype_numbered(integer(name)); }
Array AttributeReader::array(std::string_view name) const { return attribute<Array>(name, {}); }
Graphs AttributeReader::graphs(std::string_view name) const { return attribute<Graphs>(name, {}); }

const Graph& AttributeReader::graph(std::string_view name) const {
  const Graphs all = graphs(name);
  ops::require(all.size() == 1, "the attribute {} has {} graphs, not one", name, all.size());
  return *all[0];
}

int AttributeReader::choice(std::string_view name, std::initializer_list<std::string_view> words) const {
  if (!has(name)) return 0;
  const std::string word = text(name);
  const auto* found = std::ranges::find(words, word);
  ops::require(found != words.end(), "{} is \"{}\"; it must be one of {}", name, word, words);
  return static_cast<int>(found - words.begin());
}

}  // namespace uncanny::graph
