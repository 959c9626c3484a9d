#pragma once

#include <string>

#include "aclnn/opdev/common_types.h"
#include "graph/utils/type_utils.h"
#include "op_common/data_type_utils.h"

namespace op {

using opcommon::CanCast;
using opcommon::IsComplexType;
using opcommon::IsFloatingType;
using opcommon::IsIntegralType;
using opcommon::PromoteType;

constexpr bool IsRealNumberType(DataType dtype) { return IsFloatingType(dtype) || IsIntegralType(dtype); }
constexpr bool IsNumberType(DataType dtype) { return IsRealNumberType(dtype) || IsComplexType(dtype); }
constexpr bool IsBasicType(DataType dtype) { return IsNumberType(dtype) || dtype == ge::DT_BOOL; }

// As ge::GetSizeByDataType, but 0 for a type with no size.
inline size_t TypeSize(DataType dtype) { return static_cast<size_t>(std::max(ge::GetSizeByDataType(dtype), 0)); }

// With `ceil`, rounded up to whole blocks of 32 bytes. -1 if there is no such size.
inline int64_t CalcShapeBytes(int64_t count, DataType dtype, bool ceil = false) {
  const int64_t bytes = ge::GetSizeInBytes(count, dtype);
  return ceil && bytes > 0 ? (bytes + 31) / 32 * 32 : bytes;
}

constexpr DataType ToOpDataType(aclDataType dtype) {
  return dtype >= 0 && dtype < static_cast<int>(ge::DT_MAX) ? static_cast<DataType>(dtype) : ge::DT_UNDEFINED;
}
constexpr aclDataType ToAclDataType(DataType dtype) {
  return dtype != ge::DT_UNDEFINED ? static_cast<aclDataType>(dtype) : ACL_DT_UNDEFINED;
}
inline DataType ToDataType(const std::string& name) { return ge::TypeUtils::SerialStringToDataType(name); }

inline bool CheckType(DataType dtype, const std::initializer_list<DataType>& allowed) {
  return std::find(allowed.begin(), allowed.end(), dtype) != allowed.end();
}

inline ge::AscendString ToString(const std::initializer_list<DataType>& dtypes) {
  std::string text = "[";
  for (const DataType dtype : dtypes) text += ge::TypeUtils::DataTypeToSerialString(dtype) + ",";
  return (text + "]").c_str();
}

}  // namespace op
