#include "oppkg/description.h"

#include <nlohmann/json.hpp>

#include "oppkg/packages.h"
#include "oppkg/signature.h"
#include "oppkg/statuses.h"
#include "oppkg/types.h"

namespace uncanny::oppkg {
namespace {

using Json = nlohmann::json;

Json described(const std::vector<Parameter>& parameters) {
  Json list = Json::array();
  for (const Parameter& parameter : parameters) {
    Json& one = list.emplace_back();
    one["name"] = parameter.name;
    one["kind"] = parameter.is_list() ? "dynamic" : parameter.is_optional() ? "optional" : "required";
    one["version"] = parameter.version;
    one["mayBeTensor"] = parameter.host == Parameter::Host::array_or_tensor;
    one["shapeIsComputed"] = parameter.shape_is_computed;
    for (const ge::DataType dtype : parameter.dtypes) one["dtypes"].push_back(stored_name(dtype));
    for (const ge::Format format : parameter.formats) one["formats"].push_back(ge::GetFormatName(format));
  }
  return list;
}

Json described(const Attribute& attribute) {
  static constexpr const char* kTypes[] = {"",         "bool",    "int",       "float",      "str",
                                           "listBool", "listInt", "listFloat", "listListInt"};
  Json one;
  one["name"] = attribute.name;
  one["type"] = kTypes[attribute.value.index()];
  one["required"] = attribute.is_required;
  one["version"] = attribute.version;
  const auto set_default = [&]<typename T>(const T& value) {
    if constexpr (!std::is_same_v<T, std::monostate>) one["default"] = value;
  };
  std::visit(set_default, attribute.value);
  return one;
}

Json described(const tiling::Structure& structure) {
  Json one;
  one["name"] = structure.name;
  one["bytes"] = structure.bytes;
  one["fields"] = Json::array();
  for (const tiling::Field& field : structure.fields) {
    Json& added = one["fields"].emplace_back();
    added["name"] = field.name;
    added["type"] = field.type;
    added["count"] = field.count;
    added["isStruct"] = field.is_struct;
    if (field.structure != nullptr) added["structure"] = described(field.structure());
  }
  return one;
}

Json described(const Definition& definition) {
  require(!definition.chips.empty(), kInvalidOperatorFile, "it names no chip; call AICore().AddConfig");
  Json one;
  one["type"] = definition.type;
  for (const auto& [chip, settings] : definition.chips) {
    const Signature signature(definition, settings);
    Json& added = one["chips"][chip];
    added["settings"] = settings.values;
    added["forms"] = signature.forms();
    added["inputs"] = described(signature.inputs);
    added["outputs"] = described(signature.outputs);
  }
  one["attributes"] = Json::array();
  for (const Attribute& attribute : definition.attributes) one["attributes"].push_back(described(attribute));
  return one;
}

}  // namespace

std::string describe(const HostLibrary& library) {
  Json all;
  all["formatVersion"] = kPackageVersion;
  all["operators"] = Json::array();
  all["tilings"] = Json::object();
  for (const auto& [type, registered] : library.operators) {
    try {
      if (registered.definition) all["operators"].push_back(described(*registered.definition));
    } catch (const Error& error) {
      fail(error.status(), "the definition of {}: {}", type, error.what());
    }
  }
  for (const auto& [name, structure] : library.tilings) all["tilings"][name] = described(structure);
  return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace uncanny::oppkg
