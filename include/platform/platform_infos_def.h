#pragma once

#include <cstdint>
#include <string>

#include "graph/ascend_string.h"

namespace uncanny {
struct Chip;
}

namespace fe {

enum class LocalMemType { L0_A = 0, L0_B = 1, L0_C = 2, L1 = 3, L2 = 4, UB = 5, HBM = 6, RESERVED };

// A chip, as a tiling function is given it. platform_ascendc::PlatformAscendC is the usual way to read it.
class __attribute__((visibility("default"))) PlatFormInfos {
 public:
  explicit PlatFormInfos(const uncanny::Chip& chip) : chip_(&chip) {}
  const uncanny::Chip& chip() const { return *chip_; }

  uint32_t GetCoreNum() const;
  uint32_t GetCoreNumWithLock() const { return GetCoreNum(); }
  // For "AiCore", "VectorCore" or "CubeCore".
  uint32_t GetCoreNumByType(const std::string& type) const { return cores_of_type(type.c_str()); }
  void GetLocalMemSize(const LocalMemType& type, uint64_t& size) const;
  void GetLocalMemBw(const LocalMemType& type, uint64_t& bandwidth) const;

  // Knows the chip's names in "version", its cores in "SoCInfo" and its memories in "AICoreSpec".
  bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value) const {
    const ge::AscendString found = resource(label.c_str(), key.c_str());
    if (found.GetLength() != 0) value = found.GetString();
    return found.GetLength() != 0;
  }
  bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value) const {
    return GetPlatformRes(label, key, value);
  }

 private:
  uint32_t cores_of_type(const char* type) const;
  ge::AscendString resource(const char* label, const char* key) const;

  const uncanny::Chip* chip_;
};

}  // namespace fe
