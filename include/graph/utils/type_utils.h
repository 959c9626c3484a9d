#pragma once

#include <string>

#include "graph/ascend_string.h"

namespace ge {

class __attribute__((visibility("default"))) TypeUtils {
 public:
  // False for a type with no size. One that is smaller than a byte gives what GetSizeByDataType does.
  static bool GetDataTypeLength(DataType type, uint32_t& length);

  // As in "DT_FLOAT" and "NCHW".
  static AscendString DataTypeToAscendString(DataType type);
  static AscendString FormatToAscendString(Format format) { return GetFormatName(format); }
  static DataType AscendStringToDataType(const AscendString& name);
  static Format AscendStringToFormat(const AscendString& name);

  static std::string DataTypeToSerialString(DataType type) { return DataTypeToAscendString(type).GetString(); }
  static std::string FormatToSerialString(Format format) { return GetFormatName(format); }
  static DataType SerialStringToDataType(const std::string& name) { return AscendStringToDataType(name.c_str()); }
  static Format SerialStringToFormat(const std::string& name) { return AscendStringToFormat(name.c_str()); }
};

}  // namespace ge
