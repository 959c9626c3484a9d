#include <array>
#include <random>

#include "runtime/fixture.h"

using Events = OnDevice;

TEST_F(Events, AWaitHoldsAStreamBackUntilTheRecord) {
  aclrtStream waiter = new_stream();
  aclrtEvent event = new_event();
  Gate gate(stream);
  ASSERT_OK(aclrtRecordEvent(event, stream));
  ASSERT_OK(aclrtStreamWaitEvent(waiter, event));

  aclrtEventRecordedStatus recorded{};
  aclrtEventWaitStatus waited{};
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(waiter, 2), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  EXPECT_EQ(aclrtSynchronizeEventWithTimeout(event, 1), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
  ASSERT_OK(aclrtQueryEventStatus(event, &recorded));
  ASSERT_OK(aclrtQueryEventWaitStatus(event, &waited));
  EXPECT_EQ(recorded, ACL_EVENT_RECORDED_STATUS_NOT_READY);
  EXPECT_EQ(waited, ACL_EVENT_WAIT_STATUS_NOT_READY);

  gate.open();
  ASSERT_OK(aclrtSynchronizeStream(waiter));
  ASSERT_OK(aclrtQueryEventStatus(event, &recorded));
  ASSERT_OK(aclrtQueryEventWaitStatus(event, &waited));
  EXPECT_EQ(recorded, ACL_EVENT_RECORDED_STATUS_COMPLETE);
  EXPECT_EQ(waited, ACL_EVENT_WAIT_STATUS_COMPLETE);
}

TEST_F(Events, AWaitEndsAtItsTimeLimit) {
  aclrtStream waiter = new_stream();
  aclrtEvent event = new_event();
  Gate gate(stream);
  ASSERT_OK(aclrtRecordEvent(event, stream));
  ASSERT_OK(aclrtSetOpWaitTimeout(1));
  ASSERT_OK(aclrtStreamWaitEvent(waiter, event));
  ASSERT_OK(aclrtSetOpWaitTimeout(0));
  EXPECT_EQ(aclrtSynchronizeStream(waiter), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT);
  gate.open();
}

// Vector clocks say how far each stream must have got before a task starts.
TEST_F(Events, RandomProgramsKeepTheirOrder) {
  constexpr size_t kStreams = 4;
  using Progress = std::array<int, kStreams>;
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const std::array streams = {new_stream(), new_stream(), new_stream(), new_stream()};
    const std::array events = {new_event(), new_event(), new_event()};
    std::array<Progress, kStreams> implied_by_stream{};
    std::array<Progress, events.size()> implied_by_event{};
    std::array<std::atomic<int>, kStreams> done{};
    const auto expect_reached = [&](const Progress& progress) {
      for (size_t each = 0; each < kStreams; ++each) EXPECT_GE(done[each], progress[each]) << "seed " << seed;
    };

    for (int step = 0; step < 1000; ++step) {
      const size_t which = random() % kStreams;
      const size_t event = random() % events.size();
      Progress& implied = implied_by_stream[which];
      if (const unsigned action = random() % 100; action < 40) {
        ASSERT_OK(enqueue(streams[which], [&, which, before = implied] {
          expect_reached(before);
          ++done[which];
        }));
        ++implied[which];
      } else if (action < 65) {
        ASSERT_OK(aclrtRecordEvent(events[event], streams[which]));
        implied_by_event[event] = implied;
      } else if (action < 95) {
        ASSERT_OK(aclrtStreamWaitEvent(streams[which], events[event]));
        std::ranges::transform(implied, implied_by_event[event], implied.begin(), std::ranges::max);
      } else if (action < 97) {
        ASSERT_OK(aclrtResetEvent(events[event], streams[which]));
        implied_by_event[event] = {};
      } else if (action < 99) {
        ASSERT_OK(aclrtSynchronizeEventWithTimeout(events[event], seed % 2 == 0 ? -1 : 100'000));
        expect_reached(implied_by_event[event]);
      } else {
        ASSERT_OK(aclrtSynchronizeStream(streams[which]));
        expect_reached(implied);
      }
    }
    for (aclrtEvent event : events) ASSERT_OK(aclrtDestroyEvent(event));
    for (aclrtStream each : streams) ASSERT_OK(aclrtDestroyStream(each));
    for (size_t each = 0; each < kStreams; ++each) EXPECT_EQ(done[each], implied_by_stream[each][each]);
  }
}

TEST_F(Events, ElapsedTimeCoversTheTasksBetween) {
  aclrtEvent start = new_event();
  aclrtEvent end = new_event();
  float elapsed = 0;
  EXPECT_FAILS(aclrtEventElapsedTime(&elapsed, start, end), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "not been recorded");

  ASSERT_OK(aclrtRecordEvent(start, stream));
  ASSERT_OK(enqueue(stream, [] { std::this_thread::sleep_for(std::chrono::milliseconds(3)); }));
  Gate gate(stream);
  ASSERT_OK(aclrtRecordEvent(end, stream));
  EXPECT_FAILS(aclrtEventElapsedTime(&elapsed, start, end), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "not reached");
  gate.open();
  ASSERT_OK(aclrtSynchronizeEvent(end));
  ASSERT_OK(aclrtEventElapsedTime(&elapsed, start, end));
  EXPECT_GE(elapsed, 3.0F);
}

TEST_F(Events, FlagsDecideWhatAnEventCanDo) {
  aclrtEvent event = nullptr;
  uint64_t time = 0;
  ASSERT_OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
  EXPECT_FAILS(aclrtEventGetTimestamp(event, &time), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "ACL_EVENT_TIME_LINE");
  EXPECT_FAILS(aclrtResetEvent(event, stream), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "cannot be reset");
  EXPECT_FAILS(aclrtCreateEventWithFlag(&event, ACL_EVENT_IPC), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "0x40");
}

TEST_F(Events, SynchronizingReportsOnlyEarlierErrors) {
  aclrtEvent before = new_event();
  aclrtEvent after = new_event();
  ASSERT_OK(aclrtRecordEvent(before, stream));
  enqueue_failure(stream);
  ASSERT_OK(aclrtRecordEvent(after, stream));
  EXPECT_EQ(aclrtSynchronizeEvent(after), ACL_ERROR_RT_PARAM_INVALID);
  EXPECT_OK(aclrtSynchronizeEvent(before));
  EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_ERROR_RT_PARAM_INVALID);
}
