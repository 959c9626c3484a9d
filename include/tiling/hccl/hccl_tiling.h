// Fills the tiling structures of a kernel that communicates.
#pragma once

#include <cstring>
#include <string>

#include "kernel_tiling/hccl.h"

namespace AscendC {

// Each method gives 0 for success. The algorithm, the reduction and the types are the kernel's to choose here, and the
// communicator is the one that the operator's attribute names.
class Mc2CcTilingConfig {
 public:
  Mc2CcTilingConfig(const std::string& groupName, uint32_t opType, const std::string& algConfig,
                    uint32_t /*reduceType*/ = 0, uint8_t /*dstDataType*/ = 0, uint8_t /*srcDataType*/ = 0,
                    uint8_t /*commEngine*/ = 0) {
    SetGroupName(groupName);
    SetOpType(opType);
    SetAlgConfig(algConfig);
  }

  uint32_t GetTiling(tiling::Mc2InitTiling& tiling) const { return fill(tiling, Settings::kInitMark); }
  uint32_t GetTiling(tiling::Mc2CcTiling& tiling) const { return fill(tiling, Settings::kCcMark); }

  uint32_t SetGroupName(const std::string& groupName) { return status_of(has_name_ = fits(groupName)); }
  uint32_t SetAlgConfig(const std::string& algConfig) { return status_of(has_algorithm_ = fits(algConfig)); }
  uint32_t SetOpType(uint32_t opType) { return set(settings_.command, opType); }
  uint32_t SetStepSize(uint8_t stepSize) { return set(settings_.step, stepSize); }
  uint32_t SetSkipLocalRankCopy(uint8_t skip) { return set(settings_.skips_own_part, skip != 0); }
  uint32_t SetCommBlockNum(uint16_t count) { return set(settings_.sending_cores, count); }
  uint32_t SetQueueNum(uint16_t count) { return set(settings_.queues, count); }

  // NOLINTBEGIN(readability-convert-member-functions-to-static)
  uint32_t SetReduceType(uint32_t reduceType, uint8_t /*dstDataType*/ = 0, uint8_t /*srcDataType*/ = 0) {
    return status_of(reduceType <= HCCL_REDUCE_RESERVED);
  }
  uint32_t SetSkipBufferWindowCopy(uint8_t location) { return status_of(location <= MC2_BUFFER_TYPE_WINDOW_IN); }
  uint32_t SetCommEngine(uint8_t /*commEngine*/) { return 0; }
  // The other modes are not implemented.
  uint32_t SetDebugMode(uint8_t debugMode) { return status_of(debugMode == 0); }
  // NOLINTEND(readability-convert-member-functions-to-static)

 private:
  using Settings = uncanny::tiling::Collectives;

  static uint32_t status_of(bool succeeded) { return succeeded ? 0 : 1; }
  static bool fits(const std::string& text) { return text.size() <= 128; }

  template <typename T>
  static uint32_t set(T& field, T value) {
    field = value;
    return 0;
  }

  template <typename Tiling>
  uint32_t fill(Tiling& tiling, uint32_t mark) const {
    tiling = Tiling();
    if (!has_name_ || !has_algorithm_) return 1;
    std::memcpy(tiling.reserved, &settings_, sizeof settings_);
    std::memcpy(tiling.reserved, &mark, sizeof mark);
    return 0;
  }

  Settings settings_ = {};
  bool has_name_ = false, has_algorithm_ = false;
};

}  // namespace AscendC
