#include "runtime/fixture.h"

using Contexts = OnDevice;

TEST_F(Contexts, ThereAreEightDevices) {
  uint32_t count = 0;
  ASSERT_OK(aclrtGetDeviceCount(&count));
  EXPECT_EQ(count, 8U);
  EXPECT_FAILS(aclrtSetDevice(8), ACL_ERROR_RT_INVALID_DEVICEID, "no device 8");
  EXPECT_FAILS(aclrtSetDevice(-1), ACL_ERROR_RT_INVALID_DEVICEID, "no device -1");
  EXPECT_FAILS(aclrtResetDevice(7), ACL_ERROR_RT_CONTEXT_NULL, "not been set");
}

TEST_F(Contexts, OnlyTheLastResetDestroysTheStreams) {
  ASSERT_OK(aclrtSetDevice(0));
  ASSERT_OK(aclrtResetDevice(0));
  bool ran = false;
  ASSERT_OK(enqueue(stream, [&] { ran = true; }));

  ASSERT_OK(aclrtResetDevice(0));
  EXPECT_TRUE(ran);
  EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_INVALID_HANDLE, "destroyed");
  int32_t device = -1;
  EXPECT_FAILS(aclrtGetDevice(&device), ACL_ERROR_RT_CONTEXT_NULL, "destroyed");
}

TEST_F(Contexts, EachThreadHasItsOwn) {
  aclrtContext mine = nullptr;
  ASSERT_OK(aclrtGetCurrentContext(&mine));
  std::thread([&] {
    void* pointer = nullptr;
    EXPECT_FAILS(aclrtMalloc(&pointer, 1, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_RT_CONTEXT_NULL, "aclrtSetDevice");
    EXPECT_OK(aclrtSetCurrentContext(mine));
    EXPECT_OK(aclrtSynchronizeStream(nullptr));
    EXPECT_OK(aclrtSetDevice(3));
  }).join();

  int32_t device = -1;
  ASSERT_OK(aclrtGetDevice(&device));
  EXPECT_EQ(device, 0);
  EXPECT_OK(aclrtResetDevice(3));
}

TEST_F(Contexts, ACreatedContextOwnsItsStreams) {
  aclrtContext original = nullptr;
  aclrtContext created = nullptr;
  ASSERT_OK(aclrtGetCurrentContext(&original));
  ASSERT_OK(aclrtCreateContext(&created, 0));
  aclrtStream own = new_stream();
  uint8_t* memory = device_bytes(32);
  EXPECT_OK(aclrtMemsetAsync(memory, 32, 0, 32, own));
  EXPECT_FAILS(aclrtMemsetAsync(memory, 32, 0, 32, stream), ACL_ERROR_RT_STREAM_CONTEXT, "belongs to context");

  EXPECT_FAILS(aclrtDestroyContext(original), ACL_ERROR_RT_PARAM_INVALID, "default context");
  ASSERT_OK(aclrtDestroyContext(created));
  EXPECT_FAILS(aclrtDestroyStream(own), ACL_ERROR_RT_INVALID_HANDLE, "no stream");
  EXPECT_FAILS(aclrtSetCurrentContext(created), ACL_ERROR_RT_INVALID_HANDLE, "no context");
  EXPECT_OK(aclrtMemsetAsync(memory, 32, 0, 32, stream));
}

TEST_F(Contexts, SynchronizingTheDeviceCoversEveryStream) {
  std::atomic<int> ran = 0;
  for (aclrtStream each : {stream, new_stream(), aclrtStream{}}) ASSERT_OK(enqueue(each, [&] { ++ran; }));
  enqueue_failure(stream);
  EXPECT_FAILS(aclrtSynchronizeDevice(), ACL_ERROR_RT_PARAM_INVALID, "freed");
  EXPECT_EQ(ran, 3);
}

TEST_F(Contexts, HandlesOfOtherKindsAreRefused) {
  int local = 0;
  for (void* wrong : {static_cast<void*>(&local), new_event(), static_cast<void*>(device_bytes(8))}) {
    EXPECT_FAILS(aclrtSynchronizeStream(wrong), ACL_ERROR_RT_INVALID_HANDLE, "no stream");
    EXPECT_FAILS(aclrtDestroyContext(wrong), ACL_ERROR_RT_INVALID_HANDLE, "no context");
  }
  EXPECT_FAILS(aclrtRecordEvent(stream, stream), ACL_ERROR_RT_INVALID_HANDLE, "no event");
  EXPECT_FAILS(aclrtDestroyStream(nullptr), ACL_ERROR_INVALID_PARAM, "null");
}
