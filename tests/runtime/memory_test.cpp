#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "runtime/fixture.h"

using DeviceMemory = OnDevice;

namespace {

constexpr size_t kMiB = 1 << 20;

size_t free_bytes() {
  size_t free = 0;
  size_t total = 0;
  EXPECT_OK(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total));
  return free;
}

size_t resident_bytes() {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

}  // namespace

TEST_F(DeviceMemory, RandomAllocationsStayApartAndKeepTheirContents) {
  std::mt19937 random(1);
  const size_t free_at_start = free_bytes();
  std::map<uint8_t*, std::pair<size_t, uint8_t>> live;
  const auto release = [&](auto block) {
    const auto [bytes, value] = block->second;
    EXPECT_EQ(std::count(block->first, block->first + bytes, value), static_cast<ptrdiff_t>(bytes));
    EXPECT_OK(aclrtFree(block->first));
    live.erase(block);
  };

  for (int step = 0; step < 3000; ++step) {
    if (live.size() > random() % 200) {
      release(std::next(live.begin(), static_cast<ptrdiff_t>(random() % live.size())));
      continue;
    }
    const size_t requested = 1 + random() % (size_t{2} << random() % 22);
    const size_t padded = (requested + 31) / 32 * 32 + 32;
    const size_t free_before = free_bytes();
    uint8_t* begin = device_bytes(requested);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(begin) % 512, 0U);
    ASSERT_EQ(free_before - free_bytes(), padded);

    const auto block = live.emplace(begin, std::pair(padded, 1 + step % 255)).first;
    if (const auto next = std::next(block); next != live.end()) ASSERT_GE(next->first, begin + padded + 512);
    if (block != live.begin()) ASSERT_GE(begin, std::prev(block)->first + std::prev(block)->second.first + 512);
    std::memset(begin, block->second.second, padded);
  }
  while (!live.empty()) release(live.begin());
  EXPECT_EQ(free_bytes(), free_at_start);
}

TEST_F(DeviceMemory, OnlyBuffersAreResidentAndFreeingReturnsThem) {
  for (const size_t bytes : {size_t{16} << 10, size_t{300} << 10, 2 * kMiB, 32 * kMiB}) {
    const size_t before = resident_bytes();
    std::vector<uint8_t*> blocks(64 * kMiB / bytes);
    for (uint8_t*& block : blocks) std::memset(block = device_bytes(bytes), 1, bytes);
    EXPECT_LT(resident_bytes(), before + 72 * kMiB) << bytes;
    for (uint8_t* block : blocks) ASSERT_OK(aclrtFree(block));
    EXPECT_LT(resident_bytes(), before + 8 * kMiB) << bytes;
  }
}

TEST_F(DeviceMemory, EqualLargeBuffersBeginAtDifferentPageOffsets) {
  const std::array blocks = {device_bytes(4 * kMiB), device_bytes(4 * kMiB), device_bytes(4 * kMiB)};
  std::set<uintptr_t> offsets;
  for (uint8_t* block : blocks) {
    offsets.insert(reinterpret_cast<uintptr_t>(block) % 4096);
    ASSERT_OK(aclrtFree(block));
  }
  EXPECT_EQ(offsets.size(), blocks.size());
}

TEST_F(DeviceMemory, EachDeviceHasTheChipsCapacity) {
  void* all = nullptr;
  void* more = nullptr;
  ASSERT_OK(aclrtMallocAlign32(&all, free_bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
  EXPECT_FAILS(aclrtMalloc(&more, 1, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_MEMORY_ALLOCATION, "device 0 has 0");
  ASSERT_OK(aclrtFree(all));
  EXPECT_EQ(aclrtMalloc(&more, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_MEMORY_ALLOCATION);
  EXPECT_EQ(aclrtMallocHost(&more, SIZE_MAX), ACL_ERROR_RT_MEMORY_ALLOCATION);
  EXPECT_EQ(aclrtMallocHost(&more, SIZE_MAX / 2), ACL_ERROR_RT_MEMORY_ALLOCATION);

  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_EQ(free_bytes(), size_t{64} << 30);
  ASSERT_OK(aclrtResetDevice(1));
}

TEST_F(DeviceMemory, BadFreesAreExplained) {
  uint8_t* device = device_bytes(100);
  uint8_t* pinned = pinned_bytes(100);
  int local = 0;
  EXPECT_FAILS(aclrtFree(device + 8), ACL_ERROR_RT_PARAM_INVALID, "8 bytes into");
  EXPECT_FAILS(aclrtFree(pinned), ACL_ERROR_RT_PARAM_INVALID, "is pinned host memory");
  EXPECT_FAILS(aclrtFree(&local), ACL_ERROR_RT_PARAM_INVALID, "is ordinary host memory");
  EXPECT_FAILS(aclrtFreeHost(device), ACL_ERROR_RT_PARAM_INVALID, "is device memory");
  EXPECT_FAILS(aclrtFree(nullptr), ACL_ERROR_INVALID_PARAM, "null");
  ASSERT_OK(aclrtFree(device));
  ASSERT_OK(aclrtFreeHost(pinned));
  EXPECT_FAILS(aclrtFree(device), ACL_ERROR_RT_PARAM_INVALID, "freed already");
  EXPECT_FAILS(aclrtFreeHost(pinned), ACL_ERROR_RT_PARAM_INVALID, "freed already");

  void* nothing = nullptr;
  EXPECT_FAILS(aclrtMalloc(&nothing, 0, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_INVALID_PARAM, "0 bytes");
}

TEST_F(DeviceMemory, PointersKnowWhereTheyAre) {
  aclrtMallocAttribute attribute{.attr = ACL_RT_MEM_ATTR_DEVICE_ID, .value = {.deviceId = 5}};
  aclrtMallocConfig config{&attribute, 1};
  void* device = nullptr;
  ASSERT_OK(aclrtMallocWithCfg(&device, 10, ACL_MEM_MALLOC_HUGE_FIRST, &config));

  aclrtPtrAttributes found{};
  ASSERT_OK(aclrtPointerGetAttributes(device, &found));
  EXPECT_EQ(found.location.type, ACL_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(found.location.id, 5U);
  ASSERT_OK(aclrtPointerGetAttributes(pinned_bytes(10) + 9, &found));
  EXPECT_EQ(found.location.type, ACL_MEM_LOCATION_TYPE_HOST);
  ASSERT_OK(aclrtPointerGetAttributes(&config, &found));
  EXPECT_EQ(found.location.type, ACL_MEM_LOCATION_TYPE_UNREGISTERED);
}
