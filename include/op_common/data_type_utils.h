#pragma once

#include "graph/types.h"

namespace opcommon {

constexpr bool IsComplexType(ge::DataType type) {
  return type == ge::DT_COMPLEX32 || type == ge::DT_COMPLEX64 || type == ge::DT_COMPLEX128;
}
constexpr bool IsFloatingType(ge::DataType type) {
  return type == ge::DT_FLOAT16 || type == ge::DT_BF16 || type == ge::DT_FLOAT || type == ge::DT_DOUBLE;
}
constexpr bool IsIntegralType(ge::DataType type, bool countsBool = false) {
  return (type >= ge::DT_INT8 && type <= ge::DT_UINT8) || (type >= ge::DT_INT16 && type <= ge::DT_UINT64) ||
         (countsBool && type == ge::DT_BOOL);
}

// These two follow PyTorch. Types with none in common give DT_UNDEFINED.
__attribute__((visibility("default"))) bool CanCast(ge::DataType from, ge::DataType to);
__attribute__((visibility("default"))) ge::DataType PromoteType(ge::DataType a, ge::DataType b);

}  // namespace opcommon
