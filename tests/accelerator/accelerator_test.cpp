// What must hold when device memory is apart from the host's, and work is done after its task has ended.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_index_select.h"
#include "ascendc/isa/sync.h"
#include "runtime/fixture.h"
#include "runtime/probe.h"

namespace {

using Bytes = std::vector<uint8_t>;

// On a GPU, filling so much takes longer than the next calls do.
constexpr size_t kLarge = 96 << 20;

class Accelerated : public OnDevice {
 protected:
  template <typename T = uint8_t>
  static std::vector<T> read(const void* device, size_t count) {
    std::vector<T> host(count);
    EXPECT_OK(aclrtMemcpy(host.data(), count * sizeof(T), device, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST));
    return host;
  }
  template <typename T>
  static void write(void* device, const std::vector<T>& host) {
    const size_t bytes = host.size() * sizeof(T);
    EXPECT_OK(aclrtMemcpy(device, bytes, static_cast<const void*>(host.data()), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  }
  static uint8_t* zeros(size_t bytes) {
    uint8_t* device = device_bytes(bytes);
    EXPECT_OK(aclrtMemset(device, bytes, 0, bytes));
    return device;
  }
  static void copy(void* to, const void* from, size_t bytes, aclrtStream target) {
    EXPECT_OK(aclrtMemcpyAsync(to, bytes, from, bytes, ACL_MEMCPY_DEFAULT, target));
  }
  // Gives a byte that is 0 until the stream has done much, and `value` from then on.
  static uint8_t* set_late(uint8_t value, aclrtStream target) {
    uint8_t *large = device_bytes(kLarge), *result = zeros(1);
    for (int round = 0; round < 4; ++round) EXPECT_OK(aclrtMemsetAsync(large, kLarge, value, kLarge, target));
    copy(result, large + kLarge - 1, 1, target);
    return result;
  }
  aclmdlRI capture(const std::function<void()>& work) {
    aclmdlRI model = nullptr;
    EXPECT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    work();
    EXPECT_OK(aclmdlRICaptureEnd(stream, &model));
    return model;
  }
};

TEST_F(Accelerated, AllocationsOfEverySizeKeepTheirOwnBytes) {
  std::vector<std::pair<uint8_t*, size_t>> blocks;
  for (int round = 0; round < 3; ++round) {
    for (const size_t bytes : {1, 700, 70'000, 1'500'000, 1'900'000, 2'097'120, 2'097'152, 5'000'000}) {
      blocks.emplace_back(device_bytes(bytes), bytes);
    }
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_OK(aclrtMemsetAsync(blocks[i].first, blocks[i].second, static_cast<int>(i), blocks[i].second, stream));
    }
    ASSERT_OK(aclrtSynchronizeStream(stream));
    for (size_t i = blocks.size(); i-- > 0;) {
      ASSERT_TRUE(read(blocks[i].first, blocks[i].second) == Bytes(blocks[i].second, i));
      if ((i + round) % 2 == 0) continue;
      ASSERT_OK(aclrtFree(blocks[i].first));
      blocks.erase(blocks.begin() + static_cast<ptrdiff_t>(i));
    }
  }
}

TEST_F(Accelerated, FreeingMemoryThatWorkStillUsesHarmsNothing) {
  for (uint8_t* memory : {device_bytes(kLarge), pinned_bytes(kLarge)}) {
    ASSERT_OK(aclrtMemsetAsync(memory, kLarge, 1, kLarge, stream));
    ASSERT_TRUE(aclrtFree(memory) == ACL_SUCCESS || aclrtFreeHost(memory) == ACL_SUCCESS);
    ASSERT_OK(aclrtSynchronizeStream(stream));
  }
}

TEST_F(Accelerated, CopiesMayOverlapAndHaveRows) {
  uint8_t* device = device_bytes(100'000);
  Bytes wanted(100'000);
  std::iota(wanted.begin(), wanted.end(), 0);
  write(device, wanted);
  copy(device + 3, device, 90'000, stream);
  std::shift_right(wanted.begin(), wanted.begin() + 90'003, 3);
  Bytes rows(6);
  ASSERT_OK(aclrtMemcpy2dAsync(rows.data(), 2, device + 5, 1000, 2, 3, ACL_MEMCPY_DEVICE_TO_HOST, stream));
  EXPECT_THAT(rows, testing::ElementsAre(wanted[5], wanted[6], wanted[1005], wanted[1006], wanted[2005], wanted[2006]));
  EXPECT_TRUE(read(device, wanted.size()) == wanted);
}

TEST_F(Accelerated, EveryWayOfWaitingWaitsForTheWork) {
  aclrtEvent event = new_event();
  const std::function<void()> ways[] = {
      [&] { EXPECT_OK(aclrtSynchronizeStream(stream)); },
      [&] { EXPECT_OK(aclrtSynchronizeStreamWithTimeout(stream, 10'000)); },
      [&] { EXPECT_OK(aclrtSynchronizeDevice()); },
      [&] { EXPECT_OK(aclrtSynchronizeEvent(event)); },
      [&] { EXPECT_OK(aclrtSynchronizeEventWithTimeout(event, 10'000)); },
      [&] {
        aclrtStreamStatus status{};
        spin_until([&] { return aclrtStreamQuery(stream, &status) != 0 || status == ACL_STREAM_STATUS_COMPLETE; });
      },
      [&] {
        aclrtEventRecordedStatus status{};
        spin_until(
            [&] { return aclrtQueryEventStatus(event, &status) != 0 || status == ACL_EVENT_RECORDED_STATUS_COMPLETE; });
      },
      [&] { EXPECT_OK(aclrtDestroyStream(stream)); },
  };
  uint8_t* seen = pinned_bytes(1);
  for (const auto& wait : ways) {
    *seen = 0;
    copy(seen, set_late(7, stream), 1, stream);
    ASSERT_OK(aclrtRecordEvent(event, stream));
    wait();
    EXPECT_EQ(*seen, 7) << "way " << &wait - ways;
  }
}

TEST_F(Accelerated, AnEventOrdersStreamsAndTimesTheirWork) {
  aclrtEvent start = new_event(), end = new_event();
  aclrtStream other = new_stream();
  uint8_t* seen = pinned_bytes(1);
  ASSERT_OK(aclrtRecordEvent(start, stream));
  const uint8_t* late = set_late(9, stream);
  ASSERT_OK(aclrtRecordEvent(end, stream));
  ASSERT_OK(aclrtStreamWaitEvent(other, end));
  copy(seen, late, 1, other);
  ASSERT_OK(aclrtSynchronizeStream(other));
  EXPECT_EQ(*seen, 9);
  float milliseconds = 0;
  ASSERT_OK(aclrtEventElapsedTime(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 0);
}

TEST_F(Accelerated, AHostFunctionComesBetweenItsNeighbours) {
  uint8_t *host = pinned_bytes(1), *device = zeros(1);
  *host = 0;
  copy(host, set_late(5, stream), 1, stream);
  ASSERT_OK(enqueue(stream, [host] { *host *= 2; }));
  copy(device, host, 1, stream);
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(read(device, 1)[0], 10);
}

TEST_F(Accelerated, AKernelOnTheCpuFollowsPointersInDeviceMemory) {
  constexpr size_t kCount = 3'000'000;
  constexpr uint32_t kBlocks = 40;
  auto* table = reinterpret_cast<uint8_t**>(device_bytes(16));
  uint8_t *output = zeros(kCount), *copied = device_bytes(kCount);
  write(static_cast<void*>(table), std::vector{set_late(3, stream), output});
  // The cores interleave, so that threads meet on every page.
  ASSERT_OK(launch(stream, kBlocks, [table] {
    for (size_t i = uncanny::isa::core().block_index; i < kCount; i += kBlocks) table[1][i] += *table[0] + i % 2;
  }));
  copy(copied, output, kCount, stream);
  ASSERT_OK(aclrtSynchronizeStream(stream));
  Bytes wanted(kCount);
  for (size_t i = 0; i < kCount; ++i) wanted[i] = 3 + i % 2;
  EXPECT_TRUE(read(copied, kCount) == wanted);
}

TEST_F(Accelerated, AKernelOnTheCpuLeavesItsNeighboursBytesAlone) {
  uint8_t* device = zeros(2);
  std::atomic<int> stage = 0;
  ASSERT_OK(launch(stream, 1, [device, &stage] {
    device[0] = 1;
    stage = 1;
    spin_until([&] { return stage == 2; });
  }));
  spin_until([&] { return stage == 1; });
  write(device + 1, Bytes{2});
  stage = 2;
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_THAT(read(device, 2), testing::ElementsAre(1, 2));
}

TEST_F(Accelerated, AKernelOnTheCpuAndTheHostCanPollForEachOther) {
  uint8_t* flags = zeros(2);
  ASSERT_OK(launch(stream, 1, [flags] {
    flags[0] = 1;
    while (static_cast<volatile uint8_t*>(flags)[1] == 0) uncanny_core_poll();
  }));
  spin_until([&] { return read(flags, 1)[0] == 1; });
  write(flags + 1, Bytes{1});
  ASSERT_OK(aclrtSynchronizeStream(stream));
}

TEST_F(Accelerated, AStrayAccessOfAKernelOnTheCpuIsAFault) {
  uint8_t* device = zeros(1);
  ASSERT_OK(launch(stream, 1, [device] { device[size_t{1} << 30] = 1; }));
  EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "in no allocation");
}

TEST_F(Accelerated, ReplaysSeeFreshDataOnAnyStreamAndNoticeFreedMemory) {
  uint8_t *host = pinned_bytes(2), *device = device_bytes(1);
  aclmdlRI model = capture([&] {
    copy(device, host, 1, stream);
    copy(host + 1, device, 1, stream);
  });
  aclrtStream other = new_stream();
  for (uint8_t round = 1; round <= 8; ++round) {
    host[0] = round;
    ASSERT_OK(aclmdlRIExecuteAsync(model, round % 2 == 0 ? stream : other));
    ASSERT_OK(aclrtSynchronizeDevice());
    EXPECT_EQ(host[1], round);
  }
  ASSERT_OK(aclrtFree(device));
  ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
  EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID, "freed");
}

TEST_F(Accelerated, AModelOfSeveralStreamsMayHoldKernelsOnTheCpu) {
  uint8_t *host = pinned_bytes(2), *device = device_bytes(2);
  aclrtStream other = new_stream();
  aclrtEvent fork = new_event(), join = new_event();
  aclmdlRI model = capture([&] {
    copy(device + 1, device, 1, stream);
    EXPECT_OK(aclrtRecordEvent(fork, stream));
    EXPECT_OK(aclrtStreamWaitEvent(other, fork));
    EXPECT_OK(launch(other, 1, [device] { device[1] *= 2; }));
    copy(device, device + 1, 1, other);
    EXPECT_OK(aclrtRecordEvent(join, other));
    EXPECT_OK(aclrtStreamWaitEvent(stream, join));
    copy(host + 1, device, 1, stream);
  });
  for (uint8_t round = 1; round <= 3; ++round) {
    host[0] = round;
    copy(device, host, 1, stream);
    ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
    ASSERT_OK(aclrtSynchronizeStream(stream));
    EXPECT_EQ(host[1], 2 * round);
  }
}

TEST_F(Accelerated, PhysicalMemoryKeepsItsBytesFromOneMappingToTheNext) {
  constexpr size_t kBytes = 4 << 20;
  ASSERT_OK(aclrtFree(device_bytes(1'900'000)));  // its pages may linger where the range will lie
  aclrtPhysicalMemProp properties{};
  properties.location.type = ACL_MEM_LOCATION_TYPE_DEVICE;
  properties.memAttr = ACL_HBM_MEM_HUGE;
  aclrtDrvMemHandle handle = nullptr;
  void* range = nullptr;
  ASSERT_OK(aclrtMallocPhysical(&handle, kBytes, &properties, 0));
  ASSERT_OK(aclrtReserveMemAddress(&range, 2 * kBytes, 0, nullptr, 1));
  ASSERT_OK(aclrtMapMem(range, kBytes, 0, handle, 0));
  ASSERT_OK(aclrtMemsetAsync(range, kBytes, 6, kBytes, stream));
  ASSERT_OK(aclrtUnmapMem(range));
  uint8_t* second = static_cast<uint8_t*>(range) + kBytes;
  ASSERT_OK(aclrtMapMem(second, kBytes, 0, handle, 0));
  ASSERT_OK(aclrtFreePhysical(handle));
  ASSERT_OK(launch(stream, 1, [second] { ++second[kBytes - 1]; }));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_THAT(read(second + kBytes - 2, 2), testing::ElementsAre(6, 7));
  ASSERT_OK(aclrtUnmapMem(second));
  ASSERT_OK(aclrtReleaseMemAddress(range));
}

class AcceleratedOperators : public Accelerated {
 protected:
  void SetUp() override {
    if (const char* name = std::getenv("UNCANNY_BACKEND"); name != nullptr && name == std::string("deferred")) {
      GTEST_SKIP() << "the stand-in has no primitives";
    }
    Accelerated::SetUp();
  }
  static aclTensor* tensor(void* memory, int64_t count, aclDataType dtype = ACL_INT32) {
    return aclCreateTensor(&count, 1, dtype, nullptr, 0, ACL_FORMAT_ND, &count, 1, memory);
  }
};

// The input overlaps the output, so it is saved first.
TEST_F(AcceleratedOperators, AReplayedOperatorWorksOnTheLastOnesResult) {
  auto* values = reinterpret_cast<int32_t*>(device_bytes(16));
  write(values, std::vector{1, 0, 0, 0});
  int32_t one = 1;
  aclmdlRI model = capture([&] {
    uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_OK(aclnnInplaceAddGetWorkspaceSize(tensor(values + 1, 3), tensor(values, 3),
                                              aclCreateScalar(&one, ACL_INT32), &bytes, &executor));
    EXPECT_OK(aclnnInplaceAdd(nullptr, bytes, executor, stream));
  });
  for (int round = 0; round < 5; ++round) ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_THAT(read<int32_t>(values, 4), testing::ElementsAre(1, 5, 10, 10));
}

TEST_F(AcceleratedOperators, AFaultInAReplayIsReportedOnce) {
  uint8_t *table = zeros(16), *index = zeros(4), *out = zeros(4);
  aclmdlRI model = capture([&] {
    uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_OK(
        aclnnIndexSelectGetWorkspaceSize(tensor(table, 4), 0, tensor(index, 1), tensor(out, 1), &bytes, &executor));
    EXPECT_OK(aclnnIndexSelect(nullptr, bytes, executor, stream));
  });
  for (const int32_t chosen : {0, 3, 44, 1, 55, 2}) {
    write(index, std::vector{chosen});
    ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
    if (chosen < 4) {
      ASSERT_OK(aclrtSynchronizeStream(stream));
    } else {
      EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, std::to_string(chosen));
    }
  }
}

}  // namespace
