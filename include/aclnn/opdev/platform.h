#pragma once

#include <string>

#include "graph/ascend_string.h"
#include "tiling/platform/platform_ascendc.h"

#pragma GCC visibility push(default)

namespace op {

// Operators test for ranges of these, such as ASCEND910B to ASCEND910E.
enum class SocVersion {
  ASCEND910,
  ASCEND910B,
  ASCEND910_93,
  ASCEND910_95,
  ASCEND950 = ASCEND910_95,
  ASCEND910E,
  ASCEND310,
  ASCEND310P,
  ASCEND310B,
  RESERVED_VERSION = 99999
};

ge::AscendString ToString(SocVersion version);

// The chip that the process runs as.
class PlatformInfo {
 public:
  bool Valid() const { return true; }
  SocVersion GetSocVersion() const;
  std::string GetSocLongVersion() const { return name(); }
  NpuArch GetCurNpuArch() const { return chip_.GetCurNpuArch(); }
  int32_t GetDeviceId() const;  // -1 if the thread has none
  int64_t GetBlockSize() const { return 32; }
  uint32_t GetCubeCoreNum() const { return chip_.GetCoreNumAic(); }
  uint32_t GetVectorCoreNum() const { return chip_.GetCoreNumAiv(); }
  fe::PlatFormInfos* GetPlatformInfos() const;

 private:
  static const char* name();

  platform_ascendc::PlatformAscendC chip_{nullptr};
};

const PlatformInfo& GetCurrentPlatformInfo();

}  // namespace op

#pragma GCC visibility pop
