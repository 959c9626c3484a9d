#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "platform/platform_infos_def.h"

namespace gert {

// Runs once, before an operator's first tiling.
class TilingParseContext : public ExtendedKernelContext {
 public:
  // An Ascend C kernel leaves nothing here but "{}".
  const char* GetCompiledJson() const { return GetInputStrPointer(0); }
  fe::PlatFormInfos* GetPlatformInfo() const { return GetInputValue<fe::PlatFormInfos*>(1); }

  template <typename T>
  T* GetCompiledInfo() {
    return GetOutput(0)->GetValue<T*>();
  }
};

}  // namespace gert
