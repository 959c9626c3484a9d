// An operator's definition: its tensors, its attributes, its functions and the chips that it is for.
#pragma once

#include <vector>

#include "graph/ascend_string.h"
#include "graph/operator.h"
#include "register/op_impl_registry.h"

namespace uncanny {
namespace oppkg {
struct Definition;
struct ChipSettings;
}  // namespace oppkg
}  // namespace uncanny

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator& op, ge::AscendString& result);
}

#pragma GCC visibility push(default)

namespace ops {

enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3 };
enum class DependScope : uint32_t { ALL = 0, TILING = 1 };
enum class FollowType : uint32_t { ALL = 0, DTYPE = 1, FORMAT = 2, SHAPE = 3 };
enum class InitValueType : uint32_t { INIT_VALUE_UINT64_T = 0 };
enum class CommentSection : uint32_t { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };

class OpParamDef {
 public:
  OpParamDef& ParamType(Option kind);

  // The nth entries of every parameter's lists make one variant of the kernel.
  OpParamDef& DataType(std::vector<ge::DataType> dtypes);
  OpParamDef& Format(std::vector<ge::Format> formats);
  OpParamDef& UnknownShapeFormat(std::vector<ge::Format> formats);
  // Each of these goes with every variant of the other parameters.
  OpParamDef& DataTypeList(std::vector<ge::DataType> dtypes);
  OpParamDef& FormatList(std::vector<ge::Format> formats);
  OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);

  // aclnn takes the input as an array on the host, and tiling can read it.
  OpParamDef& ValueDepend(Option kind, DependScope scope = DependScope::ALL);
  // aclnn takes the input as an aclScalar or an aclScalarList, of this type or of that input's.
  OpParamDef& Scalar();
  OpParamDef& ScalarList();
  OpParamDef& To(ge::DataType dtype);
  OpParamDef& To(const char* input);

  // A tensor that is not contiguous is refused, unless it is to be copied or passed as it is.
  OpParamDef& AutoContiguous();
  OpParamDef& IgnoreContiguous();

  OpParamDef& OutputShapeDependOnCompute();
  // Fills the output before the kernel runs.
  OpParamDef& InitValue(uint64_t value);

  // The parameter is in aclnnXxxV<version> and later ones only.
  OpParamDef& Version(uint32_t version);
  OpParamDef& Comment(const char* /*text*/) { return *this; }

 protected:
  OpParamDef() = default;
};

// An argument of a type's method is the attribute's default.
class OpAttrDef {
 public:
  OpAttrDef& AttrType(Option kind);
  OpAttrDef& Bool(bool value = false);
  OpAttrDef& Float(float value = 0);
  OpAttrDef& Int(int64_t value = 0);
  OpAttrDef& String(const char* value = "");
  OpAttrDef& ListBool(std::vector<bool> value = {});
  OpAttrDef& ListFloat(std::vector<float> value = {});
  OpAttrDef& ListInt(std::vector<int64_t> value = {});
  OpAttrDef& ListListInt(std::vector<std::vector<int64_t>> value = {});
  OpAttrDef& Version(uint32_t version);
  OpAttrDef& Comment(const char* /*text*/) { return *this; }

 protected:
  OpAttrDef() = default;
};

// What differs on one chip. The flags go into the package's description, for graphs.
class OpAICoreConfig {
 public:
  explicit OpAICoreConfig(const char* chip = nullptr);
  OpAICoreConfig(const OpAICoreConfig& other);
  OpAICoreConfig& operator=(const OpAICoreConfig& other);
  ~OpAICoreConfig();

  OpParamDef& Input(const char* name);
  OpParamDef& Output(const char* name);

  // "opFile.value" and "opInterface.value" name the kernel's file and function.
  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
  OpAICoreConfig& AsyncFlag(bool flag) { return set("async.flag", flag); }
  OpAICoreConfig& RangeLimitValue(const char* value) { return ExtendCfgInfo("rangeLimit.value", value); }
  OpAICoreConfig& DynamicCompileStaticFlag(bool flag) { return set("dynamicCompileStatic.flag", flag); }
  OpAICoreConfig& DynamicFormatFlag(bool flag) { return set("dynamicFormat.flag", flag); }
  OpAICoreConfig& DynamicRankSupportFlag(bool flag) { return set("dynamicRankSupport.flag", flag); }
  OpAICoreConfig& DynamicShapeSupportFlag(bool flag) { return set("dynamicShapeSupport.flag", flag); }
  OpAICoreConfig& NeedCheckSupportFlag(bool flag) { return set("needCheckSupport.flag", flag); }
  OpAICoreConfig& PrecisionReduceFlag(bool flag) { return set("precision_reduce.flag", flag); }

 private:
  friend class OpAICoreDef;
  OpAICoreConfig& set(const char* key, bool flag) { return ExtendCfgInfo(key, flag ? "true" : "false"); }

  uncanny::oppkg::ChipSettings* settings_;
};

class OpAICoreDef {
 public:
  OpAICoreDef& SetTiling(gert::OpImplKernelRegistry::TilingKernelFunc function);
  OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& config = OpAICoreConfig());

  // The first is called only if the other two make an object for it to fill.
  OpAICoreDef& SetTilingParse(gert::OpImplKernelRegistry::TilingParseFunc function);
  OpAICoreDef& SetCompileInfoCreator(gert::OpImplKernelRegistry::CompileInfoCreatorFunc function);
  OpAICoreDef& SetCompileInfoDeleter(gert::OpImplKernelRegistry::CompileInfoDeleterFunc function);

  // Only a graph compiler would call these.
  OpAICoreDef& SetCheckSupport(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
  OpAICoreDef& SetOpSelectFormat(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
  OpAICoreDef& SetOpSupportInfo(optiling::OP_CHECK_FUNC /*function*/) { return *this; }
  OpAICoreDef& SetOpSpecInfo(optiling::OP_CHECK_FUNC /*function*/) { return *this; }

 protected:
  OpAICoreDef() = default;
};

// For an operator whose kernel communicates.
class OpMC2Def {
 public:
  // Each names a string attribute, which holds what HcclGetCommName gave. Their order is that of GetHcclContext.
  OpMC2Def& HcclGroup(const char* attribute);
  OpMC2Def& HcclGroup(std::vector<const char*> attributes);

 protected:
  OpMC2Def() = default;
};

class OpDef {
 public:
  explicit OpDef(const char* type);
  OpDef(const OpDef& other);
  OpDef& operator=(const OpDef& other);
  ~OpDef();

  // Each finds the parameter of that name, or adds it.
  OpParamDef& Input(const char* name);
  OpParamDef& Output(const char* name);
  OpAttrDef& Attr(const char* name);

  OpDef& SetInferShape(gert::OpImplKernelRegistry::InferShapeKernelFunc function);
  OpDef& SetInferShapeRange(gert::OpImplKernelRegistry::InferShapeRangeKernelFunc function);
  OpDef& SetInferDataType(gert::OpImplKernelRegistry::InferDataTypeKernelFunc function);
  OpAICoreDef& AICore();
  OpMC2Def& MC2();
  OpDef& Comment(CommentSection /*section*/, const char* /*text*/) { return *this; }

  // What OP_ADD calls.
  int add_to_registry(uncanny::host::Guard guard) const;

 private:
  uncanny::oppkg::Definition* definition_;
};

}  // namespace ops

#pragma GCC visibility pop
