#pragma once

#include "graph/operator.h"

namespace ge {

// It knows the built-in types, those of installed packages, and those of the program's own REG_OP.
class UNCANNY_GE_API OperatorFactory {
 public:
  // Empty for an unknown type.
  static Operator CreateOperator(const char* name, const char* type);
  static Operator CreateOperator(const std::string& name, const std::string& type) {
    return CreateOperator(name.c_str(), type.c_str());
  }
  static bool IsExistOp(const char* type);
  static bool IsExistOp(const std::string& type) { return IsExistOp(type.c_str()); }
  static graphStatus GetOpsTypeList(std::vector<AscendString>& types);
};

class UNCANNY_GE_API OperatorCreatorRegister {
 public:
  OperatorCreatorRegister(const char* type, Operator (*create)(const char* name));
};

}  // namespace ge
