#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "acl/acl.h"

#define ASSERT_OK(call) ASSERT_EQ(call, ACL_SUCCESS) << recent_message()
#define EXPECT_OK(call) EXPECT_EQ(call, ACL_SUCCESS) << recent_message()
#define EXPECT_FAILS(call, status, words)                     \
  do {                                                        \
    EXPECT_EQ(call, status);                                  \
    EXPECT_THAT(recent_message(), testing::HasSubstr(words)); \
  } while (false)

inline std::string recent_message() {
  const char* message = aclGetRecentErrMsg();
  return message != nullptr ? message : "";
}

inline void spin_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::yield();
}

inline aclError enqueue(aclrtStream stream, std::function<void()> work) {
  auto owned = std::make_unique<std::function<void()>>(std::move(work));
  const auto call = [](void* given) {
    (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(given)))();
  };
  auto* raw = owned.release();
  const aclError status = aclrtLaunchHostFunc(stream, call, raw);
  if (status != ACL_SUCCESS) owned.reset(raw);
  return status;
}

// Holds a stream's later tasks back until it is opened.
class Gate {
 public:
  explicit Gate(aclrtStream stream) {
    EXPECT_OK(enqueue(stream, [state = state_] {
      state->reached = true;
      state->open.wait(false);
    }));
  }
  ~Gate() { open(); }

  void wait_until_reached() const {
    spin_until([&] { return state_->reached.load(); });
  }
  void open() {
    state_->open = true;
    state_->open.notify_all();
  }

 private:
  struct State {
    std::atomic<bool> reached = false;
    std::atomic<bool> open = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// Device 0 is set, and there is one stream.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(aclrtSetDevice(0));
    stream = new_stream();
  }
  void TearDown() override { aclrtResetDeviceForce(0); }

  static aclrtStream new_stream() {
    aclrtStream created = nullptr;
    EXPECT_OK(aclrtCreateStream(&created));
    return created;
  }
  static aclrtEvent new_event() {
    aclrtEvent created = nullptr;
    EXPECT_OK(aclrtCreateEvent(&created));
    return created;
  }
  static uint8_t* device_bytes(size_t bytes) {
    void* pointer = nullptr;
    EXPECT_OK(aclrtMalloc(&pointer, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return static_cast<uint8_t*>(pointer);
  }
  static uint8_t* pinned_bytes(size_t bytes) {
    void* pointer = nullptr;
    EXPECT_OK(aclrtMallocHost(&pointer, bytes));
    return static_cast<uint8_t*>(pointer);
  }

  // Queues a task that is sure to fail with ACL_ERROR_RT_PARAM_INVALID, followed by whatever `then` enqueues.
  static void enqueue_failure(aclrtStream target, const std::function<void()>& then = [] {}) {
    const Gate gate(target);
    uint8_t* doomed = device_bytes(64);
    EXPECT_OK(aclrtMemsetAsync(doomed, 64, 0, 64, target));
    then();
    EXPECT_OK(aclrtFree(doomed));
  }

  aclrtStream stream = nullptr;
};
