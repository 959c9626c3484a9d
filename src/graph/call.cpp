#include "graph/call.h"

#include <unordered_map>

#include "graph/custom.h"
#include "graph/spec.h"

namespace uncanny::graph {
namespace {

// Constants that grow past both limits are computed in each run, and not kept.
constexpr int64_t kMostGrowth = 8, kSmallBytes = 16 << 20;

struct Inference {
  Rule<Type> rule;
  Pattern pattern;
};

// Streams may outlast static objects.
auto& inferences() {
  static auto& all = *new std::unordered_map<std::string_view, Inference>;
  return all;
}
auto& expansions() {
  static auto& all = *new std::unordered_map<std::string, Rule<Value>>;
  return all;
}

void apply_spec(const std::string& type, const Values& inputs, Attributes& attributes) {
  const Spec* spec = find_spec(type);
  if (spec == nullptr) return;
  for (const Spec::Option& option : spec->attributes) {
    if (option.fallback) attributes.try_emplace(option.name, *option.fallback);
  }
  if (std::ranges::count(spec->inputs, Spec::Arity::list, &Spec::Parameter::arity) != 0) return;
  for (size_t i = spec->inputs.size(); i < inputs.size(); ++i) {
    require(!inputs[i], "{} takes {} inputs, and has {}", type, spec->inputs.size(), inputs.size());
  }
}

// 0 unless the results are constants.
uint64_t identity_of(const Operation& operation) {
  std::string key = operation.type;
  int64_t given = 0, made = 0;
  for (const Value& input : operation.inputs) {
    if (input && !input.is_constant()) return 0;
    key += fmt::format(" {}", input ? input.datum().identity : 0);
    given += input ? input.type().bytes() : 0;
  }
  for (const Type& result : operation.results) made += result.bytes();
  if (made > std::max(kSmallBytes, kMostGrowth * given)) return 0;
  for (const auto& [name, attribute] : operation.attributes) {
    const auto append = [&]<typename T>(const T& value) {
      if constexpr (!std::is_same_v<T, Array> && !std::is_same_v<T, Graphs>) key += fmt::format(" {}={}", name, value);
    };
    std::visit(append, attribute);
  }
  return std::hash<std::string>()(key);
}

Values record(const std::shared_ptr<Operation>& operation, Types results, bool may_fold) {
  for (const Type& result : results) result.validate();
  operation->results = std::move(results);
  const uint64_t identity = may_fold ? identity_of(*operation) : 0;
  Values outputs;
  for (const Type& result : operation->results) {
    const auto index = static_cast<int>(outputs.size());
    const uint64_t own = identity == 0 ? 0 : (identity + 2 * outputs.size()) | 1;
    outputs.emplace_back(Datum{.type = result, .maker = operation, .index = index, .identity = own});
    operation->outputs.push_back(outputs.back().shared());
  }
  return outputs;
}

}  // namespace

const Value& Call::optional(int index) const {
  static const Value absent;
  return index >= 0 && index < input_count() ? inputs[index] : absent;
}

const Value& Call::operator[](int index) const {
  require(static_cast<bool>(optional(index)), "input {} is missing", index);
  return inputs[index];
}

Values Call::from(int first, int left) const {
  require(first + left <= input_count(), "it has only {} inputs", input_count());
  return {inputs.begin() + first, inputs.end() - left};
}

bool add_inferences(Pattern pattern, std::initializer_list<Rule<Type>> rules) {
  for (const Rule<Type>& rule : rules) inferences().emplace(rule.type, Inference{rule, pattern});
  return true;
}

bool add_expansions(std::string_view prefix, std::initializer_list<Rule<Value>> rules) {
  for (const Rule<Value>& rule : rules) expansions().emplace(std::string(prefix) + rule.type, rule);
  return true;
}

// The engine's own types trust their operands, so no model may name them.
bool is_known_type(const std::string& type) {
  if (type.starts_with("uncanny::")) return false;
  return expansions().contains(type) || inferences().contains(type) || is_custom(type.c_str());
}

bool is_composite(const std::string& type) { return expansions().contains(type); }

bool is_elementwise(std::string_view type) {
  const auto found = inferences().find(type);
  return found != inferences().end() && found->second.pattern == Pattern::elementwise;
}

Values emit_all(const std::string& type, Values inputs, Attributes attributes) {
  const auto found = inferences().find(type);
  require_implemented(found != inferences().end(), "the operator type {} in a graph", type);
  apply_spec(type, inputs, attributes);
  const auto operation = std::make_shared<Operation>(type, std::move(inputs), std::move(attributes));
  return record(operation, found->second.rule(Call(operation->inputs, operation->attributes, 1)), /*may_fold=*/true);
}

Values call_all(const std::string& type, Values inputs, Attributes attributes, int output_count) {
  // Only a node of the model can mean a package's operator: expansions count on the built-in ones.
  if (const NodeDef* node = Tracing::current().node; node != nullptr && node->type == type && is_custom(type.c_str())) {
    const auto operation = std::make_shared<Operation>(type, std::move(inputs), std::move(attributes));
    operation->is_custom = true;
    return record(operation, infer_custom(*operation, output_count), /*may_fold=*/false);
  }
  const auto found = expansions().find(type);
  if (found == expansions().end()) return emit_all(type, std::move(inputs), std::move(attributes));
  apply_spec(type, inputs, attributes);
  return found->second(Call(inputs, attributes, output_count));
}

Value emit(const std::string& type, Values inputs, Attributes attributes) {
  return emit_all(type, std::move(inputs), std::move(attributes)).at(0);
}

Value call(const std::string& type, Values inputs, Attributes attributes) {
  return call_all(type, std::move(inputs), std::move(attributes)).at(0);
}

}  // namespace uncanny::graph
