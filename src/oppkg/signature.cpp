#include "oppkg/signature.h"

#include "ascendc/isa/hccl.h"
#include "oppkg/statuses.h"

namespace uncanny::oppkg {
namespace {

constexpr size_t kMostVariants = 4096;

// They become names in generated code.
void require_identifier(const std::string& name) {
  const auto is_letter = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; };
  require(
      !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 && std::ranges::all_of(name, is_letter),
      kInvalidOperatorFile, "the name \"{}\" is not a C identifier", name);
}

std::vector<Parameter> merged(const std::deque<Parameter>& common, const std::deque<Parameter>& changes) {
  std::vector<Parameter> all(common.begin(), common.end());
  for (const Parameter& change : changes) {
    const auto found = std::ranges::find(all, change.name, &Parameter::name);
    if (found == all.end()) {
      all.push_back(change);
      continue;
    }
    if (change.kind) found->kind = change.kind;
    if (!change.dtypes.empty())
      std::tie(found->dtypes, found->crosses_dtypes) = std::tie(change.dtypes, change.crosses_dtypes);
    if (!change.formats.empty()) {
      std::tie(found->formats, found->crosses_formats) = std::tie(change.formats, change.crosses_formats);
    }
    if (change.host != Parameter::Host::no) found->host = change.host;
    if (change.strides != Parameter::Strides::refused) found->strides = change.strides;
    if (change.initial_value) found->initial_value = change.initial_value;
  }
  return all;
}

// Each of the values in turn, `run` times over, until there are `count`.
template <typename T>
void spread(std::vector<T>& values, size_t run, size_t count) {
  std::vector<T> all(count);
  for (size_t i = 0; i < count; ++i) all[i] = values[i / run % values.size()];
  values = std::move(all);
}

char form_of_input(const Parameter& input) {
  using enum Parameter::Host;
  if (input.host == no) return input.is_list() ? 'l' : 't';
  if (input.host == scalar || input.host == scalars) return input.host == scalar ? 's' : 'S';
  const ge::DataType dtype = input.dtypes[0];
  if (dtype == ge::DT_BOOL) return 'B';
  return dtype == ge::DT_FLOAT || dtype == ge::DT_FLOAT16 || dtype == ge::DT_BF16 || dtype == ge::DT_DOUBLE ? 'F' : 'I';
}

}  // namespace

Signature::Signature(const Definition& definition, const ChipSettings& settings)
    : inputs(merged(definition.inputs, settings.inputs)),
      outputs(merged(definition.outputs, settings.outputs)),
      attributes(definition.attributes.begin(), definition.attributes.end()) {
  require_identifier(definition.type);
  for (const Attribute& attribute : attributes) {
    require_identifier(attribute.name);
    require(attribute.value.index() != 0, kInvalidOperatorFile, "the attribute {} has no type", attribute.name);
  }
  require(definition.groups.size() <= isa::kHcclGroups, kInvalidOperatorFile,
          "HcclGroup names {} communicators; an operator may have {}", definition.groups.size(), isa::kHcclGroups);
  for (const std::string& name : definition.groups) {
    const auto found = std::ranges::find(attributes, name, &Attribute::name);
    require(found != attributes.end() && std::holds_alternative<std::string>(found->value), kInvalidOperatorFile,
            "HcclGroup names {}, which is no string attribute", name);
    groups.push_back(found - attributes.begin());
  }
  std::vector<Parameter*> all;
  for (auto* side : {&inputs, &outputs}) {
    for (Parameter& parameter : *side) all.push_back(&parameter);
  }

  size_t paired = 1;
  const Parameter* longest = nullptr;
  const auto pair_up = [&](const Parameter& parameter, size_t count, const char* what) {
    if (count == 1) return;
    require(paired == 1 || count == paired, kInvalidOperatorFile, "{} lists {} {}, but {} has {} variants",
            parameter.name, count, what, longest != nullptr ? longest->name : "", paired);
    paired = count;
    longest = &parameter;
  };
  for (Parameter* parameter : all) {
    require_identifier(parameter->name);
    for (const std::string& other : {parameter->follows, parameter->host_dtype_of}) {
      require(other.empty() || input_named(other) >= 0, kInvalidOperatorFile, "{} follows {}, which is no input",
              parameter->name, other);
    }
    if (parameter->follows_in(::ops::FollowType::DTYPE)) parameter->dtypes = {ge::DT_UNDEFINED};
    if (parameter->follows_in(::ops::FollowType::FORMAT) || parameter->formats.empty()) {
      parameter->formats = {ge::FORMAT_ND};
    }
    require(!parameter->dtypes.empty(), kInvalidOperatorFile, "{} has no DataType", parameter->name);
    if (!parameter->crosses_dtypes) pair_up(*parameter, parameter->dtypes.size(), "data types");
    if (!parameter->crosses_formats) pair_up(*parameter, parameter->formats.size(), "formats");
  }

  variants = paired;
  for (const Parameter* parameter : all) {
    if (parameter->crosses_dtypes) variants *= parameter->dtypes.size();
    if (parameter->crosses_formats) variants *= parameter->formats.size();
    require(variants <= kMostVariants, kInvalidOperatorFile, "it has over {} variants", kMostVariants);
  }
  size_t run = paired;
  const auto expand = [&](auto& values, bool crosses) {
    spread(values, crosses ? std::exchange(run, run * values.size()) : 1, variants);
  };
  for (Parameter* parameter : all) {
    expand(parameter->dtypes, parameter->crosses_dtypes);
    expand(parameter->formats, parameter->crosses_formats);
  }
  for (Parameter* parameter : all) {
    if (parameter->follows.empty()) continue;
    const Parameter& leader = inputs[input_named(parameter->follows)];
    if (parameter->follows_in(::ops::FollowType::DTYPE)) parameter->dtypes = leader.dtypes;
    if (parameter->follows_in(::ops::FollowType::FORMAT)) parameter->formats = leader.formats;
  }
}

int Signature::input_named(std::string_view name) const {
  const auto found = std::ranges::find(inputs, name, &Parameter::name);
  return found != inputs.end() ? static_cast<int>(found - inputs.begin()) : -1;
}

std::string Signature::forms() const {
  std::string letters;
  for (const Parameter& input : inputs) letters += form_of_input(input);
  for (const Attribute& attribute : attributes) letters += "?bidcBIF?"[attribute.value.index()];
  for (const Parameter& output : outputs) letters += input_named(output.name) >= 0 ? '-' : output.is_list() ? 'l' : 't';
  return letters;
}

}  // namespace uncanny::oppkg
