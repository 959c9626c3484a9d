#include <random>
#include <vector>

#include "runtime/fixture.h"

using Copies = OnDevice;

namespace {

std::vector<uint8_t> random_bytes(size_t bytes, std::mt19937& random) {
  std::vector<uint8_t> result(bytes);
  for (uint8_t& byte : result) byte = random();
  return result;
}

}  // namespace

TEST_F(Copies, BytesSurviveARoundTrip) {
  std::mt19937 random(1);
  for (const size_t bytes : {1, 33, 4096, 70'001, 9'000'003}) {
    const std::vector<uint8_t> sent = random_bytes(bytes, random);
    std::vector<uint8_t> received(bytes);
    uint8_t* first = device_bytes(bytes);
    uint8_t* second = device_bytes(bytes + 1) + 1;
    ASSERT_OK(aclrtMemcpy(first, bytes, sent.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    ASSERT_OK(aclrtMemcpyAsync(second, bytes, first, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
    ASSERT_OK(aclrtMemsetAsync(first, bytes, 0x107, bytes, stream));
    // Not pinned, so each is done on return.
    ASSERT_OK(aclrtMemcpyAsync(received.data(), bytes, second, bytes, ACL_MEMCPY_DEVICE_TO_HOST, stream));
    EXPECT_TRUE(received == sent) << bytes;
    ASSERT_OK(aclrtMemcpyAsync(received.data(), bytes, first, bytes, ACL_MEMCPY_DEFAULT, stream));
    EXPECT_TRUE(received == std::vector<uint8_t>(bytes, 7)) << bytes;
  }
}

TEST_F(Copies, LargeOverlappingRangesMoveLikeMemmove) {
  std::mt19937 random(2);
  constexpr size_t kBytes = 6'000'000;
  const std::vector<uint8_t> sent = random_bytes(kBytes, random);
  uint8_t* device = device_bytes(kBytes + 100);
  ASSERT_OK(aclrtMemcpy(device, kBytes, sent.data(), kBytes, ACL_MEMCPY_HOST_TO_DEVICE));
  ASSERT_OK(aclrtMemcpy(device + 100, kBytes, device, kBytes, ACL_MEMCPY_DEVICE_TO_DEVICE));
  EXPECT_TRUE(std::equal(sent.begin(), sent.end(), device + 100));
}

TEST_F(Copies, PitchedCopiesTouchOnlyTheirRows) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    const size_t limit = round < 97 ? 40 : 4000;
    const size_t width = limit / 2 + random() % limit - (round < 97 ? 19 : 0);
    const size_t height = 1 + random() % limit;
    const size_t source_pitch = width + random() % 3;
    const size_t pitch = width + random() % 3;
    const std::vector<uint8_t> source = random_bytes(height * source_pitch, random);
    std::vector<uint8_t> expected(height * pitch, 0xEE);
    for (size_t index = 0; index < expected.size(); ++index) {
      if (index % pitch < width) expected[index] = source[index / pitch * source_pitch + index % pitch];
    }

    uint8_t* device = device_bytes(expected.size());
    ASSERT_OK(aclrtMemset(device, expected.size(), 0xEE, expected.size()));
    ASSERT_OK(round % 2 == 0
                  ? aclrtMemcpy2d(device, pitch, source.data(), source_pitch, width, height, ACL_MEMCPY_HOST_TO_DEVICE)
                  : aclrtMemcpy2dAsync(device, pitch, source.data(), source_pitch, width, height,
                                       ACL_MEMCPY_HOST_TO_DEVICE, stream));
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), device)) << "round " << round;
    ASSERT_OK(aclrtFree(device));
  }
}

TEST_F(Copies, APinnedSourceIsReadWhenTheTaskRuns) {
  uint8_t* pinned = pinned_bytes(1);
  uint8_t* device = device_bytes(1);
  Gate gate(stream);
  *pinned = 1;
  ASSERT_OK(aclrtMemcpyAsync(device, 1, pinned, 1, ACL_MEMCPY_HOST_TO_DEVICE, stream));
  *pinned = 2;
  gate.open();
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(*device, 2);

  ASSERT_OK(aclrtMemcpyAsync(device + 1, 1, pinned, 1, ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE, stream));
  *pinned = 3;
  ASSERT_OK(aclrtSynchronizeStream(stream));
  EXPECT_EQ(device[1], 2);
}

TEST_F(Copies, MistakesAreRefused) {
  constexpr auto kIn = ACL_MEMCPY_HOST_TO_DEVICE;
  constexpr aclError kInvalid = ACL_ERROR_RT_PARAM_INVALID;
  uint8_t host[256] = {};
  uint8_t* device = device_bytes(100);

  EXPECT_OK(aclrtMemcpy(device, 256, host, 160, kIn));  // 100 bytes come with 60 of padding
  EXPECT_FAILS(aclrtMemcpy(device, 256, host, 161, kIn), kInvalid, "destination overruns");
  EXPECT_FAILS(aclrtMemcpy(host, 256, device + 1, 160, kIn), kInvalid, "source overruns");
  EXPECT_FAILS(aclrtMemcpy(device, 10, host, 11, kIn), kInvalid, "destMax is only 10");
  EXPECT_FAILS(aclrtMemcpy(nullptr, 1, host, 1, kIn), ACL_ERROR_INVALID_PARAM, "dst is null");
  EXPECT_FAILS(aclrtMemset(host, 8, 0, 8), kInvalid, "ordinary host memory");
  EXPECT_FAILS(aclrtMemcpyAsync(host, 8, host + 8, 8, kIn, stream), kInvalid, "is host memory");
  EXPECT_EQ(aclrtMemcpyAsync(host, 8, host + 8, 8, ACL_MEMCPY_HOST_TO_HOST, stream), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  EXPECT_FAILS(aclrtMemcpy2d(device, 4, host, 8, 8, 2, kIn), ACL_ERROR_INVALID_PARAM, "pitch of 4");
  EXPECT_FAILS(aclrtMemcpy2d(device, 100, host, 8, 8, 3, kIn), kInvalid, "overruns");
  EXPECT_FAILS(aclrtMemcpy2d(device, SIZE_MAX / 2 + 1, host, 8, 8, 3, kIn), ACL_ERROR_INVALID_PARAM, "exceed");

  ASSERT_OK(aclrtFree(device));
  EXPECT_FAILS(aclrtMemcpy(device, 8, host, 8, kIn), kInvalid, "was it freed?");
}
