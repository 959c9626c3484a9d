// How an operator of another framework maps onto a custom one. Projects build such plugins along with their operators.
// Models cannot be imported, so nothing loads them.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/ascend_string.h"
#include "graph/operator.h"

namespace domi {

using ge::FAILED;
using ge::Status;
using ge::SUCCESS;

enum FrameworkType { CAFFE = 0, MINDSPORE = 1, TENSORFLOW = 3, ANDROID_NN = 4, ONNX = 5, FRAMEWORK_RESERVED };
enum class ImplyType : uint32_t { BUILDIN = 0, TVM, CUSTOM, AI_CPU, CCE, GELOCAL, HCCL, INVALID = 0xffffffff };

using ParseParamByOpFunc = std::function<Status(const ge::Operator&, ge::Operator&)>;

// Fails, and says that it is not implemented.
__attribute__((visibility("default"))) Status AutoMappingByOpFn(const ge::Operator& source, ge::Operator& target);

class OpRegistrationData {
 public:
  explicit OpRegistrationData(const char* /*type*/) {}

  OpRegistrationData& FrameworkType(domi::FrameworkType /*framework*/) { return *this; }
  OpRegistrationData& OriginOpType(const char* /*type*/) { return *this; }
  OpRegistrationData& OriginOpType(const std::vector<ge::AscendString>& /*types*/) { return *this; }
  OpRegistrationData& ParseParamsByOperatorFn(const ParseParamByOpFunc& /*function*/) { return *this; }
  OpRegistrationData& ImplyType(domi::ImplyType /*type*/) { return *this; }
};

}  // namespace domi

#define UNCANNY_PLUGIN_NAME_EXPANDED(number) uncanny_plugin_##number
#define UNCANNY_PLUGIN_NAME(number) UNCANNY_PLUGIN_NAME_EXPANDED(number)
#define REGISTER_CUSTOM_OP(type)                                                               \
  static ::domi::OpRegistrationData UNCANNY_PLUGIN_NAME(__COUNTER__) __attribute__((unused)) = \
      ::domi::OpRegistrationData(type)
