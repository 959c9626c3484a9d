// What kernels reach by name: the fields of parameters, and the small members of tensors and pipes.
#include "aicore/fixture.h"

using Names = OnCores;

// Constructors take the fields in the manual's order.
constexpr UnaryRepeatParams kUnary{1, 2, 3, 4};
static_assert(kUnary.dstBlkStride == 1 && kUnary.srcBlkStride == 2 && kUnary.dstRepStride == 3 &&
              kUnary.srcRepStride == 4);
constexpr BinaryRepeatParams kBinary{1, 2, 3, 4, 5, 6};
static_assert(kBinary.dstBlkStride == 1 && kBinary.src0BlkStride == 2 && kBinary.src1BlkStride == 3);
static_assert(kBinary.dstRepStride == 4 && kBinary.src0RepStride == 5 && kBinary.src1RepStride == 6);
constexpr GatherMaskParams kGather{1, 2, 3, 4};
static_assert(kGather.src0BlockStride == 1 && kGather.repeatTimes == 2 && kGather.src0RepeatStride == 3);
static_assert(BrcbRepeatParams{1, 2}.dstBlkStride == 1 && TransDataTo5HDParams{false, true, 3, 4, 5}.repeatTimes == 3);
constexpr LoopModeParams kLoops{1, 2, 3, 4, 5, 6};
static_assert(kLoops.loop1Size == 1 && kLoops.loop2Size == 2 && kLoops.loop1SrcStride == 3 &&
              kLoops.loop1DstStride == 4);
static_assert(kLoops.loop2SrcStride == 5 && kLoops.loop2DstStride == 6);

TEST_F(Names, TensorsKnowWhereTheyLie) {
  const auto out = zeros<int64_t>(5);
  const auto kernel = [=] {
    TPipe pipe;
    TBuf<TPosition::VECIN> buffer;
    pipe.InitBuffer(buffer, 256);
    const LocalTensor<half> part = buffer.GetWithOffset<half>(16, 64);
    const TBuffAddr address = part.address_;
    LocalTensor<float> alias;
    alias.SetAddr(address);
    const MrgSortSrcList<float> lists(alias, alias[1], alias[2], alias[3]);
    GlobalTensor<int64_t> hinted = out;
    hinted.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    hinted.SetValue(0, alias.GetPosition());
    hinted.SetValue(1, address.bufferAddr);
    hinted.SetL2CacheHint(CacheMode::CACHE_MODE_NORMAL);
    hinted.SetValue(2, lists.src4.GetSize());
    const TEventID first = pipe.AllocEventID<HardEvent::V_S>();
    hinted.SetValue(3, static_cast<event_t>(pipe.FetchEventID(HardEvent::V_S)) - first);
    pipe.Destroy();
    hinted.SetValue(4, GetTPipePtr() != nullptr);
  };
  EXPECT_THAT(run(kernel), Faults("no live TPipe"));
  EXPECT_THAT(values(out), ElementsAre(static_cast<int64_t>(TPosition::VECIN), 64, 5, 1, 0));
}

TEST_F(Names, TheMaskIsResetInThreeWays) {
  const auto out = zeros<int32_t>(3);
  const auto kernel = [=] {
    const auto x = ub_at<int32_t>(0);
    const auto lanes_on = [&] {
      for (uint32_t i = 0; i < 64; ++i) x.SetValue(i, 0);
      Duplicate<int32_t, false>(x, 1, MASK_PLACEHOLDER, 1, 1, 8);
      int32_t count = 0;
      for (uint32_t i = 0; i < 64; ++i) count += x.GetValue(i);
      return count;
    };
    SetMaskCount();
    SetVectorMask<int32_t, MaskMode::COUNTER>(7);
    SetMaskNorm();
    out.SetValue(0, lanes_on());
    ResetMask();
    out.SetValue(1, lanes_on());
    SetVectorMask<int32_t>(2);
    InitSocState();
    out.SetValue(2, lanes_on());
  };
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(3, 64, 64));
}

TEST_F(Names, WorkspaceClockAndScalars) {
  const auto out = zeros<int64_t>(4);
  const auto kernel = [=] {
    GM_ADDR workspace = reinterpret_cast<uint8_t*>(out.GetPhyAddr());
    SetSysWorkspace(workspace);
    out.SetValue(
        0, reinterpret_cast<intptr_t>(GetUserWorkspace(workspace)) - reinterpret_cast<intptr_t>(GetSysWorkSpacePtr()));
    const int64_t start = GetSystemCycle();
    while (GetSystemCycle() == start) {
    }
    out.SetValue(1, GetSystemCycle() > start);
    out.SetValue(2, static_cast<int64_t>(ToFloat(ToBfloat16(259.0F))));
    const int64_t here = GetProgramCounter();
    out.SetValue(3, GetProgramCounter() != here);
  };
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(16 << 20, 1, 260, 1));
}

TEST_F(Names, AndAndOrCombineTheBytesOfComparisons) {
  const auto out = zeros<int32_t>(3);
  const auto kernel = [=] {
    const auto a = ub_at<uint8_t>(0);
    const auto b = ub_at<uint8_t>(64);
    Duplicate<uint16_t>(a.ReinterpretCast<uint16_t>(), 0x0c0c, 32);
    Duplicate<uint16_t>(b.ReinterpretCast<uint16_t>(), 0x0a0a, 32);
    And(a, a, b, 32);
    Or(a, a, b, 8);
    for (uint32_t i = 0; i < 3; ++i) out.SetValue(i, a.GetValue(7 + 16 * i));
  };
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(0x0a, 0x08, 0x0c));
}
