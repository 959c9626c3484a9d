#include <algorithm>
#include <vector>

#include "runtime/fixture.h"

class VirtualMemory : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    ASSERT_OK(aclrtMemGetAllocationGranularity(&properties, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &granule));
    ASSERT_OK(aclrtReserveMemAddress(reinterpret_cast<void**>(&range), 8 * granule, 0, nullptr, 1));
  }

  aclrtDrvMemHandle physical(size_t granules) {
    aclrtDrvMemHandle handle = nullptr;
    EXPECT_OK(aclrtMallocPhysical(&handle, granules * granule, &properties, 0));
    return handle;
  }
  aclError map(size_t first, size_t granules, aclrtDrvMemHandle handle) {
    return aclrtMapMem(range + first * granule, granules * granule, 0, handle, 0);
  }
  aclError fill(size_t first, size_t granules, int value) {
    return aclrtMemset(range + first * granule, granules * granule, value, granules * granule);
  }
  static size_t free_bytes() {
    size_t free = 0, total = 0;
    EXPECT_OK(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total));
    return free;
  }

  aclrtPhysicalMemProp properties{
      ACL_MEM_HANDLE_TYPE_NONE, ACL_MEM_ALLOCATION_TYPE_PINNED, ACL_HBM_MEM_HUGE, {0, ACL_MEM_LOCATION_TYPE_DEVICE}, 0};
  size_t granule = 0;
  uint8_t* range = nullptr;
};

TEST_F(VirtualMemory, MappingsThatTouchAreOneRange) {
  EXPECT_FAILS(fill(0, 1, 1), ACL_ERROR_RT_PARAM_INVALID, "not allocated");
  ASSERT_OK(map(0, 1, physical(1)));
  ASSERT_OK(map(3, 1, physical(1)));
  EXPECT_OK(fill(0, 1, 1));
  EXPECT_FAILS(fill(0, 4, 1), ACL_ERROR_RT_PARAM_INVALID, "overruns");
  ASSERT_OK(map(1, 2, physical(2)));
  EXPECT_OK(fill(0, 4, 1));
  ASSERT_OK(aclrtUnmapMem(range + granule));
  EXPECT_FAILS(fill(0, 4, 1), ACL_ERROR_RT_PARAM_INVALID, "overruns");
  EXPECT_OK(fill(3, 1, 1));
}

TEST_F(VirtualMemory, ContentsFollowTheMemory) {
  const aclrtDrvMemHandle first = physical(2), second = physical(2);
  ASSERT_OK(map(0, 2, first));
  ASSERT_OK(map(2, 2, second));
  ASSERT_OK(fill(0, 2, 7));
  ASSERT_OK(fill(2, 2, 9));
  ASSERT_OK(aclrtUnmapMem(range));
  ASSERT_OK(aclrtUnmapMem(range + 2 * granule));
  ASSERT_OK(map(1, 2, second));
  ASSERT_OK(map(3, 2, first));

  std::vector<uint8_t> got(4 * granule), expected(4 * granule, 7);
  std::fill_n(expected.begin(), 2 * granule, 9);
  ASSERT_OK(aclrtMemcpy(got.data(), got.size(), range + granule, got.size(), ACL_MEMCPY_DEVICE_TO_HOST));
  EXPECT_TRUE(got == expected);
}

TEST_F(VirtualMemory, MemoryIsCountedUntilFreedAndUnmapped) {
  const size_t before = free_bytes();
  const aclrtDrvMemHandle handle = physical(3);
  ASSERT_OK(map(0, 3, handle));
  ASSERT_OK(aclrtFreePhysical(handle));
  EXPECT_EQ(free_bytes(), before - 3 * granule);
  EXPECT_OK(fill(0, 3, 1));
  ASSERT_OK(aclrtUnmapMem(range));
  EXPECT_EQ(free_bytes(), before);
  EXPECT_OK(aclrtReleaseMemAddress(range));

  aclrtDrvMemHandle huge = nullptr;
  EXPECT_EQ(aclrtMallocPhysical(&huge, before + 1, &properties, 0), ACL_ERROR_RT_MEMORY_ALLOCATION);
}

TEST_F(VirtualMemory, AQueuedTaskFailsOnMemoryThatWasUnmapped) {
  ASSERT_OK(map(0, 1, physical(1)));
  Gate gate(stream);
  ASSERT_OK(aclrtMemsetAsync(range, 64, 0, 64, stream));
  ASSERT_OK(aclrtUnmapMem(range));
  gate.open();
  EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID, "not allocated");
}

TEST_F(VirtualMemory, MistakesAreRefused) {
  constexpr aclError kWrong = ACL_ERROR_RT_PARAM_INVALID;
  const aclrtDrvMemHandle mapped = physical(2), spare = physical(2);
  ASSERT_OK(map(2, 2, mapped));
  EXPECT_FAILS(map(1, 2, spare), kWrong, "overlaps");
  EXPECT_FAILS(map(3, 2, spare), kWrong, "overlaps");
  EXPECT_FAILS(map(7, 2, spare), kWrong, "overrun");
  EXPECT_FAILS(map(8, 2, spare), kWrong, "not in a range");
  EXPECT_FAILS(map(4, 3, spare), kWrong, "has only");
  EXPECT_FAILS(aclrtMapMem(range + 4096, 2 * granule, 0, spare, 0), kWrong, "granularity");
  EXPECT_FAILS(map(5, 2, mapped), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "two places");
  EXPECT_FAILS(aclrtUnmapMem(range + 3 * granule), kWrong, "no mapping begins");
  EXPECT_FAILS(aclrtFree(range + 2 * granule), kWrong, "aclrtUnmapMem");
  EXPECT_FAILS(aclrtReleaseMemAddress(range), kWrong, "still has 1");
  ASSERT_OK(aclrtFreePhysical(spare));
  EXPECT_FAILS(aclrtFreePhysical(spare), ACL_ERROR_RT_INVALID_HANDLE, "freed");
}

using Peers = OnDevice;

TEST_F(Peers, ACopyBetweenDevicesNeedsAccess) {
  uint8_t* here = device_bytes(8);
  ASSERT_OK(aclrtSetDevice(1));
  uint8_t* there = device_bytes(8);
  ASSERT_OK(aclrtMemset(there, 8, 5, 8));
  ASSERT_OK(aclrtResetDevice(1));
  ASSERT_OK(aclrtSetDevice(0));
  const auto copy = [&] { return aclrtMemcpyAsync(here, 8, there, 8, ACL_MEMCPY_DEVICE_TO_DEVICE, stream); };

  int32_t can = 0;
  ASSERT_OK(aclrtDeviceCanAccessPeer(&can, 0, 1));
  EXPECT_EQ(can, 1);
  EXPECT_EQ(aclrtDeviceCanAccessPeer(&can, 0, 9), ACL_ERROR_RT_INVALID_DEVICEID);
  EXPECT_FAILS(copy(), ACL_ERROR_RT_PARAM_INVALID, "aclrtDeviceEnablePeerAccess");
  ASSERT_OK(aclrtDeviceEnablePeerAccess(1, 0));
  ASSERT_OK(copy());
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(here[7], 5);
  ASSERT_OK(aclrtDeviceDisablePeerAccess(1));
  EXPECT_EQ(copy(), ACL_ERROR_RT_PARAM_INVALID);
  EXPECT_OK(aclrtFree(there));
}
