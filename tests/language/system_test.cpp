// Registers, constants and the smaller calls of the 910B.
#include <cmath>

#include "aicore/fixture.h"

using System = OnCores;

static_assert(ONE_BLK_SIZE == 32 && GetDataBlockSizeInBytes() == 32 && DEFAULT_C0_SIZE == 32 && BLOCK_CUBE == 16);
static_assert(ONE_REPEAT_BYTE_SIZE == 256 && VECTOR_REG_WIDTH == 256 && MAX_REPEAT_TIMES == 255 &&
              CACHE_LINE_SIZE == 64);
static_assert(B32_BYTE_SIZE * B32_DATA_NUM_PER_BLOCK == ONE_BLK_SIZE && BRCB_BROADCAST_NUMBER == 8);
static_assert(B32_DATA_NUM_PER_REPEAT == 64 && ONE_REPEAT_FLOAT_SIZE == 64 && MASK_PLACEHOLDER == 0);
static_assert(TOTAL_UB_SIZE == 192 << 10 && GetUBSizeInBytes() == TOTAL_UB_SIZE && TOTAL_VEC_LOCAL_SIZE == 184 << 10);
static_assert(EVENT_ID2 == 2 && EVENT_ID3 == 3 && EVENT_ID4 == 4 && EVENT_ID5 == 5 && EVENT_ID6 == 6 && EVENT_ID7 == 7);
static_assert(DT_FLOAT == 0 && DT_FLOAT16 == 1 && DT_INT8 == 2 && DT_BF16 == 27 && DT_INT4 == 29 && DT_HIFLOAT8 == 34);
static_assert(DT_FLOAT8_E5M2 == 35 && DT_FLOAT8_E4M3FN == 36 && DT_FLOAT4_E2M1 == 40 && DT_FLOAT4_E1M2 == 41);
static_assert(std::is_same_v<float16_t, half> && std::is_same_v<float32_t, float> && sizeof(uint2b_t) == 1);
static_assert(std::is_same_v<QuePosition, TPosition> && QuePosition::LCM == TPosition::VECCALC);
static_assert(GetPhyType(QuePosition::GM) == Hardware::GM && GetPhyType(QuePosition::CO2) == Hardware::GM);
static_assert(GetPhyType(QuePosition::C1) == Hardware::L1 && GetPhyType(QuePosition::C2) == Hardware::BIAS);
static_assert(GetPhyType(QuePosition::A1) == Hardware::L1 && GetPhyType(QuePosition::B1) == Hardware::L1);
static_assert(GetPhyType(QuePosition::A2) == Hardware::L0A && GetPhyType(QuePosition::B2) == Hardware::L0B);
static_assert(GetPhyType(QuePosition::CO1) == Hardware::L0C && GetPhyType(QuePosition::VECCALC) == Hardware::UB);
static_assert(GetPhyType(QuePosition::VECIN) == Hardware::UB && GetPhyType(QuePosition::VECOUT) == Hardware::UB);
static_assert(GetPhyType(TPosition::C2PIPE2GM) == Hardware::FIXBUF && PIPE_MTE1 != PIPE_MTE2);
static_assert(GetPhyType(TSCM<TPosition::GM>::kPosition) == Hardware::L1);
static_assert(DivCeil(33, 32) == 2 && CeilDivision(33, 32) == 2 && AlignUp(33, 32) == 64);
static_assert(CeilDiv(int64_t{1} << 40, 2U) == int64_t{1} << 39 && Align(33, 32) == 64);
static_assert(AscendCUtils::GetBitSize(2) == 16 && AscendCUtils::GetC0Count(2) == 16);

namespace kernels_own {
constexpr uint32_t Align(uint32_t a, uint32_t b) { return a / b * b; }
using AscendC::Align;
static_assert(Align(33, size_t{32}) == 32);
}  // namespace kernels_own

TEST_F(System, TheSaturationBitAffectsHalfUntilTheBlockEnds) {
  const auto out = zeros<float>(8);
  const auto kernel = [=] {
    const auto result = out[4 * GetBlockIdx()];
    const auto overflow = [](auto tensor, auto large) {
      Duplicate(tensor, large, 16);
      Exp(tensor, tensor, 16);
      return static_cast<float>(tensor.GetValue(0));
    };
    result.SetValue(0, overflow(ub_at<half>(0), half{12}));
    SetCtrlSpr<48, 48>(0);
    result.SetValue(1, overflow(ub_at<half>(0), half{12}));
    result.SetValue(2, overflow(ub_at<float>(0), 100.0F));
    if (GetBlockIdx() == 1) ResetCtrlSpr<48, 48>();
    result.SetValue(3, static_cast<float>(GetCtrlSpr<48, 48>()));
  };
  ASSERT_THAT(run(2, kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(INFINITY, 65504, INFINITY, 0, INFINITY, 65504, INFINITY, 1));
}

TEST_F(System, SpillsToAWorkspace) {
  const auto workspace = zeros<int32_t>(40);
  const auto out = zeros<int32_t>(2);
  const auto kernel = [=] {
    TPipe pipe;
    pipe.InitSpmBuffer(workspace, 128);
    const auto numbers = ub_at<int32_t>(0);
    CreateVecIndex(numbers, 100, 16);
    pipe.WriteSpmBuffer(numbers, {2, 1, 0, 1}, 32);
    pipe.ReadSpmBuffer(numbers, 16, 64);
    out.SetValue(0, numbers.GetValue(0));
    out.SetValue(1, numbers.GetValue(15));
    pipe.WriteSpmBuffer(numbers, 16, 96);
  };
  EXPECT_THAT(run(kernel), Faults("64 bytes from offset 96 of the SPM buffer, which InitSpmBuffer gave 128"));
  EXPECT_THAT(values(out), ElementsAre(0, 115));
  EXPECT_EQ(values(workspace)[8], 100);
}

TEST_F(System, OlderSpellingsOfMasksAndCasts) {
  const auto out = zeros<float>(3);
  const auto kernel = [=] {
    const auto narrow = ub_at<half>(0);
    const auto wide = ub_at<float>(256);
    Duplicate(narrow, half{3}, 64);
    CastImpl(wide.GetPhyAddr(), narrow.GetPhyAddr(), RoundMode::CAST_NONE, 64);
    AscendCUtils::SetMask<float>(2);
    Adds<float, false>(wide, wide, 1, MASK_PLACEHOLDER, 1, {});
    AscendCUtils::SetMask<float>(0, 0b10);
    Adds<float, false>(wide, wide, 1, MASK_PLACEHOLDER, 1, {});
    for (uint32_t i = 0; i < 3; ++i) WriteGmByPassDCache(out.GetPhyAddr(i), wide.GetValue(i));
  };
  ASSERT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(4, 5, 3));
  EXPECT_THAT(run([] { Cast(ub_at<half>(0), ub_at(256), RoundMode::UNKNOWN, 8); }), Faults("does not take that mode"));
}

void publish_from_cube(GlobalTensor<int32_t> out) {
  out.SetValue(0, 7);
  DataSyncBarrier<MemDsbT::ALL>();
  DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE, DcciDst::CACHELINE_OUT>(out);
  NotifyEvent<PIPE_FIX>(3);
}

void take_on_vector(GlobalTensor<int32_t> out) {
  WaitEvent(3);
  Barrier();
  out.SetValue(1 + GetSubBlockIdx(), ReadGmByPassDCache(out.GetPhyAddr()) * GetTaskRation());
}

TEST_F(System, EachKindOfCoreTakesItsPart) {
  const auto out = zeros<int32_t>(3);
  const auto kernel = [=] {
    SetSyncBaseAddr(0);
    OOMCheckAddrRange(out.GetPhyAddr(), 12);
    Async<EngineType::AIV, take_on_vector>(out);
    Async<EngineType::AIC, publish_from_cube>(out);
  };
  ASSERT_THAT(run<KERNEL_TYPE_MIX_AIC_1_2>(1, kernel), Succeeds());
  EXPECT_THAT(values(out), ElementsAre(7, 14, 14));
}

template <HardEvent event, pipe_t from, pipe_t to>
void set_by_event_and_wait_by_pipes() {
  SetFlag<event>(EVENT_ID1);
  TQueSync<from, to>().WaitFlag(EVENT_ID1);
  PipeBarrier<PIPE_ALL>();
}

TEST_F(System, EventsNameTheirPipes) {
#define PAIR(from, to) set_by_event_and_wait_by_pipes<HardEvent::from##_##to, PIPE_##from, PIPE_##to>()
  const auto kernel = [] {
    PAIR(V, M), PAIR(V, MTE2), PAIR(MTE2, MTE3), PAIR(MTE2, S), PAIR(S, MTE2), PAIR(MTE3, S), PAIR(S, MTE3);
    PAIR(MTE3, MTE2), PAIR(MTE3, V), PAIR(MTE1, MTE2), PAIR(MTE2, MTE1), PAIR(MTE1, M), PAIR(M, MTE1);
    PAIR(M, FIX), PAIR(FIX, M), PAIR(MTE2, FIX), PAIR(FIX, MTE2), PAIR(MTE1, FIX), PAIR(FIX, MTE1);
  };
#undef PAIR
  EXPECT_THAT(run(kernel), Succeeds());
  EXPECT_THAT(run([] { set_by_event_and_wait_by_pipes<HardEvent::V_M, PIPE_M, PIPE_V>(); }), Deadlocks(""));
}
