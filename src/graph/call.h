// How operator types take part in a trace. A basic type infers its results, and is lowered by its adapter (node.h).
// A composite type expands into others.
#pragma once

#include "graph/value.h"
#include "ops/operator.h"

namespace uncanny::graph {

using ops::require;
using ops::require_implemented;
using Types = std::vector<Type>;

class Call : public AttributeReader {
 public:
  Call(const Values& inputs, const Attributes& attributes, int output_count)
      : AttributeReader(attributes), inputs(inputs), output_count(output_count) {}

  const Value& operator[](int index) const;
  // May be absent.
  const Value& optional(int index) const;
  int input_count() const { return static_cast<int>(inputs.size()); }
  // From `first`, to the end but for `left` of them.
  Values from(int first, int left = 0) const;

  const Values& inputs;
  const int output_count;  // that the graph reads; a type may give more
};

// A function that gives one result or several.
template <typename Result>
class Rule {
 public:
  template <typename Function>
  Rule(const char* type, Function function) : type(type) {
    if constexpr (std::is_same_v<std::invoke_result_t<Function, const Call&>, Result>) {
      one_ = function;
    } else {
      several_ = function;
    }
  }
  std::vector<Result> operator()(const Call& call) const { return one_ ? std::vector{one_(call)} : several_(call); }

  const char* type;

 private:
  Result (*one_)(const Call&) = nullptr;
  std::vector<Result> (*several_)(const Call&) = nullptr;
};

// As a template's argument.
template <size_t size>
struct TypeName {
  constexpr TypeName(const char (&given)[size]) {
    std::ranges::copy(given, text);
  }  // NOLINT(google-explicit-constructor)
  char text[size] = {};
};

// The results of an elementwise type are laid out in memory as its inputs are.
enum class Pattern : uint8_t { elementwise, other };

bool add_inferences(Pattern pattern, std::initializer_list<Rule<Type>> rules);
bool add_expansions(std::string_view prefix, std::initializer_list<Rule<Value>> rules);
#define UNCANNY_INFERENCES(pattern, ...) \
  [[maybe_unused]] static const bool infers_##pattern = add_inferences(Pattern::pattern, {__VA_ARGS__})
// The prefix is empty for the Ascend IR, and a framework's name and "::" for one of its own types.
#define UNCANNY_EXPANSIONS(prefix, ...) \
  [[maybe_unused]] static const bool has_expansions = add_expansions(prefix, {__VA_ARGS__})

// Custom operators count.
bool is_known_type(const std::string& type);
bool is_composite(const std::string& type);
bool is_elementwise(std::string_view type);

// Expands the type if it can, with the defaults of its specification.
Values call_all(const std::string& type, Values inputs, Attributes attributes = {}, int output_count = 1);
Value call(const std::string& type, Values inputs, Attributes attributes = {});

// For a type that is basic as well: its expansion ends in these.
Values emit_all(const std::string& type, Values inputs, Attributes attributes = {});
Value emit(const std::string& type, Values inputs, Attributes attributes = {});

}  // namespace uncanny::graph
