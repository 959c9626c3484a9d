// One operator of the graph IR, as its adapter sees it: plain tensors by position, and attributes by name.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "ops/operator.h"

namespace uncanny::graph {

// Booleans and dtypes are integers.
using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<float>,
                               std::vector<std::vector<int64_t>>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Value {
  Tensor stored = {};          // with the storage's shape and format; it has no buffer if it is absent or on the host
  const void* host = nullptr;  // its elements, if they are known before the run
  Dims shape = {};
  Format format = Format::nd;
};

class Node;

struct OpType {
  const char* name;
  void (*lower)(Node&);
};

class Node {
 public:
  Node(Plan& plan, std::vector<Value> inputs, std::vector<Value> outputs, const Attributes& attributes);

  // Adds the steps to the plan. Throws if the type refuses its arguments.
  void lower(const OpType& type);

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  const Tensor& in(int index);
  const Tensor& optional(int index);
  std::vector<Tensor> ins(int first, int count);
  const Tensor& out(int index = 0);
  // Clients differ on whether they keep dimensions of length 1, so an adapter may say what shape it needs.
  Tensor out_as(const Dims& shape, int index = 0);
  // All of a plain output's storage, for a type that updates a part of it.
  const Tensor& stored_out() const;

  // The elements of an input that must be on the host.
  bool is_known(int index) const;
  std::vector<int64_t> ints_in(int index) const;
  Scalar scalar_in(int index) const;

  // An attribute with no fallback must be set.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback ? 1 : 0) != 0; }
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  std::string text(std::string_view name, std::optional<std::string> fallback = {}) const;
  std::vector<int64_t> ints(std::string_view name, std::optional<std::vector<int64_t>> fallback = {}) const;
  // The only one of a list, or the last axis if it is not set.
  int64_t axis(std::string_view name) const;
  std::vector<float> reals(std::string_view name, std::optional<std::vector<float>> fallback = {}) const;

  Plan& plan;

 private:
  template <typename T>
  T attribute(std::string_view name, std::optional<T> fallback) const;
  std::vector<Scalar> elements(int index) const;

  std::vector<Value> inputs_, outputs_;
  std::vector<Tensor> plain_inputs_, plain_outputs_;  // each is made when it is first asked for
  const Attributes& attributes_;
};

// Throws for a type that is not implemented.
const OpType& find_type(std::string_view name);

// Each file of types/ ends with `UNCANNY_OP_TYPES({"Abs", adapter}, ...);`
bool add_types(std::initializer_list<OpType> types);
#define UNCANNY_OP_TYPES(...) [[maybe_unused]] static const bool has_types = add_types({__VA_ARGS__})

}  // namespace uncanny::graph
