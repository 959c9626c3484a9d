#include "graph/custom.h"

#include "oppkg/launch.h"

namespace uncanny::graph {
namespace {

using oppkg::Parameter;

// What uncanny.load builds is not installed.
const oppkg::Operator& operator_of(const std::string& type) {
  const oppkg::Operator* in_use = oppkg::Operator::in_use(type);
  return in_use != nullptr ? *in_use : oppkg::Operator::find(type);
}

void add_values(oppkg::Node::Side& side, const std::vector<Parameter>& parameters, std::span<const Operand> values) {
  const auto lists = std::ranges::count_if(parameters, &Parameter::is_list);
  ops::require_implemented(lists <= 1, "calling an operator with several lists through aclop");
  const size_t singles = parameters.size() - lists;
  ops::require(lists == 1 || values.size() <= singles, "it has {} tensors where it takes {}", values.size(), singles);
  const size_t members = values.size() - std::min(values.size(), singles);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    const size_t count = std::min(parameter.is_list() ? members : 1, values.size());
    for (const Operand& value : values.first(count)) {
      if (value.host != nullptr) {
        const std::span bytes = side.add_on_host(i, value.stored.dtype, value.shape);
        std::copy_n(static_cast<const std::byte*>(value.host), bytes.size(), bytes.begin());
      } else if (value.stored) {
        side.add(i, value.stored, value.shape);
      }
    }
    values = values.subspan(count);
    ops::require(!side.of(i).empty() || parameter.is_optional() || parameter.is_list(), "{} is missing",
                 parameter.name);
  }
}

// Those whose elements the operator's host functions look at.
std::vector<Operand> with_read_inputs(const oppkg::Node& node, const Operation& operation,
                                      std::vector<Operand> inputs) {
  const std::vector<Parameter>& parameters = node.op().signature().inputs;
  for (size_t i = 0; i < std::min(inputs.size(), parameters.size()) && !parameters[i].is_list(); ++i) {
    if (parameters[i].host != Parameter::Host::no && operation.inputs[i])
      inputs[i].host = operation.inputs[i].read().data();
  }
  return inputs;
}

}  // namespace

bool is_custom(const char* type) {
  return oppkg::Operator::is_installed(type) || oppkg::Operator::in_use(type) != nullptr;
}

oppkg::AttributeValue converted(const oppkg::Attribute& wanted, const Attribute& given) {
  const auto convert = [&]<typename To, typename From>(const To&, const From& value) -> oppkg::AttributeValue {
    if constexpr (std::is_same_v<To, From> || (std::is_same_v<To, bool> && std::is_same_v<From, int64_t>) ||
                  (std::is_same_v<To, float> && std::is_same_v<From, double>)) {
      return static_cast<To>(value);
    } else if constexpr (std::is_same_v<To, std::vector<bool>> && std::is_same_v<From, std::vector<int64_t>>) {
      return To(value.begin(), value.end());
    } else {
      fail(Status::op_invalid_parameter, "the attribute {} has the wrong type", wanted.name);
    }
  };
  return std::visit(convert, wanted.value, given);
}

void fill_custom(oppkg::Node& node, std::span<const Operand> inputs, std::span<const Operand> outputs,
                 const Attributes& attributes) {
  const oppkg::Signature& signature = node.op().signature();
  add_values(node.inputs, signature.inputs, inputs);
  add_values(node.outputs, signature.outputs, outputs);
  for (const oppkg::Attribute& attribute : signature.attributes) {
    const auto given = attributes.find(attribute.name);
    ops::require(given != attributes.end() || !attribute.is_required, "the attribute {} is missing", attribute.name);
    node.attributes.add(given != attributes.end() ? converted(attribute, given->second) : attribute.value);
  }
}

std::vector<Type> infer_custom(const Operation& operation, int output_count) {
  const auto node = oppkg::Node::of(operator_of(operation.type));
  const oppkg::Signature& signature = node->op().signature();
  const auto operand_of = [](const Type& type) {
    return Operand{{.shape = type.shape, .strides = dense_strides(type.shape), .buffer = 0, .dtype = type.dtype},
                   nullptr,
                   type.shape};
  };
  std::vector<Operand> inputs;
  for (const Value& input : operation.inputs) inputs.push_back(input ? operand_of(input.type()) : Operand());
  const auto required = std::ranges::count_if(signature.outputs, [](const Parameter& each) { return !each.is_list(); });
  const std::vector<Operand> outputs(std::max<int64_t>(output_count, required), operand_of({{}, Dtype::f32}));
  fill_custom(*node, with_read_inputs(*node, operation, std::move(inputs)), outputs, operation.attributes);
  node->infer();
  std::vector<Type> results;
  for (const oppkg::Node::Operand& output : node->outputs.all()) results.push_back({output.shape, output.tensor.dtype});
  return results;
}

std::vector<Tensor> lower_custom(Plan& plan, const Operation& operation, std::vector<Operand> inputs,
                                 std::vector<Operand> outputs) {
  const auto node = oppkg::Node::of(operator_of(operation.type));
  const oppkg::Signature& signature = node->op().signature();
  ops::require_implemented(!node->op().executes_itself(), "an operator with host functions that run it, in a graph,");
  for (Operand& input : inputs) input = {plan.contiguous(input.stored), nullptr, input.shape};
  std::vector<Tensor> made;
  for (Operand& output : outputs) {
    if (output.is_free) output.stored = plan.temporary(output.shape, output.stored.dtype);
    const Parameter& parameter = signature.outputs[std::min(made.size(), signature.outputs.size() - 1)];
    ops::require_implemented(!parameter.shape_is_computed, "an output whose shape is computed, in a graph,");
    // Values never change, so an operator that updates its input works on a copy.
    if (const int twin = signature.input_named(parameter.name); twin >= 0) {
      plan.copy(std::exchange(inputs.at(twin).stored, output.stored), output.stored);
    }
    made.push_back(output.stored);
  }
  fill_custom(*node, with_read_inputs(*node, operation, std::move(inputs)), outputs, operation.attributes);
  oppkg::plan_launch(plan, *node, /*deterministic=*/false);
  return made;
}

}  // namespace uncanny::graph
