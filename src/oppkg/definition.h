// What an OpDef has said, as it said it.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "oppkg/attributes.h"
#include "register/op_def.h"

namespace uncanny::oppkg {

using Functions = gert::OpImplKernelRegistry::OpImplFunctionsV2;

struct Parameter : ::ops::OpParamDef {
  enum class Strides : uint8_t { refused, copied, ignored };
  enum class Host : uint8_t { no, array, array_or_tensor, scalar, scalars };

  std::string name;
  std::optional<::ops::Option> kind;
  std::vector<ge::DataType> dtypes;
  std::vector<ge::Format> formats;
  bool crosses_dtypes = false, crosses_formats = false;
  std::string follows;
  ::ops::FollowType followed = ::ops::FollowType::ALL;
  Host host = Host::no;
  std::optional<ge::DataType> host_dtype;
  std::string host_dtype_of;  // an input
  Strides strides = Strides::refused;
  bool shape_is_computed = false;
  std::optional<uint64_t> initial_value;
  uint32_t version = 0;

  bool is_optional() const { return kind == ::ops::OPTIONAL; }
  bool is_list() const { return kind == ::ops::DYNAMIC; }
  bool follows_in(::ops::FollowType what) const {
    return !follows.empty() && (followed == what || followed == ::ops::FollowType::ALL);
  }
};

struct Attribute : ::ops::OpAttrDef {
  std::string name;
  bool is_required = true;
  AttributeValue value;  // the default
  uint32_t version = 0;
};

// A deque, since the methods of OpDef hand out references.
struct Parameters {
  std::deque<Parameter> inputs, outputs;
};

struct ChipSettings : Parameters {
  std::map<std::string, std::string> values;
};

struct Definition : ::ops::OpAICoreDef, ::ops::OpMC2Def, Parameters {
  std::string type;
  std::deque<Attribute> attributes;
  std::map<std::string, ChipSettings> chips;  // by series, in lower case
  std::vector<std::string> groups;            // the attributes that name communicators
  Functions functions;
};

}  // namespace uncanny::oppkg
