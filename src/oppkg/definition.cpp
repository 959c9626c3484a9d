// The methods of OpDef. They run while a library loads, so they only record; signature.cpp finds the mistakes.
#include "oppkg/definition.h"

#include "oppkg/registry.h"

namespace ops {
namespace {

using uncanny::oppkg::Attribute;
using uncanny::oppkg::ChipSettings;
using uncanny::oppkg::Definition;
using uncanny::oppkg::Parameter;

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

template <typename T>
T& find_or_add(std::deque<T>& all, const char* name) {
  const auto found = std::ranges::find(all, text_of(name), &T::name);
  T& one = found != all.end() ? *found : all.emplace_back();
  one.name = text_of(name);
  return one;
}

// Every object of the public class is one of the private.
template <typename Private, typename Field, typename Value>
Private& set(std::conditional_t<std::is_same_v<Private, Parameter>, OpParamDef, OpAttrDef>* object,
             Field Private::* field, Value&& value) {
  auto& whole = static_cast<Private&>(*object);
  whole.*field = std::forward<Value>(value);
  return whole;
}

}  // namespace

OpParamDef& OpParamDef::ParamType(Option kind) { return set(this, &Parameter::kind, kind); }
OpParamDef& OpParamDef::DataType(std::vector<ge::DataType> dtypes) {
  return set(this, &Parameter::dtypes, std::move(dtypes));
}
OpParamDef& OpParamDef::Format(std::vector<ge::Format> formats) {
  return set(this, &Parameter::formats, std::move(formats));
}
OpParamDef& OpParamDef::UnknownShapeFormat(std::vector<ge::Format> formats) {
  return static_cast<Parameter*>(this)->formats.empty() ? Format(std::move(formats)) : *this;
}
OpParamDef& OpParamDef::DataTypeList(std::vector<ge::DataType> dtypes) {
  return set(this, &Parameter::crosses_dtypes, true).DataType(std::move(dtypes));
}
OpParamDef& OpParamDef::FormatList(std::vector<ge::Format> formats) {
  return set(this, &Parameter::crosses_formats, true).Format(std::move(formats));
}
OpParamDef& OpParamDef::Follow(const char* input, FollowType what) {
  set(this, &Parameter::followed, what);
  return set(this, &Parameter::follows, text_of(input));
}
OpParamDef& OpParamDef::ValueDepend(Option kind, DependScope /*scope*/) {
  using enum Parameter::Host;
  return set(this, &Parameter::host, kind == REQUIRED ? array : kind == OPTIONAL ? array_or_tensor : no);
}
OpParamDef& OpParamDef::Scalar() { return set(this, &Parameter::host, Parameter::Host::scalar); }
OpParamDef& OpParamDef::ScalarList() { return set(this, &Parameter::host, Parameter::Host::scalars); }
OpParamDef& OpParamDef::To(ge::DataType dtype) { return set(this, &Parameter::host_dtype, dtype); }
OpParamDef& OpParamDef::To(const char* input) { return set(this, &Parameter::host_dtype_of, text_of(input)); }
OpParamDef& OpParamDef::AutoContiguous() { return set(this, &Parameter::strides, Parameter::Strides::copied); }
OpParamDef& OpParamDef::IgnoreContiguous() { return set(this, &Parameter::strides, Parameter::Strides::ignored); }
OpParamDef& OpParamDef::OutputShapeDependOnCompute() { return set(this, &Parameter::shape_is_computed, true); }
OpParamDef& OpParamDef::InitValue(uint64_t value) { return set(this, &Parameter::initial_value, value); }
OpParamDef& OpParamDef::Version(uint32_t version) { return set(this, &Parameter::version, version); }

OpAttrDef& OpAttrDef::AttrType(Option kind) { return set(this, &Attribute::is_required, kind != OPTIONAL); }
OpAttrDef& OpAttrDef::Bool(bool value) { return set(this, &Attribute::value, value); }
OpAttrDef& OpAttrDef::Float(float value) { return set(this, &Attribute::value, value); }
OpAttrDef& OpAttrDef::Int(int64_t value) { return set(this, &Attribute::value, value); }
OpAttrDef& OpAttrDef::String(const char* value) { return set(this, &Attribute::value, text_of(value)); }
OpAttrDef& OpAttrDef::ListBool(std::vector<bool> value) { return set(this, &Attribute::value, std::move(value)); }
OpAttrDef& OpAttrDef::ListFloat(std::vector<float> value) { return set(this, &Attribute::value, std::move(value)); }
OpAttrDef& OpAttrDef::ListInt(std::vector<int64_t> value) { return set(this, &Attribute::value, std::move(value)); }
OpAttrDef& OpAttrDef::ListListInt(std::vector<std::vector<int64_t>> value) {
  return set(this, &Attribute::value, std::move(value));
}
OpAttrDef& OpAttrDef::Version(uint32_t version) { return set(this, &Attribute::version, version); }

OpAICoreConfig::OpAICoreConfig(const char* /*chip*/) : settings_(new ChipSettings) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) : settings_(new ChipSettings(*other.settings_)) {}
OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig& other) {
  if (this != &other) *settings_ = *other.settings_;
  return *this;
}
OpAICoreConfig::~OpAICoreConfig() { delete settings_; }
OpParamDef& OpAICoreConfig::Input(const char* name) { return find_or_add(settings_->inputs, name); }
OpParamDef& OpAICoreConfig::Output(const char* name) { return find_or_add(settings_->outputs, name); }
OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) {
  settings_->values[text_of(key)] = text_of(value);
  return *this;
}

OpAICoreDef& OpAICoreDef::SetTiling(gert::OpImplKernelRegistry::TilingKernelFunc function) {
  static_cast<Definition*>(this)->functions.tiling = function;
  return *this;
}
OpAICoreDef& OpAICoreDef::SetTilingParse(gert::OpImplKernelRegistry::TilingParseFunc function) {
  static_cast<Definition*>(this)->functions.tiling_parse =
      reinterpret_cast<gert::OpImplKernelRegistry::KernelFunc>(function);
  return *this;
}
OpAICoreDef& OpAICoreDef::SetCompileInfoCreator(gert::OpImplKernelRegistry::CompileInfoCreatorFunc function) {
  static_cast<Definition*>(this)->functions.compile_info_creator = function;
  return *this;
}
OpAICoreDef& OpAICoreDef::SetCompileInfoDeleter(gert::OpImplKernelRegistry::CompileInfoDeleterFunc function) {
  static_cast<Definition*>(this)->functions.compile_info_deleter = function;
  return *this;
}
OpAICoreDef& OpAICoreDef::AddConfig(const char* chip, const OpAICoreConfig& config) {
  static_cast<Definition*>(this)->chips[uncanny::oppkg::lower_case(text_of(chip))] = *config.settings_;
  return *this;
}

OpMC2Def& OpMC2Def::HcclGroup(const char* attribute) { return HcclGroup(std::vector{attribute}); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): CANN's signature
OpMC2Def& OpMC2Def::HcclGroup(std::vector<const char*> attributes) {
  std::vector<std::string>& groups = static_cast<Definition*>(this)->groups;
  for (const char* attribute : attributes) {
    if (std::ranges::count(groups, text_of(attribute)) == 0) groups.push_back(text_of(attribute));
  }
  return *this;
}

OpDef::OpDef(const char* type) : definition_(new Definition()) { definition_->type = text_of(type); }
OpDef::OpDef(const OpDef& other) : definition_(new Definition(*other.definition_)) {}
OpDef& OpDef::operator=(const OpDef& other) {
  if (this != &other) *definition_ = *other.definition_;
  return *this;
}
OpDef::~OpDef() { delete definition_; }

OpParamDef& OpDef::Input(const char* name) { return find_or_add(definition_->inputs, name); }
OpParamDef& OpDef::Output(const char* name) { return find_or_add(definition_->outputs, name); }
OpAttrDef& OpDef::Attr(const char* name) { return find_or_add(definition_->attributes, name); }
OpAICoreDef& OpDef::AICore() { return *definition_; }
OpMC2Def& OpDef::MC2() { return *definition_; }

OpDef& OpDef::SetInferShape(gert::OpImplKernelRegistry::InferShapeKernelFunc function) {
  definition_->functions.infer_shape = function;
  return *this;
}
OpDef& OpDef::SetInferShapeRange(gert::OpImplKernelRegistry::InferShapeRangeKernelFunc function) {
  definition_->functions.infer_shape_range = function;
  return *this;
}
OpDef& OpDef::SetInferDataType(gert::OpImplKernelRegistry::InferDataTypeKernelFunc function) {
  definition_->functions.infer_datatype = function;
  return *this;
}

int OpDef::add_to_registry(uncanny::host::Guard guard) const {
  uncanny::oppkg::Registered& registered = uncanny::oppkg::register_operator(definition_->type, guard);
  registered.definition = *definition_;
  uncanny::oppkg::Functions& functions = registered.functions;
  uncanny::oppkg::fill_gaps(functions, definition_->functions);
  for (size_t i = 0; i < definition_->inputs.size(); ++i) {
    if (definition_->inputs[i].host != Parameter::Host::no) functions.SetInputDataDependency(i);
  }
  for (size_t i = 0; i < definition_->outputs.size(); ++i) {
    if (definition_->outputs[i].shape_is_computed) functions.SetOutputShapeDependOnCompute(i);
  }
  return 0;
}

}  // namespace ops
