#include <vector>

#include "runtime/fixture.h"
#include "runtime/probe.h"

class Captures : public OnDevice {
 protected:
  void begin(aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) {
    ASSERT_OK(aclmdlRICaptureBegin(stream, mode));
  }
  aclError end() { return aclmdlRICaptureEnd(stream, &model); }
  aclError replay() {
    EXPECT_OK(aclmdlRIExecuteAsync(model, stream));
    return aclrtSynchronizeStream(stream);
  }

  static void make_wait(aclrtStream waiting, aclrtStream awaited) {
    aclrtEvent event = new_event();
    EXPECT_OK(aclrtRecordEvent(event, awaited));
    EXPECT_OK(aclrtStreamWaitEvent(waiting, event));
    EXPECT_OK(aclrtDestroyEvent(event));
  }
  static aclmdlRICaptureStatus status_of(aclrtStream target) {
    aclmdlRICaptureStatus status{};
    EXPECT_OK(aclmdlRICaptureGetInfo(target, &status, nullptr));
    return status;
  }
  static aclError copy(void* to, const void* from, aclrtStream target) {
    return aclrtMemcpyAsync(to, 1, from, 1, ACL_MEMCPY_DEFAULT, target);
  }

  aclmdlRI model = nullptr;
};

TEST_F(Captures, TasksRunOnlyInReplaysAndSeeFreshData) {
  uint8_t *host = pinned_bytes(3), *device = device_bytes(2);
  int calls = 0;
  host[1] = host[2] = 0;
  begin();
  ASSERT_OK(copy(device, host, stream));
  ASSERT_OK(aclrtMemsetAsync(device + 1, 1, 3, 1, stream));
  ASSERT_OK(launch(stream, 1, [device] { device[1] *= device[0]; }));
  ASSERT_OK(copy(host + 1, device + 1, stream));
  ASSERT_OK(aclrtLaunchHostFunc(stream, [](void* count) { ++*static_cast<int*>(count); }, &calls));
  EXPECT_EQ(status_of(stream), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
  ASSERT_OK(end());
  EXPECT_EQ(status_of(stream), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(host[1], 0);

  for (int round = 1; round <= 3; ++round) {
    host[0] = round;
    ASSERT_OK(replay());
    EXPECT_EQ(host[1], 3 * round);
    EXPECT_EQ(calls, round);
  }
}

TEST_F(Captures, AModelMayBeDestroyedWhileItsRunIsQueued) {
  uint8_t* flag = pinned_bytes(1);
  *flag = 0;
  begin();
  ASSERT_OK(aclrtMemsetAsync(flag, 1, 1, 1, stream));
  ASSERT_OK(end());
  Gate gate(stream);
  ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
  ASSERT_OK(aclmdlRIDestroy(model));
  EXPECT_EQ(aclmdlRIExecuteAsync(model, stream), ACL_ERROR_RT_INVALID_HANDLE);
  gate.open();
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(*flag, 1);
}

TEST_F(Captures, EventsForkAndJoinStreams) {
  aclrtStream second = new_stream(), third = new_stream();
  std::vector<int> order;
  const auto note = [&](aclrtStream target, int step) {
    EXPECT_OK(launch(target, 1, [&order, step] { order.push_back(step); }));
  };
  begin();
  note(stream, 1);
  make_wait(second, stream);
  note(second, 2);
  make_wait(third, second);
  note(third, 3);
  make_wait(second, third);
  make_wait(stream, second);
  note(stream, 4);
  EXPECT_EQ(status_of(third), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
  ASSERT_OK(end());
  EXPECT_OK(aclrtSynchronizeStream(third));
  ASSERT_OK(replay());
  ASSERT_OK(replay());
  EXPECT_THAT(order, testing::ElementsAre(1, 2, 3, 4, 1, 2, 3, 4));
  EXPECT_OK(aclmdlRIDestroy(model));
}

TEST_F(Captures, ABranchMayPollForAnotherThatWasCapturedLater) {
  aclrtStream other = new_stream();
  std::atomic<bool> flag = false;
  begin();
  make_wait(other, stream);
  ASSERT_OK(
      aclrtLaunchHostFunc(stream, [](void* given) { static_cast<std::atomic<bool>*>(given)->wait(false); }, &flag));
  ASSERT_OK(launch(other, 1, [&flag] {
    flag = true;
    flag.notify_all();
  }));
  make_wait(stream, other);
  ASSERT_OK(end());
  EXPECT_OK(replay());
  EXPECT_TRUE(flag);
}

TEST_F(Captures, ABranchMustRejoin) {
  aclrtStream other = new_stream();
  begin();
  make_wait(other, stream);
  make_wait(stream, other);
  ASSERT_OK(launch(other, 1, [] {}));
  EXPECT_EQ(aclmdlRICaptureEnd(other, &model), ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED);
  EXPECT_EQ(end(), ACL_ERROR_RT_STREAM_UNJOINED);
  EXPECT_EQ(status_of(other), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
}

TEST_F(Captures, AnIllegalCallIsRefusedAndSpoilsTheCapture) {
  uint8_t* device = device_bytes(1);
  uint8_t host = 0;
  aclrtEvent outside = new_event(), inside = new_event();
  aclrtStreamStatus ignored{};
  ASSERT_OK(aclrtRecordEvent(outside, stream));
  const std::pair<std::function<aclError()>, aclError> calls[] = {
      {[&] { return aclrtSynchronizeStream(stream); }, ACL_ERROR_RT_STREAM_CAPTURED},
      {[&] { return aclrtStreamQuery(stream, &ignored); }, ACL_ERROR_RT_STREAM_CAPTURED},
      {[&] { return aclrtSynchronizeDevice(); }, ACL_ERROR_RT_STREAM_CAPTURED},
      {[&] { return copy(device, &host, stream); }, ACL_ERROR_RT_STREAM_CAPTURED},
      {[&] { return aclrtSynchronizeEvent(inside); }, ACL_ERROR_RT_EVENT_CAPTURED},
      {[&] { return aclrtStreamWaitEvent(stream, outside); }, ACL_ERROR_RT_CAPTURE_DEPENDENCY},
      {[&] { return aclrtMemset(device, 1, 0, 1); }, ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT},
      {[&] { return aclrtMemsetAsync(device, 1, 0, 1, nullptr); }, ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT},
  };
  for (const auto& [call, status] : calls) {
    begin();
    ASSERT_OK(aclrtRecordEvent(inside, stream));
    EXPECT_EQ(call(), status);
    EXPECT_EQ(status_of(stream), ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);
    EXPECT_EQ(aclrtMemsetAsync(device, 1, 0, 1, stream), ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(end(), ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED);
    EXPECT_OK(aclrtSynchronizeStream(stream));
  }
  EXPECT_EQ(end(), ACL_ERROR_RT_STREAM_NOT_CAPTURED);
  EXPECT_EQ(aclmdlRICaptureBegin(nullptr, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT);
}

TEST_F(Captures, TheModeSaysWhoMayFillSynchronously) {
  uint8_t* device = device_bytes(1);
  const auto may_fill = [&] { return aclrtMemset(device, 1, 0, 1) == ACL_SUCCESS; };
  for (const auto mode :
       {ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL, ACL_MODEL_RI_CAPTURE_MODE_RELAXED}) {
    begin(mode);
    std::thread([&] {
      EXPECT_OK(aclrtSetDevice(0));
      EXPECT_EQ(may_fill(), mode != ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    }).join();
    EXPECT_EQ(may_fill(), mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
    aclmdlRICaptureMode exchanged = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
    ASSERT_OK(aclmdlRICaptureThreadExchangeMode(&exchanged));
    EXPECT_EQ(exchanged, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    EXPECT_TRUE(may_fill());
    ASSERT_OK(aclmdlRICaptureThreadExchangeMode(&exchanged));
    end();
  }
}

TEST_F(Captures, DestroyingTheStreamEndsItsCapture) {
  begin();
  ASSERT_OK(aclrtDestroyStream(stream));
  EXPECT_OK(aclrtMemset(device_bytes(1), 1, 0, 1));
}

TEST_F(Captures, AReplayFailsOnFreedMemory) {
  uint8_t* doomed = device_bytes(1);
  begin();
  ASSERT_OK(aclrtMemsetAsync(doomed, 1, 0, 1, stream));
  ASSERT_OK(end());
  ASSERT_OK(replay());
  ASSERT_OK(aclrtFree(doomed));
  EXPECT_FAILS(replay(), ACL_ERROR_RT_PARAM_INVALID, "freed");
}
