#include <array>
#include <numeric>
#include <vector>

#include "runtime/fixture.h"
#include "runtime/probe.h"

using Launches = OnDevice;

namespace {

template <size_t count>
void expect_arguments_copied(aclrtStream stream) {
  int sum = 0;
  Gate gate(stream);
  struct alignas(32) {
    std::array<int, count> values;
    int* sum;
    void operator()() const {
      if (reinterpret_cast<uintptr_t>(this) % 32 == 0) *sum = std::accumulate(values.begin(), values.end(), 0);
    }
  } arguments{{}, &sum};
  std::iota(arguments.values.begin(), arguments.values.end(), 1);
  ASSERT_OK(launch(stream, 1, arguments));
  arguments = {};
  gate.open();
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(sum, static_cast<int>(count * (count + 1) / 2));
}

}  // namespace

TEST_F(Launches, ArgumentsOfAnySizeAreCopied) {
  expect_arguments_copied<1>(stream);
  expect_arguments_copied<54>(stream);
  expect_arguments_copied<55>(stream);
  expect_arguments_copied<1000>(stream);
}

TEST_F(Launches, KernelsOnTwoStreamsCanPollForEachOther) {
  std::atomic<int> arrived = 0;
  const auto meet = [&arrived] {
    ++arrived;
    spin_until([&] { return arrived == 2; });
  };
  ASSERT_OK(launch(stream, 1, meet));
  ASSERT_OK(launch(new_stream(), 1, meet));
  ASSERT_OK(aclrtSynchronizeDevice());
  EXPECT_EQ(arrived, 2);
}

TEST_F(Launches, ARefusalIsPrintedOnceAndReturnedByTheNextSynchronization) {
  testing::internal::CaptureStderr();
  const int refusal = launch(stream, 0, [] {});
  launch(stream, 0, [] {});
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_NE(refusal, ACL_SUCCESS);
  EXPECT_THAT(printed, testing::StartsWith("uncanny: error"));
  EXPECT_EQ(std::ranges::count(printed, '\n'), 1);
  EXPECT_EQ(aclrtSynchronizeStream(stream), refusal);
  EXPECT_OK(aclrtSynchronizeStream(stream));
}

TEST_F(Launches, TheStreamMustBeOfTheCurrentContext) {
  ASSERT_OK(aclrtSetDevice(1));
  EXPECT_FAILS(launch(stream, 1, [] {}), ACL_ERROR_RT_STREAM_CONTEXT, "device 0");
  ASSERT_OK(aclrtResetDevice(1));
}

TEST(Runs, NeedNoDevice) {
  std::atomic<int> blocks = 0;
  const auto count = [&blocks] { ++blocks; };
  EXPECT_OK(uncanny_run(kernel_for<decltype(count)>(), 5, &count));
  EXPECT_EQ(blocks, 5);
}
