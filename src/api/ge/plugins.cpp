#include <nlohmann/json.hpp>

#include "api/ge/objects.h"
#include "graph/call.h"
#include "graph/custom.h"
#include "oppkg/packages.h"
#include "register/register.h"
#include "runtime/library.h"

using namespace uncanny;

namespace domi {

struct OpRegistrationData::Mapping {
  std::string type;
  domi::FrameworkType framework = FRAMEWORK_RESERVED;
  std::vector<std::string> origins = {};
  ParseParamByOpFunc parse = {};
};

namespace {

std::deque<OpRegistrationData::Mapping>& mappings() {
  static auto& all = *new std::deque<OpRegistrationData::Mapping>;  // filled as plugins load
  return all;
}

}  // namespace

OpRegistrationData::OpRegistrationData(ge::detail::Name type)
    : mapping_(&mappings().emplace_back(Mapping{type.text})) {}
OpRegistrationData& OpRegistrationData::FrameworkType(domi::FrameworkType framework) {
  return mapping_->framework = framework, *this;
}
OpRegistrationData& OpRegistrationData::OriginOpType(ge::detail::Name type) {
  return mapping_->origins.emplace_back(type.text), *this;
}
OpRegistrationData& OpRegistrationData::ParseParamsByOperatorFn(const ParseParamByOpFunc& function) {
  return mapping_->parse = function, *this;
}

OpRegistrationData& OpRegistrationData::OriginOpType(const std::vector<ge::AscendString>& types) {
  for (const ge::AscendString& type : types) OriginOpType(type);
  return *this;
}

Status AutoMappingByOpFn(const ge::Operator& source, ge::Operator& target) {
  if (source.IsEmpty() || target.IsEmpty()) return FAILED;
  for (const auto& [name, value] : source.impl->attributes) target.impl->attributes.insert_or_assign(name, value);
  return SUCCESS;
}

}  // namespace domi

namespace {

namespace fs = std::filesystem;
using Mapping = domi::OpRegistrationData::Mapping;

void load_plugins() {
  for (const oppkg::Package& package : oppkg::installed_packages()) {
    if (!is_directory(package.folder() / "framework")) continue;
    package.require_ours(oppkg::current_series());
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(package.folder() / "framework")) {
      if (entry.path().extension() == ".so") runtime::load_library(entry.path());
    }
  }
}

// ONNX's origins have a version in the middle, which is not compared.
bool is_for(const Mapping& mapping, std::string_view prefix, std::string_view name) {
  const auto framework = prefix == "tensorflow" ? domi::TENSORFLOW : prefix == "caffe" ? domi::CAFFE : domi::ONNX;
  return mapping.framework == framework && std::ranges::any_of(mapping.origins, [&](std::string_view origin) {
           return origin == name ||
                  (origin.starts_with(fmt::format("{}::", prefix)) && origin.ends_with(fmt::format("::{}", name)));
         });
}

// With ONNX's field names and numbers for kinds. A single float is text.
std::string as_json(const graph::Attributes& attributes) {
  nlohmann::json all = nlohmann::json::array();
  for (const auto& [name, attribute] : attributes) {
    if (name.starts_with('_')) continue;
    const auto add = [&](const char* field, int kind, const auto* value) {
      if (value != nullptr) all.push_back({{"name", name}, {"type", kind}, {field, *value}});
    };
    const std::string real =
        std::holds_alternative<double>(attribute) ? fmt::to_string(std::get<double>(attribute)) : "";
    add("f", 1, real.empty() ? nullptr : &real);
    add("i", 2, std::get_if<int64_t>(&attribute));
    add("s", 3, std::get_if<std::string>(&attribute));
    add("floats", 6, std::get_if<std::vector<float>>(&attribute));
    add("ints", 7, std::get_if<graph::List>(&attribute));
  }
  return nlohmann::json{{"attribute", all}}.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void apply_to(graph::NodeDef& node) {
  const size_t colons = node.type.rfind("::");
  if (colons == std::string::npos) return;
  const std::string prefix = node.type.substr(0, colons), name = node.type.substr(colons + 2);
  const auto mapping =
      std::ranges::find_if(domi::mappings(), [&](const Mapping& each) { return is_for(each, prefix, name); });
  if (mapping == domi::mappings().end()) {
    if (!graph::is_known_type(node.type) && graph::is_custom(name.c_str())) node.type = name;
    return;
  }
  ge::Operator source = api::program_operator(node), target(node.name, mapping->type);
  if (mapping->framework == domi::ONNX) source.SetAttr("attribute", as_json(node.attributes));
  const domi::Status status = mapping->parse ? mapping->parse(source, target) : domi::AutoMappingByOpFn(source, target);
  graph::require(status == domi::SUCCESS, "the plugin of {} refuses the node \"{}\"", mapping->type, node.name);
  if (node.attributes.contains("_outputs")) target.impl->attributes.insert(node.attributes.extract("_outputs"));
  node.type = mapping->type;
  node.attributes = target.impl->attributes;
}

}  // namespace

void api::apply_plugins(graph::Graph& graph) {
  static constinit std::once_flag are_loaded;
  std::call_once(are_loaded, load_plugins);
  for (graph::NodeDef& node : graph.nodes) {
    apply_to(node);
    for (auto& [name, attribute] : node.attributes) {
      auto* inner = std::get_if<graph::Graphs>(&attribute);
      for (size_t i = 0; inner != nullptr && i < inner->size(); ++i) {
        const auto changed = std::make_shared<graph::Graph>(*(*inner)[i]);
        apply_plugins(*changed);
        (*inner)[i] = changed;
      }
    }
  }
}
