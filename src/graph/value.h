// The values of a graph that is being traced for some inputs. Each knows its type at once, and the operation that
// would make it. Nothing is computed until it is read or compiled.
#pragma once

#include "graph/ir.h"

namespace uncanny::graph {

struct Operation;

struct Datum {
  Type type;
  std::shared_ptr<Operation> maker = {};  // until it is computed
  int index = 0;                          // among its maker's outputs, or the graph's inputs
  bool is_input = false;
  uint64_t identity = 0;  // of a constant: equal for those that are made in the same way
  std::optional<Array> on_host = {};
  std::shared_ptr<void> on_device = {};
};

// Thrown where a shape or a branch depends on the inputs' elements, and the trace was given none.
struct NeedsData {};

// All but the test throw if it is absent.
class Value {
 public:
  Value() = default;
  explicit Value(Datum datum) : datum_(std::make_shared<Datum>(std::move(datum))) {}
  explicit Value(std::shared_ptr<Datum> datum) : datum_(std::move(datum)) {}
  explicit Value(const Array& array);

  explicit operator bool() const { return datum_ != nullptr; }
  Datum& datum() const;
  const std::shared_ptr<Datum>& shared() const { return datum_; }
  bool is(const Value& other) const { return datum_ == other.datum_; }

  const Type& type() const { return datum().type; }
  const Dims& shape() const { return type().shape; }
  Dtype dtype() const { return type().dtype; }
  int rank() const { return shape().size(); }
  int64_t count() const { return shape().product(); }
  // From -rank to rank - 1, counted from the front. `added` is for an operator that adds dimensions.
  int axis(int64_t given, int added = 0) const;
  int64_t length(int64_t given) const { return shape()[axis(given)]; }
  void require_rank(int least, int most) const;
  bool is_constant() const { return datum().identity != 0; }

  // These compute it.
  const Array& read() const;
  List ints() const;
  std::vector<double> reals() const;
  Scalar scalar() const;
  int64_t integer() const { return scalar().integer; }

 private:
  std::shared_ptr<Datum> datum_;
};

using Values = std::vector<Value>;

struct Operation {
  Operation(std::string type, Values inputs, Attributes attributes);
  Operation(const Operation&) = delete;
  ~Operation();

  std::string type;
  Values inputs;
  Attributes attributes;
  std::vector<Type> results;
  std::vector<std::weak_ptr<Datum>> outputs;
  bool is_custom = false;
  const NodeDef* source;  // for messages
};

// One thread's work on one trace.
class Tracing {
 public:
  // The most operations that may wait to be compiled.
  static constexpr int64_t kMostOperations = 400'000;

  explicit Tracing(bool has_data);
  Tracing(const Tracing&) = delete;
  ~Tracing();
  static Tracing& current();

  const bool has_data;
  const NodeDef* node = nullptr;
  int64_t operations = 0;
  std::vector<std::shared_ptr<void>> constants;  // that were folded; while they last, a later trace finds them

 private:
  Tracing* outer_;
};

// Runs `work`, and names the node in its error.
void at_node(const NodeDef* node, const std::function<void()>& work);

}  // namespace uncanny::graph
