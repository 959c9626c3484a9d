#include <vector>

#include "runtime/fixture.h"

class Notifies : public OnDevice {
 protected:
  static aclrtNotify new_notify() {
    aclrtNotify created = nullptr;
    EXPECT_OK(aclrtCreateNotify(&created, 0));
    return created;
  }
};

TEST_F(Notifies, AWaitMayComeBeforeItsRecordAndUsesItUp) {
  aclrtStream waiter = new_stream();
  aclrtNotify notify = new_notify();
  for (int turn = 0; turn < 2; ++turn) {
    ASSERT_OK(aclrtWaitAndResetNotify(notify, waiter, 0));
    EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(waiter, 2), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    ASSERT_OK(aclrtRecordNotify(notify, stream));
    ASSERT_OK(aclrtSynchronizeStream(waiter));
  }
}

TEST_F(Notifies, TwoStreamsTakeTurnsThoughOneIsEnqueuedWholeFirst) {
  constexpr int kTurns = 100;
  aclrtStream other = new_stream();
  aclrtNotify ping = new_notify(), pong = new_notify();
  std::vector<int> order;
  for (int turn = 0; turn < kTurns; ++turn) {
    ASSERT_OK(aclrtWaitAndResetNotify(ping, other, 0));
    ASSERT_OK(enqueue(other, [&, turn] { order.push_back(2 * turn + 1); }));
    ASSERT_OK(aclrtRecordNotify(pong, other));
  }
  for (int turn = 0; turn < kTurns; ++turn) {
    ASSERT_OK(enqueue(stream, [&, turn] { order.push_back(2 * turn); }));
    ASSERT_OK(aclrtRecordNotify(ping, stream));
    ASSERT_OK(aclrtWaitAndResetNotify(pong, stream, 0));
  }
  ASSERT_OK(aclrtSynchronizeStream(stream));
  ASSERT_EQ(order.size(), 2 * kTurns);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST_F(Notifies, DestroyingOneFailsOnlyTheWaitsThatNoRecordWillEnd) {
  aclrtStream waiter = new_stream();
  aclrtNotify notify = new_notify();
  std::atomic<bool> passed_first = false;
  Gate gate(stream);
  ASSERT_OK(aclrtRecordNotify(notify, stream));
  ASSERT_OK(aclrtSetStreamFailureMode(waiter, ACL_STOP_ON_FAILURE));
  ASSERT_OK(aclrtWaitAndResetNotify(notify, waiter, 0));
  ASSERT_OK(enqueue(waiter, [&] { passed_first = true; }));
  ASSERT_OK(aclrtWaitAndResetNotify(notify, waiter, 0));
  ASSERT_OK(aclrtDestroyNotify(notify));
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(waiter, 2), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  gate.open();
  EXPECT_FAILS(aclrtSynchronizeStream(waiter), ACL_ERROR_RT_INVALID_HANDLE, "destroyed before it was recorded");
  EXPECT_TRUE(passed_first);
  EXPECT_FAILS(aclrtRecordNotify(notify, stream), ACL_ERROR_RT_INVALID_HANDLE, "is no notify");
}

TEST_F(Notifies, AWaitTimesOut) {
  ASSERT_OK(aclrtWaitAndResetNotify(new_notify(), stream, 1));
  EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT, "before the notify was recorded");
}

TEST_F(Notifies, ACapturedRecordHappensAtEachRun) {
  aclrtStream waiter = new_stream();
  aclrtNotify notify = new_notify();
  aclmdlRI model = nullptr;
  ASSERT_OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
  ASSERT_OK(aclrtRecordNotify(notify, stream));
  ASSERT_OK(aclmdlRICaptureEnd(stream, &model));
  for (int run = 0; run < 2; ++run) {
    ASSERT_OK(aclrtWaitAndResetNotify(notify, waiter, 0));
    EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(waiter, 2), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
    ASSERT_OK(aclmdlRIExecuteAsync(model, stream));
    ASSERT_OK(aclrtSynchronizeStream(waiter));
  }
  ASSERT_OK(aclmdlRIDestroy(model));
}
