#include <pthread.h>

#include "runtime/fixture.h"

using Callbacks = OnDevice;

namespace {
void note_thread(void* where) { *static_cast<pthread_t*>(where) = pthread_self(); }
}  // namespace

TEST_F(Callbacks, ABlockingOneRunsOnTheSubscriberBeforeLaterTasks) {
  std::atomic<bool> subscribed = false;
  std::thread subscriber([&] {
    spin_until([&] { return subscribed.load(); });
    EXPECT_OK(aclrtProcessReport(-1));
  });
  const pthread_t id = subscriber.native_handle();
  EXPECT_OK(aclrtSubscribeReport(id, stream));
  subscribed = true;

  pthread_t ran_on{};
  EXPECT_OK(aclrtLaunchCallback(note_thread, &ran_on, ACL_CALLBACK_BLOCK, stream));
  EXPECT_OK(enqueue(stream, [&] { EXPECT_EQ(ran_on, id); }));
  EXPECT_OK(aclrtSynchronizeStream(stream));
  subscriber.join();
  EXPECT_OK(aclrtUnSubscribeReport(id, stream));
}

TEST_F(Callbacks, ANonBlockingOneWaitsToBeProcessed) {
  pthread_t ran_on{};
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), stream));
  EXPECT_EQ(aclrtProcessReport(1), ACL_ERROR_RT_REPORT_TIMEOUT);
  ASSERT_OK(aclrtLaunchCallback(note_thread, &ran_on, ACL_CALLBACK_NO_BLOCK, stream));
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(ran_on, pthread_t{});
  ASSERT_OK(aclrtProcessReport(-1));
  EXPECT_EQ(ran_on, pthread_self());
  EXPECT_OK(aclrtUnSubscribeReport(pthread_self(), stream));
}

TEST_F(Callbacks, UnsubscribingReleasesABlockedStream) {
  pthread_t ran_on{};
  ASSERT_OK(aclrtSubscribeReport(pthread_self(), stream));
  ASSERT_OK(aclrtLaunchCallback(note_thread, &ran_on, ACL_CALLBACK_BLOCK, stream));
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(stream, 2), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  ASSERT_OK(aclrtUnSubscribeReport(pthread_self(), stream));
  EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_ERROR_RT_STREAM_NO_CB_REG);
}

TEST_F(Callbacks, SubscriptionsAreChecked) {
  EXPECT_EQ(aclrtProcessReport(-1), ACL_ERROR_RT_THREAD_SUBSCRIBE);
  EXPECT_EQ(aclrtLaunchCallback(note_thread, nullptr, ACL_CALLBACK_BLOCK, stream), ACL_ERROR_RT_STREAM_NO_CB_REG);
  ASSERT_OK(aclrtSubscribeReport(1, stream));
  EXPECT_EQ(aclrtSubscribeReport(2, stream), ACL_ERROR_RT_STREAM_SUBSCRIBE);
  EXPECT_EQ(aclrtUnSubscribeReport(2, stream), ACL_ERROR_RT_THREAD_SUBSCRIBE);
  EXPECT_EQ(aclrtLaunchHostFunc(stream, nullptr, nullptr), ACL_ERROR_INVALID_PARAM);
}
