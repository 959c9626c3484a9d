// Facts about the chip, for host code that tiles a kernel.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fe {
class PlatFormInfos;
}

enum class NpuArch : uint32_t { DAV_1001 = 1001, DAV_2002 = 2002, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3510 = 3510 };

namespace platform_ascendc {

enum class CoreMemType { L0_A = 0, L0_B = 1, L0_C = 2, L1 = 3, L2 = 4, UB = 5, HBM = 6, FB = 7, BT = 8, RESERVED };

// The manual gives these no numbers, so compare them by name.
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND910_93, ASCEND950, RESERVED_VERSION };

enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class __attribute__((visibility("default"))) PlatformAscendC {
 public:
  // Null stands for the chip that the process runs as.
  explicit PlatformAscendC(fe::PlatFormInfos* platformInfo) : platformInfo_(platformInfo) {}

  // ASCEND910B for the 910_93 family too, whose cores are the same.
  SocVersion GetSocVersion() const;
  NpuArch GetCurNpuArch() const;

  // The vector cores, on chips that have cube and vector cores apart.
  uint32_t GetCoreNum() const;
  uint32_t GetCoreNumAic() const;
  uint32_t GetCoreNumAiv() const;

  // Vector cores outside any AI Core, which only the 310P has.
  uint32_t GetCoreNumVector() const;

  // Bytes in one repeat of a vector instruction.
  uint32_t GetVecRegLen() const;

  // The blocks to launch for sliceNum slices. Pass 0 for the kind of core that the kernel does not use.
  uint32_t CalcTschBlockDim(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const;
  uint32_t CalcTschNumBlocks(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const;

  void GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const;

  // One AI Core's share of the bandwidth of L2 or HBM, in bytes per cycle; 0 for the other memories.
  void GetCoreMemBw(const CoreMemType& memType, uint64_t& bwSize) const;

  // Takes this much off the UB size that GetCoreMemSize gives. The last call counts.
  void ReserveLocalMemory(ReservedSize size);

  uint32_t GetLibApiWorkSpaceSize() const;
  uint32_t GetResGroupBarrierWorkSpaceSize() const;
  uint32_t GetResCubeGroupWorkSpaceSize() const;

 private:
  fe::PlatFormInfos* platformInfo_;
  uint32_t reservedUbBytes_ = 0;
};

class __attribute__((visibility("default"))) PlatformAscendCManager {
 public:
  PlatformAscendCManager() = delete;

  // One object per chip, which lasts as long as the process. An unknown chip prints a message and gives null.
  static PlatformAscendC* GetInstance();
  static PlatformAscendC* GetInstance(const char* customSocVersion);
};

}  // namespace platform_ascendc
