#include <numeric>
#include <vector>

#include "runtime/fixture.h"

using Streams = OnDevice;

TEST_F(Streams, RunTasksInOrderBeyondTheQueuesCapacity) {
  std::vector<int> expected(10'000);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<int> order;
  for (const int index : expected) ASSERT_OK(enqueue(stream, [&order, index] { order.push_back(index); }));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(order, expected);
}

TEST_F(Streams, AFullQueueHoldsTheEnqueuerBack) {
  Gate gate(stream);
  std::atomic<int> enqueued = 0;
  std::thread enqueuer([&] {
    for (; enqueued < 5000; ++enqueued) EXPECT_OK(enqueue(stream, [] {}));
  });
  spin_until([&] { return enqueued >= 2047; });
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(stream, 10), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  EXPECT_EQ(enqueued, 2047);
  gate.open();
  enqueuer.join();
}

TEST_F(Streams, TasksRunWithNobodyWaitingEvenAfterTheStreamSlept) {
  for (int round = 0; round < 2; ++round) {
    std::atomic<std::thread::id> runner;
    ASSERT_OK(enqueue(stream, [&] { runner = std::this_thread::get_id(); }));
    spin_until([&] { return runner.load() != std::thread::id(); });
    EXPECT_NE(runner.load(), std::this_thread::get_id());
    if (round == 0) std::this_thread::sleep_for(std::chrono::milliseconds(150));
  }
}

TEST_F(Streams, AWaitingThreadRunsTasksItself) {
  int here = 0;
  const auto self = std::this_thread::get_id();
  for (int round = 0; round < 1000; ++round) {
    ASSERT_OK(enqueue(stream, [&] { here += std::this_thread::get_id() == self ? 1 : 0; }));
    ASSERT_OK(aclrtSynchronizeStream(stream));
  }
  EXPECT_GT(here, 500);
}

TEST_F(Streams, QueryAndTimeoutSeeUnfinishedWork) {
  aclrtStreamStatus status = ACL_STREAM_STATUS_RESERVED;
  Gate gate(stream);
  ASSERT_OK(aclrtStreamQuery(stream, &status));
  EXPECT_EQ(status, ACL_STREAM_STATUS_NOT_READY);
  EXPECT_FAILS(aclrtSynchronizeStreamWithTimeout(stream, 1), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, "1 tasks");
  EXPECT_FAILS(aclrtSynchronizeStreamWithTimeout(stream, -2), ACL_ERROR_RT_PARAM_INVALID, "-2");

  gate.open();
  EXPECT_OK(aclrtSynchronizeStreamWithTimeout(stream, 100'000));
  ASSERT_OK(aclrtStreamQuery(stream, &status));
  EXPECT_EQ(status, ACL_STREAM_STATUS_COMPLETE);
}

TEST_F(Streams, ManyThreadsShareOneStream) {
  int total = 0;  // plain, since a stream's tasks never overlap
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      int mine = 0;
      for (int count = 1; count <= 3000; ++count) {
        ASSERT_OK(enqueue(stream, [&] { ++mine, ++total; }));
        if (count % (1 + thread * thread) != 0 && count != 3000) continue;
        ASSERT_OK(aclrtSynchronizeStreamWithTimeout(stream, thread % 2 == 0 ? -1 : 100'000));
        ASSERT_EQ(mine, count);
      }
    });
  }
  for (auto& thread : threads) thread.join();
  EXPECT_EQ(total, 6 * 3000);
}

TEST_F(Streams, AnErrorIsReturnedOnceAndLaterTasksRun) {
  bool ran = false;
  enqueue_failure(stream, [&] { enqueue(stream, [&] { ran = true; }); });
  EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID, "queued task's destination");
  EXPECT_TRUE(ran);
  EXPECT_OK(aclrtSynchronizeStream(stream));
}

TEST_F(Streams, StoppingOnFailureSpreadsToTheContextAndLasts) {
  ASSERT_OK(aclrtSetStreamFailureMode(nullptr, ACL_STOP_ON_FAILURE));
  uint8_t* flag = pinned_bytes(1);
  *flag = 0;
  enqueue_failure(stream, [&] { aclrtMemsetAsync(flag, 1, 1, 1, stream); });
  EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID);
  EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID);
  EXPECT_EQ(*flag, 0);
  EXPECT_FAILS(enqueue(stream, [] {}), ACL_ERROR_RT_PARAM_INVALID, "stopped on a failure");
}

TEST_F(Streams, DestroyingFinishesTasksAndForceDropsThem) {
  uint8_t* flags = pinned_bytes(2);
  flags[0] = flags[1] = 0;
  ASSERT_OK(aclrtMemsetAsync(flags, 1, 1, 1, stream));
  ASSERT_OK(aclrtDestroyStream(stream));
  EXPECT_EQ(flags[0], 1);
  EXPECT_FAILS(aclrtDestroyStream(stream), ACL_ERROR_RT_INVALID_HANDLE, "destroyed");

  aclrtStream forced = new_stream();
  aclrtEvent end = new_event();
  Gate gate(forced);
  gate.wait_until_reached();
  ASSERT_OK(aclrtMemsetAsync(flags + 1, 1, 1, 1, forced));
  ASSERT_OK(aclrtRecordEvent(end, forced));
  ASSERT_OK(aclrtDestroyStreamForce(forced));
  gate.open();
  ASSERT_OK(aclrtSynchronizeEvent(end));
  EXPECT_EQ(flags[1], 0);
}

TEST_F(Streams, ATaskThatWaitsForItsOwnStreamGetsAnError) {
  ASSERT_OK(enqueue(stream,
                    [&] { EXPECT_FAILS(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID, "cannot wait"); }));
  EXPECT_OK(aclrtSynchronizeStream(stream));
}

TEST_F(Streams, UnimplementedFlagsAreRefused) {
  aclrtStream created = nullptr;
  EXPECT_OK(aclrtCreateStreamWithConfig(&created, 0, ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC));
  EXPECT_FAILS(aclrtCreateStreamWithConfig(&created, 0, ACL_STREAM_PERSISTENT), ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
               "0x4");
}
