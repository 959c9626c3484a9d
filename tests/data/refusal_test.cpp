#include <gmock/gmock.h>

#include "acl/acl.h"
#include "ascendc/isa/kernel.h"
#include "data/matrices.h"

using namespace model;
using namespace AscendC;
using testing::HasSubstr;

namespace {

std::string fault_of(const std::function<void()>& kernel) {
  testing::internal::CaptureStderr();
  const int status = run_kernel(1, kernel);
  testing::internal::GetCapturedStderr();
  return status == ACL_SUCCESS ? "no fault" : aclGetRecentErrMsg();
}

#define EXPECT_FAULT(call, words) EXPECT_THAT(fault_of([&] { call; }), HasSubstr(words))

const auto x = local<float>(0);
const auto y = local<float>(4096);
const auto words = local<int32_t>(8192);
const auto bytes = local<int8_t>(12288);
const auto halves = local<half>(16384);

}  // namespace

TEST(DataFaults, NameTheBadShape) {
  const uint32_t small[] = {2, 8}, large[] = {4, 8};
  EXPECT_FAULT((Broadcast<float, 2, 0>(y, x, large, small)), "dimension 0 from 2 to 4");
  EXPECT_FAULT(Pad(y, x, {0, 1, 0}, {}), "empty tiling");
  EXPECT_FAULT(Pad(y, x, {0, 1, 0}, {2, 5}), "0 and 1 columns on rows of 5");
  EXPECT_FAULT(UnPad(y, x, {0, 9}, {2, 8}), "drop 9 columns from rows of 8");
  EXPECT_FAULT(Transpose(y, x, TransposeType::TRANSPOSE_NCHW2NHWC, {1, 1, 16, 16}), "TransposeType 11");
  EXPECT_FAULT(Select(y, x, 0.0F, bytes, {}, {2, 64, 32}), "only 32 in its mask");
  EXPECT_FAULT(DropOut(y, x, local<uint8_t>(0), 0, {1, 8, 8}), "keepProb");
  EXPECT_FAULT(Sum(y, x, {2, 8, 9}), "n = 9, which is more than inner = 8");
  EXPECT_FAULT(Mean(y, x, {2, 5, 5}), "inner = 5");
  EXPECT_FAULT(CumSum(y, y, x, {2, 5}), "rows of 5 elements");
  EXPECT_FAULT((Sort<float, true>(y, x, local<uint32_t>(0), y, 256)), "repeats is 256");
  EXPECT_FAULT(TopK(y, words, x, {}, {}, 9, {}, {1, 32, 8}), "k = 9, n = 8");
  EXPECT_FAULT(TopK(y, words, x, {}, {}, 1, {}, {1, 40, 8}), "inner = 40");
  EXPECT_FAULT(AscendQuant(bytes, x, y, 0.0F, 32, 40), "40 elements cannot be rescaled in rows of 32");
  EXPECT_FAULT(AscendQuant(bytes, x, y, y, 32, 16, 64), "32 scales and 16 offsets");
  EXPECT_FAULT(AscendDequant(y, words, x, {2, 8, 9}), "calCount = 9");
  EXPECT_FAULT((AscendAntiQuant<int8_t, half, false>(halves, bytes, halves, 0)), "K = 0");
  EXPECT_FAULT((AscendAntiQuant<int8_t, half, false>(halves, bytes, halves, 10, {0, 0, 3, 32})), "among 3 groups");
}

TEST(DataFaults, StopAccessesOutsideUb) {
  const uint32_t one[] = {1, 1}, large[] = {1024, 64}, vast[] = {1U << 30, 1U << 30};
  EXPECT_FAULT((Broadcast<float, 2, 1>(y, x, large, one)), "Broadcast writes dst over 262144 bytes");
  EXPECT_FAULT((Broadcast<float, 2, 1>(y, x, vast, one)), "far more than UB holds");
  EXPECT_FAULT((ReduceMax<float, Pattern::Reduce::RA>(y, x, large, true)), "ReduceMax reads src");
  EXPECT_FAULT(Arange(y, 0.0F, 1.0F, -1), "[-1]");
  EXPECT_FAULT(Arange(y[1], 0.0F, 1.0F, 8), "not aligned");
  EXPECT_FAULT(Transpose(y, x, TransposeType::TRANSPOSE_NZ2ND_0213, {1U << 16, 1U << 16, 1U << 16, 1U << 16}),
               "far more");
  EXPECT_FAULT(TopK(y, words, x, {}, {}, 1, {}, {-1, 32, 8}), "negative");
  EXPECT_FAULT(Sum(y, x, local<uint8_t>(8), {1, 8, 8}), "the temporary space");
}

TEST(DataCalls, ResetTheMask) {
  const std::function<void()> calls[] = {[] { Sum(y, x, {1, 8, 8}); }, [] { Extract(y, local<uint32_t>(8192), x, 1); }};
  for (const auto& call : calls) {
    float last = 0;
    const auto kernel = [&] {
      SetMaskCount();
      SetVectorMask<float, MaskMode::COUNTER>(1);
      call();
      y.SetValue(63, 0);
      Duplicate<float, false>(y, 1, MASK_PLACEHOLDER, 1, 1, 8);
      last = y.GetValue(63);
    };
    ASSERT_EQ(run_kernel(1, kernel), ACL_SUCCESS);
    EXPECT_EQ(last, 1);
  }
}

TEST(DataCalls, DoNothingOnACubeCore) {
  static constexpr uncanny::isa::KernelCode code{[](const void*) {
                                                   Sum(y, x, {2, 5, 9});
                                                   AscendAntiQuant<int8_t, half, false>(halves, bytes, halves, 0);
                                                 },
                                                 KERNEL_TYPE_AIC_ONLY, true};
  static constexpr uncanny::isa::Kernel kernel{uncanny::isa::kKernelVersion, true, false, "cube", &code, &code};
  EXPECT_EQ(uncanny_run(&kernel, 1, nullptr), ACL_SUCCESS);
}
