#include <deque>

#include "base/chip.h"
#include "base/error.h"
#include "platform/platform_infos_def.h"
#include "tiling/platform/platform_ascendc.h"

namespace platform_ascendc {
namespace {

using uncanny::Chip;

const Chip& chip_of(const fe::PlatFormInfos* infos) {
  return infos != nullptr ? infos->chip() : uncanny::current_chip();
}

bool is_310p(const Chip& chip) { return chip.family == uncanny::isa::Family::ascend310p; }

// The manual gives no size for group messages. This one leaves each pair of cores 512 bytes in each direction.
uint32_t mailbox_bytes(const Chip& chip) {
  const uint32_t cores = chip.cube_cores + chip.vector_cores;
  return cores * cores * 512;
}

struct Instance {
  explicit Instance(const Chip& chip) : infos(chip) {}
  fe::PlatFormInfos infos;
  PlatformAscendC platform{&infos};
};

PlatformAscendC& instance_for(const Chip& chip) {
  const auto chips = uncanny::all_chips();
  static auto& instances = *new std::deque<Instance>(chips.begin(), chips.end());
  return instances[&chip - chips.data()].platform;
}

}  // namespace

SocVersion PlatformAscendC::GetSocVersion() const {
  return is_310p(chip_of(platformInfo_)) ? SocVersion::ASCEND310P : SocVersion::ASCEND910B;
}

NpuArch PlatformAscendC::GetCurNpuArch() const {
  return is_310p(chip_of(platformInfo_)) ? NpuArch::DAV_2002 : NpuArch::DAV_2201;
}

uint32_t PlatformAscendC::GetCoreNum() const { return GetCoreNumAiv(); }
uint32_t PlatformAscendC::GetCoreNumAic() const { return chip_of(platformInfo_).cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return chip_of(platformInfo_).vector_cores; }
uint32_t PlatformAscendC::GetCoreNumVector() const { return chip_of(platformInfo_).extra_vector_cores; }
uint32_t PlatformAscendC::GetVecRegLen() const { return 256; }

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const {
  // A block of a kernel that uses both kinds is one cube core with its vector cores, each of which takes a slice.
  const uint32_t slices_per_block = aicCoreNum > 0 && aivCoreNum > aicCoreNum ? aivCoreNum / aicCoreNum : 1;
  return sliceNum / slices_per_block + (sliceNum % slices_per_block != 0 ? 1 : 0);
}

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const {
  return CalcTschBlockDim(sliceNum, aicCoreNum, aivCoreNum);
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const {
  const Chip& chip = chip_of(platformInfo_);
  size = [&]() -> uint64_t {
    switch (memType) {
      case CoreMemType::L0_A:
        return chip.l0a_bytes;
      case CoreMemType::L0_B:
        return chip.l0b_bytes;
      case CoreMemType::L0_C:
        return chip.l0c_bytes;
      case CoreMemType::L1:
        return chip.l1_bytes;
      case CoreMemType::L2:
        return chip.l2_bytes;
      case CoreMemType::UB:
        return chip.ub_bytes - reservedUbBytes_;
      case CoreMemType::HBM:
        return chip.memory_bytes;
      case CoreMemType::FB:
        return chip.fixpipe_buffer_bytes;
      case CoreMemType::BT:
        return chip.bias_table_bytes;
      default:
        return 0;
    }
  }();
}

void PlatformAscendC::GetCoreMemBw(const CoreMemType& memType, uint64_t& bwSize) const {
  const Chip& chip = chip_of(platformInfo_);
  const uint64_t core_cycles_per_second = uint64_t{chip.clock_mhz} * 1'000'000 * chip.cube_cores;
  bwSize = 0;
  if (memType == CoreMemType::HBM) bwSize = chip.memory_bytes_per_second / core_cycles_per_second;
  if (memType == CoreMemType::L2) bwSize = chip.l2_bytes_per_second / core_cycles_per_second;
}

void PlatformAscendC::ReserveLocalMemory(ReservedSize size) { reservedUbBytes_ = (8 * 1024) << static_cast<int>(size); }

// Programs that do not ask assume these 16 MiB.
uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const { return 16 << 20; }
uint32_t PlatformAscendC::GetResGroupBarrierWorkSpaceSize() const { return mailbox_bytes(chip_of(platformInfo_)); }
uint32_t PlatformAscendC::GetResCubeGroupWorkSpaceSize() const { return mailbox_bytes(chip_of(platformInfo_)); }

PlatformAscendC* PlatformAscendCManager::GetInstance() { return GetInstance(nullptr); }

PlatformAscendC* PlatformAscendCManager::GetInstance(const char* customSocVersion) {
  try {
    return &instance_for(customSocVersion != nullptr ? uncanny::chip_named(customSocVersion) : uncanny::current_chip());
  } catch (const uncanny::Error& error) {
    uncanny::print_error(error);
    return nullptr;
  }
}

}  // namespace platform_ascendc
