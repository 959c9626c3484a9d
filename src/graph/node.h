// One operator of the graph IR, as its adapter sees it: plain tensors by position, and attributes by name.
#pragma once

#include "graph/attributes.h"
#include "ops/operator.h"

namespace uncanny::graph {

// The cubeMathType that every chip takes for every dtype.
constexpr int8_t kCubeMath = 1;

struct Operand {
  Tensor stored = {};          // with the storage's shape and format; it has no buffer if it is absent or on the host
  const void* host = nullptr;  // its elements, if they are known before the run
  Dims shape = {};
  Format format = Format::nd;
  bool is_free = false;  // an output in a graph, which gets memory only when the adapter asks for it
};

// For messages.
const char* name_of(Plan::Buffer::Role role, int index);

class Node;

struct OpType {
  const char* name;
  void (*lower)(Node&);
};

class Node : public AttributeReader {
 public:
  Node(Plan& plan, std::vector<Operand> inputs, std::vector<Operand> outputs, const Attributes& attributes);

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
  // Makes a view the output, with no copy if the output is free.
  void give(const Tensor& view, int index = 0);
  // Before the first output is asked for. The order goes from the outermost dimension in.
  void prefer_order(const Dims& order);
  void prefer_layout_of(const Tensor& model);
  const Dims& out_shape(int index = 0) const;
  // All of a plain output's storage, for a type that updates a part of it.
  const Tensor& stored_out() const;

  // The elements of an input that must be on the host.
  bool is_known(int index) const;
  std::vector<int64_t> ints_in(int index) const;
  Scalar scalar_in(int index) const;

  Plan& plan;

 private:
  std::vector<Scalar> elements(int index) const;

  std::vector<Operand> inputs_, outputs_;
  std::vector<Tensor> plain_inputs_, plain_outputs_;  // each is made when it is first asked for
};

bool has_adapter(std::string_view name);
// Throws for a type that is not implemented.
const OpType& find_type(std::string_view name);

// Each file of types/ ends with `UNCANNY_OP_TYPES({"Abs", adapter}, ...);`
bool add_types(std::initializer_list<OpType> types);
#define UNCANNY_OP_TYPES(...) [[maybe_unused]] static const bool has_types = add_types({__VA_ARGS__})

}  // namespace uncanny::graph
