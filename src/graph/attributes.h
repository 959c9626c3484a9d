#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/array.h"

namespace uncanny::graph {

struct Graph;
using Graphs = std::vector<std::shared_ptr<const Graph>>;
using List = std::vector<int64_t>;

// Booleans and dtypes are integers. Model files store a kind by its place here, so new ones go last.
using Attribute = std::variant<int64_t, double, std::string, List, std::vector<float>, std::vector<List>,
                               std::vector<std::string>, Array, Graphs>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

inline List list_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

// An attribute with no fallback must be set.
class AttributeReader {
 public:
  explicit AttributeReader(const Attributes& attributes) : attributes(attributes) {}

  bool has(std::string_view name) const { return attributes.contains(name); }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const;
  List ints(std::string_view name, std::optional<List> fallback = {}) const;
  // The only one of a list, or the last axis if it is not set.
  int64_t axis(std::string_view name) const;
  std::vector<float> reals(std::string_view name, std::optional<std::vector<float>> fallback = {}) const;
  std::vector<List> lists(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name, std::optional<std::vector<std::string>> fallback = {}) const;
  Dtype dtype(std::string_view name) const;
  Array array(std::string_view name) const;
  Graphs graphs(std::string_view name) const;
  const Graph& graph(std::string_view name) const;
  // Which of the words it is, or 0 if it is not set.
  int choice(std::string_view name, std::initializer_list<std::string_view> words) const;

  const Attributes& attributes;

 private:
  template <typename T>
  T attribute(std::string_view name, std::optional<T> fallback) const;
};

}  // namespace uncanny::graph
