#include "graph/value.h"

#include "graph/evaluate.h"
#include "ops/operator.h"

namespace uncanny::graph {
namespace {

thread_local constinit Tracing* current_tracing = nullptr;

struct NodeError : Error {
  using Error::Error;
};

}  // namespace

Value::Value(const Array& array)
    : Value(Datum{.type = array.type, .identity = array.identity() | 1, .on_host = array}) {
  array.type.validate();
}

Datum& Value::datum() const {
  ops::require(datum_ != nullptr, "an input is missing");
  return *datum_;
}

int Value::axis(int64_t given, int added) const {
  const int all = rank() + added;
  ops::require(given >= -all && given < all, "the axis {} is out of range for the shape {}", given, shape());
  return static_cast<int>(given < 0 ? given + all : given);
}

void Value::require_rank(int least, int most) const {
  ops::require(rank() >= least && rank() <= most, "an input has the shape {}; it must have {} dimensions", shape(),
               least == most ? std::to_string(least) : fmt::format("{} to {}", least, most));
}

const Array& Value::read() const {
  std::optional<Array>& known = datum().on_host;
  if (known) return *known;
  ops::require(count() <= Array::kMostListed, "a tensor of shape {} is too large for a list", shape());
  evaluate({*this});
  return known.emplace(downloaded(type(), datum().on_device.get()));
}

List Value::ints() const {
  List all;
  for (const Scalar& element : read().elements()) all.push_back(element.integer);
  return all;
}

std::vector<double> Value::reals() const {
  std::vector<double> all;
  for (const Scalar& element : read().elements()) all.push_back(element.real);
  return all;
}

Scalar Value::scalar() const {
  ops::require(count() == 1, "an input has the shape {}; it must have one element", shape());
  return read().elements()[0];
}

Operation::Operation(std::string type, Values inputs, Attributes attributes)
    : type(std::move(type)),
      inputs(std::move(inputs)),
      attributes(std::move(attributes)),
      source(Tracing::current().node) {
  int64_t& count = Tracing::current().operations;
  ops::require(count < Tracing::kMostOperations, "the graph unrolls to more than {} operations",
               Tracing::kMostOperations);
  ++count;
}

// In a loop, since a long chain would overflow the stack.
Operation::~Operation() {
  if (current_tracing != nullptr) --current_tracing->operations;
  for (Values doomed = std::move(inputs); !doomed.empty();) {
    const Value value = std::move(doomed.back());
    doomed.pop_back();
    if (value.shared().use_count() != 1 || value.shared()->maker.use_count() != 1) continue;
    std::ranges::move(std::exchange(value.shared()->maker->inputs, {}), std::back_inserter(doomed));
  }
}

Tracing::Tracing(bool has_data) : has_data(has_data), outer_(std::exchange(current_tracing, this)) {}
Tracing::~Tracing() { current_tracing = outer_; }
Tracing& Tracing::current() { return *current_tracing; }

void at_node(const NodeDef* node, const std::function<void()>& work) {
  const NodeDef* const outer = std::exchange(current_tracing->node, node);
  try {
    work();
  } catch (const NodeError&) {
    throw;
  } catch (const Error& error) {
    if (node == nullptr) throw;
    throw NodeError(error.status(), fmt::format("the node \"{}\" ({}): {}", node->name, node->type, error.what()));
  }
  current_tracing->node = outer;
}

}  // namespace uncanny::graph
