#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "runtime/fixture.h"

namespace {

class Processes : public OnDevice {
 protected:
  Processes() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

}  // namespace

TEST_F(Processes, ExitDoesNotWaitForATaskThatNeverEnds) {
  const auto leave = [&] {
    const Gate gate(stream);
    enqueue(stream, std::abort);
    gate.wait_until_reached();
    std::exit(3);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(3), "");
}

TEST_F(Processes, ExitHandlersCanStillUseStreams) {
  const auto leave = [&] {
    // Registered before the runtime's own handler, so it runs after it, like a global's destructor.
    std::atexit([] {
      static int ran = 0;
      enqueue(nullptr, [] { ++ran; });
      const bool done = aclrtSynchronizeStreamWithTimeout(nullptr, 100'000) == ACL_SUCCESS && ran == 1;
      const bool explained = aclrtFree(nullptr) != ACL_SUCCESS && aclGetRecentErrMsg() != nullptr;
      _exit(done && explained && aclrtResetDevice(0) == ACL_SUCCESS ? 3 : 1);
    });
    enqueue(nullptr, [] {});
    aclrtFree(nullptr);
    std::exit(0);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(3), "");
}

TEST_F(Processes, AForkedChildStartsAfreshWhateverOtherThreadsHold) {
  ASSERT_OK(aclrtFree(device_bytes(1)));
  std::atomic<bool> stop = false;
  std::thread busy([&] {
    while (!stop) {
      aclrtSetDevice(2);
      aclrtStream own = new_stream();
      uint8_t* memory = device_bytes(100);
      aclrtMemsetAsync(memory, 100, 0, 100, own);
      aclrtDestroyStream(own);
      aclrtFree(memory);
      aclrtResetDevice(2);
    }
  });
  const Gate gate(stream);

  for (int round = 0; round < 20; ++round) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_ERROR_RT_INVALID_HANDLE);
      EXPECT_EQ(aclrtSynchronizeStream(nullptr), ACL_ERROR_RT_CONTEXT_NULL);
      EXPECT_OK(aclrtSetDevice(0));
      constexpr size_t kBytes = 8 << 20;
      uint8_t* memory = device_bytes(kBytes);
      EXPECT_OK(aclrtMemsetAsync(memory, kBytes, 9, kBytes, nullptr));
      EXPECT_OK(aclrtSynchronizeStreamWithTimeout(nullptr, 100'000));
      std::exit(!HasFailure() && memory[kBytes - 1] == 9 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  stop = true;
  busy.join();
}
