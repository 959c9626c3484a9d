#include "graph/custom.h"

namespace uncanny::graph {
namespace {

using oppkg::Parameter;

void add_values(oppkg::Node::Side& side, const std::vector<Parameter>& parameters, std::span<const Value> values) {
  const auto lists = std::ranges::count_if(parameters, &Parameter::is_list);
  ops::require_implemented(lists <= 1, "calling an operator with several lists through aclop");
  const size_t singles = parameters.size() - lists;
  ops::require(lists == 1 || values.size() <= singles, "it has {} tensors where it takes {}", values.size(), singles);
  const size_t members = values.size() - std::min(values.size(), singles);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    const size_t count = std::min(parameter.is_list() ? members : 1, values.size());
    for (const Value& value : values.first(count)) {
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

}  // namespace

bool is_custom(const char* type) { return oppkg::Operator::is_installed(type); }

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

void fill_custom(oppkg::Node& node, std::span<const Value> inputs, std::span<const Value> outputs,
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

}  // namespace uncanny::graph
