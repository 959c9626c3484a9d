#include <gtest/gtest.h>

#include "tiling/tiling_api.h"

using namespace platform_ascendc;

namespace {

uint64_t kib_of(const PlatformAscendC& platform, CoreMemType memory) {
  uint64_t bytes = 0;
  platform.GetCoreMemSize(memory, bytes);
  return bytes / 1024;
}

}  // namespace

TEST(Platform, DescribesThe310P) {
  const PlatformAscendC& p3 = *PlatformAscendCManager::GetInstance("Ascend310P3");
  EXPECT_EQ(p3.GetSocVersion(), SocVersion::ASCEND310P);
  EXPECT_EQ(p3.GetCurNpuArch(), NpuArch::DAV_2002);
  EXPECT_EQ(p3.GetCoreNum(), 8U);
  EXPECT_EQ(p3.CalcTschBlockDim(8, p3.GetCoreNumAic(), p3.GetCoreNumAiv()), 8U);
  EXPECT_EQ(kib_of(p3, CoreMemType::UB), 256U);
  EXPECT_EQ(kib_of(p3, CoreMemType::L1), 1024U);
}

TEST(Platform, DescribesTheNamedChip) {
  const PlatformAscendC& b1 = *PlatformAscendCManager::GetInstance("Ascend910B1");
  EXPECT_EQ(b1.GetSocVersion(), SocVersion::ASCEND910B);
  EXPECT_EQ(b1.GetCoreNumAic(), 24U);
  EXPECT_EQ(b1.GetCoreNumAiv(), 48U);
  EXPECT_EQ(b1.GetCoreNum(), 48U);
  EXPECT_EQ(kib_of(b1, CoreMemType::UB), 192U);
  EXPECT_EQ(kib_of(b1, CoreMemType::L1), 512U);
  EXPECT_EQ(kib_of(b1, CoreMemType::L0_A), 64U);
  EXPECT_EQ(kib_of(b1, CoreMemType::L0_C), 128U);
  EXPECT_EQ(kib_of(*PlatformAscendCManager::GetInstance("ascend910b4"), CoreMemType::HBM), 32U << 20);

  uint64_t bytes_per_cycle = 0;
  b1.GetCoreMemBw(CoreMemType::HBM, bytes_per_cycle);
  EXPECT_EQ(bytes_per_cycle, 39U);  // 1.6 TiB/s over 24 cores at 1850 MHz
}

TEST(Platform, DefaultsToTheRunningChipAndRefusesUnknownOnes) {
  EXPECT_EQ(PlatformAscendCManager::GetInstance(), PlatformAscendCManager::GetInstance("Ascend910B3"));
  EXPECT_EQ(PlatformAscendC(nullptr).GetCoreNumAiv(), 40U);
  EXPECT_EQ(PlatformAscendCManager::GetInstance("Ascend310B1"), nullptr);
}

TEST(Platform, OnlyTheLastReservationCounts) {
  PlatformAscendC platform(nullptr);
  platform.ReserveLocalMemory(ReservedSize::RESERVED_SIZE_32K);
  EXPECT_EQ(kib_of(platform, CoreMemType::UB), 160U);
  platform.ReserveLocalMemory(ReservedSize::RESERVED_SIZE_8K);
  EXPECT_EQ(kib_of(platform, CoreMemType::UB), 184U);
  EXPECT_EQ(kib_of(platform, CoreMemType::L1), 512U);
}

TEST(Platform, AMixBlockTakesTwoSlices) {
  const PlatformAscendC platform(nullptr);
  EXPECT_EQ(platform.CalcTschBlockDim(40, 20, 40), 20U);
  EXPECT_EQ(platform.CalcTschBlockDim(7, 20, 40), 4U);
  EXPECT_EQ(platform.CalcTschBlockDim(7, 0, 40), 7U);
  EXPECT_EQ(platform.CalcTschBlockDim(7, 20, 0), 7U);
}
