// How an operator of another framework maps onto a custom one. A package's plugins are loaded when a model is parsed.
#pragma once

#include "graph/operator.h"

namespace domi {

using ge::FAILED;
using ge::Status;
using ge::SUCCESS;

enum FrameworkType { CAFFE = 0, MINDSPORE = 1, TENSORFLOW = 3, ANDROID_NN = 4, ONNX = 5, FRAMEWORK_RESERVED };
enum class ImplyType : uint32_t { BUILDIN = 0, TVM, CUSTOM, AI_CPU, CCE, GELOCAL, HCCL, INVALID = 0xffffffff };

// The source has the framework's attributes by their names. One from ONNX also has them all as JSON, in "attribute".
using ParseParamByOpFunc = std::function<Status(const ge::Operator& source, ge::Operator& target)>;

// Copies the attributes.
UNCANNY_GE_API Status AutoMappingByOpFn(const ge::Operator& source, ge::Operator& target);

class UNCANNY_GE_API OpRegistrationData {
 public:
  struct Mapping;
  explicit OpRegistrationData(ge::detail::Name type);

  OpRegistrationData& FrameworkType(domi::FrameworkType framework);
  // ONNX's are such as "ai.onnx::11::Name".
  OpRegistrationData& OriginOpType(ge::detail::Name type);
  OpRegistrationData& OriginOpType(const std::vector<ge::AscendString>& types);
  OpRegistrationData& ParseParamsByOperatorFn(const ParseParamByOpFunc& function);
  OpRegistrationData& ImplyType(domi::ImplyType /*type*/) { return *this; }

 private:
  Mapping* mapping_;
};

}  // namespace domi

#define UNCANNY_PLUGIN_NAME_EXPANDED(number) uncanny_plugin_##number
#define UNCANNY_PLUGIN_NAME(number) UNCANNY_PLUGIN_NAME_EXPANDED(number)
#define REGISTER_CUSTOM_OP(type)                                                               \
  static ::domi::OpRegistrationData UNCANNY_PLUGIN_NAME(__COUNTER__) __attribute__((unused)) = \
      ::domi::OpRegistrationData(type)
