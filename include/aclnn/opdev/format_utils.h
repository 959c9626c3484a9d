#pragma once

#include <string>

#include "aclnn/opdev/common_types.h"
#include "graph/utils/type_utils.h"

namespace op {

using ge::GetC0Format;
using ge::GetFormatFromSub;
using ge::GetPrimaryFormat;
using ge::GetSubFormat;
using ge::HasC0Format;
using ge::HasSubFormat;

constexpr Format GetPrimaryFormat(Format format) { return static_cast<Format>(ge::GetPrimaryFormat(format)); }

// Whether it stores a tensor in padded blocks, as FRACTAL_NZ does.
__attribute__((visibility("default"))) bool IsPrivateFormat(Format format);

constexpr Format ToOpFormat(aclFormat format) {
  return format != ACL_FORMAT_UNDEFINED ? static_cast<Format>(format) : ge::FORMAT_MAX;
}
constexpr aclFormat ToAclFormat(Format format) {
  return format != ge::FORMAT_MAX ? static_cast<aclFormat>(GetPrimaryFormat(format)) : ACL_FORMAT_UNDEFINED;
}
inline Format ToFormat(const std::string& name) { return ge::TypeUtils::SerialStringToFormat(name); }

}  // namespace op
